package dynamiccontroller

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"
)

func TestQueueHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(1)
		b.add(Change, "k/n/1")
		first := true
		b.run(t, func(key Key) error {
			if !first {
				return nil
			}
			first = false
			b.Add(key, Change)
			b.AddAfter(key, time.Second)
			// The wait is longer than MaxDelay, and not in the first error.
			return errors.Join(apierrors.NewBadRequest("no"), fmt.Errorf("applying: %w", apierrors.NewTooManyRequests("slow down", 90)))
		})
		b.after(30 * time.Second)
		b.add(Change, "k/n/1")
		assert.Len(t, b.after(time.Minute-time.Millisecond), 1, "neither an event nor a timer starts it sooner")
		assert.Len(t, b.after(time.Millisecond), 2)
		assert.Len(t, b.after(time.Hour), 2)
		assert.Empty(t, b.keys)
	})
}

// refusingServer gives every request the same answer, and counts them.
type refusingServer struct {
	code             int
	body, retryAfter string

	mu       sync.Mutex
	requests int
}

func (s *refusingServer) RoundTrip(*http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	header := http.Header{"Content-Type": {"text/plain"}, "Retry-After": {s.retryAfter}}
	if strings.HasPrefix(s.body, "{") {
		header.Set("Content-Type", "application/json")
	}
	return &http.Response{StatusCode: s.code, Header: header, Body: io.NopCloser(strings.NewReader(s.body))}, nil
}

func TestInformerThatIsRefused(t *testing.T) {
	status := func(message string) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","code":429,"reason":"TooManyRequests","message":%q}`, message)
	}
	for name, c := range map[string]struct {
		server       *refusingServer
		fewest, most int
		syncing      bool
		logged       int
	}{
		"overload is waited out":             {&refusingServer{code: 429, body: "Too many requests", retryAfter: "20"}, 3, 3, true, 1},
		"also where only the header says so": {&refusingServer{code: 429, body: status("slow down"), retryAfter: "20"}, 3, 3, true, 1},
		"a cache that fills is asked again":  {&refusingServer{code: 429, body: status("storage is (re)initializing"), retryAfter: "20"}, 10, 40, true, 0},
		"a missing kind is logged once":      {&refusingServer{code: 404, body: "404 page not found"}, 10, 40, false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				log := ktesting.NewLogger(t, ktesting.NewConfig(ktesting.BufferLogs(true), ktesting.Verbosity(0)))
				client, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(&rest.Config{Host: "127.0.0.1", QPS: -1}), &http.Client{Transport: c.server})
				require.NoError(t, err)
				informers := NewInformers(klog.NewContext(t.Context(), log), client, codec)
				subscription := informers.Subscribe(Watch{Resource: schema.GroupVersionResource{Version: "v1", Resource: "things"}}, "", func(Event) {})
				time.Sleep(50 * time.Second)
				assert.Equal(t, c.syncing, errors.Is(subscription.Err(), ErrSyncing), subscription.Err())
				subscription.Close()
				synctest.Wait()
				assert.GreaterOrEqual(t, c.server.requests, c.fewest)
				assert.LessOrEqual(t, c.server.requests, c.most)
				assert.Len(t, log.GetSink().(ktesting.Underlier).GetBuffer().Data(), c.logged)
			})
		})
	}
}
