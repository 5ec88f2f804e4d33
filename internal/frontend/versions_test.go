package frontend_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube/openapi"
	"example.com/weft/internal/source/diagnostic"
)

func refusalOf(t *testing.T, spec string) error {
	t.Helper()
	_, diagnostics := frontend.CompileDefinition(definition(t, spec), catalog(t), graph.Limits{})
	return diagnostic.Err(diagnostics)
}

func TestVersionsWithTheSameFieldsNeedNoConversion(t *testing.T) {
	crd := compile(t, `schema: {spec: {a: "integer | minimum=1"}, previousVersions: [{apiVersion: v1alpha1, deprecated: true}, {apiVersion: v1beta1, spec: {a: integer}}]}`).CRD()
	assert.NotContains(t, crd.Annotations, conversion.AnnotationRules)
	require.Len(t, crd.Spec.Versions, 3)
	assert.True(t, crd.Spec.Versions[1].Deprecated)
	assert.Nil(t, conversion.SpecOf(crd, "v1beta1").Properties["a"].Minimum)
}

func TestColumnsAndScaleFollowARename(t *testing.T) {
	old := compile(t, `
schema:
  spec: {scale: {min: integer, max: integer}}
  scale: {specReplicasPath: .spec.scale.min, statusReplicasPath: .status.replicas}
  additionalPrinterColumns: [{name: Min, type: integer, jsonPath: .spec.scale.min}, {name: Max, type: integer, jsonPath: .spec.scale.max}]
  previousVersions: [{apiVersion: v1alpha1, spec: {replicas: integer}, renamed: {replicas: scale.min}}]`).CRD().Spec.Versions[1]
	assert.Equal(t, ".spec.replicas", old.Subresources.Scale.SpecReplicasPath)
	require.Len(t, old.AdditionalPrinterColumns, 1)
	assert.Equal(t, ".spec.replicas", old.AdditionalPrinterColumns[0].JSONPath)
}

func TestValidations(t *testing.T) {
	crd := compile(t, `schema: {description: An app, spec: {min: integer | default=1, max: integer | default=3}, validations: [{rule: self.min <= self.max}]}`).CRD()
	spec := conversion.SpecOf(crd, "v1")
	assert.JSONEq(t, `{"min": 1, "max": 3}`, string(spec.Default.Raw))
	assert.Equal(t, "validation failed: self.min <= self.max", spec.XValidations[0].Message)
	assert.Equal(t, "An app", openapi.RootOf(crd, "v1").Description)

	crd = compile(t, `schema: {spec: {a: string, b: integer | default=1}, validations: [{rule: has(self.a)}]}`).CRD()
	assert.Equal(t, frontend.SpecRule, openapi.RootOf(crd, "v1").XValidations[0].Rule, "leaving the spec out must not get round a rule")

	assert.ErrorContains(t, refusalOf(t, `schema: {spec: {a: string}, validations: [{rule: "true"}, {rule: has(self.b)}]}`), "validations[1].rule")
	assert.ErrorContains(t, refusalOf(t, `schema: {spec: {a: string}, validations: [{rule: "${has(self.a)}"}]}`), "without ${ }")
}

func TestImports(t *testing.T) {
	const spec = `
schema:
  spec: {container: Container, storage: Storage}
  imports:
    Container: {apiVersion: v1, kind: Pod, path: "spec.containers[*]"}
    Storage: {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.resources.requests[*]"}
  status: {large: "${schema.spec.storage.isGreaterThan(quantity('1Gi')) && has(config.data)}"}
resources: [{id: config, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}]`
	d := compile(t, spec)
	ports := conversion.SpecOf(d.CRD(), "v1").Properties["container"].Properties["ports"]
	assert.Equal(t, []string{"containerPort", "protocol"}, ports.XListMapKeys)
	assert.Contains(t, ports.Description, "List of ports")
	assert.Nil(t, ports.Items.Schema.Properties["containerPort"].Default, "a Go zero value is no default")

	rgd := definition(t, spec)
	frozen := rgd.Spec.Schema.Imports["Container"]
	frozen.Kind, frozen.Frozen = "Gone", d.ImportedTypes()["Container"]
	rgd.Spec.Schema.Imports["Container"] = frozen
	again, diagnostics := frontend.CompileRevision(rgd, catalog(t), graph.Limits{})
	require.NotNil(t, again, "%v", diagnostics)
	assert.Equal(t, d.CRD(), again.CRD())

	for from, want := range map[string]string{
		`{apiVersion: v1, kind: Pod, path: spec.containers.resources}`: "write spec.containers[*]",
		`{apiVersion: v1, kind: Pod, path: spec.afinity}`:              "did you mean spec.affinity?",
		`{apiVersion: v1, kind: Pods, path: spec}`:                     "not installed",
		`{apiVersion: kro.run/v1, kind: App, path: spec}`:              "its own kind",
	} {
		assert.ErrorContains(t, refusalOf(t, `schema: {spec: {a: T | default=1}, imports: {T: `+from+`}}`), want)
	}
}

