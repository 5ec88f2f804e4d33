package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/test/internal/harness"
)

// grantAll makes deployer an administrator of a namespace. The binding is in that namespace.
func (s *scene) grantAll(namespace string) harness.Ref {
	s.t.Helper()
	return s.putWith("RoleBinding", "name: all, namespace: "+namespace,
		"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: deployer, namespace: {{ns}}}]")
}

// deniedIn waits until the server has noticed that deployer's rights in a namespace are gone.
func (s *scene) deniedIn(namespace string) {
	s.t.Helper()
	review := s.Objects(`{apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview,
  spec: {user: "system:serviceaccount:{{ns}}:deployer", resourceAttributes: {namespace: ` + namespace + `, resource: configmaps, verb: patch}}}`)[0]
	s.Until("the rights to be gone", func() error {
		answer, err := s.client(s.Ref(review.GetAPIVersion(), review.GetKind(), "")).Create(context.Background(), review, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		return expect(answer.Object["status"].(map[string]any)["allowed"] != true, "they are not")
	})
}

func TestGraphGoesWithItsNamespace(t *testing.T) {
	s := startWithCollector(t)
	const other = "{{ns}}-other"
	s.namespace(other)
	own, foreign := s.grantAll("{{ns}}"), s.grantAll(other)
	board, away := s.putWith("ConfigMap", "name: board, namespace: "+other, ""), s.in(other, s.ConfigMap("away"))
	graph := s.graph("one", `
- {id: near, template: {}}
- {id: away, template: {metadata: {namespace: `+other+`}}}
- {id: pin, patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: board, namespace: `+other+`}, data: {k: v}}}`)
	s.Ready(graph)
	// This one's deletion has had to wait already, and so ends with a second look at its children.
	waiting := s.graph("two", `[{id: kept, template: {metadata: {namespace: `+other+`}}}]`)
	s.Ready(waiting)
	s.remove(own)
	s.remove(foreign)
	s.deniedIn(other)
	s.Delete(waiting)
	s.notConverged(waiting, "DeleteFailed")

	s.Delete(s.ref("Namespace", s.Namespace))
	s.Gone(graph)
	s.Gone(waiting)
	s.has(board, `data: {k: null}`)
	s.has(away, notTerminating)
	s.has(s.in(other, s.ConfigMap("kept")), notTerminating)
	s.event("default", "one", s.Expand("Warning Abandoned in namespace {{ns}}: away: ConfigMap away is left behind"))
}

func TestANamespaceDoesNotWaitForAChangeOfShard(t *testing.T) {
	s := startWithCollector(t)
	const other = "{{ns}}-other"
	s.namespace(other)
	rights := s.grantAll(other)
	graph := s.graph("moved", `[{id: away, template: {metadata: {namespace: `+other+`}}}]`)
	s.Ready(graph)
	s.remove(rights)
	s.deniedIn(other)
	s.Must(s.ownController().Start())
	s.Patch(graph, `metadata: {labels: {weft.kro.run/shard: {{ns}}}}`)
	s.notReady(graph, "refused to label")
	s.Delete(s.ref("Namespace", s.Namespace))
	s.Gone(graph)
}

func TestWhatAGraphReleasesCanBeAdopted(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	old := s.graph("old", `[{id: a, deletionPolicy: Orphan, template: {data: {k: old, extra: x}}}]`)
	s.Ready(old)
	same := s.sameUID(s.ConfigMap("a"))
	next := s.graph("next", `[{id: a, adoptionPolicy: IfUnowned, template: {data: {k: next}}}]`)
	s.notConverged(next, "FieldManagerConflict")
	s.remove(old)
	s.Ready(next)
	s.has(s.ConfigMap("a"), same)
	s.has(s.ConfigMap("a"), `data: {k: next, extra: null}`)
}

func TestAGraphThatIsReplacedByOneThatDoesNotCompileKeepsItsFinalizer(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	graph := s.graph("one", `[{id: a, template: {}}]`)
	s.Ready(graph)
	s.replace(graph, `spec: {serviceAccountName: deployer, nodes: [{id: a, def: {k: "${nothing}"}}]}`)
	s.Eventually(graph, `metadata: {finalizers: [kro.run/graph-finalizer]}`)
	s.remove(graph)
	s.absent(s.ConfigMap("a"))
}

func TestAGraphThatIsAppliedAfreshTakesItsPatchBack(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	board := s.put("ConfigMap", "board", "")
	pin := func(name, data string) harness.Ref {
		return s.graph(name, `[{id: pin, patch: `+patchOf("board", data)+`}]`)
	}
	graph := pin("one", "k: first")
	s.Ready(graph)
	s.annotate(graph, "weft.kro.run/deletion-policy: Orphan")
	s.remove(graph)
	s.has(board, `data: {k: first}`)

	s.Ready(pin("one", "k: first"))
	s.Ready(pin("one", "k: second"))
	s.has(board, `data: {k: second}`)

	// The equal patch of a Graph that lives is its own.
	since := len(s.written(harness.Named("board"), s.Mine))
	twin := pin("twin", "k: second")
	s.Ready(twin)
	s.remove(twin)
	s.Quiet()
	assert.Len(t, s.written(harness.Named("board"), s.Mine), since+2, "the twin's patch and its withdrawal")
	s.has(board, `data: {k: second}`)
	s.remove(graph)
	s.has(board, `data: {k: null}`)
}

func TestAPatchLeavesOneOfTwoClusters(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.grantAll("{{ns}}")
	here, there := s.put("ConfigMap", "board", ""), far.put("ConfigMap", "board", "")
	near := `{id: near, patch: ` + patchOf("board", "k: v") + `}`
	s.Ready(s.graph("one", `[`+near+`, {id: far, cluster: {kubeconfigSecret: {name: far}}, patch: `+patchOf("board", "k: v")+`}]`))
	far.has(there, `data: {k: v}`)
	s.Ready(s.graph("one", `[`+near+`]`))
	far.Eventually(there, `data: {k: null}`)
	s.has(here, `data: {k: v}`)
	far.disconnected()
}

func TestAGraphThatReadsAnInstanceHoldsItsData(t *testing.T) {
	s := start(t)
	s.grantAll("{{ns}}")
	s.define(`resources: [{id: login, template: {kind: Secret, stringData: {password: "${random.password(16)}"}}}]`)
	app := s.readyApp("db", "")
	const nodes = `[{id: group, graph: {nodes: [{id: db, ref: {apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: db}}}]}}]`
	reader, powerless := s.graph("reader", nodes), s.graph("powerless", nodes)
	s.Patch(powerless, `spec: {serviceAccountName: nobody}`)
	s.Ready(reader)
	s.notReady(powerless, "forbidden")
	computed := s.graph("computed", `[{id: names, def: {kind: App}}, {id: db, ref: {apiVersion: {{ns}}.test/v1, kind: "${names.kind}", metadata: {name: db}}}]`)
	s.Ready(computed)

	s.Delete(app)
	s.notReady(app, "still read by Graph [^ ]*/computed, Graph [^ ]*/reader;")
	s.has(s.Secret("login"), notTerminating)
	s.remove(reader)
	s.remove(computed)
	s.Gone(app)
}

func TestAClusterThatIsGivenUpWithANamespaceLeavesAnEvent(t *testing.T) {
	s := startWithCollector(t)
	s.Must(s.ownController().Start())
	far := s.site("far")
	s.define(outpost)
	app := s.readyApp("forgotten", "")
	// The last credentials go with the process.
	s.restart(func() {
		s.remove(s.Secret("far"))
		s.Delete(s.ref("Namespace", s.Namespace))
		s.Eventually(app, terminating)
	})
	s.Eventually(app, `status: {state: DELETING, conditions: [{reason: ClusterUnreachable}]}`)
	s.annotate(app, "weft.kro.run/abandon-cluster: far")
	s.Gone(app)
	far.has(far.ConfigMap("forgotten"), notTerminating)
	s.event("default", "forgotten", s.Expand("Warning ClusterAbandoned in namespace {{ns}}: gave up the objects"))
}
