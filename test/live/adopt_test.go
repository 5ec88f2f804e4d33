package live

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/test/internal/harness"
)

const storefront = "storefronts.{{ns}}.test/shop -n {{ns}}"

func (u *user) helm(line string) harness.Result {
	u.t.Helper()
	return harness.Exec(u.t, u.Command(harness.Tool(u.t, "helm"), strings.Fields(u.Expand(line+" -n {{ns}}"))...))
}

func (u *user) mustHelm(line string) string {
	u.t.Helper()
	result := u.helm(line)
	require.Zero(u.t, result.Code, result.Stderr)
	return result.Stdout
}

// shop returns the objects of the chart in testdata.
func (u *user) shop() map[harness.Ref]*unstructured.Unstructured {
	objects := map[harness.Ref]*unstructured.Unstructured{}
	for _, ref := range []harness.Ref{
		u.Ref("v1", "ServiceAccount", "shop"), u.Secret("shop-login"), u.ConfigMap("shop-config"),
		u.Ref("v1", "PersistentVolumeClaim", "shop-data"), u.Ref("v1", "Service", "shop"), u.Ref("apps/v1", "Deployment", "shop"),
	} {
		objects[ref] = u.Get(ref)
		require.NotNil(u.t, objects[ref], ref)
	}
	return objects
}

// requireUntouched looks at all that would restart a Pod or lose data.
func (u *user) requireUntouched(before map[harness.Ref]*unstructured.Unstructured) {
	u.t.Helper()
	for ref, now := range u.shop() {
		assert.Equal(u.t, before[ref].GetUID(), now.GetUID(), ref)
		assert.Nil(u.t, now.GetDeletionTimestamp(), ref)
		assert.Equal(u.t, before[ref].Object["spec"], now.Object["spec"], ref)
		assert.Equal(u.t, before[ref].Object["data"], now.Object["data"], ref)
	}
}

// serveImported applies what import wrote, and waits until the instance has met the objects in its way.
func (u *user) serveImported(output string, edits ...string) (definition string, instance harness.Ref) {
	u.t.Helper()
	// No controller reports on a Deployment here.
	output = u.edited(strings.ReplaceAll(output, "NS", "{{ns}}"), "\n  name: storefront\nspec:\n", "\n  name: {{ns}}\nspec:\n  readiness: Exists\n")
	definition, object, _ := strings.Cut(u.edited(output, edits...), "\n---\n")
	u.Active(u.Apply(definition))
	instance = u.Apply(object)
	u.Eventually(instance, "status: {state: ERROR}")
	return definition, instance
}

func TestAdoptTakesAHelmReleaseWhileItRuns(t *testing.T) {
	u := newUser(t)
	u.mustHelm("install shop testdata/shop --set tag=1.9")
	u.mustHelm("upgrade shop testdata/shop --reset-values")
	before := u.shop()

	imported := u.weft(0, "import --helm-release shop -n {{ns}} --group {{ns}}.test --field image=spec.template.spec.containers[0].image").Stdout
	assert.NotRegexp(t, "(?i)helm|correct-horse|Y29ycmVjdC1ob3JzZQ", imported)
	definition, instance := u.serveImported(imported)

	assert.Contains(t, u.weft(1, "adopt "+storefront).Stdout, "add --helm-release shop")
	assert.Contains(t, u.weft(1, "adopt "+storefront+" --helm-release shop --helm-release chop").Stderr, "no such Helm release: chop")
	planned := u.weft(0, "adopt "+storefront+" --helm-release shop --dry-run").Stdout
	assert.Equal(t, documented(t, "coming-from-helm.md", "weft adopt storefront/shop -n shop --helm-release shop --dry-run"), planned)
	assert.Equal(t, before, u.shop())
	assert.Contains(t, u.mustHelm("get manifest shop"), "\nkind: Deployment")

	assert.Contains(t, u.weft(0, "adopt "+storefront+" --helm-release shop").Stdout, "helm uninstall shop -n NS")
	u.Ready(instance)
	u.requireUntouched(before)
	u.weft(0, "adopt "+storefront+" --helm-release shop")

	// Nothing that Helm is asked to do reaches the objects any more.
	assert.NotZero(t, u.helm("upgrade shop testdata/shop --set tag=2.0").Code)
	u.mustHelm("rollback shop 1")
	u.mustHelm("uninstall shop")
	u.requireUntouched(before)

	// A field that Helm set too goes when the template drops it.
	u.Apply(u.edited(definition, "                    - name: DEBUG\n                      value: \"true\"\n", ""))
	u.Until("DEBUG has gone", func() error {
		containers, _, _ := unstructured.NestedSlice(u.Get(u.Ref("apps/v1", "Deployment", "shop")).Object, "spec", "template", "spec", "containers")
		if len(containers[0].(map[string]any)["env"].([]any)) != 1 {
			return assert.AnError
		}
		return nil
	})

	u.Delete(instance)
	u.Gone(instance)
	u.Gone(u.Ref("apps/v1", "Deployment", "shop"))
	assert.Nil(t, u.Get(u.Ref("v1", "PersistentVolumeClaim", "shop-data")).GetDeletionTimestamp())
	assert.Equal(t, before[u.Secret("shop-login")].Object["data"], u.Get(u.Secret("shop-login")).Object["data"])
}

