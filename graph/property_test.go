package graph_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	objectvalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

// TestMain gives the property tests one seed. -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// drawGraph writes resources in a random order, and returns what each depends on.
// With cyclic, a resource may depend on any other, and else only on a lower number.
func drawGraph(t *rapid.T, cyclic bool) (spec string, needs map[string][]string) {
	size := rapid.IntRange(1, 10).Draw(t, "size")
	needs = map[string][]string{}
	var lines []string
	for i := range size {
		id := fmt.Sprint("r", i)
		var data, dependsOn, includeWhen []string
		for j := range size {
			if j == i || j > i && !cyclic {
				continue
			}
			other := fmt.Sprint("r", j)
			switch rapid.IntRange(0, 8).Draw(t, "edge") {
			case 1:
				data = append(data, fmt.Sprintf(`%s: "${%[1]s.metadata.name}"`, other))
			case 2:
				data = append(data, fmt.Sprintf(`%s: "$<present(%[1]s)>"`, other))
			case 3:
				dependsOn = append(dependsOn, other)
			case 4:
				includeWhen = append(includeWhen, fmt.Sprintf(`"${%s.metadata.name != 'r1'}"`, other))
			default:
				continue
			}
			needs[id] = append(needs[id], other)
		}
		lines = append(lines, fmt.Sprintf("- {id: %s, dependsOn: [%s], includeWhen: [%s], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, data: {%[4]s}}}",
			id, strings.Join(dependsOn, ","), strings.Join(includeWhen, ","), strings.Join(data, ",")))
	}
	return "resources:\n" + strings.Join(rapid.Permutation(lines).Draw(t, "order"), "\n"), needs
}

func TestOrderAndWavesRespectEveryEdge(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		spec, needs := drawGraph(rt, false)
		g, cluster := compile(t, spec), newMemory()
		require.Equal(rt, api.InstanceActive, cluster.walk(g, instance(t, `{}`)).State)
		order := g.Order()
		for id, others := range needs {
			for _, other := range others {
				require.Less(rt, slices.Index(order, other), slices.Index(order, id))
				if child, applied := cluster.children[id]; applied {
					require.Less(rt, cluster.children[other].Wave, child.Wave)
				}
			}
		}
	})
}

func TestNothingIsCreatedPastAFailedDependency(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		spec, needs := drawGraph(rt, false)
		g, cluster := compile(t, spec), newMemory()
		cluster.refuse[rapid.SampledFrom(g.Order()).Draw(rt, "refused")] = "refused"
		out := cluster.walk(g, instance(t, `{}`))
		for _, r := range out.Resources {
			unready := slices.ContainsFunc(needs[r.ID], func(other string) bool {
				state := result(t, out, other).State
				return state == api.ResourceWaiting || state == api.ResourceFailed
			})
			if r.State != api.ResourceExcluded {
				require.Equal(rt, !unready && cluster.refuse[r.ID] == "", cluster.live[r.ID] != nil, r.ID)
				require.False(rt, r.Prune && r.State != api.ResourceReady, r.ID)
			}
		}
		require.Equal(rt, out, cluster.walk(g, instance(t, `{}`)))
	})
}

func TestCompilingIsDeterministic(t *testing.T) {
	kinds := catalog(t)
	rapid.Check(t, func(rt *rapid.T) {
		spec, _ := drawGraph(rt, rapid.Bool().Draw(rt, "cyclic"))
		rgd := definition(t, spec)
		first, firstDiagnostics := frontend.CompileDefinition(rgd, kinds, graph.Limits{})
		second, secondDiagnostics := frontend.CompileDefinition(rgd, kinds, graph.Limits{})
		require.Equal(rt, definition(t, spec), rgd, "the definition is left as it was")
		require.Equal(rt, firstDiagnostics, secondDiagnostics)
		if first != nil {
			require.Equal(rt, first.Resources(), second.Resources())
			require.Equal(rt, first.CRD(), second.CRD())
		}
	})
}

