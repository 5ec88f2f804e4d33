package conversion_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/frontend/crdcompat"
	"example.com/weft/internal/frontend/simpleschema"
)

// rulesIn lists the rules at and below a schema, each as "path: rule".
func rulesIn(schema *apiextensionsv1.JSONSchemaProps, at string) (rules []string) {
	for _, rule := range schema.XValidations {
		rules = append(rules, at+": "+rule.Rule)
	}
	for name, property := range schema.Properties {
		rules = append(rules, rulesIn(&property, at+"."+name)...)
	}
	if element := simpleschema.Element(schema); element != nil {
		rules = append(rules, rulesIn(element, at+"[*]")...)
	}
	return rules
}

func TestAPreviousVersionGetsTheRulesOnChanges(t *testing.T) {
	const (
		fixed = ": self == oldSelf"
		types = `types: {Disk: {name: string | required=true maxLength=9, size: integer | immutable=true}, OldDisk: {name: string | required=true, size: integer}, Pair: {a: string, b: string}}, `
		grows = `validations: [{rule: self.size >= oldSelf.size}], `
		sized = `toCurrent: {size: "${int(self.spec.text)}"}, fromCurrent: {text: "${string(self.spec.size)}"}`
	)
	for name, tc := range map[string]struct {
		current, previous string
		want              []string
	}{
		"the same field":      {`spec: {a: string | immutable=true, b: string}`, `spec: {a: string, b: string}`, []string{"spec.a" + fixed}},
		"the same marker":     {`spec: {a: string | immutable=true}`, `spec: {a: string | immutable=true}`, []string{"spec.a" + fixed}},
		"a renamed field":     {`spec: {db: {zone: string | immutable=true}}`, `spec: {zone: string}, renamed: {zone: db.zone}`, []string{"spec.zone" + fixed}},
		"a computed field":    {`spec: {size: integer | immutable=true}`, `spec: {text: string}, ` + sized, []string{"spec.text" + fixed}},
		"a field that is new": {`spec: {a: string | immutable=true, b: string}`, `spec: {b: string}`, nil},
		"one use of a type":   {types + `spec: {x: {a: string | immutable=true, b: string}, z: Pair}`, `spec: {x: Pair, z: Pair}`, []string{"spec.x.a" + fixed}},
		"an object in parts": {
			types + `spec: {x: Pair | immutable=true}`, `spec: {x: {a: string, gone: string}, b: string}, renamed: {b: x.b}, dropped: [x.gone]`,
			[]string{"spec.x.a" + fixed, "spec.b" + fixed},
		},
		"a free-form object": {`spec: {x: {a: string | immutable=true}}`, `spec: {x: object}`, []string{"spec.x" + fixed}},
		"items with keys": {
			types + `spec: {disks: "[]Disk | listType=map listMapKey=name"}`, `spec: {disks: "[]OldDisk | listType=map listMapKey=name"}`,
			[]string{"spec.disks[*].size" + fixed},
		},
		"items without keys":         {types + `spec: {disks: "[]Disk | listType=map listMapKey=name"}`, `spec: {disks: "[]OldDisk"}`, []string{"spec.disks" + fixed}},
		"another rule":               {`spec: {size: integer | validation="self >= oldSelf"}`, `spec: {num: integer}, renamed: {num: size}`, []string{"spec.num: self >= oldSelf"}},
		"a rule on the spec":         {grows + `spec: {size: integer | default=1, b: string}`, `spec: {size: integer | default=1}`, []string{"spec: self.size >= oldSelf.size"}},
		"a rule that cannot be read": {grows + `spec: {size: integer | default=1, b: string}`, `spec: {text: string, b: string}, ` + sized, []string{"spec.text" + fixed}},
		"the author's own rule": {
			grows + `spec: {size: integer | default=1}`, `spec: {text: string | validation="int(self) >= int(oldSelf)"}, ` + sized,
			[]string{"spec.text: int(self) >= int(oldSelf)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			definition, diagnostics := compile(t, `{`+tc.current+`, previousVersions: [{apiVersion: v1alpha1, `+tc.previous+`}]}`)
			require.NotNil(t, definition, "%v", diagnostics)
			assert.ElementsMatch(t, tc.want, rulesIn(conversion.SpecOf(definition.CRD(), "v1alpha1"), "spec"))
		})
	}
}

func TestACarriedRuleBreaksOnlyWhereItIsStated(t *testing.T) {
	const previous = `, previousVersions: [{apiVersion: v1alpha1, spec: {a: string}, renamed: {a: b}}]}`
	first, _ := compile(t, `{apiVersion: v1alpha1, spec: {a: string}}`)
	free, _ := compile(t, `{spec: {b: string}`+previous)
	fixed, _ := compile(t, `{spec: {b: string | immutable=true}`+previous)
	assert.Empty(t, crdcompat.Breaking(first.CRD(), fixed.CRD()))
	assert.Empty(t, crdcompat.Breaking(fixed.CRD(), free.CRD()))
	assert.Len(t, crdcompat.Breaking(free.CRD(), fixed.CRD()), 1)
}

func TestAnImmutableFieldOutlivesItsAnnotation(t *testing.T) {
	c := converter(t, `
spec: {tier: string | immutable=true default=small, db: {size: integer, engine: string | immutable=true}, zone: string | immutable=true, note: string}
previousVersions: [{apiVersion: v1alpha1, spec: {db: {size: integer}, zone: string}}]`)
	const stored = `{tier: large, db: {size: 1, engine: pg}, zone: a, note: text}`
	_, held, err := c.ConvertHeld(instance("v1", fields(t, stored)), "", "v1alpha1")
	require.NoError(t, err)
	for name, tc := range map[string]struct{ spec, annotation, want string }{
		"a replace":             {`{db: {size: 2}, zone: a}`, ``, `{tier: large, db: {size: 2, engine: pg}, zone: a}`},
		"an edited annotation":  {`{db: {}, zone: a}`, `{"path":["zone"],"value":"b","when":["a"]}`, `{tier: large, db: {engine: pg}, zone: a}`},
		"a removal, as v1 lets": {`{}`, ``, `{tier: large}`},
	} {
		t.Run(name, func(t *testing.T) {
			old := instance("v1alpha1", fields(t, tc.spec))
			old["metadata"].(map[string]any)["annotations"] = map[string]any{conversion.AnnotationPrefix + "v1.x": tc.annotation}
			current, nowHeld, err := c.ConvertHeld(old, held, "v1")
			require.NoError(t, err)
			assert.Equal(t, fields(t, tc.want), current["spec"])
			assert.Empty(t, nowHeld)
		})
	}
}