func TestAdoptRefusesToChangeWhatRuns(t *testing.T) {
	u := newUser(t)
	u.ApplyFile("test/live/testdata/plain.yaml")
	var stored []any
	for _, object := range u.shop() {
		stored = append(stored, object.Object)
	}
	list, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": stored})
	path := filepath.Join(t.TempDir(), "stored.json")
	u.Must(os.WriteFile(path, list, 0o600))

	imported := u.weft(0, "import "+path+" --kind Storefront --group {{ns}}.test").Stdout
	assert.NotRegexp(t, "clusterIP|[pP]olicy: [^O]|ipFamil|protocol|terminat|strategy|scheduler|Timestamp|uid|finalizers|status|volumeMode|Limit|Deadline|sessionAff", imported)
	_, instance := u.serveImported(imported, "image: example.com/shop:1", "image: example.com/shop:2")
	before := u.shop()

	refused := u.weft(1, "adopt "+storefront).Stdout
	assert.Contains(t, refused, `spec.template.spec.containers[0].image: "example.com/shop:1" -> "example.com/shop:2"`)
	assert.Contains(t, refused, "--allow-changes")
	assert.Equal(t, before, u.shop())

	u.weft(0, "adopt "+storefront+" --allow-changes")
	u.Ready(instance)
	deployment := u.Ref("apps/v1", "Deployment", "shop")
	assert.Equal(t, before[deployment].GetUID(), u.Eventually(deployment, `spec: {template: {spec: {containers: [{image: "example.com/shop:2"}]}}}`).GetUID())
}

func TestAdoptSparesWhatTheInstanceNeedsAndNamesTheRest(t *testing.T) {
	u := newUser(t)
	u.mustHelm("install shop testdata/shop")
	u.Active(u.Apply(`
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: {{ns}}}
spec:
  schema: {group: {{ns}}.test, apiVersion: v1, kind: App, spec: {account: string}}
  resources:
    - {id: login, externalRef: {apiVersion: v1, kind: Secret, metadata: {name: shop-login}}}
    - {id: account, template: {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${schema.spec.account}"}}}`))
	first := u.Apply(instance("App", "a", "{account: shop}"))
	assert.Contains(t, u.weft(0, "adopt apps.{{ns}}.test/a -n {{ns}} --helm-release shop").Stdout,
		"keeps, and deletes when it is uninstalled: ConfigMap shop-config, PersistentVolumeClaim shop-data, Service shop, Deployment shop")
	u.Ready(first)
	u.mustHelm("uninstall shop")
	u.Gone(u.ConfigMap("shop-config"))
	assert.NotNil(t, u.Get(u.Secret("shop-login")))

	u.Apply(instance("App", "b", "{account: shop}"))
	assert.Regexp(t, "account: ServiceAccount .* belongs to another instance, App a", u.weft(1, "adopt apps.{{ns}}.test/b -n {{ns}}").Stdout, "it is not unowned")
	assert.Contains(t, u.weft(1, "adopt apps.{{ns}}.test/c -n {{ns}}").Stderr, "apply the instance first")
}
