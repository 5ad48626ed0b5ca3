// Package sops decrypts sops files with the keys and credentials of a unit's
// environment. sops's own key service would use those of the process.
package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/keyservice"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	"github.com/getsops/sops/v3/stores/json"
	"github.com/getsops/sops/v3/stores/yaml"

	"tg/remote/internal/aws"
	"tg/remote/internal/azure"
	"tg/remote/internal/gcp"
	"tg/remote/internal/store"
	"tg/shell"
	"tg/util"
)

// A Decrypter holds the plain texts of one run.
type Decrypter struct {
	Runner *shell.Runner
	AWS    *aws.Accounts
	GCP    *gcp.Accounts
	Azure  *azure.Accounts

	// texts is keyed by the file's content and the environment, so that a unit never
	// gets a secret that only another unit's keys can decrypt.
	texts util.Once[string, string]
}

// Decrypt returns a file's plain text, in the format that its name implies.
func (d *Decrypter) Decrypt(ctx context.Context, path string, env util.Env) (string, error) {
	encrypted, err := util.ReadText(path)
	if err != nil {
		return "", err
	}
	// Git may have checked the file out with CRLF, and the parser of .env files would take the CR for ciphertext.
	encrypted = bytes.ReplaceAll(encrypted, []byte("\r\n"), []byte("\n"))
	extension := filepath.Ext(path)
	text, err := d.texts.Do(store.Digest(extension, string(encrypted), store.EnvDigest(env)), func() (string, error) {
		return decrypt(format(extension), encrypted, &keys{Decrypter: d, ctx: ctx, env: env})
	})
	if err != nil {
		return "", fmt.Errorf("decrypting %s: %w", path, err)
	}
	return text, nil
}

// format returns the sops format for a file extension. Letter case
// matters, as it did for sops when it encrypted the file.
func format(extension string) sops.Store {
	defaults := config.NewStoresConfig()
	switch extension {
	case ".yaml", ".yml":
		return yaml.NewStore(&defaults.YAML)
	case ".json":
		return json.NewStore(&defaults.JSON)
	case ".env":
		return dotenv.NewStore(&defaults.Dotenv)
	case ".ini":
		return ini.NewStore(&defaults.INI)
	}
	return json.NewBinaryStore(&defaults.JSONBinary)
}

// decrypt returns the plain text. It does not pass on the errors of sops that
// quote the file, which may hold an unencrypted secret.
func decrypt(format sops.Store, encrypted []byte, keys *keys) (string, error) {
	tree, err := format.LoadEncryptedFile(encrypted)
	if err != nil {
		return "", errors.New("it is not a sops file of the format that its name implies (.yaml, .yml, .json, .env, .ini, else binary)")
	}
	dataKey, err := tree.Metadata.GetDataKeyWithKeyServices([]keyservice.KeyServiceClient{keys}, sops.DefaultDecryptionOrder)
	if err != nil {
		return "", fmt.Errorf("its keys are not available:\n  %s", strings.Join(keys.failures, "\n  "))
	}
	cipher := aes.NewCipher()
	if sum, err := tree.Decrypt(dataKey, cipher); err == nil {
		recorded, err := cipher.Decrypt(tree.Metadata.MessageAuthenticationCode, dataKey, tree.Metadata.LastModified.Format(time.RFC3339))
		if err == nil && recorded == sum {
			plain, err := format.EmitPlainFile(tree.Branches)
			return string(plain), err
		}
	}
	return "", errors.New("it was changed after sops encrypted it; restore it, and edit it only with sops")
}
