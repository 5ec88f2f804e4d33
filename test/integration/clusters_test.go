package integration

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

const outpost = `
schema: {spec: {word: string | default=hello, secret: string | default=far}}
ownerReferences: true
resources:
- id: flag
  cluster: {kubeconfigSecret: {name: "${schema.spec.secret}"}}
  template: {metadata: {name: "${schema.metadata.name}"}, data: {word: "${schema.spec.word}"}}`

func TestARemoteChildCostsOneWrite(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(outpost)
	first := s.readyApp("first", "")
	far.has(far.ConfigMap("first"), `{metadata: {ownerReferences: []}, data: {word: hello}}`)
	s.absent(s.ConfigMap("first"))
	s.Quiet()

	since, watches := time.Now(), len(far.proxy.Requests(harness.Verb("watch")))
	assert.Len(t, s.cost(func() { s.readyApp("second", "") }), 2, "the record and the status")
	s.readyApp("second", "word: again")
	s.remove(s.ref("App", "second"))
	assert.Equal(t, []string{"patch configmaps", "patch configmaps", "delete configmaps"}, far.work(harness.Since(since), harness.Resource("configmaps")))
	assert.Len(t, far.proxy.Requests(harness.Verb("watch")), watches, "equal credentials share their watches")

	s.remove(first)
	far.absent(far.ConfigMap("first"))
	far.disconnected()
}

func TestReferencesAndPatchesReachAnotherCluster(t *testing.T) {
	s := start(t)
	far := s.site("far")
	theirs := far.put("ConfigMap", "theirs", "data: {k: one}")
	s.define(`
resources:
- {id: theirs, cluster: {kubeconfigSecret: {name: far}}, externalRef: {}}
- {id: copy, template: {data: {k: "${theirs.data.k}"}}}
- {id: mark, cluster: {kubeconfigSecret: {name: far}}, patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {mark: ours}}}`)
	app := s.readyApp("a", "")
	far.has(theirs, `data: {mark: ours}`)
	far.Patch(theirs, `data: {k: two}`)
	s.Eventually(s.ConfigMap("copy"), `data: {k: two}`)
	s.remove(app)
	far.has(theirs, `data: {k: two, mark: null}`)
}

func TestAKindMustBeServedWhereItGoes(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.ownCRD("Both")
	s.define(`
resources:
- {id: both, cluster: {kubeconfigSecret: {name: far}}, template: {kind: Both}}
- {id: there, cluster: {kubeconfigSecret: {name: far}}, template: {kind: There}}`)
	app := s.app("a", "")
	s.notReady(app, "kind Both .* to be installed in cluster far")
	assert.Empty(t, far.work(harness.Writes))
	far.ownCRD("Both")
	s.notReady(app, "kind There .* to be installed in cluster far")
	far.ownCRD("There")
	s.Ready(app)
	far.Exists(far.ref("There", "there"))
}

func TestNewCredentialsChangeNoChild(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(outpost)
	app := s.readyApp("a", "")
	unchanged := far.sameVersion(far.ConfigMap("a"))

	wrong := far.proxy.Config()
	wrong.BearerToken = "expired"
	s.storeKubeconfig("far", wrong)
	s.waitsBecause(app, "ClusterUnreachable", "does not accept the credentials")
	far.disconnected()
	s.storeKubeconfig("far", farCluster.Config(controlplane.Admin))
	s.Ready(app)

	// The Secret on record goes before the instance is told of the new one.
	s.remove(s.Secret("far"))
	s.waitsBecause(app, "ClusterUnreachable", "waiting for Secret far")
	s.storeKubeconfig("renamed", far.proxy.Config())
	s.readyApp("a", "secret: renamed")
	far.has(far.ConfigMap("a"), unchanged)
	s.remove(app)
	far.absent(far.ConfigMap("a"))
}

