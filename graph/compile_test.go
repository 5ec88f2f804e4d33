package graph_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestDiagnostics(t *testing.T) {
	files, err := filepath.Glob("testdata/diagnostics/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			spec, err := os.ReadFile(file)
			require.NoError(t, err)
			g, diagnostics := frontend.CompileDefinition(definition(t, string(spec)), catalog(t), graph.Limits{})
			assert.Equal(t, g == nil, slices.ContainsFunc(diagnostics, func(d graph.Diagnostic) bool { return !d.Warning }))

			var got strings.Builder
			for _, d := range diagnostics {
				fmt.Fprintf(&got, "%s %s: %s\n", map[bool]string{false: "error", true: "warning"}[d.Warning], d.Code, d)
			}
			golden := strings.TrimSuffix(file, ".yaml") + ".golden"
			if *update {
				require.NoError(t, os.WriteFile(golden, []byte(got.String()), 0o644))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			assert.Equal(t, string(want), got.String())
		})
	}
}

func TestDiagnosticLeadsToThePlaceInTheDocument(t *testing.T) {
	_, diagnostics := frontend.CompileDefinition(definition(t, `
variants:
- name: aws
  resources:
  - id: note
    template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dat: {}, data: {a.b: "hello ${shema.kind}"}}
`), catalog(t), graph.Limits{})
	require.Len(t, diagnostics, 2)
	key, value := diagnostics[0], diagnostics[1]

	assert.Equal(t, "spec.variants[0].resources[0].template.dat", key.Path.String())
	assert.True(t, key.Key)
	assert.Equal(t, []string{"aws", "note", "data"}, []string{key.Variant, key.Resource, key.Suggestion})

	assert.Equal(t, `spec.variants[0].resources[0].template.data["a.b"]`, value.Path.String())
	assert.False(t, value.Key)
	assert.Equal(t, len("hello ${"), value.Offset)
	assert.Equal(t, "schema", value.Suggestion)
}

type brokenCatalog struct{}

func (brokenCatalog) Kind(schema.GroupVersionKind) (graph.Kind, error) {
	return graph.Kind{}, errors.New("discovery is down")
}

func TestAFailedLookupIsNotTakenForAMissingKind(t *testing.T) {
	g, diagnostics := frontend.CompileDefinition(definition(t, `
resources: [{id: a, includeWhen: ["${true}"], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}]
`), brokenCatalog{}, graph.Limits{})
	assert.Nil(t, g)
	require.Len(t, diagnostics, 1)
	assert.Equal(t, "resource a: kind: discovery is down", diagnostics[0].String())
}

func TestLimitsOnADefinitionNameTheirFlags(t *testing.T) {
	for _, test := range []struct {
		flag   string
		limits graph.Limits
		spec   string
	}{
		{"--max-expression-length", graph.Limits{Length: 4}, `resources: [{id: a, def: {a: "${1 + 2}"}}]`},
		{"--max-nesting-depth", graph.Limits{Depth: 8}, `resources: [{id: a, def: {a: "${((((((((((1))))))))))}"}}]`},
		{"--max-nesting-depth", graph.Limits{Depth: 2}, `schema: {spec: {a: "[][][]string"}, additionalPrinterColumns: [{name: A, type: string, jsonPath: .spec.a}]}`},
		{"--rgd-max-resources", graph.Limits{Resources: 1}, `{resources: [{id: a, def: {}}], variants: [{name: v, resources: [{id: b, def: {}}]}]}`},
		{"--max-nesting-depth", graph.Limits{Depth: 4}, `resources: [{id: a, def: {a: {b: {c: {d: {e: 1}}}}}}]`},
		{"--rgd-max-collection-dimension-size", graph.Limits{Dimensions: 1}, `
resources: [{id: a, forEach: [{i: "${[1]}"}, {j: "${[1]}"}], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "a${i}${j}"}}}]`},
	} {
		t.Run(test.flag, func(t *testing.T) {
			compile(t, test.spec)
			g, diagnostics := frontend.CompileDefinition(definition(t, test.spec), catalog(t), test.limits)
			assert.Nil(t, g)
			require.Len(t, diagnostics, 1)
			assert.Contains(t, diagnostics[0].Message, test.flag)
		})
	}
}

func TestExpressionsThatAreTooLongTogetherAreReportedOnce(t *testing.T) {
	// Space is the cheapest thing to parse that counts towards the limit.
	spec := "resources: [{id: a, def: {a: [" + strings.Repeat(`"${1`+strings.Repeat(" ", 32000)+`+ 1}",`, 100) + "]}}]"
	g, diagnostics := frontend.CompileDefinition(definition(t, spec), catalog(t), graph.Limits{})
	assert.Nil(t, g)
	require.Len(t, diagnostics, 1)
	assert.Contains(t, diagnostics[0].Message, "shared length limit of 262144 tokens")
	assert.Contains(t, diagnostics[0].Message, "--max-expression-length")
	compileWithin(t, spec, graph.Limits{Length: 2 * graph.DefaultLimits().Length})
}

