package graph_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

const webApp = `
readiness: Exists
schema:
  spec: {image: string, replicas: integer | default=2}
  status: {host: "${db.status.host}", wanted: "${web.spec.replicas}"}
resources:
- id: db
  template: {apiVersion: example.com/v1, kind: Database, metadata: {name: "${schema.metadata.name}-db"}, spec: {replicas: 1}}
- id: note
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {db: "${db.metadata.name}"}}
- id: web
  template:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: "${schema.metadata.name}"}
    spec:
      replicas: ${schema.spec.replicas}
      selector: {matchLabels: {app: "${schema.metadata.name}"}}
      template:
        metadata: {labels: {app: "${schema.metadata.name}"}}
        spec:
          containers: [{name: app, image: "${schema.spec.image}", env: [{name: DB, value: "${db.status.host}"}]}]
- id: service
  template: {apiVersion: v1, kind: Service, metadata: {name: svc}, spec: {selector: "${web.spec.template.metadata.labels}"}}
`

func TestMissingDataIsBlamedOnTheResourceThatOwesIt(t *testing.T) {
	g, cluster := compile(t, webApp), newMemory()
	out := cluster.walk(g, instance(t, `{image: a}`))
	assert.Equal(t, api.InstanceInProgress, out.State)
	assert.Equal(t, "db: waiting for Database one-db to report status.host", out.Message)
	assert.Equal(t, []string{"note", "one-db"}, cluster.names(), "a reader of other fields goes ahead")
	assert.Equal(t, map[string]string{"db": "Waiting", "note": "Ready prune", "web": "Waiting", "service": "Waiting"}, states(out))
	assert.Equal(t, "waiting for db to report status.host", result(t, out, "web").Message)
	assert.Equal(t, "waiting for web", result(t, out, "service").Message)
	assert.Equal(t, []graph.Identity{{GroupKind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, Namespace: "home", Name: "one"}}, result(t, out, "web").Wanted)
	assert.Empty(t, out.Undecided)
	assert.Empty(t, out.Status)

	cluster.status["one-db"] = object(t, `{host: h}`)
	out = cluster.walk(g, instance(t, `{image: a}`))
	assert.Equal(t, api.InstanceActive, out.State, "one pass goes through every level")
	assert.Empty(t, out.Message)
	assert.Equal(t, object(t, `{host: h, wanted: 2}`), out.Status)
	assert.Equal(t, object(t, `{app: one}`), get(cluster.live["svc"], "spec.selector"))
}

func TestAnUpdateThatLeavesAllReadyStaysActive(t *testing.T) {
	g, cluster := compile(t, webApp), newMemory()
	cluster.status["one-db"] = object(t, `{host: h}`)
	cluster.walk(g, instance(t, `{image: a}`))
	out := cluster.walk(g, instance(t, `{image: b, replicas: 3}`))
	assert.Equal(t, api.InstanceActive, out.State)
	assert.EqualValues(t, 3, out.Status["wanted"])
}

func TestUnsetSpecFieldIsAFailureThatGoesBeforeAWait(t *testing.T) {
	out := newMemory().walk(compile(t, webApp), instance(t, `{}`))
	assert.Equal(t, api.InstanceError, out.State)
	assert.Equal(t, "web: the App does not set spec.image, which is needed for spec.template.spec.containers[0].image", out.Message)
}

func TestAFailureHoldsBackOnlyItsDependents(t *testing.T) {
	g, cluster := compile(t, webApp), newMemory()
	cluster.status["one-db"] = object(t, `{host: h}`)
	cluster.walk(g, instance(t, `{image: a}`))
	cluster.refuse["one"] = "field is immutable"
	out := cluster.walk(g, instance(t, `{image: b}`))
	assert.Equal(t, "web: field is immutable", out.Message)
	assert.Equal(t, map[string]string{"db": "Ready", "note": "Ready prune", "web": "Failed", "service": "Waiting"}, states(out))
	assert.True(t, cluster.children["svc"].Hold)
	assert.False(t, cluster.children["note"].Hold)
	assert.EqualValues(t, 2, out.Status["wanted"], "the live object still feeds status")
}