func TestASecretThatLeadsElsewhereMakesNoEmptyVolume(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(`
resources:
- id: data
  cluster: {kubeconfigSecret: {name: far}}
  template: {kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	app, claim := s.readyApp("a", ""), s.ref("PersistentVolumeClaim", "data")
	kept := far.sameUID(claim)

	// The hub stands in for a third cluster.
	s.storeKubeconfig("far", cluster.Config(controlplane.Admin))
	s.waitsBecause(app, "DeletionUnconfirmed", "leads to another cluster.*abandon-cluster=far")
	s.absent(claim)
	s.annotate(app, "weft.kro.run/abandon-cluster: far")
	s.Ready(app)
	s.Exists(claim)
	far.has(claim, kept)
}

func TestAMoveToAnotherClusterIsARename(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.storeKubeconfig("near", cluster.Config(controlplane.Admin))
	s.define(outpost + `
- id: data
  cluster: {kubeconfigSecret: {name: "${schema.spec.secret}"}}
  template: {kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	app, claim := s.readyApp("a", ""), s.ref("PersistentVolumeClaim", "data")
	s.app("a", "secret: near")
	s.waitsBecause(app, "DeletionUnconfirmed", "confirm-delete")
	s.Exists(s.ConfigMap("a"))
	far.Gone(far.ConfigMap("a"))
	s.absent(claim)
	far.has(claim, notTerminating)

	s.annotate(app, "weft.kro.run/confirm-delete: PersistentVolumeClaim/data")
	s.Exists(claim)
	far.Eventually(claim, terminating)
	far.letGo(claim)
	s.Ready(app)
	far.disconnected()
}

func TestAGraphReachesAnotherCluster(t *testing.T) {
	s := start(t)
	far := s.site("far")
	graph := s.Apply(`
apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: outpost}
spec:
  nodes:
  - id: flag
    cluster: {kubeconfigSecret: {name: far}}
    template: {apiVersion: v1, kind: ConfigMap, metadata: {name: flag}, data: {word: hello}}`)
	s.notReady(graph, `cannot get secrets "far"`)
	s.put("Role", "reader", `rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]`)
	s.put("RoleBinding", "reader", `roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: default, namespace: {{ns}}}]`)
	s.Ready(graph)
	far.Patch(far.ConfigMap("flag"), `data: {word: tampered}`)
	far.Eventually(far.ConfigMap("flag"), `data: {word: hello}`)
	s.remove(graph)
	far.absent(far.ConfigMap("flag"))
	far.disconnected()
}

func TestTwoHubsKeepApart(t *testing.T) {
	s := start(t)
	far := s.site("far")
	// The other cluster is the second hub, and reaches itself as the first one does.
	other := s.site("")
	other.StartController()
	other.storeKubeconfig("far", far.proxy.Config())
	s.define(outpost)
	other.define(outpost)

	s.readyApp("a", "word: first")
	unchanged := far.sameVersion(far.ConfigMap("a"))
	twin := other.app("a", "word: second")
	other.notReady(twin, "belongs to another hub's App of this name")
	other.remove(twin)
	far.has(far.ConfigMap("a"), unchanged)

	// The first hub is lost, and the second does what that message says.
	same := far.sameUID(far.ConfigMap("a"))
	s.annotate(s.ref("App", "a"), "kro.run/reconcile: suspended")
	s.notReady(s.ref("App", "a"), "suspended")
	far.Patch(far.ConfigMap("a"), `metadata: {labels: {applyset.kubernetes.io/part-of: null}}`)
	other.define(outpost + "\n  adoptionPolicy: IfUnowned")
	other.readyApp("a", "word: second")
	far.has(far.ConfigMap("a"), same)
	far.has(far.ConfigMap("a"), `data: {word: second}`)
}

func TestCredentialsThatTheInstanceMadeGoLast(t *testing.T) {
	s := start(t)
	far := s.site("")
	s.define(`
resources:
- {id: access, template: {kind: Secret, stringData: {value: ` + s.kubeconfig(far.proxy.Config()) + `}}}
- {id: flag, cluster: {kubeconfigSecret: {name: access}}, template: {}}`)
	app := s.readyApp("a", "")
	far.hold(far.ConfigMap("flag"))
	s.Delete(app)
	far.Eventually(far.ConfigMap("flag"), terminating)
	s.Stays(s.Secret("access"), notTerminating)
	far.letGo(far.ConfigMap("flag"))
	s.Gone(app)
	s.absent(s.Secret("access"))
}

func TestOnlyAllowedHostsAreDialled(t *testing.T) {
	s := startAlone(t, "--allowed-cluster-hosts=192.0.2.0/24,*.example.org")
	far := s.site("far")
	s.define(outpost)
	app := s.app("a", "")
	s.waitsBecause(app, "KubeconfigRefused", "--allowed-cluster-hosts")
	s.remove(app)
	assert.Empty(t, far.proxy.Requests())
}

func TestAKubeconfigIsReadWithTheInstancesAccount(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(outpost + "\nserviceAccountName: nobody")
	s.notReady(s.app("a", ""), `cannot get secrets "far"`)
	assert.Empty(t, far.proxy.Requests())
}

func TestStatusAndDiffShowTheOtherCluster(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(outpost)
	s.readyApp("a", "")
	assert.Contains(t, harness.Output(t, s.Command(harness.Weft(t), "status", "-n", s.Namespace, s.Expand("apps.{{ns}}.test/a"))), "ConfigMap a in cluster far")
	since := time.Now()
	diff := s.Command(harness.Weft(t), "diff", "-n", s.Namespace, "-")
	diff.Stdin = strings.NewReader(s.Expand("apiVersion: {{ns}}.test/v1\nkind: App\nmetadata: {name: a}\nspec: {word: changed}"))
	result := harness.Exec(t, diff)
	require.Regexp(t, `data.word: "hello" -> "changed"`, result.Stdout, result.Stderr)
	assert.Empty(t, far.work(harness.Since(since), harness.Writes))
}

func TestARemoteChildWithoutItsLabelsStillGoes(t *testing.T) {
	s := startAlone(t)
	far := s.site("far")
	s.define(outpost)
	app := s.readyApp("a", "")
	s.restart(func() {
		far.Patch(far.ConfigMap("a"), `metadata: {labels: null}`)
		s.Delete(app)
	})
	s.Gone(app)
	far.absent(far.ConfigMap("a"))
}

func TestTheGeneratedRoleIsEnough(t *testing.T) {
	s := start(t)
	far := s.site("")
	s.define(outpost)
	generate := s.Command(harness.Weft(t), "generate", "rbac", "--for", "cluster", "-")
	generate.Stdin = strings.NewReader(s.json(s.definition(outpost)))
	role := far.Apply(harness.Output(t, generate))
	config := far.proxy.Config()
	s.put("Secret", "far", "stringData: {kubeconfig: "+s.edit(s.kubeconfig(config), "token:", "as: {{ns}}\\n    token:")+"}")
	app := s.app("a", "")
	s.waitsBecause(app, "ClusterUnreachable", "may not get the namespace kube-system")

	far.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: {{ns}}},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "` + role.Name + `"}, subjects: [{kind: User, name: {{ns}}}]}`)
	s.Ready(app)
	since := time.Now()
	s.readyApp("a", "word: again")
	s.remove(app)
	far.absent(far.ConfigMap("a"))
	assert.Empty(t, far.proxy.Requests(harness.Since(since), func(r harness.Request) bool { return r.Status == http.StatusForbidden }))
}
