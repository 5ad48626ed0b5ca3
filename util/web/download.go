package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
)

// A StatusError is an HTTP status with which a server refused a download.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// Downloader returns a client that follows redirects, and fails with a StatusError
// for a status of 400 or more. transport is that of a Pool's client, or wraps it.
func Downloader(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: statusTransport{transport}}
}

type statusTransport struct{ next http.RoundTripper }

func (t statusTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	_ = response.Body.Close()
	return nil, StatusError(response.StatusCode)
}

// Get returns a response whose body the caller must close. token is a bearer token, or "".
func Get(ctx context.Context, client *http.Client, address, token string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return client.Do(request)
}

// Limited returns a copy of client whose response bodies may hold limit bytes in all,
// so that the limit also holds for a download that consists of many objects.
func Limited(client *http.Client, limit int64) *http.Client {
	limited := *client
	limited.Transport = &limitedTransport{next: client.Transport, limit: limit}
	return &limited
}

type limitedTransport struct {
	next  http.RoundTripper
	limit int64
	used  atomic.Int64
}

func (t *limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = limitedBody{response.Body, t}
	}
	return response, err
}

type limitedBody struct {
	io.ReadCloser
	transport *limitedTransport
}

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.transport.used.Add(int64(n)) > b.transport.limit {
		return 0, fmt.Errorf("the download is larger than the limit of %d MiB", b.transport.limit>>20)
	}
	return n, err
}
