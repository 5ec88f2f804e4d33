package harness

import (
	"context"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"example.com/weft/internal/tool/sandbox/controlplane"
)

var cluster = &Cluster{}

func TestMain(m *testing.M) { os.Exit(cluster.Run(m)) }

const configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: {{ns}}}}`

func TestContains(t *testing.T) {
	var got map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(`{m: {a: 1, s: hello}, l: [{t: A, v: 1}, {t: B, v: 2}]}`), &got))
	for want, matches := range map[string]bool{
		`m: {a: 1}`: true, `m: {a: 2}`: false, `m: {a: "1"}`: false, `m: 1`: false,
		`m: {b: null}`: true, `m: {a: null}`: false, `m: null`: false, `m: {}`: false, `x: {}`: true,
		`l: [{t: B}, {v: 1}]`: true, `l: [{t: A, v: 2}]`: false, `l: []`: false, `x: []`: true, `x: [1]`: false,
		`m: {s: "~^he"}`: true, `m: {s: "~^lo"}`: false, `m: {s: he}`: false, `m: {x: "~"}`: false,
	} {
		var pattern map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(want), &pattern))
		require.Equal(t, matches, contains("", got, pattern) == nil, want)
	}
}

func TestAnObjectsLife(t *testing.T) {
	e := cluster.Test(t)
	e.StaysAbsent(e.Ref("nowhere.test/v1", "Nothing", "a"))
	ref := e.Apply(configMap)
	e.Patch(ref, `{data: {k: null, other: {{ns}}}}`)
	e.Stays(ref, `data: {k: null, other: "~^tanobjectslife"}`)
	require.Len(t, e.List("v1", "ConfigMap"), 1)
	e.Delete(ref)
	e.Gone(ref)

	service := e.Apply(`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}`)
	e.PatchStatus(service, `conditions: [{type: Up, status: "True", reason: R, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]`)
	e.Eventually(service, `status: {conditions: [{type: Up}]}`)
	_, err := e.TryApply(`{apiVersion: v1, kind: Service, metadata: {name: b}}`)
	require.True(t, apierrors.IsInvalid(err), err)
}

func proxied(t *testing.T) (*Env, *Proxy, dynamic.ResourceInterface) {
	e := cluster.Test(t)
	proxy, err := NewProxy(cluster.Config(controlplane.Controller))
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	configMaps := schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	return e, proxy, dynamic.NewForConfigOrDie(proxy.Config()).Resource(configMaps).Namespace(e.Namespace)
}

func TestProxyInjectsFaultsAndRecordsTheTruth(t *testing.T) {
	e, proxy, client := proxied(t)
	apply := func(fault Fault) error {
		proxy.SetHook(func(Request) Fault { return fault })
		_, err := client.Apply(t.Context(), "a", e.Objects(configMap)[0], metav1.ApplyOptions{FieldManager: "m"})
		return err
	}
	require.True(t, apierrors.IsConflict(apply(Fault{Status: http.StatusConflict})))
	require.Nil(t, e.Get(e.ConfigMap("a")))
	require.Error(t, apply(Fault{LoseResponse: true}))
	require.NotNil(t, e.Get(e.ConfigMap("a")))
	require.NoError(t, apply(Fault{}))

	var statuses []int
	for _, r := range proxy.Requests(e.Mine, Writes, Resource("configmaps"), Named("a")) {
		statuses = append(statuses, r.Status)
		require.Contains(t, string(r.Body), e.Namespace)
	}
	require.Equal(t, []int{http.StatusConflict, http.StatusCreated, http.StatusOK}, statuses)
	require.NoError(t, proxy.WaitQuiet(t.Context(), time.Millisecond))
}

func TestARequestUnderWayIsNotQuiet(t *testing.T) {
	_, proxy, client := proxied(t)
	arrived := make(chan struct{})
	proxy.SetHook(func(Request) Fault { close(arrived); return Fault{Delay: time.Hour} })
	go func() { _, _ = client.Get(t.Context(), "a", metav1.GetOptions{}) }()
	<-arrived
	over, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorContains(t, proxy.WaitQuiet(over, time.Millisecond), "/configmaps/a")
}

func TestProxyHoldsExpiresAndCutsWatches(t *testing.T) {
	e, proxy, client := proxied(t)
	open := func() <-chan apiwatch.Event {
		w, err := client.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
		require.NoError(t, err)
		t.Cleanup(w.Stop)
		return w.ResultChan()
	}
	events := open()
	release := proxy.HoldWatches(Resource("configmaps"))
	e.Apply(configMap)
	select {
	case event := <-events:
		t.Fatalf("a held watch delivered %v", event)
	case <-time.After(Calm):
	}
	release()
	require.Equal(t, apiwatch.Added, (<-events).Type)
	require.Equal(t, 1, proxy.ExpireWatches())
	require.True(t, apierrors.IsResourceExpired(apierrors.FromObject((<-events).Object)))

	events = open()
	require.Equal(t, apiwatch.Added, (<-events).Type)
	require.Positive(t, proxy.CutWatches())
	for event := range events {
		require.Equal(t, apiwatch.Error, event.Type)
	}
}
