package operators

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

func TestFlux(t *testing.T) {
	e := begin(t)
	installCRDs(t, e, "github.com/fluxcd/kustomize-controller", "config/crd/bases/*.yaml")
	installSourceKinds(e)
	startOperator(t, "kustomize-controller", "--metrics-addr=0", "--health-addr=0", "--no-remote-bases", "--requeue-dependency=1s", "--concurrent=16")
	for name, test := range map[string]func(*testing.T, flux){
		"waits": fluxWaits, "fails": fluxFails, "prunes": fluxPrunes, "graph": fluxServesAGraph, "child": fluxIsAChild,
	} {
		t.Run(name, func(t *testing.T) { test(t, flux{newRepository(t, begin(t)), t}) })
	}
}

// flux drives Kustomizations that read one repository.
type flux struct {
	*repository
	t *testing.T
}

// sync applies the Kustomization in docs/gitops.md for a folder, which may depend on another.
func (f flux) sync(folder, dependency string) harness.Ref {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "gitops.md"))
	f.Must(err)
	block := regexp.MustCompile("(?s)```yaml\n(apiVersion: kustomize.toolkit.*?)```").FindSubmatch(page)
	require.NotNil(f.t, block)
	if dependency != "" {
		dependency = "{name: " + dependency + "}"
	}
	return f.Apply(strings.NewReplacer("apps", folder, "{name: definitions}", dependency, "namespace: flux-system", "namespace: {{ns}}").Replace(string(block[1])))
}

// succeeds waits until Flux has applied the last commit and found all of it healthy.
func (f flux) succeeds(kustomization harness.Ref) {
	f.t.Helper()
	f.Eventually(kustomization, fmt.Sprintf(`status: {lastAppliedRevision: %q, conditions: [{type: Ready, status: "True"}]}`, f.revision()))
}

// waits checks that Flux has applied the last commit, and goes on waiting for its health.
func (f flux) waits(kustomization harness.Ref) {
	f.t.Helper()
	checking := fmt.Sprintf(`status: {conditions: [{type: Healthy, status: Unknown, message: "~%s"}]}`, f.revision())
	f.Eventually(kustomization, checking)
	f.Stays(kustomization, checking)
}

// fails waits until Flux gives up on the last commit. Its own timeout is far longer than the test's.
func (f flux) fails(kustomization harness.Ref, kind string) {
	f.t.Helper()
	f.Eventually(kustomization, fmt.Sprintf(`status: {lastAttemptedRevision: %q, conditions: [{type: Ready, reason: HealthCheckFailed, message: "~stalled.*%s/"}]}`, f.revision(), kind))
}

// gated is ready once a ConfigMap of the name in spec.gate exists.
const gated = `
    spec:
      gate: string | default=open
      label: string | default=plain
  resources:
    - id: gate
      externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.spec.gate}"}}
    - id: note
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "${schema.metadata.name}", labels: {label: "${schema.spec.label}"}}
        data: {gate: "${gate.metadata.name}"}
`

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: {{ns}}}\n"
}

func (f flux) app(name string) harness.Ref { return f.Ref("{{ns}}.test/v1", "App", name) }

func fluxWaits(t *testing.T, f flux) {
	f.commit(map[string]string{"definitions": definition(gated), "apps": instance("one", `{gate: first}`), "last": configMap("last")})
	last, apps := f.sync("last", "apps"), f.sync("apps", "definitions")
	f.Eventually(apps, `status: {conditions: [{type: Ready, reason: DependencyNotReady}]}`)
	definitions := f.sync("definitions", "")
	f.succeeds(definitions)
	f.waits(apps)
	require.Nil(t, f.Get(f.ConfigMap("last")))
	f.Apply(configMap("first"))
	f.succeeds(last)

	t.Log("One commit adds a field and uses it. The Ready of the commit before does not count.")
	wider := strings.NewReplacer("    spec:\n", "    spec:\n      word: string | default=none\n", " data: {", ` data: {word: "${schema.spec.word}", `).Replace(gated)
	f.commit(map[string]string{"definitions": definition(wider), "apps": instance("one", `{gate: second, word: new}`)})
	f.waits(apps)
	f.Apply(configMap("second"))
	f.succeeds(apps)
	f.Must(f.Contains(f.ConfigMap("one"), `data: {gate: second, word: new}`))

	t.Log("Neither Flux nor Weft takes what the other writes for drift.")
	f.Quiet()
	versions := func() []string {
		rgd := f.Ref("kro.run/v1alpha1", "ResourceGraphDefinition", "{{ns}}")
		return []string{f.Get(rgd).GetResourceVersion(), f.Get(f.app("one")).GetResourceVersion(), f.Get(f.ConfigMap("one")).GetResourceVersion()}
	}
	before := versions()
	f.commit(nil)
	f.succeeds(apps)
	require.Equal(t, before, versions())
}

