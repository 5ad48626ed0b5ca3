package util

import (
	"errors"
	"testing"
	"time"
)

func TestRetry(t *testing.T) {
	passing, final := errors.New("passing"), errors.New("final")
	for name, c := range map[string]struct {
		answers []error
		want    error
		tries   int
	}{
		"at once":       {[]error{nil}, nil, 1},
		"after a fault": {[]error{passing, nil}, nil, 2},
		"for good":      {[]error{passing, final, nil}, final, 2},
		"given up":      {[]error{passing, passing, passing, nil}, passing, 3},
	} {
		tries, pauses := 0, 0
		retries := Retries{
			Attempts: 3, FirstPause: time.Microsecond,
			IsTransient: func(err error) bool { return errors.Is(err, passing) },
			Notify:      func(error, time.Duration) { pauses++ },
		}
		_, err := Retry(t.Context(), retries, func() (int, error) {
			tries++
			return 0, c.answers[tries-1]
		})
		if !errors.Is(err, c.want) || tries != c.tries || pauses != tries-1 {
			t.Errorf("%s: %v after %d tries and %d pauses", name, err, tries, pauses)
		}
	}
}
