package gcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"google.golang.org/api/googleapi"

	"tg/util"
	"tg/util/web"
)

// Decrypt asks Cloud KMS, with the variables that sops documents.
func (a *Accounts) Decrypt(ctx context.Context, key string, ciphertext []byte, env util.Env) ([]byte, error) {
	l := login{route: web.RouteOf(env), credentials: env.Get("GOOGLE_CREDENTIALS")}
	if l.credentials == "" {
		l.token, l.credentials = env.Get("GOOGLE_OAUTH_ACCESS_TOKEN"), defaultCredentials(env)
	}
	client, err := a.client(ctx, l)
	if err != nil {
		return nil, err
	}
	endpoint := cmp.Or(env.Get("SOPS_GCP_KMS_ENDPOINT"), "cloudkms.googleapis.com")
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	body, err := json.Marshal(map[string][]byte{"ciphertext": ciphertext})
	if err != nil {
		return nil, err
	}
	return retry(ctx, a.Web, func(...googleapi.CallOption) ([]byte, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint+"/v1/"+key+":decrypt", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer googleapi.CloseBody(response)
		var answer struct{ Plaintext []byte }
		if err = googleapi.CheckResponse(response); err == nil {
			err = json.NewDecoder(response.Body).Decode(&answer)
		}
		return answer.Plaintext, err
	})
}
