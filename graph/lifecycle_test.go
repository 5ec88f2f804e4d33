package graph_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

func TestAHookRunsOnlyWhileItsOwnerIsDeleted(t *testing.T) {
	g, cluster := compile(t, `
schema: {status: {broken: "${1 / (size(schema.metadata.name) - 3)}"}}
resources:
- {id: ref, externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: ref}}}
- {id: db, includeWhen: ["${has(ref.data.a)}"], readyWhen: ["${false}"], `+note("db", `from: "${ref.data.a}"`)+`}
- {id: never, dependsOn: [db], `+note("never", "")+`}
- {id: listing, patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: listing}, data: {a: b}}}
- id: backup
  runOn: Delete
  template: {apiVersion: batch/v1, kind: Job, metadata: {name: backup, annotations: {of: "${db.data.from}", more: "${present(never)}"}}}
- {id: report, runOn: Delete, dependsOn: [backup], `+note("report", "")+`}`), newMemory()
	cluster.external = append(cluster.external, configMap(t, "ref", `{a: b}`))
	owner := instance(t, `{}`)
	assert.Equal(t, api.ResourceExcluded, result(t, cluster.walk(g, owner), "backup").State)
	assert.NotContains(t, cluster.children, "backup")

	cluster.external, owner.Deleting = nil, true
	out := cluster.walk(g, owner)
	assert.Equal(t, object(t, `{of: b, more: "false"}`), get(cluster.live["backup"], "metadata.annotations"), "though db is not ready, and no longer renders")
	assert.Contains(t, out.Message, "backup: waiting for Job backup to become healthy")
	assert.True(t, cluster.children["backup"].Hook && cluster.children["db"].Hold && cluster.children["report"].Hold)
	assert.NotContains(t, cluster.children, "listing")

	cluster.status["backup"] = object(t, `{conditions: [{type: Failed, status: "True"}]}`)
	assert.Equal(t, api.ReasonResourceFailed, cluster.walk(g, owner).Reason)
	cluster.status["backup"] = object(t, `{conditions: [{type: Complete, status: "True"}]}`)
	out = cluster.walk(g, owner)
	assert.Equal(t, api.InstanceActive, out.State, out.Message)
	assert.False(t, slices.ContainsFunc(out.Resources, func(r graph.Result) bool { return r.Prune }))

	assert.Equal(t, "backup: waiting for db, which does not exist", newMemory().walk(g, owner).Message)
}

func TestAnInstanceExpiresOnlyForCertain(t *testing.T) {
	const spec = `
deleteWhen: ["${time.now() >= schema.metadata.creationTimestamp + duration(schema.spec.ttl)}", "${time.data.go == 'yes'}"]
schema: {spec: {ttl: string}}
resources: [{id: time, readyWhen: ["${!has(time.data.busy)}"], externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: time}}}]`
	g := compile(t, spec)
	for name, test := range map[string]struct {
		spec, data      string
		expired, failed bool
		requeue         time.Duration
	}{
		"all hold":              {spec: `{ttl: 1h}`, data: `{go: "yes"}`, expired: true},
		"not yet":               {spec: `{ttl: 3h}`, data: `{go: "yes"}`, requeue: 2 * time.Hour},
		"very soon":             {spec: `{ttl: 1h1ms}`, data: `{go: "yes"}`, requeue: time.Second},
		"one does not":          {spec: `{ttl: 1h}`, data: `{go: "no"}`},
		"no lifetime is set":    {spec: `{}`, data: `{go: "yes"}`},
		"data is missing":       {spec: `{ttl: 1h}`, data: `{}`},
		"its source is unready": {spec: `{ttl: 1h}`, data: `{go: "yes", busy: x}`},
		"it fails":              {spec: `{ttl: soon}`, data: `{go: "yes"}`, failed: true},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newMemory()
			cluster.external = append(cluster.external, configMap(t, "time", test.data))
			out := cluster.walk(g, instance(t, test.spec))
			assert.Equal(t, []bool{test.expired, test.failed}, []bool{out.Expired, out.State == api.InstanceError}, out.Message)
			if test.requeue == 0 {
				assert.Zero(t, out.RequeueAt)
			} else {
				assert.WithinDuration(t, noon.Add(test.requeue), out.RequeueAt, 0)
			}
		})
	}
}

func TestDeleteWhenIsKnownByAllThatSetsItsDeadline(t *testing.T) {
	digest := func(ttl, grace, other string) string {
		return newMemory().walk(compile(t, `
deleteWhen: ["${time.now() > schema.metadata.creationTimestamp + duration(schema.spec.ttl) + duration(d.grace)}"]
schema: {spec: {ttl: string | default=`+ttl+`}}
resources: [{id: d, def: {grace: `+grace+`, other: `+other+`}}]`), instance(t, `{}`)).DeleteWhen
	}
	first := digest("1h", "1m", "a")
	assert.Equal(t, first, digest("1h", "1m", "b"))
	assert.NotContains(t, []string{"", digest("2h", "1m", "a"), digest("1h", "2m", "a")}, first)
}

func TestDeleteWhenIsKnownByTheTemplatesAndReferencesThatItReads(t *testing.T) {
	digest := func(ttl, other, name string) string {
		return compile(t, `
deleteWhen: ["${!present(pr) || time.now() > schema.metadata.creationTimestamp + duration(c.data.ttl)}"]
resources:
- {id: c, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {ttl: `+ttl+`, other: `+other+`}}}
- {id: pr, externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: `+name+`}}}`).DeleteWhen()
	}
	first := digest("1h", "a", "pr")
	assert.Equal(t, first, digest("1h", "b", "pr"))
	assert.NotContains(t, []string{"", digest("1s", "a", "pr"), digest("1h", "a", "typo")}, first)
}

