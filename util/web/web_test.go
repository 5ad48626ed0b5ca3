package web

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tg/util"
)

func newTestPool() *Pool {
	pool := NewPool()
	pool.Pause = time.Microsecond
	return pool
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func sendHalf(w http.ResponseWriter) {
	w.Header().Set("Content-Length", "8")
	_, _ = io.WriteString(w, "half")
	w.(http.Flusher).Flush()
}

func cut(w http.ResponseWriter, _ *http.Request) {
	sendHalf(w)
	panic(http.ErrAbortHandler)
}

func silence(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func stall(w http.ResponseWriter, r *http.Request) {
	sendHalf(w)
	silence(w, r)
}

func read(ctx context.Context, client *http.Client, address string) (string, error) {
	response, err := Get(ctx, client, address, "")
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// download returns the body or the error as text, and the number of attempts.
func download(t *testing.T, pool *Pool, route Route, options RetryOptions, address string) (outcome string, attempts int) {
	client, err := pool.Client(route)
	if err != nil {
		return err.Error(), 0
	}
	body, err := Retry(t.Context(), pool, options, func() (string, error) {
		attempts++
		return read(t.Context(), Downloader(client.Transport), address)
	})
	if err != nil {
		return err.Error(), attempts
	}
	return body, attempts
}

func TestRetries(t *testing.T) {
	type answers = []http.HandlerFunc
	for name, c := range map[string]struct {
		// answers are given in turn, and the last one from then on.
		answers  answers
		optional bool
		want     string
		attempts int
	}{
		"success":            {answers: answers{say("whole")}, want: "whole", attempts: 1},
		"transient statuses": {answers: answers{status(408), status(429), status(500), status(503), say("whole")}, want: "whole", attempts: 5},
		"too many failures":  {answers: answers{status(502)}, want: "gave up after 5 attempts", attempts: 5},
		"an optional answer": {answers: answers{status(502)}, optional: true, want: "gave up after 2 attempts", attempts: 2},
		"a refusal":          {answers: answers{status(500), status(403), say("whole")}, want: "403 Forbidden", attempts: 2},
		"not found":          {answers: answers{status(404)}, want: "404 Not Found", attempts: 1},
		"not implemented":    {answers: answers{status(501)}, want: "501 Not Implemented", attempts: 1},
		"cut once":           {answers: answers{cut, say("whole")}, want: "whole", attempts: 2},
		"always cut":         {answers: answers{cut}, want: "cut short", attempts: 5},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			address := serve(t, func(w http.ResponseWriter, r *http.Request) {
				c.answers[min(int(requests.Add(1)), len(c.answers))-1](w, r)
			})
			pauses := 0
			options := RetryOptions{Optional: c.optional, Notify: func(error, time.Duration) { pauses++ }}
			got, attempts := download(t, newTestPool(), Route{}, options, address)
			if !strings.Contains(got, c.want) || attempts != c.attempts || pauses != attempts-1 {
				t.Errorf("got %q after %d attempts and %d pauses, want %q after %d attempts", got, attempts, pauses, c.want, c.attempts)
			}
		})
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{"before the header": silence, "within the body": stall} {
		pool := newTestPool()
		pool.Stall = 50 * time.Millisecond
		got, attempts := download(t, pool, Route{}, RetryOptions{}, serve(t, handler))
		if !strings.Contains(got, "sent nothing for 50ms") || attempts != Attempts {
			t.Errorf("%s: got %q after %d attempts", name, got, attempts)
		}
	}
}

// The server has sent everything long before the reader gets to it, so a limit
// on the whole transfer would fail this test, and a slow machine cannot.
func TestATransferMayOutlastTheStallTimeout(t *testing.T) {
	const pieces, pieceSize = 3, 16 << 10
	pool := newTestPool()
	pool.Stall = 500 * time.Millisecond
	client, err := pool.Client(Route{})
	if err != nil {
		t.Fatal(err)
	}
	address := serve(t, say(strings.Repeat("x", pieces*pieceSize)))
	response, err := Retry(t.Context(), pool, RetryOptions{}, func() (*http.Response, error) { return Get(t.Context(), client, address, "") })
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	for range pieces {
		time.Sleep(pool.Stall / 2)
		if _, err := io.CopyN(io.Discard, response.Body, pieceSize); err != nil {
			t.Fatal(err)
		}
	}
}

func TestACancelledRequestIsNotRetried(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client, err := newTestPool().Client(Route{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = read(ctx, client, serve(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		silence(w, r)
	}))
	if !errors.Is(err, context.Canceled) || IsTransient(err) {
		t.Errorf("got %v, transient: %t", err, IsTransient(err))
	}
}

func TestProxyRules(t *testing.T) {
	proxy := func(name string, tunnelStatus int) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect {
				w.WriteHeader(tunnelStatus)
			}
			_, _ = io.WriteString(w, name)
		})
	}
	first, second := proxy("first", http.StatusProxyAuthRequired), proxy("second", http.StatusBadGateway)
	direct := serve(t, say("direct"))
	t.Setenv("HTTP_PROXY", second) // The variables of the process must play no part.
	for _, c := range []struct {
		env, address, want string
		attempts           int
	}{
		{"HTTP_PROXY=" + first, "http://modules.invalid", "first", 1},
		{"http_proxy=" + first, "http://modules.invalid", "first", 1},
		{"HTTP_PROXY=" + first + " http_proxy=" + second, "http://modules.invalid", "first", 1},
		{"HTTP_PROXY=" + first + " NO_PROXY=other.invalid", "http://modules.invalid", "first", 1},
		{"HTTP_PROXY=" + first, direct, "direct", 1},
		{"HTTP_PROXY=" + second + " HTTPS_PROXY=" + first, "https://modules.invalid", "answered 407", 1},
		{"https_proxy=" + second, "https://modules.invalid", "answered 502", Attempts},
	} {
		route := RouteOf(util.NewEnv(strings.Fields(c.env)))
		got, attempts := download(t, newTestPool(), route, RetryOptions{}, c.address)
		if !strings.Contains(got, c.want) || attempts != c.attempts {
			t.Errorf("%s, %s: got %q after %d attempts, want %q after %d", c.env, c.address, got, attempts, c.want, c.attempts)
		}
	}
}