func TestUpdatesAreOrderedLikeCreation(t *testing.T) {
	g, cluster := compile(t, `
schema: {spec: {version: string}, status: {running: "${app.data.version}"}}
resources:
- id: db
  readyWhen: ["${db.status.version == schema.spec.version}"]
  template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}, spec: {version: "${schema.spec.version}"}}
- {id: names, def: {db: "${db.metadata.name}"}}
- {id: steady, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: steady}, data: {db: "${names.db}"}}}
- {id: app, dependsOn: [steady], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {version: "${schema.spec.version}"}}}
`), newMemory()
	cluster.status["db"] = object(t, `{version: "1"}`)
	require.Equal(t, api.InstanceActive, cluster.walk(g, instance(t, `{version: "1"}`)).State)

	out := cluster.walk(g, instance(t, `{version: "2"}`))
	assert.Equal(t, "db: waiting for Database db to satisfy db.status.version == schema.spec.version", out.Message)
	assert.True(t, cluster.children["steady"].Hold)
	assert.True(t, cluster.children["app"].Hold, "the hold reaches past a dependent that is unchanged")
	assert.Equal(t, map[string]string{"db": "Waiting prune", "steady": "Waiting", "app": "Waiting"}, states(out))
	assert.Equal(t, "1", out.Status["running"])

	cluster.status["db"] = object(t, `{version: "2"}`)
	assert.Equal(t, "2", cluster.walk(g, instance(t, `{version: "2"}`)).Status["running"])
}

func TestWhatAnUnreadyDependencyReportsCannotFailItsReader(t *testing.T) {
	g, cluster := compile(t, `
resources:
- {id: db, readyWhen: ["${db.status.ready}"], template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}}}
- {id: app, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {next: "${int(db.status.version) + 1}"}}}
`), newMemory()
	cluster.status["db"] = object(t, `{ready: false, version: unknown}`)
	assert.Equal(t, api.InstanceInProgress, cluster.walk(g, instance(t, `{}`)).State)
	cluster.status["db"]["ready"] = true
	assert.Equal(t, api.InstanceError, cluster.walk(g, instance(t, `{}`)).State)
}

func TestReadinessMessages(t *testing.T) {
	const inner = `{conditions: [{type: Ready, status: "False", message: "disk: quota exceeded"}]`
	for name, test := range map[string]struct{ readiness, readyWhen, status, want string }{
		"existing is enough":      {"Exists", ``, `{}`, ""},
		"a missing field":         {"Exists", `"${db.status.ready}"`, `{}`, "db: waiting for Database db to report status.ready"},
		"the child's own cause":   {"Exists", `"${db.status.ready}"`, inner + `, ready: false}`, "db: waiting for Database db to become ready: disk: quota exceeded"},
		"both":                    {"Exists", `"${db.status.ready}"`, inner + `}`, "db: waiting for Database db to report status.ready: disk: quota exceeded"},
		"an empty optional":       {"Exists", `"${db.status.?ready}"`, `{}`, "db: waiting for Database db to satisfy db.status.?ready"},
		"timestamps are typed":    {"Exists", `"${db.status.since > timestamp('2020-01-01T00:00:00Z')}"`, `{since: "2024-01-01T00:00:00Z"}`, ""},
		"dyn that is no boolean":  {"Exists", `"${db.status.raw}"`, `{raw: 1}`, "db: readyWhen[0]: must be true or false, but is an integer"},
		"Healthy":                 {"Healthy", ``, inner + `}`, "db: waiting for Database db to become healthy: disk: quota exceeded"},
		"healthy() gives a cause": {"Exists", `"${healthy(db)}"`, inner + `}`, "db: waiting for Database db to become healthy: disk: quota exceeded"},
		"readyWhen beats Healthy": {"Healthy", `"${true}"`, inner + `}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, cluster := compile(t, `
readiness: `+test.readiness+`
resources: [{id: db, readyWhen: [`+test.readyWhen+`], template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}}}]`), newMemory()
			cluster.status["db"] = object(t, test.status)
			assert.Equal(t, test.want, cluster.walk(g, instance(t, `{}`)).Message)
		})
	}
}

func TestTwoIDsWithOneIdentityAlwaysHaveTheSameLoser(t *testing.T) {
	g := compile(t, `
resources:
- {id: first, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {by: first}}}
- {id: second, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: home}, data: {by: second}}}
`)
	for range 20 {
		cluster := newMemory()
		out := cluster.walk(g, instance(t, `{}`))
		require.Equal(t, "second: ConfigMap a is made by first already; each needs a name of its own", out.Message)
		require.Equal(t, "first", get(cluster.live["a"], "data.by"))
	}
}

func TestAMissingKindHoldsUpOnlyInstancesThatNeedIt(t *testing.T) {
	g := compile(t, `