// drawMapping nests the given leaves in mappings, and with lists in lists too.
func drawMapping(t *rapid.T, leaves []string, lists bool, depth int) string {
	var value func(depth int) string
	value = func(depth int) string {
		switch shape := rapid.IntRange(0, 4).Draw(t, "shape"); {
		case depth > 0 && shape == 3:
			return drawMapping(t, leaves, lists, depth-1)
		case depth > 0 && shape == 4 && lists:
			return "[" + value(depth-1) + ", " + value(depth-1) + "]"
		}
		return rapid.SampledFrom(leaves).Draw(t, "leaf")
	}
	var fields []string
	for i := range rapid.IntRange(0, 3).Draw(t, "fields") {
		fields = append(fields, fmt.Sprintf("f%d: %s", i, value(depth)))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func TestEveryCRDAndStatusPassesTheAPIServersValidation(t *testing.T) {
	fields := []string{`string`, `integer | default=1`, `boolean | required=true`, `object`, `"[]float"`, `"map[string]object"`, `string | immutable=true`}
	values := []string{
		`1`, `text`, `null`, `[]`, `"${db}"`, `"${db.status}"`, `"${db.metadata}"`, `"${db.metadata.labels}"`, `"${db.status.raw}"`, `"${db.status.since}"`,
		`"${db.status.?host}"`, `"${schema.spec}"`, `"${{'a': 1, 'b': 'c'}}"`, `"${[]}"`, `"${b'x'}"`, `"${duration('1s')}"`, `"${1u}"`,
	}
	rapid.Check(t, func(rt *rapid.T) {
		g, diagnostics := frontend.CompileDefinition(definition(t, fmt.Sprintf(`
schema: {spec: %s, status: %s, additionalVersions: [{name: v2}]}
resources: [{id: db, template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}}}]`,
			drawMapping(rt, fields, false, 2), drawMapping(rt, values, true, 2))), catalog(t), graph.Limits{})
		require.NotNil(rt, g, "%v", diagnostics)

		crd := g.CRD()
		apiextensionsv1.SetDefaults_CustomResourceDefinition(crd)
		var internal apiextensions.CustomResourceDefinition
		require.NoError(rt, apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, &internal, nil))
		require.Empty(rt, validation.ValidateCustomResourceDefinition(t.Context(), &internal))

		cluster := newMemory()
		cluster.status["db"] = object(t, `{host: h, raw: [a, null], since: "2024-01-01T00:00:00Z"}`)
		status := internal.Spec.Validation.OpenAPIV3Schema.Properties["status"]
		validator, _, err := objectvalidation.NewSchemaValidator(&status)
		require.NoError(rt, err)
		require.Empty(rt, objectvalidation.ValidateCustomResource(nil, cluster.walk(g, instance(t, `{}`)).Status, validator))
	})
}

func FuzzCompileAndWalk(f *testing.F) {
	files, err := filepath.Glob("testdata/diagnostics/*.yaml")
	require.NoError(f, err)
	for _, file := range files {
		spec, err := os.ReadFile(file)
		require.NoError(f, err)
		f.Add(string(spec))
	}
	for _, spec := range []string{webApp, optional, grid} {
		f.Add(spec)
	}
	kinds := catalog(f)
	f.Fuzz(func(t *testing.T, spec string) {
		rgd := definition(t, `{}`)
		if yaml.Unmarshal([]byte(spec), &rgd.Spec) != nil {
			return
		}
		g, diagnostics := frontend.CompileDefinition(rgd, kinds, graph.Limits{})
		for _, d := range diagnostics {
			require.NotEmpty(t, d.String())
		}
		if g == nil {
			require.False(t, diagnostics[0].Warning)
			return
		}
		out := newMemory().walk(g, instance(t, `{image: a, rows: [a], columns: [b]}`))
		require.Equal(t, out.State == api.InstanceActive, out.Message == "")
	})
}
