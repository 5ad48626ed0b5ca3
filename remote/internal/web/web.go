// Package web makes the HTTP clients of a run: pooled, with proxies taken from
// a unit's environment, and never waiting for ever on a silent server.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpproxy"

	"tg/util"
)

// Attempts is how often a request is tried when its faults look like passing ones.
const Attempts = 5

// A Pool shares connections between the clients of one run.
type Pool struct {
	// Stall is how long a connection may stay silent.
	Stall time.Duration
	// Pause is the wait before the first retry. It doubles with each.
	Pause time.Duration

	clients util.Once[Route, *http.Client]
}

// NewPool returns a pool with the patience that real clouds need.
func NewPool() *Pool { return &Pool{Stall: 20 * time.Second, Pause: 500 * time.Millisecond} }

// A Route is how to reach a server and whom to trust.
type Route struct {
	Proxy httpproxy.Config
	// CABundle is a PEM file that replaces the system's authorities.
	CABundle string
	Insecure bool
}

// RouteOf reads the usual proxy variables.
func RouteOf(env util.Env) Route {
	return Route{Proxy: httpproxy.Config{
		HTTPProxy:  cmp.Or(env.Get("HTTP_PROXY"), env.Get("http_proxy")),
		HTTPSProxy: cmp.Or(env.Get("HTTPS_PROXY"), env.Get("https_proxy")),
		NoProxy:    cmp.Or(env.Get("NO_PROXY"), env.Get("no_proxy")),
	}}
}

// Client returns the route's client. It follows no redirect, so credentials
// reach only the server that they were meant for.
func (p *Pool) Client(route Route) (*http.Client, error) {
	return p.clients.Do(route, func() (*http.Client, error) {
		trust := &tls.Config{InsecureSkipVerify: route.Insecure}
		if route.CABundle != "" {
			bundle, err := os.ReadFile(route.CABundle)
			if err != nil {
				return nil, fmt.Errorf("reading the CA bundle: %w", err)
			}
			trust.RootCAs = x509.NewCertPool()
			if !trust.RootCAs.AppendCertsFromPEM(bundle) {
				return nil, fmt.Errorf("the CA bundle %s holds no PEM certificate", route.CABundle)
			}
		}
		proxy := route.Proxy.ProxyFunc()
		return &http.Client{
			// HTTP/2 stays off: with one request to a connection, a silent connection is a stalled request.
			Transport: &http.Transport{
				Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
				DialContext:         p.dial,
				TLSClientConfig:     trust,
				MaxIdleConnsPerHost: 32,
				IdleConnTimeout:     p.Stall / 2,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}, nil
	})
}

// Retry repeats try while passing says that its error may go away.
func Retry[T any](ctx context.Context, p *Pool, passing func(error) bool, try func() (T, error)) (T, error) {
	return util.Retry(ctx, util.Retries{Attempts: Attempts, FirstPause: p.Pause, IsTransient: passing}, try)
}

func (p *Pool) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: p.Stall}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn, p.Stall}, nil
}

// A watchedConn fails once nothing has moved either way for stall. A long transfer that progresses is left alone.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // The read reports a closed connection.
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}
