package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Attempts is how often an operation is tried when its errors are transient.
const Attempts = 5

// RetryOptions adjust one call of Retry. The zero value suits most.
type RetryOptions struct {
	// IsTransient, if set, replaces the function of that name.
	IsTransient func(error) bool
	// Notify, if set, is called before each pause.
	Notify func(err error, pause time.Duration)
	// Optional allows only one retry. It is for an answer that the caller can do
	// without, so that a user who is offline does not wait for it.
	Optional bool
}

// Retry runs try until it succeeds, fails with an error that is not transient, or has used up
// its attempts. Each pause varies by up to half, so that parallel units do not retry in step.
//
// It repeats a whole operation, not one request as a retrying transport would,
// because a download can also break after the response's header has arrived.
func Retry[T any](ctx context.Context, p *Pool, options RetryOptions, try func() (T, error)) (T, error) {
	isTransient := options.IsTransient
	if isTransient == nil {
		isTransient = IsTransient
	}
	attempts := uint(Attempts)
	if options.Optional {
		attempts = 2
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = p.Pause, 2

	var tried uint
	attempt := func() (T, error) {
		tried++
		result, err := try()
		switch {
		case err == nil:
			return result, nil
		case !isTransient(err):
			return result, backoff.Permanent(err)
		case tried == attempts:
			return result, backoff.Permanent(fmt.Errorf("gave up after %d attempts: %w", attempts, err))
		}
		return result, err
	}
	return backoff.Retry(ctx, attempt, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(options.Notify))
}

type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// Transient marks an error as one that another attempt may not meet.
func Transient(err error) error { return transientError{err} }

// IsTransient reports whether err is worth another attempt: a network error of a Pool's
// client, a StatusError with a transient status, or an error marked by Transient.
func IsTransient(err error) bool {
	if status, ok := errors.AsType[StatusError](err); ok {
		return IsTransientStatus(int(status))
	}
	_, marked := errors.AsType[transientError](err)
	return marked
}

// IsTransientStatus reports whether an HTTP status is worth another attempt.
func IsTransientStatus(code int) bool {
	if code == http.StatusNotImplemented { // Other vendors' S3 answers so for a feature that it lacks.
		return false
	}
	return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
}

// IsPermanent reports whether a network error would recur on every attempt: an untrusted
// certificate, a host name that does not exist, or a proxy's refusal. It is for the
// cloud libraries, which would otherwise retry every network error.
func IsPermanent(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	if tunnel, ok := errors.AsType[tunnelError](err); ok {
		return !IsTransientStatus(tunnel.code)
	}
	dns, ok := errors.AsType[*net.DNSError](err)
	return ok && dns.IsNotFound
}
