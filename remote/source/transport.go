package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/bgentry/go-netrc/netrc"

	"tg/util"
)

// maxAnswerSize bounds what is read into memory: a listing, or a page that points to a source.
const maxAnswerSize = 32 << 20

// A meter is the transport of one attempt. It ends a stalled request, limits
// the bytes that all its responses bring, and marks the faults that may pass.
type meter struct {
	next   http.RoundTripper
	limits limits
	used   int64
}

func (s *Store) newMeter() *meter { return &meter{next: s.transport, limits: s.limits} }

func (m *meter) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(m.limits.stall, func() {
		cancel(passingError{fmt.Errorf("%s sent nothing for %s", request.URL.Host, m.limits.stall)})
	})
	response, err := m.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		timer.Stop()
		defer cancel(nil)
		return nil, networkError(ctx, err)
	}
	response.Body = &meteredBody{meter: m, body: response.Body, ctx: ctx, cancel: cancel, timer: timer}
	return response, nil
}

type meteredBody struct {
	*meter
	body   io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func (b *meteredBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limits.stall)
	n, err := b.body.Read(p)
	if b.used += int64(n); b.used > b.limits.bytes {
		return 0, fmt.Errorf("the download is larger than the limit of %d MiB", b.limits.bytes>>20)
	}
	if err != nil && err != io.EOF {
		err = networkError(b.ctx, err)
	}
	return n, err
}

func (b *meteredBody) Close() error {
	b.timer.Stop()
	defer b.cancel(nil)
	return b.body.Close()
}

func networkError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return err
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return err
	}
	return passingError{err}
}

// A statusError is a server's refusal.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// webTransport signs in from the user's netrc file, and turns a refusal into an error.
type webTransport struct {
	next http.RoundTripper
	env  util.Env
}

func (s *Store) webClient(env util.Env) *http.Client {
	return &http.Client{Transport: webTransport{next: s.newMeter(), env: env}}
}

func (t webTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	path := cmp.Or(t.env.Get("NETRC"), util.InHome(t.env, ".netrc"))
	if request.Header.Get("Authorization") == "" && util.IsFile(path) {
		logins, err := netrc.ParseFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read as a netrc file", path) // The parser may quote a password.
		}
		machine := logins.FindMachine(request.URL.Host)
		if machine == nil || machine.IsDefault() {
			machine = logins.FindMachine(request.URL.Hostname())
		}
		// A default login is not for a host that a redirect has chosen.
		if machine != nil && (!machine.IsDefault() || request.Response == nil) {
			request = request.Clone(request.Context())
			request.SetBasicAuth(machine.Login, machine.Password)
		}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode < 400 {
		return response, err
	}
	_ = response.Body.Close()
	if util.IsTransientStatus(response.StatusCode) {
		return nil, passingError{statusError(response.StatusCode)}
	}
	return nil, statusError(response.StatusCode)
}

// get returns a response that the caller must close. token may be "".
func get(ctx context.Context, client *http.Client, address, token string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return client.Do(request)
}

func getJSON[T any](ctx context.Context, client *http.Client, address, token string, into *T) error {
	response, err := get(ctx, client, address, token)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerSize)).Decode(into); err != nil {
		return fmt.Errorf("reading the JSON at %s: %w", address, err)
	}
	return nil
}
