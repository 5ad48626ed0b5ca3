package cloud

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/kms"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	sopsjson "github.com/getsops/sops/v3/stores/json"
	"github.com/getsops/sops/v3/stores/yaml"

	"tg/util"
)

const dataKey = "0123456789abcdef0123456789abcdef"

// encrypt does what the sops program does. key already holds the encrypted dataKey.
func (w *world) encrypt(format sops.Store, plain string, key keys.MasterKey) string {
	w.Helper()
	branches, err := format.LoadPlainFile([]byte(plain))
	w.ok(err)
	tree := sops.Tree{Branches: branches, Metadata: sops.Metadata{
		KeyGroups: []sops.KeyGroup{{key}}, Version: "3.13.3", UnencryptedSuffix: "_unencrypted", LastModified: time.Now().UTC(),
	}}
	cipher := aes.NewCipher()
	sum, err := tree.Encrypt([]byte(dataKey), cipher)
	w.ok(err)
	tree.Metadata.MessageAuthenticationCode, err = cipher.Encrypt(sum, []byte(dataKey), tree.Metadata.LastModified.Format(time.RFC3339))
	w.ok(err)
	encrypted, err := format.EmitEncryptedFile(tree)
	w.ok(err)
	return string(encrypted)
}

func (w *world) ageKey() (secret string, key keys.MasterKey) {
	identity, err := age.GenerateX25519Identity()
	w.ok(err)
	master, err := sopsage.MasterKeyFromRecipient(identity.Recipient().String())
	w.ok(err)
	w.ok(master.Encrypt([]byte(dataKey)))
	return identity.String(), master
}

func (w *world) decrypts(path string, env util.Env, want string) {
	w.Helper()
	got, err := w.Decrypt(w.Context(), path, env)
	w.ok(err)
	equal(w, got.Text, want)
}

func yamlFormat() sops.Store { return yaml.NewStore(&config.NewStoresConfig().YAML) }

func TestDecryptReadsEveryFormat(t *testing.T) {
	w := newWorld(t, "local")
	secret, key := w.ageKey()
	defaults := config.NewStoresConfig()
	for name, c := range map[string]struct {
		format sops.Store
		plain  string
	}{
		"a.yaml": {yamlFormat(), "db:\n    port: 5432\n"},
		"a.json": {sopsjson.NewStore(&defaults.JSON), "{\n\t\"a\": \"b\"\n}\n"},
		"a.env":  {dotenv.NewStore(&defaults.Dotenv), "A=1\n"},
		"a.ini":  {ini.NewStore(&defaults.INI), "[s]\na = b\n"},
		"a.pem":  {sopsjson.NewBinaryStore(&defaults.JSONBinary), "raw\r\ntext"},
	} {
		encrypted := w.encrypt(c.format, c.plain, key)
		w.decrypts(w.write(name, encrypted), w.env.Set("SOPS_AGE_KEY", secret), c.plain)
		w.decrypts(w.write(name, "\ufeff"+strings.ReplaceAll(encrypted, "\n", "\r\n")), w.env.Set("SOPS_AGE_KEY", secret), c.plain)
	}
}

