// Package web is tg's one HTTP client. It holds the timeout, the retries and the proxy
// rules for states, credentials, module sources and tool downloads alike.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpproxy"

	"tg/util"
)

// A Pool makes HTTP clients, and shares connections between the callers that use the same Route.
// Only tests change its fields, and they do so before its first use.
type Pool struct {
	// Stall is how long a connection may stay silent. A transfer that makes progress has no time limit.
	Stall time.Duration
	// Pause is the wait before the first retry. It doubles with each further one.
	Pause time.Duration
	// Authorities are trusted where a Route has no CA bundle. Nil means those of the system.
	Authorities *x509.CertPool

	clients util.Once[Route, *http.Client]
}

// NewPool returns a pool with the timeout and the pause that all of tg uses.
func NewPool() *Pool { return &Pool{Stall: 30 * time.Second, Pause: 500 * time.Millisecond} }

// A Route says how to reach a server, and which certificates to trust.
type Route struct {
	Proxy httpproxy.Config
	// CABundle is the path of a PEM file that replaces the system's certificate authorities.
	CABundle string
	Insecure bool
}

// RouteOf reads the proxy variables from env, which may differ from unit to unit.
// As in Terraform, the upper-case name wins, and loopback is never reached through a proxy.
func RouteOf(env util.Env) Route {
	return Route{Proxy: httpproxy.Config{
		HTTPProxy:  cmp.Or(env.Get("HTTP_PROXY"), env.Get("http_proxy")),
		HTTPSProxy: cmp.Or(env.Get("HTTPS_PROXY"), env.Get("https_proxy")),
		NoProxy:    cmp.Or(env.Get("NO_PROXY"), env.Get("no_proxy")),
	}}
}

// Client returns the client for a route. It follows no redirect, so credentials reach
// only the server that they were meant for. It does not retry either, but IsTransient
// recognizes the network errors of its requests and of their bodies.
func (p *Pool) Client(route Route) (*http.Client, error) {
	return p.clients.Do(route, func() (*http.Client, error) {
		trust, err := p.trust(route)
		if err != nil {
			return nil, err
		}
		proxy := route.Proxy.ProxyFunc()
		// HTTP/2 stays off, because a stall is detected per connection and HTTP/2 shares one between requests.
		transport := &http.Transport{
			Proxy:                  func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			OnProxyConnectResponse: checkTunnel,
			DialContext:            p.dial,
			TLSClientConfig:        trust,
			MaxIdleConnsPerHost:    32,
			IdleConnTimeout:        p.Stall / 2, // An idle connection is closed before it would count as stalled.
		}
		return &http.Client{
			Transport:     markingTransport{transport, p.Stall},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}, nil
	})
}

func (p *Pool) trust(route Route) (*tls.Config, error) {
	trust := &tls.Config{InsecureSkipVerify: route.Insecure, RootCAs: p.Authorities}
	if route.CABundle == "" {
		return trust, nil
	}
	bundle, err := os.ReadFile(route.CABundle)
	if err != nil {
		return nil, fmt.Errorf("reading the CA bundle: %w", err)
	}
	trust.RootCAs = x509.NewCertPool()
	if !trust.RootCAs.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("the CA bundle %s holds no PEM certificate", route.CABundle)
	}
	return trust, nil
}

// A tunnelError is a proxy's refusal to connect to an HTTPS server. It is not a
// StatusError, because callers take those for the answer of the server itself.
type tunnelError struct {
	proxy string
	code  int
}

func (e tunnelError) Error() string {
	return fmt.Sprintf("the proxy %s answered %d %s", e.proxy, e.code, http.StatusText(e.code))
}

func checkTunnel(_ context.Context, proxy *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return tunnelError{proxy.Host, response.StatusCode}
	}
	return nil
}

func (p *Pool) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: p.Stall}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn, p.Stall}, nil
}

// A watchedConn fails once no data has moved in either direction for the duration stall.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // This fails only on a closed connection, which Read reports.
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}

// A markingTransport marks the network errors that are worth a retry. They are marked here, where they
// arise, because a caller cannot tell a cut connection from a damaged archive: both are an unexpected EOF.
type markingTransport struct {
	next  http.RoundTripper
	stall time.Duration
}

func (t markingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, t.mark(request, err)
	}
	response.Body = markingBody{response.Body, t, request}
	return response, nil
}

func (t markingTransport) mark(request *http.Request, err error) error {
	switch {
	case request.Context().Err() != nil, IsPermanent(err):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("%s sent nothing for %s: %w", request.URL.Host, t.stall, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the download was cut short: %w", err)
	}
	return Transient(err)
}

type markingBody struct {
	io.ReadCloser
	transport markingTransport
	request   *http.Request
}

func (b markingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		err = b.transport.mark(b.request, err)
	}
	return n, err
}
