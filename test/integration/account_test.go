package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/test/internal/harness"
)

// grant lets the account deployer of the test's namespace do exactly these things to resources there.
func (s *scene) grant(resource string, verbs ...string) {
	s.t.Helper()
	s.put("ServiceAccount", "deployer", "")
	s.put("Role", resource, fmt.Sprintf(`rules: [{apiGroups: [""], resources: [%s], verbs: %s}]`, resource, s.json(append(verbs, "none"))))
	s.put("RoleBinding", resource, "roleRef: {kind: Role, name: "+resource+"}, subjects: [{kind: ServiceAccount, name: deployer, namespace: {{ns}}}]")
	for _, verb := range []string{"get", "patch", "delete"} {
		s.Until("the rights to be in force", func() error {
			review := s.Objects(fmt.Sprintf(`{apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview,
  spec: {user: "system:serviceaccount:{{ns}}:deployer", resourceAttributes: {namespace: {{ns}}, resource: %s, verb: %s}}}`, resource, verb))[0]
			answer, err := s.client(s.Ref(review.GetAPIVersion(), review.GetKind(), "")).Create(context.Background(), review, metav1.CreateOptions{})
			if err != nil {
				return err
			}
			granted := strings.Contains(s.json(verbs), verb) || strings.Contains(s.json(verbs), "*")
			return expect(answer.Object["status"].(map[string]any)["allowed"] == granted, "%s is not yet as granted", verb)
		})
	}
}

const asDeployer = `
serviceAccountName: deployer
schema: {spec: {v: string | default=a}}
resources: [{id: a, template: {data: {k: $<schema.spec.v>}}}]`

func TestChildrenAreWrittenAsTheAccount(t *testing.T) {
	s := start(t)
	s.define(asDeployer)
	app := s.app("one", "")
	s.notReady(app, `^a: .*deployer.*cannot (patch|create|get).*configmaps`)
	s.grant("configmaps", "get", "create", "patch")
	s.Ready(app)

	s.Delete(app)
	s.Condition(app, "ResourcesReady", "Unknown", `cannot delete.*configmaps`)
	s.has(s.ConfigMap("a"), notTerminating)
	s.grant("configmaps", "*")
	s.Gone(app)
	for _, request := range s.Requests(harness.Resource("configmaps"), harness.Writes) {
		assert.Equal(t, s.Expand("system:serviceaccount:{{ns}}:deployer"), request.User)
	}
}

func TestAccountWithoutRightsCanStillDeleteItsEmptyInstance(t *testing.T) {
	s := start(t)
	s.define(asDeployer)
	app := s.app("one", "")
	s.notReady(app, "deployer")
	s.remove(app)
}

func TestSharedCacheShowsNothingThatTheAccountMayNotGet(t *testing.T) {
	s := start(t)
	s.namespace("{{ns}}-other")
	s.putWith("Secret", "name: source, namespace: {{ns}}-other, labels: {a: b}", "stringData: {k: private}")
	const spec = `
schema: {kind: App, status: {byName: $<reveal(size(one.data))>, bySelector: $<reveal(size(many))>}}
resources:
- {id: one, externalRef: {kind: Secret, metadata: {name: source, namespace: {{ns}}-other}}}
- {id: many, externalRef: {kind: Secret, metadata: {namespace: {{ns}}-other, selector: {matchLabels: {a: b}}}}}
- {id: copy, template: {data: {k: $<string(one.data.k)>}}}`
	s.define(s.edit(s.edit(spec, "App", "Trusted"), "id: copy", "id: trusted"))
	s.Ready(s.put("Trusted", "one", ""))

	s.grant("configmaps", "*")
	s.grant("secrets", "*")
	s.define(spec + "\nserviceAccountName: deployer")
	app := s.app("one", "")
	s.Eventually(app, `status: {graph: {resources: [{id: one, message: "~cannot get secrets"}, {id: many, message: "~cannot list secrets"}]}}`)
	s.has(app, `status: {byName: null, bySelector: null}`)
	s.absent(s.ConfigMap("copy"))
}

func TestRevokedRightStopsNewValuesFromFlowing(t *testing.T) {
	s := start(t)
	source := s.put("Secret", "source", "stringData: {k: first}")
	s.grant("configmaps", "*")
	s.grant("secrets", "get")
	s.define(`
serviceAccountName: deployer
resources: [{id: source, externalRef: {kind: Secret}}, {id: copy, template: {data: {k: $<string(source.data.k)>}}}]`)
	app := s.readyApp("one", "")
	s.grant("secrets")
	s.Patch(source, `stringData: {k: second}`)
	s.notReady(app, "^source: .*cannot get secrets")
	s.has(s.ConfigMap("copy"), `data: {k: first}`)
	s.grant("secrets", "get")
	s.Eventually(s.ConfigMap("copy"), `data: {k: second}`)
}