func fluxFails(t *testing.T, f flux) {
	f.Apply(configMap("open"))
	f.commit(map[string]string{"definitions": definition(strings.Replace(gated, "gate.metadata", "nothing.metadata", 1)), "apps": instance("one", `{}`)})
	definitions, apps := f.sync("definitions", ""), f.sync("apps", "definitions")
	f.fails(definitions, "ResourceGraphDefinition")
	f.Stays(apps, `status: {conditions: [{type: Ready, reason: DependencyNotReady}]}`)

	t.Log("The definition is mended, but the API server refuses the instance's child.")
	f.commit(map[string]string{"definitions": definition(gated), "apps": instance("one", `{label: not a label value}`)})
	f.succeeds(definitions)
	f.fails(apps, "App")

	t.Log("The Stalled of the commit before does not count against the one that mends it.")
	f.commit(map[string]string{"apps": instance("one", `{}`)})
	f.succeeds(apps)
}

func fluxPrunes(t *testing.T, f flux) {
	f.Apply(configMap("open"))
	f.commit(map[string]string{"definitions": definition(gated), "apps": instance("one", `{}`) + "---\n" + instance("two", `{}`)})
	definitions, apps := f.sync("definitions", ""), f.sync("apps", "definitions")
	f.succeeds(apps)
	require.NotNil(t, f.Get(f.ConfigMap("two")))

	f.commit(map[string]string{"apps": instance("one", `{}`)})
	f.succeeds(apps)
	f.Gone(f.app("two"))
	require.Nil(t, f.Get(f.ConfigMap("two")))
	require.NotNil(t, f.Get(f.ConfigMap("one")))

	// Because of dependsOn, Flux deletes the definition first.
	t.Log("One commit removes a definition and its last instance.")
	f.commit(map[string]string{"definitions": configMap("rest-a"), "apps": configMap("rest-b")})
	f.succeeds(definitions)
	f.succeeds(apps)
	f.Gone(f.app("one"))
	f.Gone(f.Ref("kro.run/v1alpha1", "ResourceGraphDefinition", "{{ns}}"))
	require.Nil(t, f.Get(f.ConfigMap("one")))
}

func fluxServesAGraph(t *testing.T, f flux) {
	const graph = `
apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: pair, namespace: {{ns}}}
spec:
  serviceAccountName: builder
  nodes:
    - {id: gate, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: open}}}
    - {id: note, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {gate: "${gate.metadata.name}"}}}`
	f.Apply(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: builder}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: builder},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}, subjects: [{kind: ServiceAccount, name: builder, namespace: {{ns}}}]}`)
	f.commit(map[string]string{"apps": graph})
	apps := f.sync("apps", "")
	f.waits(apps)
	f.Apply(configMap("open"))
	f.succeeds(apps)
	require.NotNil(t, f.Get(f.ConfigMap("note")))

	f.commit(map[string]string{"apps": strings.Replace(graph, "gate.metadata", "nothing.metadata", 1)})
	f.fails(apps, "Graph")

	f.commit(map[string]string{"apps": configMap("rest")})
	f.Gone(f.Ref("kro.run/v1alpha1", "Graph", "pair"))
	require.Nil(t, f.Get(f.ConfigMap("note")))
}

// Here Weft is the one that judges, and the template states no readyWhen.
func fluxIsAChild(t *testing.T, f flux) {
	f.commit(map[string]string{"apps": configMap("synced")})
	define(f.Env, `
    spec: {path: string}
  resources:
    - id: sync
      template:
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: apps}
        spec: {sourceRef: {kind: GitRepository, name: flux-system}, path: "${schema.spec.path}", interval: 10m, prune: true}`)
	app := f.Apply(instance("one", `{path: missing}`))
	f.Condition(app, "Ready", "False", "Kustomization apps.*path not found")

	f.Patch(app, `spec: {path: apps}`)
	f.Ready(app)
	require.NotNil(t, f.Get(f.ConfigMap("synced")))
	f.Quiet()
	require.Equal(t, 2, writesTo(f.Env, "kustomizations"), "Flux's finalizer and status are not drift")

	f.Delete(app)
	f.Gone(app)
	require.Nil(t, f.Get(f.ConfigMap("synced")), "the instance stays until Flux has cleaned up")
}
