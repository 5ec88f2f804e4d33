package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

// waiter has a dependent that waits until its database reports the size that was asked for.
const waiter = `
schema:
  spec: {size: string | default=s, note: string | default=first}
  status: {host: $<db.status.host>, note: $<side.data.note>}
resources:
- {id: web, template: {data: {host: $<db.status.host>, note: $<schema.spec.note>}}}
- {id: db, readyWhen: ['${db.status.size == db.spec.size}'], template: {kind: Gadget, spec: {size: $<schema.spec.size>}}}
- {id: side, template: {data: {note: $<schema.spec.note>}}}`

func (s *scene) readyWaiter() harness.Ref {
	s.t.Helper()
	s.define(waiter)
	app := s.app("one", "")
	s.PatchStatus(s.gadget("db"), `{host: h, size: s}`)
	s.Ready(app)
	return app
}

func TestCreatesInOrderAndDeletesInReverse(t *testing.T) {
	s := start(t)
	rgd := s.define(`
resources:
- {id: c, template: {data: {from: $<b.metadata.uid>}}}
- {id: b, dependsOn: [a], template: {}}
- {id: a, template: {}}`)
	s.has(rgd, `status: {resources: [{id: c, dependencies: [{id: b}]}, {id: b, dependencies: [{id: a}]}]}`)
	app := s.readyApp("one", "")
	assert.Equal(t, []string{"a", "b", "c"}, s.written(harness.Resource("configmaps")))
	assert.Equal(t, "one", s.written(func(r harness.Request) bool { return r.Namespace != "" })[0], "the inventory comes first")

	s.hold(s.ConfigMap("c"))
	s.Delete(app)
	s.Condition(app, "ResourcesReady", "Unknown", "^c: .*fixture.test/hold")
	s.has(app, `status: {state: DELETING, graph: {resources: [{id: c, state: Deleting}]}}`)
	s.Stays(s.ConfigMap("b"), notTerminating)
	s.letGo(s.ConfigMap("c"))
	s.Gone(app)
	assert.Equal(t, []string{"c", "b", "a"}, s.written(harness.Verb("delete")))
	for _, request := range s.Requests(harness.Verb("delete")) {
		assert.Contains(t, string(request.Body), `"uid"`)
		assert.Contains(t, string(request.Body), `"Background"`)
	}
}

func TestWaitHoldsBackOnlyDependents(t *testing.T) {
	s := start(t)
	s.define(waiter)
	app := s.app("one", "")
	s.notReady(app, "^db: waiting for Gadget db")
	s.has(app, `status: {state: IN_PROGRESS, host: null, note: first, graph: {revision: 1, resources: [
  {id: db, apiVersion: fixture.test/v1, kind: Gadget, name: db, state: Waiting}, {id: web, state: Waiting}, {id: side, state: Ready}]}}`)

	s.PatchStatus(s.gadget("db"), `size: s`)
	s.notReady(app, `^db: waiting for Gadget db to report status\.host`)
	s.absent(s.ConfigMap("web"))
	s.PatchStatus(s.gadget("db"), `host: h`)
	s.Ready(app)
	s.has(app, `status: {state: ACTIVE, host: h}`)
	assert.Empty(t, s.List("v1", "Event"), "waiting is routine")
}

func TestUpdateWaitsForItsDependencyToBeReadyAgain(t *testing.T) {
	s := start(t)
	app := s.readyWaiter()
	s.app("one", "size: l, note: second")
	s.notReady(app, "^db: ")
	s.has(s.ConfigMap("side"), `data: {note: second}`)
	s.Stays(s.ConfigMap("web"), `data: {note: first}`)
	s.PatchStatus(s.gadget("db"), `size: l`)
	s.Ready(app)
	s.has(s.ConfigMap("web"), `data: {note: second}`)
}

func TestUnchangedDependentIsRepairedWhileItsDependencyIsUnready(t *testing.T) {
	s := start(t)
	app := s.readyWaiter()
	s.PatchStatus(s.gadget("db"), `size: broken`)
	s.notReady(app, "^db: ")
	s.Patch(s.ConfigMap("web"), `data: {note: drift}`)
	s.Eventually(s.ConfigMap("web"), `data: {note: first}`)
}

func TestDependentOutlivesAFieldThatIsNoLongerReported(t *testing.T) {
	s := start(t)
	app := s.readyWaiter()
	s.PatchStatus(s.gadget("db"), `host: null`)
	s.notReady(app, "status.host")
	s.Stays(s.ConfigMap("web"), `data: {host: h}`)
}

