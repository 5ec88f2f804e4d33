package project

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/fieldpath"
)

// definition makes kind, with one resource of another kind and any further keys of that resource.
func definition(kind, childType, more string) string {
	apiVersion, child, _ := strings.Cut(childType, " ")
	return fmt.Sprintf(`---
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: %s}
spec:
  schema: {apiVersion: v1, kind: %s, spec: {size: integer | default=1 maximum=5}}
  resources:
  - {id: child, template: {apiVersion: %s, kind: %s, metadata: {name: "a${schema.spec.size}"}}, %s}
`, strings.ToLower(kind), kind, apiVersion, child, more)
}

var leaf = definition("Leaf", "v1 ConfigMap", "")

func load(t testing.TB, inputs, supplied string) *Project {
	t.Helper()
	documents, problems := source.Parse("in", []byte(inputs))
	require.Empty(t, problems)
	return FromDocuments(documents, Options{CRDs: []string{"-"}, Stdin: strings.NewReader(supplied)})
}

func TestDefinitionsSupplyEachOtherInAnyOrder(t *testing.T) {
	top, middle := definition("Top", "kro.run/v1 Middle", ""), definition("Middle", "kro.run/v1 Leaf", "")
	for _, p := range []*Project{load(t, top+middle+leaf, ""), load(t, leaf+top+middle, ""), load(t, top, middle+leaf)} {
		assert.Empty(t, p.Problems)
	}
}

func TestACycleThroughAConditionalResourceResolves(t *testing.T) {
	a := definition("A", "kro.run/v1 B", `includeWhen: ["${schema.spec.size > 1}"]`)
	b := definition("B", "kro.run/v1 A", "")
	assert.Empty(t, load(t, a+b, "").Problems)
	assert.Empty(t, load(t, b+a, "").Problems)
}

func TestDefinitionsThatNeedEachOtherAreBothRefused(t *testing.T) {
	p := load(t, definition("A", "kro.run/v1 B", "")+definition("B", "kro.run/v1 A", ""), "")
	require.Len(t, p.Problems, 2)
	assert.ErrorContains(t, p.Problems[1], "its definition a needs this one")
}

func TestProblems(t *testing.T) {
	const brokenCRD = "kind: CustomResourceDefinition\nspec:\n  group: a.io\n  names:\n    kind: W\n  versions: [\n"
	instance := func(apiVersion, kind, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a}, spec: {%s}}\n", apiVersion, kind, spec)
	}
	for _, tc := range []struct{ name, inputs, supplied, want string }{
		{"a broken supplier", definition("A", "kro.run/v1 B", ""), definition("B", "v1 Nothing", ""), "its definition b has an error at <stdin>:8:"},
		{"a supplier in another group", definition("A", "a.io/v1 Leaf", ""), leaf, "did you mean apiVersion kro.run/v1?"},
		{"a CRD that is needed and broken", definition("A", "a.io/v1 W", ""), brokenCRD, "the CRD of W cannot be read: <stdin>:6"},
		{"a misspelt key", definition("A", "v1 ConfigMap", "includewhen: []"), brokenCRD, `did you mean "includeWhen"?`},
		{"an admission rule", definition("A", "v1 ConfigMap", "updatePolicy: Never"), "", `Unsupported value: "Never"`},
		{"one name twice", leaf + leaf, "", "has the same name"},
		{"an instance out of bounds", instance("kro.run/v1", "Leaf", "size: 6"), leaf, "in:1:72: spec.size should be less than or equal to 5"},
		{"an instance in another version", instance("kro.run/v2", "Leaf", ""), leaf, "it should be kro.run/v1"},
		{"an instance of a misspelt kind", instance("kro.run/v1", "Laef", ""), leaf, `did you mean "Leaf"?`},
		{"an instance of a broken supplier", instance("kro.run/v1", "B", ""), definition("B", "v1 Nothing", ""), "kind Nothing of v1 is not installed"},
		{"a kind left out", leaf + "---\napiVersion: kro.run/v1alpha1\n", "", "kind is required"},
		{"a version number", strings.Replace(leaf, "metadata: {name: \"", "data: {v: 1.10}, metadata: {name: \"", 1), "", `reads the unquoted 1.10 as 1.1; write "1.10"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := load(t, tc.inputs, tc.supplied)
			require.Len(t, p.Problems, 1)
			assert.ErrorContains(t, p.Problems[0], tc.want)
		})
	}
}

func TestObjectsAsAClusterReturnsThem(t *testing.T) {
	stored := `{name: a, uid: u, resourceVersion: "7", generation: 2, creationTimestamp: "2026-01-01T00:00:00Z", finalizers: [kro.run/finalizer]}`
	p := load(t, strings.Replace(leaf, "{name: leaf}", stored, 1)+"status: {state: Active, older: field}\n"+
		"---\n{apiVersion: kro.run/v1, kind: Leaf, metadata: "+stored+", spec: {}, status: {state: ACTIVE}}\n"+
		"---\n{apiVersion: v1, kind: Namespace}\n---\n{apiVersion: a.io/v1, kind: Other}\n---\nresources: []\n", "")
	require.Len(t, p.Problems, 1)
	assert.ErrorContains(t, p.Problems[0], "kind Other of a.io/v1 is not installed")
	assert.Len(t, p.Others, 3)
	assert.Equal(t, map[string]any{"size": int64(1)}, p.Instances[0].Object["spec"])
	assert.Equal(t, "default", fieldpath.Of("metadata", "namespace").In(p.Instances[0].Object))
}

// BenchmarkResources shows that the cost of a definition grows in step with its size.
func BenchmarkResources(b *testing.B) {
	for _, n := range []int{50, 500} {
		var text strings.Builder
		text.WriteString(strings.Replace(leaf, "id: child", "id: r0", 1))
		for i := 1; i < n; i++ {
			fmt.Fprintf(&text, "  - {id: r%d, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: '${schema.metadata.name}-%[1]d'}, data: {k: '${r%d.metadata.name}'}}}\n", i, i-1)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				require.Empty(b, load(b, text.String(), "").Problems)
			}
		})
	}
}

func TestProblemsShowNoSensitiveValue(t *testing.T) {
	rgd := filepath.Join(t.TempDir(), "leaf.yaml")
	require.NoError(t, os.WriteFile(rgd, []byte(strings.Replace(leaf, "size:", `pin: string | sensitive=true, word: 'string | sensitive=true enum="a,b"', size:`, 1)), 0o600))
	for spec, secret := range map[string]string{
		"{pin: hunter2, size: 9}": "hunter2", "{pinn: hunter2}": "hunter2", "{word: hunter2}": "hunter2", "{pin: 0123456}": "123456",
		"{pin: hunter1, pin: hunter2}": "hunter2", "{pin: a: hunter2}": "hunter2",
	} {
		input := "{apiVersion: kro.run/v1, kind: Leaf, metadata: {name: a}, spec: " + spec + "}"
		p := Load(Options{Paths: []string{"-"}, CRDs: []string{rgd}, Stdin: strings.NewReader(input)})
		require.Len(t, p.Problems, 1)
		assert.NotContains(t, p.Problems[0].String()+p.Problems[0].Source, secret)
	}
}
