package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/source"
	"example.com/weft/test/internal/harness"
)

const shopManifests = "test/e2e/testdata/shop.yaml"

// run gives weft a text on its standard input.
func (u user) run(stdin string, args ...string) harness.Result {
	cmd := u.weft(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return harness.Exec(u.t, cmd)
}

// byName parses objects, and leaves out the labels and annotations that Weft adds.
func byName(t *testing.T, result harness.Result) map[string]map[string]any {
	t.Helper()
	require.Zero(t, result.Code, result.Stderr)
	documents, problems := source.Parse("output", []byte(result.Stdout))
	require.Empty(t, problems)
	objects := map[string]map[string]any{}
	for _, d := range documents {
		metadata := d.Object["metadata"].(map[string]any)
		for _, field := range []string{"labels", "annotations"} {
			values, _ := metadata[field].(map[string]any)
			maps.DeleteFunc(values, func(key string, value any) bool {
				return strings.Contains(key, "kro.run/") || strings.HasPrefix(key, "applyset.") || value == "kro"
			})
			if len(values) == 0 {
				delete(metadata, field)
			}
		}
		objects[d.Kind()+"/"+d.Name()] = d.Object
	}
	return objects
}

func TestImportedObjectsRenderAgain(t *testing.T) {
	u := newUser(t)
	text, err := os.ReadFile(inRepository(shopManifests))
	require.NoError(t, err)
	imported := u.run(string(text), "import", "-", "--field", "image=Deployment/shop-web:spec.template.spec.containers[name=app].image",
		"--field", "ports=Service/shop-db:spec.ports", "--field", "settings=ConfigMap/shop-flags:data", "--field", "replicas=statefulset:spec.replicas")
	require.Zero(t, imported.Code, imported.Stderr)
	for _, secret := range []string{"correct-horse", "Y29ycmVjdC1ob3JzZQ"} {
		assert.NotContains(t, imported.Stdout+imported.Stderr, secret)
	}
	assert.Contains(t, imported.Stdout, "- spec.replicas", "the autoscaler has the Deployment's replicas")
	assert.Zero(t, u.run(imported.Stdout, "validate", "-", "--strict").Code)

	stated := strings.Replace(imported.Stdout, "\n  replicas: 1\n", "\n  replicas: 1\n  secret: {password: correct-horse, username: shop}\n", 1)
	assert.Equal(t, byName(t, harness.Result{Stdout: string(text)}), byName(t, u.run(stated, "render", "-")))

	// A second instance shares nothing with the first but words that only look like its name.
	second := u.run(strings.Replace(stated, "name: shop\n  namespace: store", "name: other\n  namespace: elsewhere", 1), "render", "-")
	require.Zero(t, second.Code, second.Stderr)
	rest := strings.NewReplacer("example.com/shop:1.10", "", "Welcome to the shop", "", "Shop", "").Replace(second.Stdout)
	assert.NotRegexp(t, `shop|store`, rest)
	assert.Contains(t, second.Stdout, "example.com/shop:1.10")
	assert.Contains(t, second.Stdout, "postgres://app:correct-horse@other-db.elsewhere.svc:5432/app")
}

func TestImportKeepsTextAsText(t *testing.T) {
	u := newUser(t)
	for _, values := range [][]string{
		{"${HOME}", "a ${schema.metadata.name} $${x}", "${", `${"`, "http://a:80/${path}"},
		{"$<schema.metadata.name>", "cc $< -o $@ > log ${CC}", "http://a:80/$<x>"},
		{"a:80 >", "${X}"},
		{"no", "1.10", "0644", " indented\nblock\n", "", "tab\there", "\u2028", "null"},
	} {
		data := map[string]any{}
		for i, value := range values {
			data[fmt.Sprint("k", i)] = value
		}
		encoded, _ := json.Marshal(data)
		input := "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: " + string(encoded)
		imported := u.run(input, "import", "-")
		require.Zero(t, imported.Code, imported.Stderr)
		assert.Equal(t, data, byName(t, u.run(imported.Stdout, "render", "-"))["ConfigMap/a"]["data"])
	}
}

func TestImportWritesOutNoSpellingOfASecret(t *testing.T) {
	u := newUser(t)
	const values = `{password: "hunter2 &\"/@x\n"}`
	copies := map[string]any{
		"plain": `hunter2 &"/@x`, "query": "pg://a:hunter2+%26%22%2F%40x@db", "path": "pg://a:hunter2%20%26%22%2F%40x@db", "json": `{"p":"hunter2 \u0026\"/@x"}`,
	}
	encoded, _ := json.Marshal(copies)
	imported := u.run("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: "+values+"\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: "+string(encoded), "import", "-")
	require.Zero(t, imported.Code, imported.Stderr)
	assert.NotContains(t, imported.Stdout+imported.Stderr, "hunter2")
	stated := strings.Replace(imported.Stdout, "\nspec: {}", "\nspec: {secret: "+values+"}", 1)
	assert.Equal(t, copies, byName(t, u.run(stated, "render", "-"))["ConfigMap/a"]["data"])
}

func TestImportSaysWhatIsWrong(t *testing.T) {
	u := newUser(t)
	shop := inRepository(shopManifests)
	const plain = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	for name, c := range map[string]struct {
		stdin, args string
		code        int
		says        string
	}{
		"no input":             {"", "", 2, "give a file"},
		"no object":            {"# nothing\n", "-", 1, "no object to import"},
		"no name":              {"apiVersion: v1\nkind: ConfigMap\n", "-", 1, "metadata.name is required"},
		"an object twice":      {plain + "---\n" + plain, "-", 1, "ConfigMap/a is also at <stdin>:1"},
		"a broken Secret":      {"kind: Secret\nstringData: {password: hunter22: x}\n", "-", 1, "<stdin>:2"},
		"a misspelt Secret":    {"apiVersion: v1\nkind: SECRET\nmetadata: {name: a}\nstringData: {password: hunter22}\n", "-", 1, "kind SECRET of v1 is not installed"},
		"an impossible name":   {strings.Replace(plain, "name: a", "name: a b", 1), "-", 1, "cannot be the name of a ConfigMap"},
		"a misspelt field":     {plain + "dat: {}\n", "-", 1, `did you mean "data"`},
		"an unknown kind":      {"apiVersion: a.io/v1\nkind: Thing\nmetadata: {name: a}\nspec: {b: 1}\n", "-", 0, "kind Thing of a.io/v1 is unknown"},
		"kapp's copy":          {"apiVersion: v1\nkind: Secret\nmetadata: {name: a, annotations: {kapp.k14s.io/original: '{\"stringData\":{\"old\":\"hunter22\"}}'}}\n", "-", 0, "left out the annotation kapp.k14s.io/original"},
		"a hook":               {plain + "---\napiVersion: v1\nkind: Pod\nmetadata: {name: t, annotations: {helm.sh/hook: test}}\n", "-", 0, "left out Pod/t"},
		"a field without path": {"", shop + " --field image", 2, "then a path"},
		"a field that is not":  {"", shop + " --field a=Deployment:spec.replica", 1, "spec.replica is not set in Deployment/shop-web"},
		"a field of no object": {"", shop + " --field a=Job:spec", 1, "there is no Job; the objects are"},
		"an ambiguous field":   {"", shop + " --field a=spec.replicas", 1, "choose one object, as in a=StatefulSet/shop-db:spec.replicas"},
		"a Secret's field":     {"", shop + " --field a=data.password", 1, "are not written out"},
		"a copy of one":        {"", shop + " --field a=data.url", 1, "repeats a Secret's value"},
	} {
		t.Run(name, func(t *testing.T) {
			result := u.run(c.stdin, append([]string{"import"}, strings.Fields(c.args)...)...)
			assert.Equal(t, c.code, result.Code)
			assert.Contains(t, result.Stderr, c.says)
			assert.NotRegexp(t, "hunter22|correct-horse", result.Stdout+result.Stderr)
		})
	}

	require.Zero(t, u.run(plain, "import", "-", "--out", "a").Code)
	u.write("a/rgd.yaml", "# edited")
	assert.Contains(t, u.run(plain, "import", "-", "--out", "a").Stderr, "exists already")
	kept, _ := os.ReadFile(filepath.Join(u.home, "a/rgd.yaml"))
	assert.Equal(t, "# edited", string(kept))
}
