package live

import (
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/remote"
)

// farEnd is a server with no objects whose identity the test can change, which no real one allows.
type farEnd struct {
	home   *Cluster
	secret *kube.Object
	uid    atomic.Value
	// endWatch ends one open watch.
	endWatch chan struct{}
}

func newFarEnd(t *testing.T) *farEnd {
	f := &farEnd{home: &Cluster{Remotes: NewRemotes(t.Context(), remote.Hosts{}, slog.New(slog.DiscardHandler))}, endWatch: make(chan struct{})}
	f.uid.Store("first")
	server := httptest.NewUnstartedServer(f)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	kubeconfig := fmt.Sprintf(`
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: c, user: {token: t}}]`, server.URL)
	var err error
	f.secret, err = kube.Encode(map[string]any{"metadata": map[string]any{"name": "far"}, "data": map[string]any{"kubeconfig": []byte(kubeconfig)}})
	require.NoError(t, err)
	return f
}

func (f *farEnd) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case strings.Contains(r.URL.Path, "/configmaps/"):
		// The name says how many MiB to send.
		size, _ := strconv.Atoi(path.Base(r.URL.Path))
		fmt.Fprintf(w, `{"metadata": {"name": "large"}}%s`, strings.Repeat(" ", size<<20))
	case remote.IsWatch(r):
		fmt.Fprintln(w, `{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "1"}}}`)
		w.(http.Flusher).Flush()
		select {
		case <-f.endWatch:
		case <-r.Context().Done():
		}
	case r.URL.Path == "/version":
		fmt.Fprint(w, `{"gitVersion": "v1.34.0"}`)
	case strings.HasSuffix(r.URL.Path, "/kube-system"):
		fmt.Fprintf(w, `{"metadata": {"uid": %q}}`, f.uid.Load())
	default:
		fmt.Fprint(w, `{"metadata": {"resourceVersion": "1"}, "items": []}`)
	}
}

type owner struct {
	Subscriptions
	far   *farEnd
	woken chan struct{}
}

func (f *farEnd) owner() *owner {
	o := &owner{far: f, woken: make(chan struct{}, 1)}
	o.Notify = func(dynamiccontroller.Event) {
		select {
		case o.woken <- struct{}{}:
		default:
		}
	}
	return o
}

func (o *owner) try(t *testing.T) (engine.Target, error) {
	return o.Targets(o.far.home, nil).Remote(t.Context(), graph.ClusterRef{Name: "far"}, o.far.secret)
}

func (o *owner) awaitWake(t *testing.T) {
	t.Helper()
	select {
	case <-o.woken:
	case <-time.After(time.Minute):
		t.Fatal("the owner was not woken")
	}
}

// reach starts passes, as a queue would, until one gets to the cluster. That one stays under way.
func (o *owner) reach(t *testing.T) (uid string) {
	t.Helper()
	for {
		target, err := o.try(t)
		if !errors.Is(err, dynamiccontroller.ErrSyncing) {
			require.NoError(t, err)
			uid, err = target.UID(t.Context())
			require.NoError(t, err)
			return uid
		}
		o.EndPass(false)
		o.awaitWake(t)
	}
}

func TestAClusterThatIsReplacedAtItsAddressIsNoticed(t *testing.T) {
	f := newFarEnd(t)
	o := f.owner()
	require.Equal(t, "first", o.reach(t))
	o.EndPass(true)

	f.uid.Store("second")
	f.endWatch <- struct{}{}
	for o.awaitWake(t); o.reach(t) == "first"; o.awaitWake(t) {
		o.EndPass(true)
	}
	o.EndPass(true)
	o.Close()
	assert.Zero(t, f.home.Remotes.Len())
	assert.Empty(t, f.home.Remotes.Reachable())
}

func TestPassesBeyondTheBoundWaitTheirTurn(t *testing.T) {
	f := newFarEnd(t)
	var active []*owner
	for range passesPerConnection {
		active = append(active, f.owner())
		active[len(active)-1].reach(t)
	}
	assert.Equal(t, 1, f.home.Remotes.Len())
	late := f.owner()
	_, err := late.try(t)
	require.ErrorIs(t, err, dynamiccontroller.ErrSyncing)
	late.EndPass(false)

	active[0].EndPass(true)
	late.awaitWake(t)
	_, err = late.try(t)
	assert.NoError(t, err)
}

func TestAClusterThatSendsTooMuchIsUnreachable(t *testing.T) {
	for want, sizes := range map[string][]string{
		"an answer of more than 64 MiB": {"64"},
		"more than 256 MiB":             {"52", "52", "52", "52", "52", "0"},
	} {
		t.Run(want, func(t *testing.T) {
			o := newFarEnd(t).owner()
			defer o.Close()
			o.reach(t)
			target, err := o.try(t)
			require.NoError(t, err)
			for n, size := range sizes {
				_, err = target.Client("", false).Get(t.Context(), kube.Ref{Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Namespace: "a", Name: size})
				require.Equal(t, n == len(sizes)-1, err != nil, "answer %d: %v", n, err)
			}
			require.ErrorAs(t, err, new(*graph.Wait))
			assert.ErrorContains(t, err, want)
		})
	}
}
