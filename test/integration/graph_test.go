package integration

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/test/internal/harness"
)

// graph applies a Graph that acts as deployer. Its nodes are completed as a definition's resources are.
func (s *scene) graph(name, nodes string) harness.Ref {
	s.t.Helper()
	holder := s.Objects("resources: " + nodes)[0].Object
	s.completeResources(holder)
	metadata := map[string]any{"name": name}
	if s.shard != "" {
		metadata["labels"] = map[string]string{"weft.kro.run/shard": s.shard}
	}
	return s.Apply(s.json(map[string]any{
		"apiVersion": "kro.run/v1alpha1", "kind": "Graph", "metadata": metadata,
		"spec": map[string]any{"serviceAccountName": "deployer", "nodes": holder["resources"]},
	}))
}

func (s *scene) notConverged(graph harness.Ref, reason string) {
	s.t.Helper()
	s.Eventually(graph, fmt.Sprintf(`status: {conditions: [{type: ResourcesConverged, status: "False", reason: %s}]}`, reason))
}

// patchOf is the content of a patch of a ConfigMap.
func patchOf(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {%s}}", name, data)
}

func TestGraphListsItsObjectsFirstAndThenCostsNothing(t *testing.T) {
	s := startAlone(t)
	s.grant("configmaps", "*")
	const nodes = `
- {id: b, template: {data: {of: '${a.metadata.uid}'}}}
- {id: a, template: {data: {k: v}}}
- {id: many, forEach: [{x: '${["c", "d"]}'}], template: {metadata: {name: '${x}'}}}`
	graph := s.graph("one", nodes)
	s.Ready(graph)
	s.has(graph, fmt.Sprintf(`{metadata: {finalizers: [kro.run/graph-finalizer]}, status: {appliedServiceAccount: "system:serviceaccount:{{ns}}:deployer",
  managedResources: [{nodeID: a, name: a, uid: %q}, {nodeID: b, uid: "~."}, {nodeID: many, name: d, uid: "~."}]}}`, s.Get(s.ConfigMap("a")).GetUID()))
	s.Quiet()
	writes := slices.DeleteFunc(s.Requests(harness.Writes), func(r harness.Request) bool { return r.Namespace != s.Namespace })
	if assert.Len(t, writes, 7, "the record, the intent, four objects and the status") {
		assert.Equal(t, "status", writes[1].Subresource)
		assert.Regexp(t, `"name":"a".*"name":"b"`, string(writes[1].Body))
	}

	assert.Empty(t, s.cost(func() { s.annotate(s.ConfigMap("a"), "noise: x") }))
	assert.Empty(t, s.cost(func() { s.restart() }))
	s.Patch(s.ConfigMap("a"), `data: {k: drift}`)
	s.Eventually(s.ConfigMap("a"), `data: {k: v}`)

	s.hold(s.ConfigMap("b"))
	s.Delete(graph)
	s.notReady(graph, "fixture.test/hold")
	s.has(s.ConfigMap("a"), notTerminating)
	s.letGo(s.ConfigMap("b"))
	s.Gone(graph)
	s.absent(s.ConfigMap("a"), s.ConfigMap("c"))
}

func TestGraphThatDoesNotCompileTouchesNothing(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	graph := s.graph("one", `[{id: a, template: {}}]`)
	s.Ready(graph)
	s.graph("one", `[{id: b, template: {}}, {id: c, def: {k: '${first}'}}, {id: d, def: {k: '${second}'}}]`)
	s.Condition(graph, "Accepted", "False", `(?s)first.*second`)
	s.has(graph, `status: {managedResources: [{name: a}], conditions: [{type: Ready, reason: InvalidGraph}, {type: Stalled, status: "True"}]}`)
	s.has(s.ConfigMap("a"), notTerminating)
	s.absent(s.ConfigMap("b"))
	s.remove(graph)
	s.absent(s.ConfigMap("a"))
}

