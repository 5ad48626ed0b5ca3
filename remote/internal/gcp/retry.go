package gcp

import (
	"context"
	"errors"
	"net/http"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"

	"tg/util/web"
)

// status returns the HTTP status of Google's refusal, or 0.
func status(err error) int {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code
	}
	if token, ok := errors.AsType[*oauth2.RetrieveError](err); ok && token.Response != nil {
		// The token server's own status is not passed on, because a 404 would be taken for a missing state.
		if !web.IsTransientStatus(token.Response.StatusCode) {
			return http.StatusUnauthorized
		}
	}
	return 0
}

// isTransient takes an error without a status for transient unless it is known not to be,
// because the OAuth library passes on only the text of a network error.
func isTransient(err error) bool {
	if code := status(err); code != 0 {
		return web.IsTransientStatus(code)
	}
	return !web.IsPermanent(err)
}

// retry repeats a call of the Google API after transient errors.
func retry[T any](ctx context.Context, pool *web.Pool, do func(...googleapi.CallOption) (T, error)) (T, error) {
	return web.Retry(ctx, pool, web.RetryOptions{IsTransient: isTransient}, func() (T, error) { return do() })
}