func TestFailureHoldsBackOnlyDependents(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {by: integer}}
resources:
- {id: a, template: {data: {k: '${string(6 / schema.spec.by)}'}}}
- {id: b, template: {data: {k: $<a.data.k>}}}
- {id: c, template: {data: {k: v}}}`)
	app := s.app("one", "by: 0")
	s.notReady(app, "^a: .*zero")
	s.has(app, `status: {state: ERROR, graph: {resources: [{id: a, state: Failed}, {id: c, state: Ready}]}}`)
	s.absent(s.ConfigMap("b"))
	s.event(s.Namespace, "one", "Warning Failed a: ")
	s.Patch(s.ConfigMap("c"), `data: {k: drift}`)
	s.Eventually(s.ConfigMap("c"), `data: {k: v}`)
	s.readyApp("one", "by: 2")
	s.has(s.ConfigMap("b"), `data: {k: "3"}`)
}

func TestTerminatingChildFreezesNothingElseAndComesBack(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}, {id: b, template: {data: {k: v}}}]`)
	app := s.readyApp("one", "")
	s.hold(s.ConfigMap("a"))
	s.Delete(s.ConfigMap("a"))
	s.notReady(app, "^a: .*fixture.test/hold")
	s.Patch(s.ConfigMap("b"), `data: {k: drift}`)
	s.Eventually(s.ConfigMap("b"), `data: {k: v}`)
	s.letGo(s.ConfigMap("a"))
	s.Ready(app)
	s.has(s.ConfigMap("a"), notTerminating)
}

func TestReadyWhenSeesTypedValuesAndTheInstance(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {want: string}}
resources:
- id: a
  readyWhen: ['${a.metadata.creationTimestamp > timestamp("2001-01-01T00:00:00Z")}', '${a.data.k == schema.spec.want}']
  template: {data: {k: v}}`)
	s.notReady(s.app("one", "want: other"), "^a: waiting")
	s.readyApp("one", "want: v")
}

func TestHealthyReadinessWaitsForAReport(t *testing.T) {
	s := start(t)
	s.define(`
readiness: Healthy
resources: [{id: db, template: {kind: Gadget}}, {id: web, dependsOn: [db], template: {}}]`)
	app := s.app("one", "")
	s.notReady(app, "^db: ")
	s.PatchStatus(s.gadget("db"), `conditions: [{type: Ready, status: "False", message: out of disks}]`)
	s.notReady(app, "^db: .*out of disks")
	s.absent(s.ConfigMap("web"))
	s.PatchStatus(s.gadget("db"), `conditions: [{type: Ready, status: "True"}]`)
	s.Ready(app)
}

func TestNewDependencyChangesTheOrderOfDeletion(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}, {id: b, dependsOn: [a], updatePolicy: CreateOnly, template: {}}]`)
	app := s.readyApp("one", "")
	s.define(`resources: [{id: a, dependsOn: [b], template: {}}, {id: b, updatePolicy: CreateOnly, template: {}}]`)
	s.Eventually(app, `status: {state: ACTIVE, graph: {revision: 2}}`)
	s.remove(app)
	assert.Equal(t, []string{"a", "b"}, s.written(harness.Verb("delete")))
}

func TestStaleCacheCausesNoSecondWrite(t *testing.T) {
	s := startAlone(t)
	s.define(`{schema: {spec: {v: string}}, resources: [{id: a, template: {metadata: {name: $<schema.metadata.name>}, data: {k: $<schema.spec.v>}}}]}`)
	s.readyApp("warm", "v: a")
	release := s.Controller.Proxy.HoldWatches(harness.Resource("configmaps"))
	app := s.readyApp("one", "v: a")
	s.readyApp("one", "v: b")
	s.readyApp("one", "v: a")
	s.has(s.ConfigMap("one"), `data: {k: a}`)
	s.remove(app)
	s.absent(s.ConfigMap("one"))
	release()
	s.StaysAbsent(s.ConfigMap("one"))
	assert.Len(t, s.written(harness.Resource("configmaps"), harness.Named("one")), 4)
}

func TestRestoredSecretDoesNotOvertakeItsDependency(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {v: string}}
resources:
- {id: db, readyWhen: ['${db.status.size == db.spec.size}'], template: {kind: Gadget, spec: {size: $<schema.spec.v>}}}
- {id: login, dependsOn: [db], template: {kind: Secret, stringData: {v: $<schema.spec.v>}}}`)
	app, secret := s.app("one", "v: a"), s.Secret("login")
	s.Exists(s.gadget("db"))
	s.PatchStatus(s.gadget("db"), `size: a`)
	s.Ready(app)
	saved := s.Get(secret)

	s.Patch(app, `spec: {v: b}`)
	s.notReady(app, "^db: ")
	s.remove(secret)
	s.restore(secret, saved)
	s.Stays(secret, `data: {v: YQ==}`)
	s.PatchStatus(s.gadget("db"), `size: b`)
	s.Eventually(secret, `data: {v: Yg==}`)
}