func TestGraphWakesWhenAKindArrives(t *testing.T) {
	s := start(t)
	s.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: all},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: deployer}]}`)
	literal := s.graph("literal", `[{id: a, template: {kind: Late}}]`)
	computed := s.graph("computed", `[{id: wanted, def: {noun: Late}}, {id: b, template: {apiVersion: {{ns}}.test/v1, kind: '${wanted.noun}'}}]`)
	s.Condition(literal, "Accepted", "False", "Late")
	s.notConverged(computed, "DataPending")
	s.ownCRD("Late")
	s.Ready(literal)
	s.Ready(computed)
	s.remove(computed)
	s.absent(s.ref("Late", "b"))
}

func TestGraphDoesNotShowAKindThatItTakesFromASecret(t *testing.T) {
	s := start(t)
	s.grant("secrets", "get")
	s.put("Secret", "source", "stringData: {kind: Classified}")
	graph := s.graph("one", `
- {id: source, ref: {apiVersion: v1, kind: Secret, metadata: {name: source}}}
- {id: made, template: {apiVersion: v1, kind: "${string(source.data.kind)}"}}`)
	s.notReady(graph, "^made: ")
	assert.NotRegexp(t, "Classified|"+s.text(s.Secret("source"), "data", "kind"), s.json(s.Get(graph).Object["status"]))
}

func TestGraphScopesAndGates(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	graph := s.graph("one", `
- {id: source, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: source}}}
- id: group
  graph: {nodes: [{id: inner, readyWhen: ['${has(inner.data.done)}'], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner}, data: {k: '${source.data.k}'}}}]}
- {id: outer, template: {data: {k: '${group.inner.data.k}'}}}`)
	s.notReady(graph, "source")
	s.put("ConfigMap", "source", "data: {k: v}")
	s.Eventually(s.ConfigMap("outer"), `data: {k: v}`)
	s.notConverged(graph, "WaitingForReadiness")
	s.has(graph, `status: {managedResources: [{nodeID: group/inner}]}`)

	s.annotate(graph, "kro.run/reconcile: suspended")
	s.notReady(graph, "suspended")
	s.Patch(s.ConfigMap("inner"), `data: {k: drift, done: "yes"}`)
	s.Stays(s.ConfigMap("inner"), `data: {k: drift}`)
	s.annotate(graph, "kro.run/reconcile: null")
	s.Ready(graph)
	s.has(s.ConfigMap("inner"), `data: {k: v}`)
}

func TestGraphLeavesOthersObjectsAlone(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	first := s.graph("first", `[{id: a, template: {data: {k: first}}}]`)
	s.Ready(first)
	second := s.graph("second", `[{id: a, template: {data: {k: second}}}]`)
	s.notConverged(second, "FieldManagerConflict")
	s.has(second, `status: {managedResources: []}`)
	s.remove(first)
	s.Eventually(s.ConfigMap("a"), `data: {k: second}`)

	// One item that is in the way holds back no other.
	s.put("ConfigMap", "taken", "data: {k: theirs}")
	third := s.graph("third", `[{id: many, forEach: [{x: '${["taken", "free"]}'}], template: {metadata: {name: '${x}'}, data: {k: ours}}}]`)
	s.notReady(third, "this Graph did not create it")
	s.Exists(s.ConfigMap("free"))
	s.remove(third)
	s.has(s.ConfigMap("taken"), `data: {k: theirs}`)
}

func TestGraphStatusGivesNoRights(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "get", "create", "patch")
	s.namespace("{{ns}}-other")
	s.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: all},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: strong, namespace: {{ns}}-other}]}`)
	bystander := s.put("ConfigMap", "bystander", "")
	graph := s.graph("one", `[{id: a, template: {}}]`)
	s.Ready(graph)
	s.annotate(graph, "kro.run/reconcile: suspended")
	s.notReady(graph, "suspended")
	s.PatchStatus(graph, fmt.Sprintf(`{nodes: null, appliedServiceAccount: "system:serviceaccount:{{ns}}-other:strong",
  managedResources: [{nodeID: a, apiVersion: v1, kind: ConfigMap, namespace: {{ns}}, name: bystander, uid: %q}]}`, s.Get(bystander).GetUID()))
	s.Delete(graph)
	s.notConverged(graph, "DeleteFailed")
	s.grant("configmaps", "*")
	s.Gone(graph)
	s.has(bystander, notTerminating)
	for _, request := range s.Requests(harness.Resource("configmaps"), harness.Writes) {
		assert.Equal(t, s.Expand("system:serviceaccount:{{ns}}:deployer"), request.User)
	}
}