func TestAPatchCarriesOnlyItsOwnFields(t *testing.T) {
	g, owner := compile(t, `
ownerReferences: true
deletionPolicy: Protect
metadataPropagation: {labels: [team]}
resources:
- {id: pin, patch: {apiVersion: v1, kind: Secret, metadata: {name: board}, stringData: {a: b}}}
- {id: again, patch: {apiVersion: v1, kind: Secret, metadata: {name: board}, type: Opaque}}
- {id: after, dependsOn: [pin], `+note("after", "")+`}`), instance(t, `{}`)
	owner.Object["metadata"].(map[string]any)["labels"] = map[string]any{"team": "a"}
	for _, exists := range []bool{false, true} {
		out := g.Walk(t.Context(), owner, clusterFunc(func(child graph.Child) graph.Observed {
			if child.ID == "pin" {
				assert.Equal(t, object(t, `{apiVersion: v1, kind: Secret, metadata: {name: board, namespace: home}, data: {a: Yg==}}`), child.Object)
				assert.Equal(t, []any{true, false, api.DeletionPolicy("")}, []any{child.Patch, child.OwnerReference, child.Deletion})
			}
			if !exists {
				return graph.Observed{}
			}
			return graph.Observed{Object: child.Object}
		}))
		assert.Equal(t, map[bool]string{false: "pin: waiting for Secret board to exist"}[exists], out.Message)
		pin := result(t, out, "pin")
		assert.Equal(t, []any{true, exists, []string{"board"}}, []any{pin.Patch, pin.Prune, wantedNames(pin)})
	}
}

func TestAPatchOfStatusStaysOneWhenItHasNothingToSet(t *testing.T) {
	cluster := newMemory()
	cluster.walk(compile(t, `resources: [{id: a, patch: {apiVersion: v1, kind: Service, metadata: {name: a}, status: "${omit()}"}}]`), instance(t, `{}`))
	assert.Equal(t, map[string]any{}, cluster.children["a"].Object["status"])
}

func TestNoDeletionPolicyIsStatedForTheAuthor(t *testing.T) {
	g, cluster := compile(t, `resources: [{id: a, `+note("a", "")+`}, {id: b, deletionPolicy: Confirm, `+note("b", "")+`}]`), newMemory()
	cluster.walk(g, instance(t, `{}`))
	assert.Equal(t, []api.DeletionPolicy{"", "Confirm"}, []api.DeletionPolicy{cluster.children["a"].Deletion, cluster.children["b"].Deletion})
	assert.Equal(t, map[string]api.DeletionPolicy{"a": "", "b": "Confirm"}, g.DeletionPolicies(instance(t, `{}`).Object, ""))
}

func TestOneNameInSeveralClusters(t *testing.T) {
	g, owner := compile(t, `
ownerReferences: true
schema: {spec: {sites: "[]string", to: string | default=home}}
resources:
- id: far
  forEach: [{site: "${schema.spec.sites}"}]
  cluster: {kubeconfigSecret: {name: "${site}", key: config}}
  template: {apiVersion: example.com/v1, kind: Unicorn, metadata: {name: a, namespace: "${schema.spec.to}"}}
- {id: seen, cluster: {kubeconfigSecret: {name: east}}, externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}`),
		instance(t, `{sites: [east, west, bare, down, ""], to: other}`)
	owner.Kinds = func(_ context.Context, cluster graph.ClusterRef, gvk schema.GroupVersionKind) (graph.Kind, error) {
		errs := map[string]error{"bare": graph.ErrUnknownKind, "down": &graph.Wait{Reason: api.ReasonClusterUnreachable, Message: "no answer"}}
		return graph.Kind{GroupVersionKind: gvk, Plural: "unicorns", Namespaced: cluster.Name == "east"}, errs[cluster.Name]
	}
	var applied atomic.Int32
	cluster := clusterFunc(func(child graph.Child) graph.Observed {
		applied.Add(1)
		assert.False(t, child.Steered || child.OwnerReference)
		return graph.Observed{Object: child.Object}
	})
	out := g.Walk(t.Context(), owner, cluster)
	assert.Equal(t, `far: cluster.kubeconfigSecret.name: "" is not the name of a Secret`, out.Message)
	assert.EqualValues(t, 2, applied.Load())
	unicorn := schema.GroupKind{Group: "example.com", Kind: "Unicorn"}
	assert.Equal(t, []graph.Identity{
		{Cluster: graph.ClusterRef{Namespace: "home", Name: "east", Key: "config"}, GroupKind: unicorn, Namespace: "other", Name: "a"},
		{Cluster: graph.ClusterRef{Namespace: "home", Name: "west", Key: "config"}, GroupKind: unicorn, Name: "a"},
	}, result(t, out, "far").Wanted)
	assert.Equal(t, []schema.GroupKind{unicorn}, out.Undecided)
	seen := result(t, out, "seen")
	assert.Equal(t, []string{"east", "waiting for ConfigMap a in cluster east to exist"}, []string{seen.Cluster, seen.Message})

	owner.Object["spec"] = object(t, `{sites: [bare]}`)
	assert.Equal(t, "far: waiting for the kind Unicorn of example.com/v1 to be installed in cluster bare", g.Walk(t.Context(), owner, cluster).Message)
	owner.Object["spec"] = object(t, `{sites: [bare, down]}`)
	assert.Equal(t, api.ReasonClusterUnreachable, g.Walk(t.Context(), owner, cluster).Reason)
}