// This asks the transport for its choice, because a direct request would leave the machine.
func TestHostsThatBypassTheProxy(t *testing.T) {
	for env, wantProxy := range map[string]bool{
		"HTTPS_PROXY=127.0.0.1:1":                            true,
		"HTTP_PROXY=127.0.0.1:1":                             false,
		"HTTPS_PROXY=127.0.0.1:1 NO_PROXY=corp.invalid":      false,
		"HTTPS_PROXY=127.0.0.1:1 no_proxy=a,.corp.invalid":   false,
		"HTTPS_PROXY=127.0.0.1:1 NO_PROXY=*":                 false,
		"HTTPS_PROXY=127.0.0.1:1 NO_PROXY=corp.invalid:8443": true,
	} {
		client, err := newTestPool().Client(RouteOf(util.NewEnv(strings.Fields(env))))
		if err != nil {
			t.Fatal(err)
		}
		transport := client.Transport.(markingTransport).next.(*http.Transport)
		proxy, err := transport.Proxy(httptest.NewRequest(http.MethodGet, "https://modules.corp.invalid/", nil))
		if err != nil || (proxy != nil) != wantProxy {
			t.Errorf("%s: got the proxy %v, %v", env, proxy, err)
		}
	}
}

func TestCertificates(t *testing.T) {
	server := httptest.NewUnstartedServer(say("trusted"))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for route, want := range map[Route]string{
		{}:                       "unknown authority",
		{CABundle: bundle}:       "trusted",
		{Insecure: true}:         "trusted",
		{CABundle: bundle + "x"}: "reading the CA bundle",
		{CABundle: os.DevNull}:   "holds no PEM certificate",
	} {
		if got, attempts := download(t, newTestPool(), route, RetryOptions{}, server.URL); !strings.Contains(got, want) || attempts > 1 {
			t.Errorf("%+v: got %q after %d attempts, want %q", route, got, attempts, want)
		}
	}
}

func TestOnlyADownloaderFollowsRedirects(t *testing.T) {
	address := serve(t, http.RedirectHandler(serve(t, say("target")), http.StatusFound).ServeHTTP)
	client, err := newTestPool().Client(Route{})
	if err != nil {
		t.Fatal(err)
	}
	for candidate, follows := range map[*http.Client]bool{client: false, Limited(client, 1<<20): false, Downloader(client.Transport): true} {
		if got, err := read(t.Context(), candidate, address); err != nil || (got == "target") != follows {
			t.Errorf("got %q, %v; should follow: %t", got, err, follows)
		}
	}
}

func TestTheLimitCoversAllResponses(t *testing.T) {
	address := serve(t, say(strings.Repeat("x", 1<<19)))
	client, err := newTestPool().Client(Route{})
	if err != nil {
		t.Fatal(err)
	}
	limited := Limited(client, 1<<20)
	for range 2 {
		if _, err := read(t.Context(), limited, address); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := read(t.Context(), limited, address); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") || IsTransient(err) {
		t.Errorf("got %v", err)
	}
}
