package remote

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

// server is one on loopback that the test has started.
type server struct {
	Credentials
	opened, closed atomic.Int64
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	t.Helper()
	s, listener := &server{}, httptest.NewUnstartedServer(handler)
	listener.EnableHTTP2, listener.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	listener.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state { //nolint:exhaustive // the other states are not counted
		case http.StateNew:
			s.opened.Add(1)
		case http.StateClosed:
			s.closed.Add(1)
		}
	}
	listener.TLS = &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: tls.RequestClientCert}
	listener.StartTLS()
	t.Cleanup(listener.Close)
	authority, err := cert.EncodeCertificates(listener.Certificate())
	require.NoError(t, err)
	s.Credentials = Credentials{server: listener.URL, authority: string(authority), token: "token", actAs: "{}"}
	return s
}

func asCluster(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"metadata": {"name": "kube-system", "uid": "abc"}}`)
}

var small = limits{answer: time.Minute, watch: time.Minute, answerBytes: 1000, eventBytes: 100}

func identify(ctx context.Context, t *testing.T, credentials Credentials, hosts Hosts, limits limits) (string, error) {
	t.Helper()
	config, err := dial(ctx, credentials, hosts, limits)
	require.NoError(t, err)
	client, err := kube.NewClient(config)
	require.NoError(t, err)
	return Identify(ctx, client)
}

func TestConnectionsEndWithTheirContext(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer token", r.Header.Get("Authorization"))
		asCluster(w, r)
	})
	ctx, cancel := context.WithCancel(t.Context())
	uid, err := identify(ctx, t, s.Credentials, Hosts{}, small)
	require.NoError(t, err)
	assert.Equal(t, "abc", uid)
	cancel()
	assert.Eventually(t, func() bool { return s.closed.Load() == 1 }, time.Minute, 10*time.Millisecond)
}

func TestAClientCertificateLogsIn(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		if len(r.TLS.PeerCertificates) == 0 || r.TLS.PeerCertificates[0].VerifyHostname("tenant") != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		asCluster(w, r)
	})
	certificate, key, err := cert.GenerateSelfSignedCertKey("tenant", nil, nil)
	require.NoError(t, err)
	encode := base64.StdEncoding.EncodeToString
	login := func(user string) error {
		credentials, err := parse(fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: u, user: {%s}}]
contexts: [{name: x, context: {cluster: c, user: u}}]`, s.server, encode([]byte(s.authority)), user))
		require.NoError(t, err)
		_, err = identify(t.Context(), t, credentials, Hosts{}, small)
		return err
	}
	require.NoError(t, login(fmt.Sprintf("client-certificate-data: %q, client-key-data: %q", encode(certificate), encode(key))))
	assert.Contains(t, Cause(login("")), "does not accept the credentials")
}

// Go never sends loopback through a proxy, so no request to a test's own server could show this.
func TestTheEnvironmentNamesNoProxy(t *testing.T) {
	config, err := Dial(t.Context(), Credentials{actAs: "{}"}, Hosts{})
	require.NoError(t, err)
	assert.Nil(t, config.Transport.(boundedTransport).next.(*http.Transport).Proxy)
}

func TestAnAddressIsJudgedBeforeItIsDialled(t *testing.T) {
	s := serve(t, asCluster)
	for _, allowed := range []string{"192.0.2.0/24", "a.example"} {
		hosts, err := ParseHosts([]string{allowed})
		require.NoError(t, err)
		_, err = identify(t.Context(), t, s.Credentials, hosts, small)
		assert.ErrorAs(t, Explain(graph.ClusterRef{}, err), new(*graph.Failure))
	}
	hosts, err := ParseHosts([]string{"127.0.0.0/8"})
	require.NoError(t, err)
	_, err = identify(t.Context(), t, s.Credentials, hosts, small)
	require.NoError(t, err)
	assert.EqualValues(t, 1, s.opened.Load())
}

func TestBadAnswersAreNeitherFollowedNorQuoted(t *testing.T) {
	elsewhere := serve(t, asCluster)
	brief := small
	brief.answer = 100 * time.Millisecond
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		limits  limits
		want    string
	}{
		"a redirect": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.server, http.StatusTemporaryRedirect)
		}, small, errRedirect.Error()},
		"an error": {func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "private", http.StatusTeapot)
		}, small, "it answers with status 418"},
		"no object": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "private") }, small, errNotKubernetes.Error()},
		"a long uid": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"metadata": {"uid": %q}}`, strings.Repeat("a", 64))
		}, small, errNotKubernetes.Error()},
		"too much once it is unpacked": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			defer packed.Close()
			fmt.Fprint(packed, strings.Repeat(" ", 1001))
		}, small, errTooLarge.Error()},
		"no end": {func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}, brief, "it does not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := identify(t.Context(), t, serve(t, c.handler).Credentials, Hosts{}, c.limits)
			require.Error(t, err)
			assert.Equal(t, c.want, Cause(err))
		})
	}
	assert.Zero(t, elsewhere.opened.Load())
}

func TestAnUnknownAuthorityGetsNoToken(t *testing.T) {
	s := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") })
	s.authority = ""
	_, err := identify(t.Context(), t, s.Credentials, Hosts{}, small)
	assert.Contains(t, Cause(err), "its certificate")
}

func TestAWatchIsBoundedByTheEvent(t *testing.T) {
	watch := func(body string) (string, error) {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		config, err := dial(t.Context(), s.Credentials, Hosts{}, small)
		require.NoError(t, err)
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		response, err := client.Get(s.server + "?watch=true")
		require.NoError(t, err)
		defer response.Body.Close()
		events, err := io.ReadAll(response.Body)
		return string(events), err
	}
	many := strings.Repeat(strings.Repeat("x", 99)+"\n", 50)
	got, err := watch(many)
	require.NoError(t, err)
	assert.Equal(t, many, got)
	_, err = watch(many + strings.Repeat("x", 101))
	assert.ErrorIs(t, err, errTooLarge)
}
