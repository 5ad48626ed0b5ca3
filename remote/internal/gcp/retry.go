package gcp

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"

	"tg/remote/internal/web"
	"tg/util"
)

// status returns the HTTP status of Google's refusal, or 0.
func status(err error) int {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code
	}
	if token, ok := errors.AsType[*oauth2.RetrieveError](err); ok && token.Response != nil {
		// Not the token server's own status: its 404 says nothing of a state.
		if token.Response.StatusCode < http.StatusInternalServerError {
			return http.StatusUnauthorized
		}
	}
	return 0
}

// retry repeats a request after the faults that Google calls transient.
func retry[T any](ctx context.Context, pool *web.Pool, do func(...googleapi.CallOption) (T, error)) (T, error) {
	return web.Retry(ctx, pool, func(err error) bool {
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return false
		}
		code := status(err)
		return code == 0 || util.IsTransientStatus(code)
	}, func() (T, error) { return do() })
}
