package integration

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

func TestUnreachableIsNeverAbsent(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(`
schema: {spec: {wanted: boolean | default=true}}
resources:
- {id: base, includeWhen: ["${schema.spec.wanted}"], template: {}}
- {id: apart, includeWhen: ["${schema.spec.wanted}"], template: {}}
- {id: flag, cluster: {kubeconfigSecret: {name: far}}, template: {data: {k: "${base.metadata.name}"}}}`)
	app := s.readyApp("a", "")
	s.reachable("far", "1")
	unchanged := far.sameVersion(far.ConfigMap("flag"))

	heal := far.cutOff()
	s.waitsBecause(app, "ClusterUnreachable", "Secret far cannot be reached: it answers with status 503")
	s.reachable("far", "0")
	heal()
	s.Ready(app)
	far.has(far.ConfigMap("flag"), unchanged)

	heal = far.cutOff()
	s.waitsBecause(app, "ClusterUnreachable", "")
	s.app("a", "wanted: false")
	s.Gone(s.ConfigMap("apart"))
	s.Stays(s.ConfigMap("base"), notTerminating)
	s.Delete(app)
	s.Eventually(app, `status: {state: DELETING, conditions: [{reason: ClusterUnreachable, message: "~abandon-cluster=far"}]}`)
	heal()
	s.Gone(app)
	far.absent(far.ConfigMap("flag"))
}

func TestAnAbandonedClusterHoldsNoDeletion(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(outpost)
	app := s.readyApp("a", "")
	s.remove(s.Secret("far"))
	s.waitsBecause(app, "ClusterUnreachable", "waiting for Secret far")
	s.Delete(app)
	s.Eventually(app, `status: {state: DELETING}`)
	s.annotate(app, "weft.kro.run/abandon-cluster: 'other, far'")
	s.Gone(app)
	s.event(s.Namespace, "a", "Warning ClusterAbandoned")
	far.has(far.ConfigMap("a"), notTerminating)
}

func TestADeletedNamespaceUsesTheLastCredentials(t *testing.T) {
	s := startWithCollector(t)
	far := s.site("far")
	s.define(outpost)
	app := s.readyApp("a", "")
	// The namespace's controller may take the Secret first. Here it is certain to be gone.
	s.remove(s.Secret("far"))
	s.waitsBecause(app, "ClusterUnreachable", "waiting for Secret far")
	s.Delete(s.ref("Namespace", s.Namespace))
	s.Gone(app)
	far.absent(far.ConfigMap("a"))
}

func TestAHangingClusterHoldsNoWorker(t *testing.T) {
	// The kind has one worker in this namespace.
	s := startAlone(t, "--dynamic-controller-concurrent-reconciles=4")
	hanging, _ := s.site("far"), s.site("well")
	s.define(outpost)
	// It still says which cluster it is, so nothing but the end of the test ends the wait.
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	defer release()
	hanging.proxy.SetHook(func(r harness.Request) harness.Fault {
		if harness.Writes(r) {
			<-held
		}
		return harness.Fault{}
	})
	const stuck = 5
	for n := range stuck {
		s.app(fmt.Sprint("stuck-", n), "")
	}
	s.Until("all to be waiting at once", func() error {
		names := map[string]bool{}
		for _, request := range hanging.proxy.Requests(harness.Writes) {
			names[request.Name] = true
		}
		return expect(len(names) == stuck, "%d are", len(names))
	})
	s.readyApp("other", "secret: well")
	release()
	for n := range stuck {
		s.Ready(s.ref("App", fmt.Sprint("stuck-", n)))
	}
}

func TestASilentClusterIsReported(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(outpost)
	app := s.readyApp("a", "")
	far.proxy.SetHook(func(harness.Request) harness.Fault { return harness.Fault{Delay: time.Hour} })
	s.app("a", "word: new")
	s.waitsBecause(app, "ClusterUnreachable", "does not answer")
	far.proxy.SetHook(nil)
	s.Ready(app)
	far.has(far.ConfigMap("a"), `data: {word: new}`)
}

func TestARefusedKubeconfigHealsWithItsSecret(t *testing.T) {
	s := start(t)
	far := s.site("")
	s.define(outpost)
	s.put("Secret", "far", "stringData: {kubeconfig: "+s.edit(s.kubeconfig(far.proxy.Config()), "token:", "tokenFile:")+"}")
	app := s.app("a", "")
	s.waitsBecause(app, "KubeconfigRefused", "tokenFile")
	assert.Empty(t, far.proxy.Requests())
	s.storeKubeconfig("far", farCluster.Config(controlplane.Admin))
	s.Ready(app)
}
