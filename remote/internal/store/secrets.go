package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"tg/remote"
	"tg/util"
)

// ReadToken reads a file that holds one secret.
func ReadToken(path string) (string, error) {
	text, err := util.ReadText(path)
	if os.IsNotExist(err) {
		return "", remote.Unsure("%w", err)
	}
	return strings.TrimSpace(string(text)), err
}

// Digest returns a hash of a list of texts, for use as a cache key in place of secrets.
func Digest(texts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", texts)))
}

// EnvDigest is a digest of the variables that a program which yields
// credentials might read: all but Terraform's, which differ from unit to unit.
func EnvDigest(env util.Env) string {
	var texts []string
	for _, name := range env.Names() {
		if !strings.HasPrefix(name, "TF_") && name != "PWD" {
			texts = append(texts, name, env.Get(name))
		}
	}
	return Digest(texts...)
}
