package live

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/weft/internal/tool/sandbox/controlplane"
)

func TestDiffShowsAHeldDeletionAsHeld(t *testing.T) {
	u := newUser(t)
	login := `- {id: login, template: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: "${random.password(8)}"}}}`
	u.serve(u.edited(app, "# resources", login), "a")
	shown := u.diff(1, app)
	assert.Contains(t, shown, "Deletions\n  held: delete login (Secret), which has data, and stays until its deletion is confirmed\n    in App NS/a: login\n")
	assert.Contains(t, shown, "weft.kro.run/confirm-delete=Secret/login@")
	assert.Contains(t, shown, "1 of 1 instance affected: 1 held.")
	assert.Contains(t, u.diff(1, u.edited(app, "{name: {{ns}}}", "{name: {{ns}}, annotations: {weft.kro.run/confirm-delete: login}}")), "Deletions\n  delete login (Secret)\n")
}

func TestDiffTakesATime(t *testing.T) {
	u := newUser(t)
	definition := u.edited(app, "# rollout", `deleteWhen: ["${time.now() > schema.metadata.creationTimestamp + duration('1h')}"]`)
	u.serve(definition, "a")
	u.flags = []string{u.file(definition)}
	u.weft(0, "diff")
	assert.Contains(t, u.weft(1, "diff --now "+time.Now().Add(2*time.Hour).UTC().Format(time.RFC3339)).Stdout, "delete the instance itself, because deleteWhen holds")
	u.Exists(u.app("a"))
}

func TestDiffMasksOnlyWhatIsSensitive(t *testing.T) {
	u := newUser(t)
	u.serve(u.edited(app, "# spec", "pin: string | default=abc sensitive=true", "release: one", `release: one, pin: "${schema.spec.pin.upperAscii()}"`), "a")
	shown := u.diff(1, instance("App", "a", "{pin: zq, size: 2}"))
	assert.Contains(t, shown, "~ spec.pin: [redacted] -> [redacted]\n      ~ spec.size: 1 -> 2\n")
	assert.Contains(t, shown, "~ data.pin: [redacted] -> [redacted]\n      ~ data.size: \"1\" -> \"2\"\n")
}

func TestDiffAcrossAChangeOfVersion(t *testing.T) {
	u := newUser(t)
	u.Active(u.Apply(u.edited(app, "# spec", "pin: string | sensitive=true")))
	u.Ready(u.Apply(instance("App", "a", "{size: 2, pin: abc}")))
	next := u.edited(app, "    apiVersion: v1\n    kind: App", `    apiVersion: v2
    previousVersions: [{apiVersion: v1, spec: {size: integer | default=1 maximum=5, pin: string}, renamed: {size: count, pin: code}}]
    kind: App`, "size: integer", "count: integer", "# spec", "code: string | sensitive=true", "${schema.spec.size}", "${schema.spec.count}")
	shown := u.diff(1, next)
	assert.Contains(t, shown, "0 of 1 instance affected")
	assert.NotContains(t, shown, "Breaking")

	inV1, inV2 := instance("App", "a", "{size: 3, pin: zq}"), u.edited(instance("App", "a", "{count: 3, code: zq}"), "/v1", "/v2")
	check := func(documents ...string) {
		shown := u.diff(1, documents...)
		assert.Contains(t, shown, "  change App NS/a\n      ~ spec.code: [redacted] -> [redacted]\n      ~ spec.count: 2 -> 3\n\n")
		assert.Contains(t, shown, "  change config (ConfigMap)\n      ~ data.size: \"2\" -> \"3\"\n")
	}
	check(next, inV1)
	check(next, inV2)
	u.Active(u.Apply(next))
	u.Eventually(u.Ref(u.Namespace+".test/v2", "App", "a"), "status: {state: ACTIVE, graph: {revision: 2}}")
	check(inV1)
	check(inV2)
	assert.Equal(t, "No changes, in 1 instance.\n", u.diff(0, instance("App", "a", "{size: 2, pin: abc}")))
}

func TestDiffOfAPatch(t *testing.T) {
	u := newUser(t)
	u.Apply("{apiVersion: v1, kind: Service, metadata: {name: shared, namespace: {{ns}}}, spec: {type: LoadBalancer, ports: [{port: 80}]}}")
	label := `- {id: label, patch: {apiVersion: v1, kind: Service, metadata: {name: shared, labels: {size: "${string(schema.spec.size)}"}}}}`
	address := `- {id: address, patch: {apiVersion: v1, kind: Service, metadata: {name: shared}, status: {loadBalancer: {ingress: [{hostname: a.example.com}]}}}}`
	u.serve(u.edited(app, "# resources", label), "a")
	assert.Contains(t, u.diff(1, instance("App", "a", "{size: 2}")), "  patch label (Service)\n      ~ metadata.labels.size: \"1\" -> \"2\"\n    in App NS/a: shared\n")
	shown := u.diff(1, u.edited(app, "# resources", address))
	assert.Contains(t, shown, "  stop patching Service\n      - metadata.labels.size: \"1\"\n")
	assert.Contains(t, shown, "  patch address (Service)\n      + status.loadBalancer.ingress: ")
	assert.NotContains(t, shown, "Deletions")
}

