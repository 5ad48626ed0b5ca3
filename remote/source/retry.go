package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tg/util"
)

// A passingError is a fault that another attempt may not meet.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

func isTransient(err error) bool {
	_, ok := errors.AsType[passingError](err)
	return ok
}

// retry runs attempt until it succeeds, fails for good, or has had its share of passing faults.
func retry[T any](ctx context.Context, s *Store, attempt func() (T, error)) (T, error) {
	warn := func(err error, pause time.Duration) {
		s.log.Warnf("Fetching a source failed, trying again in %s: %s", pause.Round(100*time.Millisecond), Redact(err.Error()))
	}
	retries := util.Retries{Attempts: s.limits.attempts, FirstPause: s.limits.firstPause, IsTransient: isTransient, Notify: warn}
	result, err := util.Retry(ctx, retries, attempt)
	if isTransient(err) {
		err = fmt.Errorf("gave up after %d attempts: %w", s.limits.attempts, err)
	}
	return result, err
}
