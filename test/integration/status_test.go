package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"example.com/weft/test/internal/harness"
)

func TestKstatusFollowsAnInstance(t *testing.T) {
	s := startAlone(t)
	s.define(`{schema: {spec: {mode: string}}, resources: [{id: db, readyWhen: ['${db.status.host != ""}'], template: {kind: Gadget, spec: {mode: $<schema.spec.mode>}}}]}`)
	app := s.ref("App", "one")
	is := func(want status.Status, when string) {
		t.Helper()
		result, err := status.Compute(s.Get(app))
		require.NoError(t, err)
		assert.Equal(t, want, result.Status, when)
	}
	s.restart(func() {
		s.app("one", "mode: fast")
		is(status.InProgressStatus, "before the controller has seen it")
	})
	s.notReady(app, "^db: waiting")
	is(status.InProgressStatus, "waiting")
	s.PatchStatus(s.gadget("db"), `host: h`)
	s.Ready(app)
	is(status.CurrentStatus, "ready")
	s.restart(func() {
		s.app("one", "mode: wrong")
		is(status.InProgressStatus, "changed, and not seen since")
	})
	s.notReady(app, "wrong")
	is(status.FailedStatus, "stuck")
	s.readyApp("one", "mode: safe")
	is(status.CurrentStatus, "mended")
}

func TestReadyDoesNotFlickerOnAnUpdate(t *testing.T) {
	s := start(t)
	const spec = `{schema: {spec: {v: string}}, resources: [{id: a, template: {data: {k: $<schema.spec.v>}}}, {id: b, template: {data: {k: $<a.data.k>}}}]}`
	s.define(spec)
	app := s.readyApp("one", "v: a")
	before := len(s.Requests(harness.Named("one")))
	s.readyApp("one", "v: b")
	s.Delete(s.ConfigMap("a"))
	s.Exists(s.ConfigMap("a"))
	s.define(s.edit(spec, "resources: [", "resources: [{id: c, template: {kind: ServiceAccount}}, "))
	s.Eventually(app, `status: {graph: {revision: 2}}`)
	for _, request := range s.Requests(harness.Named("one"))[before:] {
		assert.NotRegexp(t, `"status":"(False|Unknown)"`, string(request.Body))
	}
}

func TestFailingStatusExpressionCostsOnlyItsField(t *testing.T) {
	s := start(t)
	s.define(`
schema:
  spec: {by: integer}
  status:
    good: $<db.metadata.name>
    ratio: ${6 / schema.spec.by}
    hosts: [$<db.status.host>, $<db.metadata.name>]
    deep: {absent: $<db.status.host>}
    constant: fixed
resources: [{id: db, template: {kind: Gadget}}]`)
	app := s.app("one", "by: 0")
	s.notReady(app, "ratio")
	s.has(app, `status: {good: db, ratio: null, deep: null, constant: fixed}`)
	s.readyApp("one", "by: 3")
	s.has(app, `status: {ratio: 2}`)
}

func TestStatusKeepsFreeFormValuesAndLeavesOutEmptyOptionals(t *testing.T) {
	s := start(t)
	s.define(`
schema:
  spec: {free: object, maybe: string}
  status: {free: $<schema.spec.free>, maybe: '${schema.spec.?maybe}', when: $<a.metadata.creationTimestamp>}
resources: [{id: a, template: {metadata: {labels: {maybe: '${schema.spec.?maybe}'}}, data: {k: v, maybe: '${schema.spec.?maybe}'}}}]`)
	app := s.readyApp("one", "free: {deep: {list: [1, two]}}, maybe: here")
	s.has(app, `status: {free: {deep: {list: [1, two]}}, maybe: here, when: "~^2.*Z$"}`)
	s.readyApp("one", "free: {other: 1}")
	s.has(app, `status: {free: {deep: null, other: 1}, maybe: null}`)
	s.has(s.ConfigMap("a"), `{metadata: {labels: {maybe: null}}, data: {k: v, maybe: null}}`)
}

func TestUnsetSpecFieldIsAnErrorThatNamesIt(t *testing.T) {
	s := start(t)
	s.define(`{schema: {spec: {image: string}}, resources: [{id: a, template: {data: {k: $<schema.spec.image>}}}]}`)
	app := s.put("App", "one", "")
	s.notReady(app, `^a: .*spec\.image`)
	s.has(app, `status: {state: ERROR}`)
}