func TestDecryptUsesOnlyTheUnitsAgeKeys(t *testing.T) {
	w := newWorld(t, "local")
	secret, key := w.ageKey()
	wrong, _ := w.ageKey()
	encrypted := w.encrypt(yamlFormat(), "a: hush\nb_unencrypted: 1\n", key)
	path, keyFile := w.write("a.yaml", encrypted), w.write("config/sops/age/keys.txt", "# a comment\r\n"+secret+"\r\n")
	for name, value := range map[string]string{
		"SOPS_AGE_KEY": "# two keys\n" + wrong + " " + secret, "SOPS_AGE_KEY_FILE": keyFile,
		"SOPS_AGE_KEY_CMD": "cat " + keyFile, "XDG_CONFIG_HOME": w.env.Get("HOME") + "/config",
	} {
		w.decrypts(path, w.env.Set(name, value), "a: hush\nb_unencrypted: 1\n")
	}
	for message, c := range map[string]struct{ path, key string }{
		"no age key":        {path, ""},
		"do not open":       {path, wrong},
		"holds no age":      {path, "hush"},
		"was changed after": {w.write("b.yaml", strings.Replace(encrypted, "b_unencrypted: 1", "b_unencrypted: 2", 1)), secret},
		"not a sops file":   {w.write("c.env", "hush"), secret},
	} {
		_, err := w.Decrypt(w.Context(), c.path, w.env.Set("SOPS_AGE_KEY", c.key))
		w.fails(err, message)
		equal(w, strings.Contains(err.Error(), "hush"), false)
	}
}

func TestDecryptAsksKMSOncePerIdentity(t *testing.T) {
	w := newWorld(t, "s3")
	arn := regexp.MustCompile(`arn:aws:kms:[^"]+`).FindString(w.request("kms", http.MethodPost, "/", "TrentService.CreateKey", "{}"))
	var sealed struct{ CiphertextBlob string }
	w.ok(json.Unmarshal([]byte(w.request("kms", http.MethodPost, "/", "TrentService.Encrypt",
		fmt.Sprintf(`{"KeyId":%q,"Plaintext":%q,"EncryptionContext":{"app":"web"}}`, arn, base64.StdEncoding.EncodeToString([]byte(dataKey))))), &sealed))
	path := w.write("a.yaml", w.encrypt(yamlFormat(), "a: b\n",
		&kms.MasterKey{Arn: arn, EncryptedKey: sealed.CiphertextBlob, EncryptionContext: map[string]*string{"app": new("web")}}))
	w.decrypts(path, w.env, "a: b\n")
	w.decrypts(path, w.env.Set("TF_VAR_unit", "other"), "a: b\n")
	equal(w, w.proxy.Count("TrentService.Decrypt"), 1)

	stranger, err := w.AssumeRole(w.Context(), Role{ARN: roleIn(2)}, w.env)
	w.ok(err)
	_, err = w.Decrypt(w.Context(), path, stranger)
	w.fails(err, arn)
}

func TestDecryptGivesTheUnitsTokenToCloudKMSAndVault(t *testing.T) {
	w := newWorld(t, "local")
	service := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		plain := base64.StdEncoding.EncodeToString([]byte(dataKey))
		switch r.URL.Path + " " + r.Header.Get("Authorization") + r.Header.Get("X-Vault-Token") + " " + strings.TrimSpace(string(body)) {
		case `/v1/projects/p/locations/l/keyRings/r/cryptoKeys/k:decrypt Bearer unit {"ciphertext":"c2VhbA=="}`:
			_, _ = fmt.Fprintf(out, `{"plaintext":%q}`, plain)
		case `/v1/transit/decrypt/k unit {"ciphertext":"c2VhbA=="}`:
			_, _ = fmt.Fprintf(out, `{"data":{"plaintext":%q}}`, plain)
		default:
			out.WriteHeader(http.StatusForbidden)
		}
	}))
	defer service.Close()
	env := w.env.With(map[string]string{"SOPS_GCP_KMS_ENDPOINT": service.URL, "GOOGLE_OAUTH_ACCESS_TOKEN": "unit", "VAULT_TOKEN": "unit"})
	for _, key := range []keys.MasterKey{
		&gcpkms.MasterKey{ResourceID: "projects/p/locations/l/keyRings/r/cryptoKeys/k", EncryptedKey: "c2VhbA=="},
		&hcvault.MasterKey{VaultAddress: service.URL, EnginePath: "transit", KeyName: "k", EncryptedKey: "c2VhbA=="},
	} {
		w.decrypts(w.write("a.yaml", w.encrypt(yamlFormat(), "a: b\n", key)), env, "a: b\n")
	}
}