func TestTheSpecsOfBuiltInKindsCanBeImported(t *testing.T) {
	for _, kind := range []string{
		"apps/v1 StatefulSet", "batch/v1 CronJob", "v1 Service", "networking.k8s.io/v1 Ingress", "autoscaling/v2 HorizontalPodAutoscaler",
		"apiextensions.k8s.io/v1 CustomResourceDefinition",
	} {
		apiVersion, name, _ := strings.Cut(kind, " ")
		assert.NoError(t, refusalOf(t, fmt.Sprintf(`schema: {spec: {a: T}, imports: {T: {apiVersion: %s, kind: %s, path: spec}}}`, apiVersion, name)), kind)
	}
}

func TestACRDThatCannotBeStoredIsRefused(t *testing.T) {
	err := refusalOf(t, `schema: {spec: {a: T, b: T, c: T, d: {e: T, f: T, g: T}}, imports: {T: {apiVersion: v1, kind: Pod, path: spec}}}`)
	assert.ErrorContains(t, err, "its largest field is spec.d")
}

func TestAdmit(t *testing.T) {
	first := compile(t, `schema: {apiVersion: v1alpha1, spec: {count: integer, size: string, limits: object}}`)
	second := compile(t, `schema: {apiVersion: v1alpha1, spec: {count: integer, size: string, limits: object, extra: {a: string, b: integer | default=1}}}`)
	newest := compile(t, `
schema:
  spec: {crew: {size: "integer | maximum=9", chief: "string | default=Ada"}, size: integer, limits: "map[string]quantity"}
  validations: [{rule: "!has(self.size) || self.size != 13", message: unlucky}]
  previousVersions:
    - apiVersion: v1alpha1
      spec: {count: integer, size: string, limits: object}
      renamed: {count: crew.size}
      toCurrent: {size: "${int(self.spec.size)}"}
      fromCurrent: {size: "${string(self.spec.size)}"}`)
	const textual = `
schema:
  spec: {count: %s}
  previousVersions:
    - apiVersion: v1alpha1
      spec: {count: integer, size: string, limits: object}
      dropped: [size, limits]
      toCurrent: {count: "${self.spec.count}x"}
      fromCurrent: {count: "${int(self.spec.count)}"}`
	plain, defaulted := compile(t, fmt.Sprintf(textual, "string")), compile(t, fmt.Sprintf(textual, "string | default=many"))
	for name, tc := range map[string]struct {
		revision, newest         *frontend.Definition
		version, spec, view, err string
	}{
		"one version":                      {first, first, "v1alpha1", `{count: 1}`, `{count: 1}`, ""},
		"a new field at its default":       {first, second, "v1alpha1", `{extra: {b: 1}}`, `{extra: {b: 1}}`, ""},
		"a new field that is set":          {first, second, "v1alpha1", `{extra: {a: z, b: 2}}`, `{extra: {a: z, b: 2}}`, "spec.extra.a, spec.extra.b"},
		"a pinned revision":                {first, newest, "v1", `{crew: {size: 2, chief: Ada}}`, `{count: 2}`, ""},
		"a field of the newer version":     {first, newest, "v1", `{crew: {size: 2, chief: Bo}}`, `{count: 2}`, "spec.crew.chief"},
		"pinned, and unconvertible":        {first, newest, "v1alpha1", `{size: s3cret}`, `{size: s3cret}`, ""},
		"a failed way back":                {first, plain, "v1", `{count: s3cret}`, ``, "as v1alpha1, to which its spec cannot be converted: spec.count"},
		"unless the value was written so":  {first, plain, "v1alpha1", `{count: 2}`, `{count: 2}`, "spec.count"},
		"a later revision's default":       {plain, defaulted, "v1", `{}`, `{}`, ""},
		"an old version is defaulted":      {newest, newest, "v1alpha1", `{count: 2}`, `{crew: {size: 2, chief: Ada}}`, ""},
		"the current schema holds":         {newest, newest, "v1alpha1", `{count: 10}`, ``, "spec.crew.size: should be less than or equal to 9"},
		"the current rules hold":           {newest, newest, "v1alpha1", `{size: "13"}`, ``, "unlucky"},
		"a failed expression":              {newest, newest, "v1alpha1", `{size: s3cret}`, ``, "cannot be converted from v1alpha1 to v1: spec.size"},
		"a free-form misfit":               {newest, newest, "v1alpha1", `{limits: {cpu: 0.5}}`, ``, "spec.limits: the value does not fit"},
		"a newest revision that is broken": {first, nil, "v1", `{crew: {size: 2}}`, ``, "stored as v1"},
		"a version that has gone":          {first, compile(t, `schema: {}`), "v1", `{}`, ``, "no longer served"},
	} {
		t.Run(name, func(t *testing.T) {
			view, err := tc.revision.Admit(object(t, `{apiVersion: kro.run/`+tc.version+`, metadata: {name: one}, spec: `+tc.spec+`}`), tc.newest)
			if tc.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, tc.err)
				assert.NotContains(t, err.Error(), "s3cret")
			}
			if tc.view == "" {
				assert.Nil(t, view)
			} else {
				assert.Equal(t, object(t, `{apiVersion: `+tc.revision.Kind().GroupVersion().String()+`, metadata: {name: one}, spec: `+tc.view+`}`), view)
			}
		})
	}
}
