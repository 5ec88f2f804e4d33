package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

func TestMetricsCountInstancesAndWrites(t *testing.T) {
	s := start(t)
	s.define(plain)
	app := s.readyApp("one", "")
	reaches := func(series string, want float64) {
		t.Helper()
		s.Until(series, func() error { return expect(s.metric(series) == want, "it is %v, not %v", s.metric(series), want) })
	}
	const active = `weft_instances{gvr="{{ns}}.test/v1/apps",state="ACTIVE"}`
	reaches(active, 1)
	reaches(`weft_definition_active{name="{{ns}}-app"}`, 1)
	reaches(`weft_child_writes_total{action="create",gvr="{{ns}}`, 1)
	s.remove(app)
	reaches(active, 0)
	assert.Positive(t, s.metric(`instance_reconcile_total{gvr="{{ns}}`))
}

func TestControllerIsAliveBeforeItIsReady(t *testing.T) {
	s := start(t)
	ports, err := controlplane.FreePorts(1)
	s.Must(err)
	address := fmt.Sprint("127.0.0.1:", ports[0])
	controller := s.ownController("--health-probe-bind-address=" + address)
	listed := make(chan struct{})
	list := sync.OnceFunc(func() { close(listed) })
	defer list()
	controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Resource == "resourcegraphdefinitions" {
			<-listed
		}
		return harness.Fault{}
	})
	s.Must(controller.Launch())
	answers := func(path string) bool {
		return controlplane.Answers(t.Context(), http.DefaultClient, "http://"+address+path)
	}
	s.Until("/healthz", func() error { return expect(answers("/healthz"), "no answer") })
	assert.False(t, answers("/readyz"))
	list()
	s.Until("/readyz", func() error { return expect(answers("/readyz"), "no answer") })
}

func TestShutdownFinishesThePassUnderWay(t *testing.T) {
	s := startAlone(t)
	s.define(plain)
	s.Controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Resource == "configmaps" && r.Verb == "patch" {
			return harness.Fault{Delay: 2 * harness.Calm}
		}
		return harness.Fault{}
	})
	app := s.app("one", "")
	s.sent(harness.Resource("configmaps"), harness.Writes)
	require.NoError(t, s.Controller.Stop())
	s.has(app, `status: {state: ACTIVE}`)
}

func TestEveryFlagOfKroIsAccepted(t *testing.T) {
	s := startAlone(t, strings.Fields(`--leader-elect --leader-election-namespace=default --enable-controller-warmup=true
		--leader-election-lease-duration=10m --leader-election-renew-deadline=5m --leader-election-retry-period=2s
		--allow-crd-deletion=false --graceful-shutdown-timeout=1m --client-qps=100 --client-burst=150
		--resource-graph-definition-concurrent-reconciles=1 --graph-revision-concurrent-reconciles 1 --dynamic-controller-concurrent-reconciles=1
		--dynamic-controller-default-resync-period=36000 --dynamic-controller-default-queue-max-retries=20
		--dynamic-controller-rate-limiter-min-delay=200ms --dynamic-controller-rate-limiter-max-delay=1000s
		--dynamic-controller-rate-limiter-rate-limit=10 --dynamic-controller-rate-limiter-burst-limit=100
		--instance-requeue-interval=0 --rgd-progress-requeue-delay=3s
		--rgd-max-collection-size=1000 --rgd-max-collection-dimension-size=10 --rgd-max-graph-revisions=5
		--feature-gates=CELOmitFunction=true,InstanceConditionEvents=true,InstanceConditionMetrics=true,AllAlpha=false,AllBeta=false
		--zap-log-level info --zap-encoder=json --zap-devel --zap-stacktrace-level=error --zap-time-encoding=iso8601 --pprof-bind-address=0`)...)
	s.define(plain)
	s.readyApp("one", "")
	s.event(s.Namespace, "one", "Normal Ready none -> True: Ready")
	assert.Contains(t, s.Controller.Log(), "--instance-requeue-interval")
	for line := range strings.Lines(s.Controller.Log()) {
		assert.True(t, strings.HasPrefix(line, "{"), "not JSON: %s", line)
	}
}

func TestPassingFailuresAreRetriedAndNotReportedAsStuck(t *testing.T) {
	s := startAlone(t)
	var failed sync.Map
	s.Controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if _, again := failed.LoadOrStore(r.Verb+r.Path, true); !again && (s.Mine(r) || r.Resource == "configmaps") {
			return harness.Fault{Status: http.StatusInternalServerError}
		}
		return harness.Fault{}
	})
	s.define(plain)
	s.remove(s.readyApp("one", ""))
	s.absent(s.ConfigMap("a"))
	for _, request := range s.Requests(harness.Named("one")) {
		assert.NotContains(t, string(request.Body), `"ERROR"`)
	}
}
