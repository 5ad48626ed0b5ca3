package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"tg/util"
)

const gcsReadScope = "https://www.googleapis.com/auth/devstorage.read_only"

// A gcsBucket speaks the JSON API.
type gcsBucket struct {
	ctx                        context.Context
	client                     *http.Client
	objects, token, generation string
}

func (s *Store) newGCSGetter(ctx context.Context, u *url.URL, env util.Env) (bucketGetter, error) {
	parts := strings.SplitN(u.Path, "/", 5)
	// Google's token must not go to any other host.
	if !strings.HasSuffix(u.Host, ".googleapis.com") || len(parts) < 5 || parts[1] != "storage" {
		return bucketGetter{}, errors.New("write a GCS source as gcs::https://www.googleapis.com/storage/v1/BUCKET/OBJECT")
	}
	endpoint, token := env.Get("STORAGE_EMULATOR_HOST"), env.Get("GOOGLE_OAUTH_ACCESS_TOKEN")
	if endpoint == "" && token == "" {
		var err error
		if token, err = s.googleToken(ctx, env); err != nil {
			return bucketGetter{}, fmt.Errorf("getting Google credentials: %w", err)
		}
	}
	if endpoint = cmp.Or(endpoint, "https://storage.googleapis.com"); !strings.Contains(endpoint, "://") {
		endpoint = "http://" + endpoint
	}
	objects := strings.TrimSuffix(endpoint, "/") + "/storage/v1/b/" + url.PathEscape(parts[3]) + "/o"
	return bucketGetter{
		bucket: gcsBucket{ctx: ctx, client: s.webClient(env), objects: objects, token: token, generation: u.Fragment},
		key:    parts[4], maxFiles: s.limits.files,
	}, nil
}

func (s *Store) googleToken(ctx context.Context, env util.Env) (string, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: s.newMeter()})
	found, err := googleCredentials(ctx, cmp.Or(env.Get("GOOGLE_APPLICATION_CREDENTIALS"), env.Get("GOOGLE_CREDENTIALS")))
	if err != nil {
		return "", err
	}
	token, err := found.TokenSource.Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && util.IsTransientStatus(refusal.Response.StatusCode) {
		err = passingError{err}
	}
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

// googleCredentials takes a key file's path or its text, or "" for the default credentials.
func googleCredentials(ctx context.Context, key string) (*google.Credentials, error) {
	if key == "" {
		return google.FindDefaultCredentials(ctx, gcsReadScope)
	}
	text := []byte(key)
	if !strings.Contains(key, "{") {
		var err error
		if text, err = os.ReadFile(key); err != nil {
			return nil, fmt.Errorf("the key file cannot be read: %w", errors.Unwrap(err)) // The "path" may be a key.
		}
	}
	var file struct{ Type google.CredentialsType }
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, errors.New("the key is not valid JSON")
	}
	return google.CredentialsFromJSONWithType(ctx, text, file.Type, gcsReadScope)
}

func (b gcsBucket) list(prefix string, visit func(key string) error) error {
	query := url.Values{"prefix": {prefix}}
	for {
		var page struct {
			Items         []struct{ Name string }
			NextPageToken string
		}
		if err := getJSON(b.ctx, b.client, b.objects+"?"+query.Encode(), b.token, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			if err := visit(item.Name); err != nil {
				return err
			}
		}
		if page.NextPageToken == "" {
			return nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (b gcsBucket) open(key string) (io.ReadCloser, error) {
	query := url.Values{"alt": {"media"}}
	if b.generation != "" {
		query.Set("generation", b.generation)
	}
	response, err := get(b.ctx, b.client, b.objects+"/"+url.PathEscape(key)+"?"+query.Encode(), b.token)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
