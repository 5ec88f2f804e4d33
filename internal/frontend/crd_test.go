package frontend_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	celvalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

func rootOf(g *frontend.Definition) *apiextensionsv1.JSONSchemaProps {
	return g.CRD().Spec.Versions[0].Schema.OpenAPIV3Schema
}

func structural(t *testing.T, g *frontend.Definition) *structuralschema.Structural {
	var internal apiextensions.JSONSchemaProps
	require.NoError(t, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(rootOf(g), &internal, nil))
	s, err := structuralschema.NewStructural(&internal)
	require.NoError(t, err)
	return s
}

func asYAML(t *testing.T, value any) string {
	data, err := yaml.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func TestPlurals(t *testing.T) {
	for kind, plural := range map[string]string{
		"Policy": "policies", "Ingress": "ingresses", "Person": "people", "Index": "indices", "Redis": "redis", "DNS": "dnses", "API": "apis",
	} {
		assert.Equal(t, plural, frontend.InstanceKind(definition(t, "schema: {kind: "+kind+"}")).Plural)
	}
}

func TestCRDCarriesTheSchemasSettings(t *testing.T) {
	g := compile(t, `
schema:
  kind: Fighter
  group: example.com
  scope: Cluster
  plural: squadron
  shortNames: [sf]
  categories: [all]
  metadata: {labels: {a: b}, annotations: {c: d}}
  spec: {replicas: integer}
  status: {replicas: "${schema.spec.replicas}"}
  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
  additionalVersions: [{name: v1beta1, deprecated: true}]
  additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.replicas}]
`)
	crd := g.CRD()
	assert.Equal(t, crd.Spec.Versions[0].Schema, crd.Spec.Versions[1].Schema)
	crd.Spec.Versions[0].Schema, crd.Spec.Versions[1].Schema = nil, nil
	assert.NotNil(t, g.CRD().Spec.Versions[0].Schema, "each CRD is a copy")
	assert.Equal(t, "squadron.example.com", crd.Name)
	assert.Equal(t, []map[string]string{{"a": "b"}, {"c": "d"}}, []map[string]string{crd.Labels, crd.Annotations})
	assert.YAMLEq(t, `
group: example.com
scope: Cluster
names: {kind: Fighter, listKind: FighterList, singular: fighter, plural: squadron, shortNames: [sf], categories: [all]}
versions:
- name: v1
  served: true
  storage: true
  additionalPrinterColumns: &columns [{name: Size, type: integer, jsonPath: .spec.replicas}]
  subresources: &subresources {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
- {name: v1beta1, served: true, storage: false, deprecated: true, additionalPrinterColumns: *columns, subresources: *subresources}
`, asYAML(t, crd.Spec))
}

func TestStatusTypes(t *testing.T) {
	const anything = `{x-kubernetes-preserve-unknown-fields: true}`
	for name, test := range map[string]struct{ field, want string }{
		"a string":                       {`"${db.status.host}"`, `{type: string}`},
		"a template":                     {`"${db.spec.replicas} up"`, `{type: string}`},
		"a number":                       {`"${db.status.load}"`, `{type: number}`},
		"a timestamp":                    {`"${db.status.since}"`, `{type: string, format: date-time}`},
		"an optional is untyped":         {`"${db.status.?host}"`, anything},
		"dyn":                            {`"${db.status.raw}"`, anything},
		"a map":                          {`"${db.metadata.labels}"`, `{type: object, additionalProperties: {type: string}}`},
		"an object":                      {`"${db.spec.storage}"`, `{type: object, properties: {size: {type: string}}}`},
		"a free-form object keeps all":   {`"${schema.spec.values}"`, `{type: object, x-kubernetes-preserve-unknown-fields: true}`},
		"a constant":                     {`3`, `{type: integer}`},
		"a list has all items' fields":   {`[{a: "${db.status.host}"}, {b: true}]`, `{type: array, items: {type: object, properties: {a: {type: string}, b: {type: boolean}}}}`},
		"it stays loose beside another":  {`[[1], [1, a]]`, `{type: array, items: {type: array, items: ` + anything + `}}`},
		"a list of mixed types is loose": {`["${db.status.host}", 1]`, `{type: array, items: ` + anything + `}`},
	} {
		t.Run(name, func(t *testing.T) {
			g := compile(t, `
schema: {spec: {values: object}, status: {field: `+test.field+`}}
resources: [{id: db, template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}}}]`)
			assert.YAMLEq(t, test.want, asYAML(t, rootOf(g).Properties["status"].Properties["field"]))
		})
	}
}

func TestCRDKeepsEveryFieldThatWeftWrites(t *testing.T) {
	data, err := json.Marshal(map[string]any{"status": api.InstanceStatus{
		State: api.InstanceActive, ObservedGeneration: 1,
		Conditions: []api.Condition{{Type: "a", Status: "True", Reason: "b", Message: "c", ObservedGeneration: 1, LastTransitionTime: metav1.Unix(1, 0)}},
		Graph: &api.GraphStatus{Revision: 1, Variant: "v", Resources: []api.ResourceStatus{{
			ID: "a", APIVersion: "v1", Kind: "K", Name: "n", Namespace: "s", Count: new(int32(1)), Ready: new(int32(1)), State: "Ready", Message: "m",
		}}},
	}})
	require.NoError(t, err)
	stored := object(t, string(data))
	pruning.Prune(stored, structural(t, compile(t, `{}`)), true)
	assert.Equal(t, object(t, string(data)), stored)
}

func TestNewInstanceHasObservedNoGeneration(t *testing.T) {
	assert.JSONEq(t, `{"observedGeneration": 0}`, string(rootOf(compile(t, `{}`)).Properties["status"].Default.Raw))
}

func TestAuthorsFieldsReplaceGraphAndObservedGeneration(t *testing.T) {
	g := compile(t, `{schema: {status: {graph: mine}}, variants: [{name: a, status: {observedGeneration: mine}}]}`)
	status := rootOf(g).Properties["status"]
	assert.Nil(t, status.Default)
	for _, field := range []string{"graph", "observedGeneration"} {
		assert.True(t, g.DefinesStatus(field))
		assert.Equal(t, "string", status.Properties[field].Type)
	}
	assert.False(t, g.DefinesStatus("state"))
}

func TestInstanceWithoutSpecIsRefusedUnlessItNeverHadOne(t *testing.T) {
	s := structural(t, compile(t, `schema: {spec: {image: string | required=true}}`))
	validator := celvalidation.NewValidator(s, true, celconfig.PerCallLimit)
	with, without := object(t, `{kind: App, spec: {image: a}}`), object(t, `{kind: App}`)
	for name, test := range map[string]struct {
		old, next any
		refused   bool
	}{
		"created without":         {nil, without, true},
		"created with":            {nil, with, false},
		"spec removed":            {with, without, true},
		"old one stays deletable": {without, object(t, `{kind: App, metadata: {name: a}}`), false},
	} {
		errs, _ := validator.Validate(t.Context(), nil, s, test.next, test.old, celconfig.RuntimeCELCostBudget)
		assert.Equal(t, test.refused, len(errs) > 0, "%s: %v", name, errs)
		if test.refused {
			assert.EqualError(t, errs.ToAggregate(), "spec: Required value: it must set image")
		}
	}
	assert.Empty(t, rootOf(compile(t, `schema: {spec: {image: string}}`)).XValidations)
}
