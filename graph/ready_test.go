package graph_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

const database = `template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}, spec: {version: "${schema.spec.version}"}}`

// remembering walks as the engine does, which hands each ReadyAt to the next walk.
func remembering(t *testing.T, g *frontend.Definition, cluster *memory) func(spec string, later time.Duration) *graph.Outcome {
	readyAt := map[string]string{}
	return func(spec string, later time.Duration) *graph.Outcome {
		owner := instance(t, spec)
		owner.ReadyAt, owner.Now = readyAt, noon.Add(later)
		out := cluster.walk(g, owner)
		for _, r := range out.Resources {
			readyAt[r.ID] = r.ReadyAt
		}
		return out
	}
}

func TestADependencyHoldsBackOnlyUntilItWasReadyAsRendered(t *testing.T) {
	cluster := newMemory()
	walk := remembering(t, compile(t, `
schema: {spec: {version: string, size: string}}
resources:
- {id: db, readyWhen: ["${db.status.ready}"], `+database+`}
- {id: app, readyWhen: ["${true}"], `+note("app", `host: "${db.status.host}", size: "${schema.spec.size}"`)+`}
- {id: named, `+note("${db.status.host}", "")+`}
- {id: extra, includeWhen: ["${db.status.host == 'a'}"], `+note("extra", "")+`}`), cluster)

	cluster.status["db"] = object(t, `{ready: false, host: a}`)
	walk(`{version: "1", size: s}`, 0)
	assert.Equal(t, []string{"db"}, cluster.names())
	cluster.status["db"]["ready"] = true
	out := walk(`{version: "1", size: s}`, 0)
	assert.Len(t, result(t, out, "db").ReadyAt, 8)
	assert.Empty(t, result(t, out, "app").ReadyAt, "nothing waits for it")

	cluster.status["db"] = object(t, `{ready: false, host: b}`)
	out = walk(`{version: "1", size: l}`, 0)
	assert.Equal(t, "l", get(cluster.live["app"], "data.size"), "its own trouble freezes nothing")
	assert.Contains(t, out.Message, "db: ")
	assert.Equal(t, map[string]string{"db": "Waiting", "app": "Ready prune", "named": "Ready", "extra": "Waiting"}, states(out),
		"but nothing goes for what it reports")

	for _, version := range []string{"2", "1"} {
		walk(`{version: "`+version+`", size: xl}`, 0)
		assert.Equal(t, "l", get(cluster.live["app"], "data.size"), "a change is not overtaken, nor is its undoing")
	}
}

func TestAnItemThatWasReadyStaysSoWhateverBecomesOfTheOthers(t *testing.T) {
	cluster := newMemory()
	walk := remembering(t, compile(t, `
schema: {spec: {names: "[]string", size: string}}
resources:
- id: dbs
  forEach: [{name: "${schema.spec.names}"}]
  readyWhen: ["${each.status.ready}"]
  readyTimeout: 1m
  template: {apiVersion: example.com/v1, kind: Database, metadata: {name: "${name}"}}
- {id: app, dependsOn: [dbs], `+note("app", `size: "${schema.spec.size}"`)+`}`), cluster)
	for _, name := range []string{"a", "b", "c"} {
		cluster.status[name] = object(t, `{ready: true}`)
	}
	walk(`{names: [a, b], size: first}`, 0)
	cluster.status["a"]["ready"] = false

	for _, names := range []string{"b, a", "b, a, c", "a"} {
		out := walk(`{names: [`+names+`], size: "`+names+`"}`, time.Hour)
		assert.Equal(t, names, get(cluster.live["app"], "data.size"))
		assert.Equal(t, api.InstanceInProgress, out.State, names)
	}
	out := walk(`{names: [a, new], size: last}`, time.Hour)
	assert.Equal(t, "a", get(cluster.live["app"], "data.size"), "an item that has not been ready yet holds back")
	assert.Equal(t, api.ReasonReadyTimeout, out.Reason)
	assert.Contains(t, out.Message, "Database new")
}

func TestAReferenceHoldsBackAgainWhenTheInputOfItsRuleChanges(t *testing.T) {
	cluster := newMemory()
	cluster.external = append(cluster.external, configMap(t, "schema", `{at: "1"}`))
	walk := remembering(t, compile(t, `
schema: {spec: {version: string}}
resources:
- {id: migrated, readyWhen: ["${migrated.data.at == schema.spec.version}"], externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: schema}}}
- {id: app, dependsOn: [migrated], `+note("app", `version: "${schema.spec.version}"`)+`}`), cluster)
	walk(`{version: "1"}`, 0)
	walk(`{version: "2"}`, 0)
	assert.Equal(t, "1", get(cluster.live["app"], "data.version"))
}

