// Package gcp is tg's client of Cloud Storage and Cloud KMS.
package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/impersonate"
	"google.golang.org/api/option"

	"tg/remote"
	"tg/remote/internal/store"
	"tg/util"
	"tg/util/web"
)

const fullScope = "https://www.googleapis.com/auth/cloud-platform"

// Accounts holds the Google credentials of one run.
type Accounts struct {
	Web *web.Pool

	// Each client renews its own token.
	clients util.Once[login, *http.Client]
}

// A login holds everything that decides as whom a client signs in, and is the key of the cache of clients.
type login struct {
	route web.Route
	// token wins over credentials, which is JSON or the path of a JSON file.
	// With neither, the machine's service account is used.
	token, credentials string
	// impersonate is a service account, reached through the delegates, which are separated by spaces.
	impersonate, delegates string
	// scope limits what the tokens may do. "" means fullScope.
	scope string
}

func (l login) identity() string {
	return store.Digest(l.token, l.credentials, l.impersonate, l.delegates)
}

// defaultCredentials returns the file of Application Default Credentials, or "".
func defaultCredentials(env util.Env) string {
	const name = "application_default_credentials.json"
	file := util.InHome(env, ".config", "gcloud", name)
	if runtime.GOOS == "windows" {
		file = filepath.Join(env.Get("APPDATA"), "gcloud", name)
	}
	if !util.IsFile(file) {
		file = ""
	}
	return cmp.Or(env.Get("GOOGLE_APPLICATION_CREDENTIALS"), file)
}

func isJSON(credentials string) bool { return strings.HasPrefix(strings.TrimSpace(credentials), "{") }

func (a *Accounts) client(ctx context.Context, l login) (*http.Client, error) {
	// The file is read first, so that a key which a hook has replaced gets a client of its own.
	if l.token == "" && l.credentials != "" && !isJSON(l.credentials) {
		text, err := store.ReadToken(l.credentials)
		if err != nil || text == "" {
			// The cause is left out because it quotes the path, which may really be a mangled key.
			return nil, remote.Unsure("the Google credentials are neither JSON nor a file that can be read")
		}
		l.credentials = text
	}
	return a.clients.Do(l, func() (*http.Client, error) {
		plain, err := a.Web.Client(l.route)
		if err != nil {
			return nil, err
		}
		// Tokens are renewed long after this call.
		ctx := context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, plain)
		tokens, err := l.tokens(ctx)
		if err == nil && l.impersonate != "" {
			tokens, err = impersonate.CredentialsTokenSource(ctx,
				impersonate.CredentialsConfig{TargetPrincipal: l.impersonate, Delegates: strings.Fields(l.delegates), Scopes: []string{fullScope}},
				option.WithHTTPClient(oauth2.NewClient(ctx, tokens)))
		}
		if err != nil {
			return nil, err
		}
		return oauth2.NewClient(ctx, tokens), nil
	})
}

func (l login) tokens(ctx context.Context) (oauth2.TokenSource, error) {
	text, scope := l.credentials, cmp.Or(l.scope, fullScope)
	switch {
	case l.token != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: l.token}), nil
	case text == "" && metadata.OnGCEWithContext(ctx):
		return google.ComputeTokenSource("", scope), nil
	case text == "":
		return nil, remote.Unsure(`there are no Google credentials: run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS`)
	}
	var file struct {
		Type     google.CredentialsType `json:"type"`
		Universe string                 `json:"universe_domain"`
	}
	if json.Unmarshal([]byte(text), &file) != nil {
		return nil, remote.Unsure("the Google credentials are not valid JSON")
	}
	if file.Universe != "" && file.Universe != "googleapis.com" {
		return nil, remote.Unsure("the Google credentials are for %s, which tg cannot reach", file.Universe)
	}
	credentials, err := google.CredentialsFromJSONWithType(ctx, []byte(text), file.Type, scope)
	if err != nil {
		return nil, remote.Unsure("reading the Google credentials: %w", err)
	}
	return credentials.TokenSource, nil
}
