package source

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/bgentry/go-netrc/netrc"

	"tg/util"
	"tg/util/web"
)

// maxAnswerSize bounds what is read into memory: a listing, or a page that points to a source.
const maxAnswerSize = 32 << 20

// retry is web.Retry with a warning before each pause.
func retry[T any](ctx context.Context, s *Store, attempt func() (T, error)) (T, error) {
	warn := func(err error, pause time.Duration) {
		s.log.Warnf("Fetching a source failed, trying again in %s: %s", pause.Round(100*time.Millisecond), Redact(err.Error()))
	}
	return web.Retry(ctx, s.web, web.RetryOptions{Notify: warn}, attempt)
}

// downloader returns the client for one attempt, all of whose responses count towards the size limit.
func (s *Store) downloader(env util.Env) (*http.Client, error) {
	client, err := s.web.Client(web.RouteOf(env))
	if err != nil {
		return nil, err
	}
	return web.Limited(web.Downloader(netrcTransport{client.Transport, env}), s.limits.bytes), nil
}

// A netrcTransport adds the login from the user's netrc file to each request that has no credentials.
type netrcTransport struct {
	next http.RoundTripper
	env  util.Env
}

func (t netrcTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	path := cmp.Or(t.env.Get("NETRC"), util.InHome(t.env, ".netrc"))
	if request.Header.Get("Authorization") != "" || !util.IsFile(path) {
		return t.next.RoundTrip(request)
	}
	logins, err := netrc.ParseFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as a netrc file", path) // The parser's message may quote a password.
	}
	machine := logins.FindMachine(request.URL.Host)
	if machine == nil || machine.IsDefault() {
		machine = logins.FindMachine(request.URL.Hostname())
	}
	// The default login must not go to a host that a redirect has chosen.
	redirected := request.Response != nil
	if machine != nil && (!machine.IsDefault() || !redirected) {
		request = request.Clone(request.Context())
		request.SetBasicAuth(machine.Login, machine.Password)
	}
	return t.next.RoundTrip(request)
}