func TestReadinessWithoutReadyWhen(t *testing.T) {
	const (
		deployment = `apps/v1 Deployment`
		custom     = `example.com/v1 Database`
		failedJob  = `{conditions: [{type: Failed, status: "True", message: too many tries}]}`
	)
	for name, test := range map[string]struct {
		kind, status, cause string
		flag                api.Readiness
		state               api.InstanceState
		held                bool
	}{
		"a dead workload":     {kind: deployment, status: `{}`, state: api.InstanceInProgress, cause: "to become healthy"},
		"the flag's Exists":   {kind: deployment, status: `{}`, flag: api.ReadinessExists, state: api.InstanceActive},
		"the flag's Healthy":  {kind: custom, status: `{}`, flag: api.ReadinessHealthy, state: api.InstanceInProgress, held: true},
		"over its quota":      {kind: deployment, status: `{conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}`, state: api.InstanceInProgress, cause: "exceeded quota"},
		"past its deadline":   {kind: deployment, status: `{observedGeneration: 2, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, state: api.InstanceError},
		"an earlier deadline": {kind: deployment, status: `{observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, state: api.InstanceInProgress},
		"a failed Job":        {kind: "batch/v1 Job", status: failedJob, state: api.InstanceError, cause: "too many tries"},
		"one that must exist": {kind: "batch/v1 Job", status: failedJob, flag: api.ReadinessExists, state: api.InstanceActive},
		"a silent resource":   {kind: custom, status: `{}`, state: api.InstanceActive},
		"one that complains":  {kind: custom, status: `{conditions: [{type: Ready, status: "False", message: no disk}]}`, state: api.InstanceInProgress, cause: "no disk"},
		"one that lags":       {kind: custom, status: `{observedGeneration: 1}`, state: api.InstanceInProgress},
		"a pending claim":     {kind: "v1 PersistentVolumeClaim", status: `{phase: Pending}`, state: api.InstanceActive},
		"an inner ERROR":      {kind: custom, status: `{state: ERROR, conditions: [{type: Ready, status: "False", message: "disk: full"}]}`, state: api.InstanceError, cause: "disk: full"},
	} {
		t.Run(name, func(t *testing.T) {
			version, kind, _ := strings.Cut(test.kind, " ")
			g, owner, held := compile(t, `
resources:
- {id: it, template: {apiVersion: `+version+`, kind: `+kind+`, metadata: {name: it}}}
- {id: after, dependsOn: [it], `+note("after", "")+`}`), instance(t, `{}`), false
			owner.Readiness = test.flag
			out := g.Walk(t.Context(), owner, clusterFunc(func(child graph.Child) graph.Observed {
				if held = child.Hold; child.ID == "after" {
					return graph.Observed{Object: child.Object}
				}
				live := maps.Clone(child.Object)
				live["status"], live["metadata"] = object(t, test.status), object(t, `{name: it, generation: 2}`)
				if get(live, "status.state") != nil {
					live["metadata"] = object(t, `{name: it, finalizers: [kro.run/finalizer]}`)
				}
				return graph.Observed{Object: live}
			}))
			assert.Equal(t, []any{test.state, test.held}, []any{out.State, held}, out.Message)
			assert.Contains(t, out.Message, test.cause)
			assert.Equal(t, test.state == api.InstanceError, out.Reason == api.ReasonResourceFailed)
		})
	}
}

func TestWhatTheServerDropsIsNoWait(t *testing.T) {
	var data any
	out := compile(t, `
schema: {spec: {config: "map[string]string | default={}"}}
resources:
- {id: config, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: []}, data: "${schema.spec.config}", immutable: false}}
- {id: login, template: {apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: "${schema.spec.config}"}}
- {id: reader, `+note("c", `sizes: "${size(config.data) + size(config.metadata.finalizers) + size(login.data)}", read: "${config.immutable}", tested: "${has(config.immutable)}"`)+`}
`).Walk(t.Context(), instance(t, `{}`), clusterFunc(func(child graph.Child) graph.Observed {
		if child.ID == "reader" {
			data = child.Object["data"]
		}
		return graph.Observed{Object: map[string]any{"metadata": map[string]any{"name": child.Name}}}
	}))
	assert.Empty(t, out.Message)
	assert.Equal(t, object(t, `{sizes: "0", read: "false", tested: "false"}`), data)
}

func TestFailedWhenAndReadyTimeout(t *testing.T) {
	cluster := newMemory()
	walk := remembering(t, compile(t, `
schema: {spec: {version: string | default="1"}}
resources:
- id: db
  readyWhen: ["${db.status.ready}"]
  failedWhen: [{condition: "${db.status.load > 9.0}", message: "on ${db.status.host}"}]
  readyTimeout: 20m
  `+database), cluster)

	out := walk(`{}`, time.Minute)
	assert.Equal(t, []any{api.InstanceInProgress, noon.Add(20 * time.Minute)}, []any{out.State, out.RequeueAt})
	out = walk(`{}`, 20*time.Minute)
	assert.Equal(t, []any{api.InstanceError, "ReadyTimeout", time.Time{}}, []any{out.State, out.Reason, out.RequeueAt})
	assert.Equal(t, "db: not ready after 20m0s, and still waiting for Database db to report status.ready", out.Message)

	cluster.status["db"] = object(t, `{ready: true, load: 10.5}`)
	assert.Equal(t, "db: Database db has failed: db.status.load > 9.0", walk(`{}`, time.Hour).Message)
	cluster.status["db"]["host"] = "a"
	out = walk(`{}`, time.Hour)
	assert.Equal(t, []string{"ResourceFailed", "db: Database db has failed: on a"}, []string{out.Reason, out.Message})

	cluster.status["db"] = object(t, `{ready: true}`)
	assert.Equal(t, api.InstanceActive, walk(`{}`, time.Hour).State)
	cluster.status["db"]["ready"] = false
	assert.Equal(t, api.InstanceInProgress, walk(`{}`, time.Hour).State, "it was ready in time")
	assert.Equal(t, "ReadyTimeout", walk(`{version: "2"}`, time.Hour).Reason)
}

func TestOneFailedItemNamesItselfAndKeepsNoOtherFromGoing(t *testing.T) {
	cluster := newMemory()
	cluster.status["b"] = object(t, `{host: bad}`)
	out := cluster.walk(compile(t, `
resources:
- id: dbs
  forEach: [{name: "${['a', 'b']}"}]
  failedWhen: [{condition: "${each.status.host == 'bad'}"}]
  template: {apiVersion: example.com/v1, kind: Database, metadata: {name: "${name}"}}`), instance(t, `{}`))
	assert.Contains(t, out.Message, "Database b has failed")
	assert.Equal(t, map[string]string{"dbs": "Failed prune"}, states(out))
}