func TestDiffOfAGraph(t *testing.T) {
	u := newUser(t)
	u.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: graphs, namespace: {{ns}}},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: default, namespace: {{ns}}}]}`)
	const gone = `{id: gone, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: gone}}},`
	const graph = `{apiVersion: kro.run/v1alpha1, kind: Graph, metadata: {name: g, namespace: {{ns}}}, spec: {nodes: [` + gone + `
  {id: note, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {k: one}}},
  {id: login, template: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {k: first-literal}}}]}}`
	assert.Contains(t, u.diff(1, u.edited(graph, "name: g,", "name: other,")), "  create Graph NS/other\n")
	u.Ready(u.Apply(graph))
	assert.Equal(t, "No changes, in 1 instance.\n", u.diff(0, graph))
	shown := u.diff(1, u.edited(graph, gone, "", "k: one", "k: two", "first-literal", "second-literal"))
	assert.Contains(t, shown, "Deletions\n  delete gone (ConfigMap)\n    in Graph NS/g: gone\n")
	assert.Contains(t, shown, `~ spec.nodes.note.template.data.k: "one" -> "two"`)
	assert.Contains(t, shown, "  change note (ConfigMap)\n      ~ data.k: \"one\" -> \"two\"\n")
	assert.NotContains(t, shown, "literal")
}

// The kubeconfig leads back to the test's own server, which diff cannot tell from another.
func TestDiffNamesTheClusterOfAChild(t *testing.T) {
	u := newUser(t)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	u.Must(controlplane.WriteKubeconfig(path, cluster.Config(controlplane.Admin)))
	kubeconfig, err := os.ReadFile(path)
	u.Must(err)
	u.Apply("{apiVersion: v1, kind: Secret, metadata: {name: edge, namespace: {{ns}}}, data: {kubeconfig: " + base64.StdEncoding.EncodeToString(kubeconfig) + "}}")
	u.serve(app, "a")
	shown := u.diff(1, u.edited(app, "# resources", configMap("far", "cluster: {kubeconfigSecret: {name: edge}},", "data: {}")))
	assert.Contains(t, shown, "  create far (ConfigMap)\n    in App NS/a: a-far in cluster edge\n")
	assert.Nil(t, u.Get(u.ConfigMap("a-far")))
}

func TestDiffShowsWhatGoesWithAReplacedInstance(t *testing.T) {
	u := newUser(t)
	u.Active(u.Apply(innerDefinition))
	inner := `- {id: inner, updatePolicy: Replace, template: {apiVersion: {{ns}}.test/v1, kind: Inner, metadata: {name: db}, spec: {value: a, wanted: true, fixed: "${string(schema.spec.size)}"}}}`
	u.serve(u.edited(app, "# resources", inner), "a")
	shown := u.diff(1, instance("App", "a", "{size: 2}"))
	assert.Contains(t, shown, "delete and recreate inner (Inner)")
	assert.Contains(t, shown, "  delete login (Secret)\n    in Inner NS/db: db-login\n")
	assert.Contains(t, shown, "farewell (ConfigMap) has runOn: Delete")
}

func TestDiffShowsADroppedAccountOnce(t *testing.T) {
	u := newUser(t)
	definition := u.edited(app, "# resources", `- {id: web, template: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
        template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: old, containers: [{name: c, image: i}]}}}}}`, "# rollout", "readiness: Exists")
	u.serve(definition, "a")
	assert.Contains(t, u.diff(1, u.edited(definition, "serviceAccountName: old, ", "")),
		"  change web (Deployment)\n      - spec.template.spec.serviceAccountName: \"old\"\n    in App")
}

func TestDiffShowsAMoveAsOne(t *testing.T) {
	u := newUser(t)
	u.Active(u.Apply(innerDefinition))
	flat := u.edited(app, "# resources", `- {id: db, template: {apiVersion: v1, kind: Secret, metadata: {name: db-login}, stringData: {password: "${random.password(8)}"}}}`)
	nested := u.edited(app, "# resources", `- {id: db, template: {apiVersion: {{ns}}.test/v1, kind: Inner, metadata: {name: db}, spec: {value: a, wanted: true, fixed: f}}}`)
	u.serve(flat, "a")
	uid := u.Get(u.Secret("db-login")).GetUID()
	for n, step := range [][2]string{{nested, "hand db (Secret) over to Inner NS/db"}, {flat, "take db (Secret) over from db"}} {
		shown := u.diff(1, step[0])
		assert.Contains(t, shown, step[1])
		assert.NotRegexp(t, `Failures|delete \w+ \(Secret\)|confirm`, shown)
		u.Apply(step[0])
		u.Eventually(u.app("a"), fmt.Sprintf("status: {state: ACTIVE, graph: {revision: %d}}", n+2))
		assert.Equal(t, uid, u.Get(u.Secret("db-login")).GetUID())
	}
}

func TestDiffHoldsBackWhatDependsOnAFailure(t *testing.T) {
	u := newUser(t)
	u.Active(u.Apply(innerDefinition))
	definition := u.edited(app, "# resources", configMap("after", "dependsOn: [config],", "data: {k: old, l: old}")+"\n    "+configMap("apart", "", "data: {k: old}")+`
    - {id: inner, dependsOn: [after], template: {apiVersion: {{ns}}.test/v1, kind: Inner, metadata: {name: db}, spec: {value: old, wanted: true, fixed: f}}}`)
	u.serve(definition, "a")
	edit := u.edited(definition, ": old", ": new")
	assert.NotContains(t, u.diff(1, u.edited(edit, "health: good", "health: soon")), "held")

	shown := u.diff(1, u.edited(edit, "release: one", `release: one, "no key": x`))
	assert.Contains(t, shown, "  change apart (ConfigMap)\n")
	assert.Contains(t, shown, "  held: change after (ConfigMap), which waits while config fails\n      ~ data.k: \"old\" -> \"new\"\n")
	assert.Contains(t, shown, "  held: change inner (Inner), which waits while config fails\n")
	assert.Contains(t, shown, ", which waits while config of App NS/a fails\n")
	assert.Contains(t, shown, "1 would fail, 1 to change, 3 held.")
}