func TestGraphIsCleanedUpByTheAccountThatAppliedIt(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	graph := s.graph("one", `[{id: a, template: {}}]`)
	s.Ready(graph)
	s.Patch(graph, `spec: {serviceAccountName: powerless}`)
	s.notConverged(graph, "ApplyFailed")
	s.has(graph, `status: {appliedServiceAccount: "~:deployer$", managedResources: [{name: a, uid: "~."}]}`)
	s.remove(graph)
	s.absent(s.ConfigMap("a"))
}

func TestGraphCannotActAsTheController(t *testing.T) {
	s := start(t)
	s.restrict(s.ownController("--install-crds=false"), "configmaps, serviceaccounts")
	s.Must(s.Controller.Start())
	graph := s.graph("one", `[{id: a, template: {}}]`)
	s.notConverged(graph, "ApplyFailed")
	s.Patch(graph, `spec: {serviceAccountName: weft}`)
	s.Condition(graph, "Accepted", "False", "controller's own account")
	s.absent(s.ConfigMap("a"))
}

func TestGraphGateAndShards(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	graph := s.graph("one", `[{id: a, template: {data: {k: v}}}]`)
	s.Ready(graph)
	same := s.sameUID(s.ConfigMap("a"))
	own := s.ownController("--feature-gates=GraphKind=false")
	s.Must(own.Start())
	s.graph("one", `[{id: a, template: {data: {k: moved}}}]`)
	s.Stays(s.ConfigMap("a"), `data: {k: v}`)
	s.restart(func() { own.Flags = []string{"--shard=" + s.shard} })
	s.Ready(graph)
	s.has(s.ConfigMap("a"), same)
	s.remove(graph)
	s.absent(s.ConfigMap("a"))
}

func TestGraphSurvivesAReplaceAndARestore(t *testing.T) {
	s := startAlone(t)
	s.grant("configmaps", "*")
	board := s.put("ConfigMap", "board", "")
	nodes := func(value string) string {
		return `[{id: a, template: {data: {k: ` + value + `}}}, {id: pin, patch: ` + patchOf("board", "k: "+value) + `}]`
	}
	graph := s.graph("one", nodes("first"))
	s.Ready(graph)
	same := s.sameUID(s.ConfigMap("a"))
	s.restart(func() {
		saved := s.Get(graph)
		s.letGo(graph)
		s.remove(graph)
		s.restore(graph, saved)
		s.graph("one", nodes("second"))
	})
	s.Ready(graph)
	s.has(s.ConfigMap("a"), same)
	s.has(board, `data: {k: second}`)

	s.restart(func() {
		replaced := s.Get(graph)
		replaced.SetAnnotations(nil)
		replaced.SetFinalizers(nil)
		replaced.Object["spec"].(map[string]any)["nodes"] = []any{map[string]any{"id": "note", "def": map[string]any{"k": "v"}}}
		_, err := s.client(graph).Update(context.Background(), replaced, metav1.UpdateOptions{})
		s.Must(err)
	})
	s.Gone(s.ConfigMap("a"))
	s.Eventually(board, `data: {k: null}`)
}

func TestGraphMakesAGraph(t *testing.T) {
	s := start(t)
	s.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: all},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: deployer}]}`)
	outer := s.graph("outer", `
- id: inner
  template:
    apiVersion: kro.run/v1alpha1
    kind: Graph
    spec:
      serviceAccountName: deployer
      nodes:
      - {id: value, def: {k: v}}
      - {id: a, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: "${'${value.k}'}"}}}`)
	s.Ready(outer)
	s.has(s.ConfigMap("a"), `data: {k: v}`)
	for _, write := range s.Requests(harness.Writes, harness.Resource("graphs")) {
		if write.Subresource == "status" {
			assert.Contains(t, string(write.Body), `"observedGeneration"`, "kstatus takes a status without it for Current")
		}
	}
	assert.Empty(t, s.cost(func() { s.annotate(s.ConfigMap("a"), "noise: x") }))
	s.remove(outer)
	s.absent(s.ConfigMap("a"))
}
