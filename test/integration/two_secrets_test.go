package integration

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

// teamSecret stores a kubeconfig that may watch ConfigMaps everywhere, and write them in one namespace, which it makes.
func (s *scene) teamSecret(far site, team string) {
	s.t.Helper()
	name := "{{ns}}-" + team
	subjects := `subjects: [{kind: User, name: "` + name + `"}]`
	far.namespace(name)
	far.put("ClusterRole", name, `rules: [{apiGroups: ["*"], resources: [namespaces, customresourcedefinitions, apiservices], verbs: [get, list, watch]},
  {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}]`)
	far.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: "` + name + `"},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "` + name + `"}, ` + subjects + `}`)
	far.putWith("Role", "name: writer, namespace: "+name, `rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]`)
	far.putWith("RoleBinding", "name: writer, namespace: "+name, `roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: writer}, `+subjects)
	s.put("Secret", team, "stringData: {kubeconfig: "+s.edit(s.kubeconfig(far.proxy.Config()), "token:", "as: "+name+"\\n    token:")+"}")
}

func TestEachSecretForOneClusterKeepsItsOwnRights(t *testing.T) {
	s := start(t)
	far := s.site("")
	child, board := map[string]harness.Ref{}, map[string]harness.Ref{}
	for _, team := range []string{"a", "b", "c"} {
		s.teamSecret(far, team)
		child[team] = s.in("{{ns}}-"+team, s.ConfigMap("child"))
		board[team] = far.putWith("ConfigMap", "name: board, namespace: {{ns}}-"+team, "")
	}
	s.define(`
schema: {spec: {teams: "[]string", trespass: boolean | default=false}}
crossNamespace: Allow
resources:
- id: children
  forEach: [{team: "${schema.spec.teams}"}]
  cluster: {kubeconfigSecret: {name: "${team}"}}
  template: {metadata: {name: child, namespace: "{{ns}}-${team}"}}
- id: pins
  forEach: [{team: "${schema.spec.teams}"}]
  cluster: {kubeconfigSecret: {name: "${team}"}}
  patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: board, namespace: "{{ns}}-${team}"}, data: {pin: here}}
- id: trespasser
  includeWhen: ["${schema.spec.trespass}"]
  cluster: {kubeconfigSecret: {name: b}}
  template: {metadata: {namespace: "{{ns}}-a"}}`)
	app := s.readyApp("one", "teams: [a, b, c]")
	assert.Empty(t, s.cost(func() { far.annotate(child["b"], "noise: x") }))

	s.readyApp("one", "teams: [b, c]")
	far.Gone(child["a"])
	far.has(board["a"], `data: {pin: null}`)
	s.readyApp("one", "teams: [a, b, c]")
	assert.Empty(t, far.proxy.Requests(harness.Writes, func(r harness.Request) bool { return r.Status == http.StatusForbidden }))

	s.app("one", "teams: [a, b, c], trespass: true")
	s.notReady(app, "trespasser.*(forbidden|cannot)")
	s.remove(app)
	for team := range child {
		far.absent(child[team])
		far.has(board[team], `data: {pin: null}`)
	}
}

func TestOneObjectThroughTwoSecretsIsMadeOnce(t *testing.T) {
	s := start(t)
	far := s.site("a")
	s.storeKubeconfig("b", farCluster.Config(controlplane.Admin))
	s.define(`
schema: {spec: {first: boolean, second: boolean}}
resources:
- {id: first, includeWhen: ["${schema.spec.first}"], cluster: {kubeconfigSecret: {name: a}}, template: {metadata: {name: both}, data: {by: first}}}
- {id: second, includeWhen: ["${schema.spec.second}"], cluster: {kubeconfigSecret: {name: b}}, template: {metadata: {name: both}, data: {by: second}}}`)
	app, both := s.readyApp("one", "first: true, second: false"), far.ConfigMap("both")
	unwritten, same := far.sameVersion(both), far.sameUID(both)
	s.app("one", "first: true, second: true")
	s.notReady(app, "second: ConfigMap both is made by first already")
	s.Quiet()
	far.has(both, unwritten)

	s.readyApp("one", "first: false, second: true")
	far.has(both, `{data: {by: second}, `+same+`}`)
	s.app("one", "first: true, second: true")
	far.Eventually(both, `data: {by: first}`)
	s.notReady(app, "second: ConfigMap both is made by first already")
	s.remove(app)
	far.absent(both)
}
