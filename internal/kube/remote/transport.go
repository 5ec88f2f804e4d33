package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"

	"k8s.io/client-go/rest"

	"example.com/weft/internal/version"
)

// limits bound what a server can make us wait for and hold.
type limits struct {
	// answer is the time for a whole answer, and for the start of a watch. watch is the time for all of one.
	answer, watch time.Duration
	// answerBytes and eventBytes count what has been decompressed.
	answerBytes, eventBytes int
}

// An API server gives up on a write after 34 seconds, and we ask it to end a watch within 10 minutes.
var defaultLimits = limits{answer: 40 * time.Second, watch: 15 * time.Minute, answerBytes: 64 << 20, eventBytes: 8 << 20}

// Patience is how long a cluster may take to accept a connection, to answer a ping, or to say which it is.
const Patience = 5 * time.Second

var (
	errRedirect = errors.New("it answers with a redirect, which Weft does not follow")
	errTooLarge = errors.New("it has sent an answer of more than 64 MiB, or an event of more than 8 MiB")
)

// Dial returns the configuration of clients for a cluster. It sends nothing yet.
// When ctx ends, so do their requests and connections.
func Dial(ctx context.Context, credentials Credentials, hosts Hosts) (*rest.Config, error) {
	return dial(ctx, credentials, hosts, defaultLimits)
}

func dial(ctx context.Context, c Credentials, hosts Hosts, limits limits) (*rest.Config, error) {
	tlsConfig, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	// Proxy is left nil, so the environment has no say in where requests go.
	transport := &http.Transport{
		DialContext: func(dialing context.Context, network, address string) (net.Conn, error) {
			conn, err := hosts.dial(dialing, network, address)
			if err != nil {
				return nil, err
			}
			return &boundConn{Conn: conn, unbind: context.AfterFunc(ctx, func() { _ = conn.Close() })}, nil
		},
		TLSClientConfig: tlsConfig, TLSHandshakeTimeout: Patience, ResponseHeaderTimeout: limits.answer,
		MaxResponseHeaderBytes: 64 << 10, IdleConnTimeout: 90 * time.Second, MaxIdleConnsPerHost: 16,
		// Pings find a server that has gone silent under an open watch, and cost it no request.
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: 2 * Patience, PingTimeout: Patience},
	}
	config := &rest.Config{
		Host: c.server, BearerToken: c.token, Username: c.username, Password: c.password,
		Transport: boundedTransport{life: ctx, next: transport, limits: limits},
		UserAgent: "weft/" + version.Version, QPS: -1, WarningHandlerWithContext: rest.NoWarnings{},
	}
	return config, json.Unmarshal([]byte(c.actAs), &config.Impersonate)
}

func (h Hosts) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if err := h.checkName(host); err != nil {
		return nil, err
	}
	// Control runs for each address that the name resolves to, before anything is sent there.
	dialer := net.Dialer{Timeout: Patience, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return h.check(host, target.Addr())
	}}
	return dialer.DialContext(ctx, network, address)
}

// boundConn is a connection that the end of a context closes.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// IsWatch reports whether a request is for a stream of events.
func IsWatch(request *http.Request) bool { return request.URL.Query().Get("watch") == "true" }

type boundedTransport struct {
	life   context.Context
	next   http.RoundTripper
	limits limits
}

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	timeout, isWatch := t.limits.answer, IsWatch(request)
	if isWatch {
		timeout = t.limits.watch
	}
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	unbind := context.AfterFunc(t.life, cancel)
	release := func() {
		unbind()
		cancel()
	}
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	if isWatch && response.StatusCode == http.StatusOK {
		response.Body = &boundedStream{ReadCloser: response.Body, most: t.limits.eventBytes, release: release}
		return response, nil
	}

	defer release()
	defer response.Body.Close()
	if response.StatusCode/100 == 3 {
		return nil, errRedirect
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(t.limits.answerBytes)+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the answer: %w", err)
	case len(body) > t.limits.answerBytes:
		return nil, errTooLarge
	}
	whole := *response
	whole.Body, whole.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return &whole, nil
}

// boundedStream is the body of a watch, in which each event is one line.
type boundedStream struct {
	io.ReadCloser
	most, line int
	release    func()
}

func (s *boundedStream) Read(buffer []byte) (int, error) {
	n, err := s.ReadCloser.Read(buffer)
	for line := range bytes.Lines(buffer[:n]) {
		if s.line += len(line); s.line > s.most {
			return 0, errTooLarge
		}
		if line[len(line)-1] == '\n' {
			s.line = 0
		}
	}
	return n, err
}

func (s *boundedStream) Close() error {
	defer s.release()
	return s.ReadCloser.Close()
}
