package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"tg/util"
)

const (
	fetchTries      = 3
	firstRetryAfter = 200 * time.Millisecond
	// stallTimeout bounds silence, not the whole download, which may be slow.
	stallTimeout = 30 * time.Second

	maxListSize    = 64 << 20
	maxProgramSize = 1 << 30
)

var errNotFound = errors.New("404 Not Found")

// A finalError is one that another attempt would meet again. Any other may pass.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func isTransient(err error) bool {
	_, final := errors.AsType[finalError](err)
	return !final
}

// shown returns an address without the parts that can hold a credential.
func shown(at *url.URL) string {
	return (&url.URL{Scheme: at.Scheme, Host: at.Host, Path: at.Path}).String()
}

// fetch hands the body at an address to consume, and starts over after a failure
// that may pass. size is -1 if the server does not say.
func fetch(ctx context.Context, at *url.URL, limit int64, consume func(body io.Reader, size int64) error) error {
	retries := util.Retries{Attempts: fetchTries, FirstPause: firstRetryAfter, IsTransient: isTransient}
	_, err := util.Retry(ctx, retries, func() (struct{}, error) { return struct{}{}, fetchOnce(ctx, at, limit, consume) })
	if err != nil {
		return fmt.Errorf("%s: %w", shown(at), err)
	}
	return nil
}

func fetchOnce(ctx context.Context, at *url.URL, limit int64, consume func(io.Reader, int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("the server sent nothing for %s", stallTimeout)) })
	defer stall.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	if err != nil {
		return finalError{errors.Unwrap(err)}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		// The outer error repeats the address, with its user name and query.
		return errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }()
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return finalError{errNotFound}
	case util.IsTransientStatus(code):
		return errors.New(response.Status)
	case code != http.StatusOK:
		return finalError{errors.New(response.Status)}
	}
	body := watch(http.MaxBytesReader(nil, response.Body, limit), func(int) { stall.Reset(stallTimeout) })
	err = consume(body, response.ContentLength)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return finalError{fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the download was cut short")
	}
	return err
}

func fetchBytes(ctx context.Context, at *url.URL) (data []byte, err error) {
	err = fetch(ctx, at, maxListSize, func(body io.Reader, _ int64) (err error) {
		data, err = io.ReadAll(body)
		return err
	})
	return data, err
}

// watch tells seen the size of each piece that is read from r.
func watch(r io.Reader, seen func(n int)) io.Reader { return io.TeeReader(r, watcher(seen)) }

type watcher func(n int)

func (w watcher) Write(p []byte) (int, error) {
	w(len(p))
	return len(p), nil
}
