package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"tg/util/web"
)

const (
	maxListSize    = 64 << 20
	maxProgramSize = 1 << 30
)

// shown returns an address without the parts that can hold a credential.
func shown(at *url.URL) string {
	return (&url.URL{Scheme: at.Scheme, Host: at.Host, Path: at.Path}).String()
}

// fetch passes the body at an address to consume, and starts over after a transient
// error. size is -1 if the server does not say.
func (r *Resolver) fetch(ctx context.Context, at *url.URL, limit int64, retries web.RetryOptions, consume func(body io.Reader, size int64) error) error {
	client, err := r.web.Client(web.RouteOf(r.opts.Env))
	if err != nil {
		return err
	}
	_, err = web.Retry(ctx, r.web, retries, func() (none struct{}, _ error) {
		response, err := web.Get(ctx, web.Limited(web.Downloader(client.Transport), limit), at.String(), "")
		if err != nil {
			// The outer error repeats the address, with its user name and query.
			return none, errors.Unwrap(err)
		}
		defer func() { _ = response.Body.Close() }()
		return none, consume(response.Body, response.ContentLength)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", shown(at), err)
	}
	return nil
}

func (r *Resolver) fetchBytes(ctx context.Context, at *url.URL, retries web.RetryOptions) (data []byte, err error) {
	err = r.fetch(ctx, at, maxListSize, retries, func(body io.Reader, _ int64) (err error) {
		data, err = io.ReadAll(body)
		return err
	})
	return data, err
}