func TestAccountCannotReachAnotherNamespace(t *testing.T) {
	s := start(t)
	s.namespace("{{ns}}-other")
	theirs := s.putWith("ConfigMap", "name: a, namespace: {{ns}}-other", "data: {k: private}")
	version := s.sameVersion(theirs)
	s.grant("configmaps", "*")
	s.define(`
serviceAccountName: deployer
schema: {spec: {place: string}, status: {seen: $<a.data.k>}}
resources: [{id: a, adoptionPolicy: IfUnowned, updatePolicy: CreateOnly, template: {metadata: {namespace: $<schema.spec.place>}}}]`)
	app := s.app("one", "place: {{ns}}-other")
	s.notReady(app, "deployer")
	s.has(app, `status: {seen: null}`)
	s.remove(app)
	s.has(theirs, version)
}

func TestDeletingANamespaceFinishesWithoutTheAccount(t *testing.T) {
	s := startWithCollector(t)
	s.grant("configmaps", "*")
	s.define(asDeployer)
	app := s.readyApp("one", "")
	s.hold(s.ConfigMap("a"))
	s.Delete(s.ref("Namespace", "{{ns}}"))
	s.Gone(s.ref("RoleBinding", "configmaps"))
	s.Eventually(app, terminating)
	s.letGo(s.ConfigMap("a"))
	s.Gone(s.ref("Namespace", "{{ns}}"))
}

func TestDefaultAccountHoldsWhereADefinitionNamesNone(t *testing.T) {
	s := startAlone(t, "--default-service-account=deployer")
	s.define(plain)
	app := s.app("one", "")
	s.notReady(app, "deployer")
	s.grant("configmaps", "*")
	s.Ready(app)

	s.define(`{schema: {kind: Wide, scope: Cluster}, resources: [{id: b, template: {metadata: {namespace: {{ns}}}}}]}`)
	wide := s.put("Wide", "one", "")
	s.notReady(wide, "NAMESPACE/NAME")
	s.absent(s.ConfigMap("b"))
	s.remove(wide)

	s.define(`{serviceAccountName: {{ns}}/deployer, schema: {kind: Wide, scope: Cluster}, resources: [{id: b, template: {metadata: {namespace: {{ns}}}}}]}`)
	s.Ready(s.put("Wide", "one", ""))
}

func TestPinDoesNotBringBackTheControllersRights(t *testing.T) {
	s := start(t)
	s.define(plain)
	s.define(asDeployer)
	app := s.putWith("App", `name: one, annotations: {weft.kro.run/revision: "1"}`, "")
	s.notReady(app, "deployer")
	s.absent(s.ConfigMap("a"))
}

// restrict makes the controller log in as an account that has only some of the
// core kinds. The function that it returns changes which.
func (s *scene) restrict(controller *harness.Controller, core string) func(core string) {
	s.t.Helper()
	rights := func(core string) {
		s.put("ClusterRole", "{{ns}}", `rules: [{apiGroups: [""], resources: [events, `+core+`], verbs: ["*"]},
  {apiGroups: [kro.run, internal.kro.run, apiextensions.k8s.io, coordination.k8s.io, apps, {{ns}}.test], resources: ["*"], verbs: ["*"]}]`)
	}
	rights(core)
	s.put("ServiceAccount", "weft", "")
	s.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: {{ns}}},
  roleRef: {kind: ClusterRole, name: {{ns}}}, subjects: [{kind: ServiceAccount, name: weft, namespace: {{ns}}}]}`)
	token, err := s.client(s.ref("ServiceAccount", "weft")).Create(context.Background(),
		s.Objects(`{apiVersion: authentication.k8s.io/v1, kind: TokenRequest, metadata: {name: weft}}`)[0], metav1.CreateOptions{}, "token")
	s.Must(err)
	controller.Token = token.Object["status"].(map[string]any)["token"].(string)
	return rights
}

func TestUnlistableKindCostsOnlyItsOwnInstances(t *testing.T) {
	s := start(t)
	rights := s.restrict(s.ownController("--install-crds=false"), "configmaps")
	s.Must(s.Controller.Start())
	s.define(`
schema: {spec: {secret: boolean}}
resources:
- {id: a, template: {metadata: {name: $<schema.metadata.name>}}}
- {id: b, includeWhen: [$<schema.spec.secret>], template: {kind: Secret}}`)
	stuck := s.app("stuck", "secret: true")
	s.notReady(stuck, "^b: .*list.*secrets")
	s.Exists(s.ConfigMap("stuck"))
	s.remove(s.readyApp("fine", "secret: false"))
	rights("configmaps, secrets")
	s.Ready(stuck)
}