schema: {spec: {fancy: boolean | default=false}}
resources: [{id: fancy, includeWhen: ["${schema.spec.fancy}"], template: {apiVersion: example.com/v1, kind: Unicorn, metadata: {name: a}}}]`)
	assert.Equal(t, api.InstanceActive, newMemory().walk(g, instance(t, `{}`)).State)
	assert.Equal(t, "fancy: waiting for the kind Unicorn of example.com/v1 to be installed", newMemory().walk(g, instance(t, `{fancy: true}`)).Message)
}

// clusterFunc is a Cluster without external objects.
type clusterFunc func(graph.Child) graph.Observed

func (f clusterFunc) Apply(_ context.Context, child graph.Child) (graph.Observed, error) {
	return f(child), nil
}

func (clusterFunc) Read(context.Context, graph.Reference) ([]map[string]any, error) { return nil, nil }

const hundred = `resources: [{id: many, forEach: [{i: "${lists.range(100)}"}], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "c${i}"}}}]`

func TestCallsRunInParallelWithinABound(t *testing.T) {
	g := compile(t, hundred)
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		release := make(chan struct{})
		go g.Walk(t.Context(), instance(t, `{}`), clusterFunc(func(child graph.Child) graph.Observed {
			started.Add(1)
			<-release
			return graph.Observed{Object: child.Object}
		}))
		time.Sleep(time.Second)
		assert.EqualValues(t, 16, started.Load())
		close(release)
		synctest.Wait()
		assert.EqualValues(t, 100, started.Load())
	})
}

func TestAPanicInACallFailsItsResource(t *testing.T) {
	out := compile(t, hundred).Walk(t.Context(), instance(t, `{}`), clusterFunc(func(child graph.Child) graph.Observed {
		if child.Index == 50 {
			panic("oops")
		}
		return graph.Observed{Object: child.Object}
	}))
	assert.Equal(t, `many: internal error: "oops"`, out.Message)
	assert.EqualValues(t, 99, *out.Resources[0].Ready)
}

func TestAChildThatIsBehindSaysWhy(t *testing.T) {
	out := compile(t, hundred).Walk(t.Context(), instance(t, `{}`), clusterFunc(func(child graph.Child) graph.Observed {
		return graph.Observed{Object: child.Object, Behind: child.Index == 7, Why: "waiting for the old one to go"}
	}))
	assert.Equal(t, "many: waiting for the old one to go", out.Message)
	assert.Equal(t, map[string]string{"many": "Waiting"}, states(out))
}

func TestACancelledWalkMakesNoCalls(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	out := compile(t, hundred).Walk(ctx, instance(t, `{}`), clusterFunc(func(graph.Child) graph.Observed { panic("called") }))
	assert.Equal(t, "many: context canceled", out.Message)
	assert.False(t, out.Resources[0].Prune)
}

func BenchmarkWalk(b *testing.B) {
	g, app, cluster := compile(b, webApp), instance(b, `{image: a}`), newMemory()
	cluster.status["one-db"] = object(b, `{host: h}`)
	cluster.walk(g, app)
	live := map[string]map[string]any{}
	for _, name := range cluster.names() {
		live[name] = cluster.observe(name)
	}
	settled := clusterFunc(func(child graph.Child) graph.Observed { return graph.Observed{Object: live[child.Name]} })
	b.ReportAllocs()
	for b.Loop() {
		if out := g.Walk(b.Context(), app, settled); out.State != api.InstanceActive {
			b.Fatal(out.Message)
		}
	}
}