func TestAStatusTooLargeForACRDIsRefused(t *testing.T) {
	var spec strings.Builder
	spec.WriteString("schema: {status: {")
	for i := range 100 {
		fmt.Fprintf(&spec, "f%d: '${web}', ", i)
	}
	spec.WriteString("}}\nresources: [{id: web, externalRef: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}}]")
	g, diagnostics := frontend.CompileDefinition(definition(t, spec.String()), catalog(t), graph.Limits{})
	assert.Nil(t, g)
	require.Len(t, diagnostics, 1)
	assert.Contains(t, diagnostics[0].Message, "more than the limit of 30000 fields")
}

func TestABlockScalarMayHoldACondition(t *testing.T) {
	g := compile(t, `
resources:
- id: a
  includeWhen:
  - |
    ${false}
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
`)
	cluster := newMemory()
	assert.Empty(t, cluster.walk(g, instance(t, `{}`)).Message)
	assert.Empty(t, cluster.names())
}

func TestDefsThatKeepDoublingAreRefused(t *testing.T) {
	var spec strings.Builder
	spec.WriteString("schema: {status: {all: '${d60}'}}\nresources:\n- {id: d0, def: {a: 1}}\n")
	for i := range 60 {
		fmt.Fprintf(&spec, "- {id: d%d, def: {a: '${d%d}', b: '${d%[2]d}'}}\n", i+1, i)
	}
	g, diagnostics := frontend.CompileDefinition(definition(t, spec.String()), catalog(t), graph.Limits{})
	assert.Nil(t, g)
	assert.Contains(t, diagnostics[0].Message, "more than the limit of 100000 fields")
}

func TestOrderAndWavesAreThoseOfKro(t *testing.T) {
	g := compile(t, `
resources:
- {id: c, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: "${b.metadata.name}"}}}
- {id: z, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: z}}}
- {id: b, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {k: "${a.metadata.name}"}}}
- {id: a, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}
- {id: x, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}}
`)
	assert.Equal(t, []string{"z", "a", "b", "c", "x"}, g.Order())
	assert.Equal(t, []api.Dependent{
		{ID: "b", Dependencies: []api.Dependency{{ID: "a"}}},
		{ID: "c", Dependencies: []api.Dependency{{ID: "b"}}},
	}, g.Dependents())

	cluster, waves := newMemory(), map[string]int{}
	cluster.walk(g, instance(t, `{}`))
	for name, child := range cluster.children {
		waves[name] = child.Wave
	}
	assert.Equal(t, map[string]int{"a": 1, "b": 2, "c": 3, "x": 3, "z": 3}, waves)
}

func TestResourcesDescribeTheGraph(t *testing.T) {
	g := compile(t, `
deletionPolicy: Orphan
resources:
- {id: names, def: {base: x}}
- {id: nodes, externalRef: {apiVersion: v1, kind: Node, metadata: {selector: {}}}}
- {id: db, includeWhen: ["${true}"], template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}}}
variants:
- name: aws
  resources:
  - id: app
    dependsOn: [nodes]
    updatePolicy: CreateOnly
    template: {apiVersion: example.com/v1, kind: Unicorn, metadata: {name: "${names.base}"}, spec: ["${db.status.host}", "${db.spec.version}${db.status.host}"]}
`)
	assert.Equal(t, []string{"names", "nodes", "db", "aws/app"}, g.Order())
	assert.Equal(t, []string{"aws"}, g.Variants())
	resources := g.Resources()
	assert.Equal(t, graph.Resource{ID: "names", Wave: 1, Role: graph.RoleDef}, resources[0])
	assert.Equal(t, []any{graph.RoleReference, true, false}, []any{resources[1].Role, resources[1].Collection, resources[1].Conditional})
	assert.Equal(t, graph.Resource{
		ID: "app", Wave: 2, Variant: "aws", Role: graph.RoleTemplate, Conditional: true, NotInstalled: true,
		Kind:     graph.Kind{GroupVersionKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Unicorn"}},
		Deletion: api.DeletionOrphan, Update: api.UpdateCreateOnly,
		Dependencies: []graph.Dependency{
			{ID: "names", Fields: []string{"base"}},
			{ID: "nodes"},
			{ID: "db", Fields: []string{"spec.version", "status.host"}},
		},
	}, resources[3])
}

func BenchmarkCompile(b *testing.B) {
	for _, size := range []int{50, 500} {
		spec := "schema: {spec: {word: string}}\nresources:\n- {id: r0, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: r0}}}\n"
		var rest strings.Builder
		for i := 1; i < size; i++ {
			fmt.Fprintf(&rest, "- {id: r%d, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: '${schema.metadata.name}-%[1]d'},"+
				" data: {a: '${r%d.metadata.name}', b: '${schema.spec.word}'}}}\n", i, i-1)
		}
		rgd, kinds := definition(b, spec+rest.String()), catalog(b)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if g, diagnostics := frontend.CompileDefinition(rgd, kinds, graph.Limits{}); g == nil {
					b.Fatal(diagnostics)
				}
			}
		})
	}
}
