package util

import (
	"context"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Retries say how often to try, and after which errors.
type Retries struct {
	Attempts uint
	// FirstPause doubles with each attempt. Each pause varies by up to half.
	FirstPause time.Duration
	// IsTransient reports whether another attempt may not meet the error.
	IsTransient func(error) bool
	// Notify, which may be nil, is called before each pause.
	Notify func(err error, pause time.Duration)
}

// Retry runs try until it succeeds, fails for good or has had its attempts.
func Retry[T any](ctx context.Context, r Retries, try func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = r.FirstPause, 2
	attempt := func() (T, error) {
		result, err := try()
		if err != nil && !r.IsTransient(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}
	return backoff.Retry(ctx, attempt,
		backoff.WithBackOff(pauses), backoff.WithMaxTries(r.Attempts), backoff.WithMaxElapsedTime(0), backoff.WithNotify(r.Notify))
}

// IsTransientStatus reports whether an HTTP status is worth another attempt.
func IsTransientStatus(code int) bool {
	return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
}
