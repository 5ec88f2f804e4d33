package ha

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

// graphIn applies a Graph that makes the ConfigMap out, and lets its account do so.
func graphIn(e *harness.Env, namespace, shard, value string) harness.Ref {
	e.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: all, namespace: %s},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: default}]}`, namespace))
	return e.Apply(fmt.Sprintf(`{apiVersion: kro.run/v1alpha1, kind: Graph, metadata: {name: out, namespace: %s, labels: {weft.kro.run/shard: %s}},
  spec: {nodes: [{id: out, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: out}, data: {value: %s}}}]}}`, namespace, shard, value))
}

func TestAGraphWaitsForItsOldShard(t *testing.T) {
	t.Parallel()
	e := cluster.Test(t)
	from, to := e.Namespace+"-from", e.Namespace+"-to"
	old, next := elect(e, from, endlessLease), elect(e, to, endlessLease)
	graph := graphIn(e, e.Namespace, from, "one")
	e.Ready(graph)
	child := e.Get(e.ConfigMap("out"))

	hear := old.Proxy.HoldWatches(harness.Resource("graphs"))
	relabel(e, graph, to)
	e.Quiet()
	assert.Empty(t, writes(e, next), "the old shard has not heard of the move")
	hear()
	arrives(t, e, child, to)
	e.Ready(graphIn(e, e.Namespace, to, "two"))
	assert.Len(t, writes(e, old, harness.Resource("configmaps")), 1, "it only created the child")

	// A move that is asked for together with the deletion still leaves nothing behind.
	hear = next.Proxy.HoldWatches(harness.Resource("graphs"))
	relabel(e, graph, from)
	e.Delete(graph)
	e.Stays(e.ConfigMap("out"), `data: {value: two}`)
	hear()
	e.Gone(graph)
	assert.Nil(t, e.Get(e.ConfigMap("out")))
}

func TestAGraphLeavesAShardThatIsDown(t *testing.T) {
	t.Parallel()
	e := cluster.Test(t)
	from, to := e.Namespace+"-from", e.Namespace+"-to"
	old := elect(e, from, shortLease)
	graph := graphIn(e, e.Namespace, from, "one")
	e.Ready(graph)
	child := e.Get(e.ConfigMap("out"))
	next := elect(e, to, shortLease)

	old.Kill()
	relabel(e, graph, to)
	arrives(t, e, child, to)
	assert.Contains(t, next.Log(), "taking a Graph from a shard that is down")
	e.Ready(graphIn(e, e.Namespace, to, "two"))
}

func TestReplicasDivideTheGraphs(t *testing.T) {
	d := newDivided(t)
	put := func(value string) (graphs []harness.Ref) {
		for _, namespace := range d.namespaces {
			graphs = append(graphs, graphIn(d.Env, namespace, d.Namespace, value))
		}
		for _, graph := range graphs {
			d.Ready(graph)
		}
		return graphs
	}
	single := d.launch(1)
	graphs := put("one")
	uid := d.Get(d.child(graphs[2])).GetUID()
	d.Must(single.Stop())

	replicas := d.replicas()
	put("two")
	assert.Equal(t, uid, d.Eventually(d.child(graphs[2]), `data: {value: two}`).GetUID())
	for index, c := range replicas {
		d.Delete(graphs[index])
		d.Gone(graphs[index])
		assert.Nil(t, d.Get(d.child(graphs[index])))
		assert.NotEmpty(t, d.writesIn(c, d.namespaces[index]))
		assert.Empty(t, d.writesIn(c, slices.Delete(slices.Clone(d.namespaces), index, index+1)...), "each writes only in its own namespace")
	}
}
