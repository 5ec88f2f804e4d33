package integration

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

func TestDeletionNeedsNoGraphReferenceOrCRD(t *testing.T) {
	s := startAlone(t)
	crd, source := s.ownCRD("Widget"), s.put("ConfigMap", "source", "data: {name: a}")
	s.define(`
resources:
- {id: source, externalRef: {}}
- {id: widget, template: {kind: Widget}}
- {id: a, dependsOn: [widget], template: {metadata: {name: $<source.data.name>}}}
- {id: b, dependsOn: [a], template: {kind: Secret}}
- {id: kept, deletionPolicy: Orphan, template: {}}`)
	app := s.readyApp("one", "")
	s.restart(func() {
		s.remove(source)
		s.remove(crd)
		s.letGo(s.revision(1))
		s.remove(s.revision(1))
		s.Delete(app)
	})
	s.Gone(app)
	assert.Equal(t, []string{"b", "a"}, s.written(harness.Verb("delete")))
	s.has(s.ConfigMap("kept"), released)
}

func TestChildWhoseCreationWasNotHeardOfIsStillDeleted(t *testing.T) {
	s := startAlone(t)
	s.define(named)
	s.readyApp("warm", "names: [warm]")
	release := s.Controller.Proxy.HoldWatches(harness.Resource("configmaps"))
	defer release()
	s.Controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Name == "a" && r.Verb == "get" {
			return harness.Fault{Status: http.StatusInternalServerError}
		}
		return harness.Fault{LoseResponse: r.Name == "a" && r.Verb == "patch"}
	})
	app := s.app("one", "names: [a]")
	s.Exists(s.ConfigMap("a"))
	s.Delete(app)
	s.Controller.Proxy.SetHook(nil)
	s.Gone(app)
	s.absent(s.ConfigMap("a"))
}

func TestJobsPodsAreDeletedWithIt(t *testing.T) {
	s := startWithCollector(t)
	s.define(job)
	app := s.readyApp("one", "image: first")
	pods := func(want int) func() error {
		return func() error { return expect(len(s.List("v1", "Pod")) == want, "there are not %d", want) }
	}
	s.Until("a Pod", pods(1))
	s.remove(app)
	s.Until("no Pod", pods(0))
}

func TestInstanceThatOwnsItsNamespaceCanBeDeleted(t *testing.T) {
	s := startWithCollector(t)
	s.define(`
resources:
- {id: home, adoptionPolicy: IfUnowned, deletionPolicy: Delete, template: {kind: Namespace, metadata: {name: $<schema.metadata.namespace>}}}
- {id: a, dependsOn: [home], template: {}}`)
	s.remove(s.readyApp("one", ""))
	s.Gone(s.ref("Namespace", "{{ns}}"))
}

func TestDeletingANamespaceCleansUpChildrenElsewhere(t *testing.T) {
	s := startWithCollector(t)
	s.define(`resources: [{id: a, template: {}}, {id: role, dependsOn: [a], template: {kind: ClusterRole, metadata: {name: {{ns}}}}}]`)
	s.readyApp("one", "")
	s.remove(s.ref("Namespace", "{{ns}}"))
	s.absent(s.ref("ClusterRole", "{{ns}}"))
}

func TestOtherFinalizersOnAnInstanceAreKept(t *testing.T) {
	s := start(t)
	s.define(plain)
	app := s.putWith("App", "name: one, finalizers: [fixture.test/hold]", "")
	s.Ready(app)
	s.Delete(app)
	s.Until("only the other finalizer", func() error {
		finalizers := s.Exists(app).GetFinalizers()
		return expect(len(finalizers) == 1 && finalizers[0] == "fixture.test/hold", "it has %v", finalizers)
	})
	s.StaysAbsent(s.ConfigMap("a"))
	s.has(app, `status: {state: DELETING}`)
}

func TestDeletedCRDReleasesDataThoughItsWatchIsBehind(t *testing.T) {
	s := startAlone(t)
	s.define(`resources: [{id: data, template: {kind: Secret, metadata: {name: $<schema.metadata.name>}, stringData: {key: $<random.password(16)>}}}]`)
	first, second := s.readyApp("first", ""), s.readyApp("second", "")
	// This deletion has the server say that the CRD is alive. That answer must not speak for a later one.
	s.remove(first)
	s.absent(s.Secret("first"))

	defer s.Controller.Proxy.HoldWatches(harness.Resource("customresourcedefinitions"))()
	s.Delete(s.crd())
	s.Gone(second)
	s.has(s.Secret("second"), released)
}