func TestStatusIsRestoredWhenSomebodyChangesIt(t *testing.T) {
	s := start(t)
	s.define(`{schema: {status: {name: $<a.metadata.name>}}, resources: [{id: a, template: {}}]}`)
	app := s.readyApp("one", "")
	s.PatchStatus(app, `{name: other, conditions: null, graph: null, state: ERROR}`)
	s.Eventually(app, `status: {name: a, state: ACTIVE, graph: {revision: 1}, conditions: [{type: Ready}]}`)
}

func TestAuthorsGraphFieldWins(t *testing.T) {
	s := start(t)
	s.define(`{schema: {status: {graph: $<a.metadata.name>}}, resources: [{id: a, template: {}}]}`)
	app := s.readyApp("one", "")
	s.hold(s.ConfigMap("a"))
	s.Delete(app)
	s.Eventually(app, `status: {state: DELETING, graph: a}`)
}

func TestCustomConditionsReplaceOurs(t *testing.T) {
	s := start(t)
	s.define(`
schema:
  status:
    conditions:
    - '${runtime.newCondition({type: "Up", status: db.status.host != "" ? "True" : "False", reason: "Seen"})}'
    - '${runtime.newCondition({type: "Ready", status: runtime.condition(schema, "ResourcesReady").status})}'
resources: [{id: db, readyWhen: ['${db.status.size == "s"}'], template: {kind: Gadget}}]`)
	app := s.app("one", "")
	s.notReady(app, "")
	s.PatchStatus(s.gadget("db"), `{host: h, size: s}`)
	conditions := s.Ready(app).Object["status"].(map[string]any)["conditions"]
	assert.Len(t, conditions, 2)
	s.has(app, `status: {state: ACTIVE, conditions: [{type: Up, status: "True", reason: Seen, observedGeneration: 1, lastTransitionTime: "~."}]}`)

	s.PatchStatus(s.gadget("db"), `{host: null, size: null}`)
	s.notReady(app, "")
	s.has(app, `status: {conditions: [{type: Up, status: "True"}]}`)

	s.hold(s.gadget("db"))
	s.Delete(app)
	s.Eventually(app, `status: {state: DELETING, conditions: [{type: Up}, {type: ResourcesReady, reason: UnderDeletion}]}`)
}

func TestForwardedConditionsStandBesideOurs(t *testing.T) {
	s := start(t)
	s.define(`{readiness: Exists, schema: {status: {conditions: $<db.status.conditions>}}, resources: [{id: db, template: {kind: Gadget}}]}`)
	app := s.readyApp("one", "")
	s.PatchStatus(s.gadget("db"), `conditions: [{type: Synced, status: "False", reason: Slow, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: Ready, status: "False"}]`)
	forwarded := s.Eventually(app, `status: {conditions: [{type: Synced, status: "False", reason: Slow}, {type: Ready, status: "True"}, {type: ResourcesReady}]}`)
	assert.Len(t, forwarded.Object["status"].(map[string]any)["conditions"], 5)
	assert.Empty(t, s.cost(func() { s.PatchStatus(s.gadget("db"), `noise: 1`) }))
}

func TestSuspensionStopsAllButDeletion(t *testing.T) {
	s := start(t)
	s.define(waiter)
	app := s.app("one", "")
	s.notReady(app, "^db: ")
	for n, word := range []string{"suspended", "Disabled"} {
		s.annotate(app, "kro.run/reconcile: "+word)
		s.Eventually(app, `status: {conditions: [{type: ResourcesReady, status: "False", reason: ReconciliationSuspended}]}`)
		s.has(app, `status: {state: IN_PROGRESS, note: "~."}`)
		s.Delete(s.ConfigMap("side"))
		s.app("one", fmt.Sprint("note: edit", n))
		s.StaysAbsent(s.ConfigMap("side"))
		s.annotate(app, "kro.run/reconcile: null")
		s.Eventually(app, fmt.Sprintf("status: {note: edit%d}", n))
	}
	s.annotate(app, "kro.run/reconcile: suspended")
	s.remove(app)
	s.absent(s.ConfigMap("side"), s.gadget("db"))
}

func TestInstanceThatStartsSuspendedMakesNothing(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}]`)
	app := s.putWith("App", "name: one, annotations: {kro.run/reconcile: suspended}", "")
	s.notReady(app, "suspended")
	s.absent(s.ConfigMap("a"))
	s.remove(app)
}
