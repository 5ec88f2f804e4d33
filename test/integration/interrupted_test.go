package integration

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/weft/test/internal/harness"
)

// These are the interleavings that test/chaos meets by chance, each made to happen.

func TestExpiryOutlastsAFirstPassThatIsCutShort(t *testing.T) {
	s := startAlone(t)
	s.define(`
schema: {spec: {done: boolean}}
deleteWhen: ["${schema.spec.done}"]
resources:
- {id: login, template: {kind: Secret, stringData: {password: "${random.password(8)}"}}}`)
	// Of the writes to the instance, only the one that must come before its children gets through.
	var writes atomic.Int32
	s.Controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if harness.Writes(r) && r.Name == "one" && writes.Add(1) > 1 {
			return harness.Fault{Status: http.StatusInternalServerError}
		}
		return harness.Fault{}
	})
	app := s.app("one", "done: false")
	s.Exists(s.Secret("login"))
	s.restart(func() { s.Controller.Proxy.SetHook(nil) })
	s.Ready(app)
	s.Patch(app, `spec: {done: true}`)
	s.Gone(app)
}

func TestAFieldLeavesThoughTheCacheDoesNotShowWhoSharesIt(t *testing.T) {
	s := startAlone(t)
	s.define(`
schema: {spec: {note: string}}
resources:
- {id: a, template: {data: {k: v, note: "${schema.spec.?note}"}}}`)
	app := s.readyApp("one", "note: x")
	defer s.Controller.Proxy.HoldWatches(harness.Resource("configmaps"))()
	s.put("ConfigMap", "a", `data: {note: x}`)
	s.Patch(app, `spec: {note: null}`)
	s.Ready(app)
	s.has(s.ConfigMap("a"), `data: {k: v, note: null}`)
}

func TestAGraphDropsWhatAnEarlierNamesakeApplied(t *testing.T) {
	s := start(t)
	s.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: graphs},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: default, namespace: {{ns}}}]}`)
	apply := func(data string) harness.Ref {
		graph := s.Apply(`{apiVersion: kro.run/v1alpha1, kind: Graph, metadata: {name: one}, spec: {nodes: [
  {id: a, deletionPolicy: Orphan, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: ` + data + `}}]}}`)
		s.Ready(graph)
		return graph
	}
	s.remove(apply(`{kept: v, first: v, second: v}`))
	apply(`{kept: v, second: v}`)
	s.has(s.ConfigMap("a"), `data: {kept: v, first: null, second: v}`)
	apply(`{kept: v}`)
	s.has(s.ConfigMap("a"), `data: {kept: v, second: null}`)
}

func TestADeletionThatFailsEarlyRemembersAChildWithoutLabels(t *testing.T) {
	s := startAlone(t)
	s.define(`
resources:
- {id: kept, deletionPolicy: Orphan, template: {}}
- {id: bare, template: {}}`)
	app := s.readyApp("one", "")
	heal := s.fail(harness.Verb("get"), harness.Resource("namespaces"))
	s.restart(func() {
		s.Patch(s.ConfigMap("bare"), `metadata: {labels: null, annotations: null}`)
		s.Delete(app)
	})
	s.Eventually(app, `status: {conditions: [{message: "~cannot protect namespace"}]}`)
	heal()
	s.Gone(app)
	s.absent(s.ConfigMap("bare"))
}

func TestAPassThatCannotLookForAChildWithoutLabelsRemembersIt(t *testing.T) {
	s := startAlone(t)
	s.define(plain)
	app := s.readyApp("one", "")
	heal := s.fail(harness.Verb("get"), harness.Resource("configmaps"))
	s.restart(func() { s.replace(s.ConfigMap("a"), `data: {k: theirs}`) })
	s.notReady(app, "")
	heal()
	s.Ready(app)
	s.has(s.ConfigMap("a"), `data: {k: a}`)
}

func TestChildThatLosesItsLabelsAgainIsRepairedThoughAWatchLags(t *testing.T) {
	s := startAlone(t)
	s.define(`resources: [{id: a, template: {data: {k: v}}}, {id: b, template: {kind: Secret, stringData: {seen: $<a.metadata.resourceVersion>}}}]`)
	s.readyApp("one", "")
	strip := func() { s.Patch(s.ConfigMap("a"), `metadata: {labels: null}`) }
	byName := func(r harness.Request) bool { return r.Resource == "configmaps" && r.Query.Has("fieldSelector") }
	defer s.Controller.Proxy.HoldWatches(byName)()

	// The pass that repairs a is held at b, while a loses its labels once more.
	repaired, stripped := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() { close(repaired); <-stripped })
	s.Controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if harness.Writes(r) && r.Name == "b" {
			hold()
			return harness.Fault{Delay: 200 * time.Millisecond}
		}
		return harness.Fault{}
	})
	strip()
	<-repaired
	s.sent(byName, harness.Verb("watch"))
	strip()
	close(stripped)
	s.Eventually(s.ConfigMap("a"), `metadata: {labels: {kro.run/node-id: a}}`)
}
