package frontend_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
)

func TestWhatWasAcceptedBeforeIsRefusedOnlyAsANewRevision(t *testing.T) {
	for remedy, resource := range map[string]string{
		`metadata: {name: "a", namespace: "b"}`: `externalRef: {apiVersion: v1, kind: ConfigMap, name: a, namespace: b}`,
		"put it in quotes":                      `template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {version: 1.10}}`,
		"use random.password":                   `template: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: "${random.seededString(8, 'a')}"}}`,
		"give a name":                           `template: {apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}`,
	} {
		t.Run(remedy, func(t *testing.T) {
			rgd := definition(t, "resources: [{id: a, "+resource+"}]")
			g, diagnostics := frontend.CompileDefinition(rgd, catalog(t), graph.Limits{})
			assert.Nil(t, g)
			require.Len(t, diagnostics, 1)
			assert.Contains(t, diagnostics[0].Message, remedy)

			g, diagnostics = frontend.CompileRevision(rgd, catalog(t), graph.Limits{})
			assert.NotNil(t, g)
			require.Len(t, diagnostics, 1)
			assert.True(t, diagnostics[0].Warning)
		})
	}
}

func TestABareNumberSuitsAQuantityAndAnIntOrString(t *testing.T) {
	compile(t, `resources:
- {id: a, template: {apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {pods: 10, cpu: 0.5}}}}
- {id: b, template: {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80, targetPort: 8080}]}}}`)
}

func TestABrokenDefinitionStillHasItsIDsAndScopes(t *testing.T) {
	analysis, diagnostics := frontend.AnalyzeDefinition(definition(t, `
schema: {spec: {zones: "[]string"}}
resources:
- {id: shared, def: {size: 3}}
- id: web
  forEach: [{zone: "${schema.spec.zones}"}]
  template: {apiVersion: apps/v1, kind: Deployment, metadata: {name: "${zone}-${shard.size}"}}
`), catalog(t), graph.Limits{})
	require.NotEmpty(t, diagnostics)
	assert.Equal(t, "shard", "${zone}-${shard.size}"[diagnostics[0].Offset:diagnostics[0].End])

	declared := analysis.Declarations()
	require.Len(t, declared, 2)
	assert.Equal(t, "integer", declared[0].Type.Properties["size"].Type)
	assert.Equal(t, []string{"web", "Deployment", "spec.resources[1]"}, []string{declared[1].ID, declared[1].Kind.Kind, declared[1].Path.String()})

	at := func(steps ...graph.Step) graph.Surroundings {
		surroundings, ok := analysis.At(slices.Concat(declared[1].Path, steps))
		require.True(t, ok)
		return surroundings
	}
	replicas := at(graph.Step{Name: "template"}, graph.Step{Name: "spec"}, graph.Step{Name: "replicas"})
	assert.Equal(t, "integer", replicas.Target.Type)
	assert.Equal(t, []string{"schema", "shared", "web", "zone"}, slices.Sorted(maps.Keys(replicas.Variables)))
	assert.Equal(t, []string{"each", "schema", "shared", "web"}, slices.Sorted(maps.Keys(at(graph.Step{Name: "readyWhen"}, graph.Step{}).Variables)))
}
