package crdcompat

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func crdWith(t *testing.T, spec string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	version := "served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: " + spec + "}}}"
	crd := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "spec: {names: {plural: as}, versions: [{name: v1, %s}, {name: v2, %[1]s}]}", version), crd))
	return crd
}

// Each change breaks in one direction only.
func TestTighteningBreaksAndLooseningDoesNot(t *testing.T) {
	for _, tc := range []struct{ loose, tight, want string }{
		{`{properties: {a: {}, b: {}}}`, `{properties: {a: {}}}`, "spec.b: the field is removed"},
		{`{items: {properties: {b: {}}}}`, `{items: {}}`, "spec[*].b: the field is removed"},
		{`{properties: {a: {}}}`, `{properties: {a: {}}, required: [a]}`, "spec.a: the field is now required"},
		{`{properties: {a: {default: 1}}, required: [a]}`, `{properties: {a: {}}, required: [a]}`, "spec.a: the required field loses its default"},
		{`{type: number}`, `{type: integer}`, "spec: type changed from number to integer"},
		{`{x-kubernetes-preserve-unknown-fields: true}`, `{type: object, properties: {a: {}}}`, "spec: type changed from any to object"},
		{`{type: object, x-kubernetes-preserve-unknown-fields: true}`, `{type: object}`, "spec: unknown fields are no longer kept"},
		{`{additionalProperties: {}}`, `{additionalProperties: {maxLength: 3}}`, "spec[*]: maxLength 3 is added"},
		{`{additionalProperties: {}}`, `{properties: {a: {}}}`, "spec: is no longer a map"},
		{`{}`, `{enum: [a]}`, `spec: an enum now allows only "a"`},
		{`{enum: [a, b]}`, `{enum: [b]}`, `spec: the enum value "a" is removed`},
		{`{}`, `{pattern: a}`, "spec: values must now match a"},
		{`{}`, `{format: date}`, "spec: values must now have the format date"},
		{`{minimum: 1}`, `{minimum: 2}`, "spec: minimum is tightened from 1 to 2"},
		{`{}`, `{x-kubernetes-validations: [{rule: self}]}`, `spec: the validation rule "self" is added`},
		{`{}`, `{x-kubernetes-list-type: set}`, "spec: list type changed from atomic to set"},
		{
			`{x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, b]}`, `{x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]}`,
			"spec: list keys changed from a, b to a",
		},
	} {
		t.Run(tc.want, func(t *testing.T) {
			loose, tight := crdWith(t, tc.loose), crdWith(t, tc.tight)
			assert.Equal(t, "["+tc.want+"]", fmt.Sprint(Breaking(loose, tight)))
			assert.Empty(t, Breaking(tight, loose))
		})
	}
}

func TestNewRequiredFieldNeedsADefault(t *testing.T) {
	old := crdWith(t, `{properties: {a: {}, b: {}}, required: [b, a]}`)
	next := crdWith(t, `{properties: {a: {}, b: {}, c: {}, d: {default: 1}}, required: [a, b, c, d]}`)
	assert.Equal(t, []Change{{"spec.c", "the new field is required and has no default"}}, Breaking(old, next))
}

func TestNamesAndVersions(t *testing.T) {
	old, next := crdWith(t, "{}"), crdWith(t, "{}")
	next.Spec.Names.Plural, next.Spec.Names.ShortNames = "bs", []string{"b"}
	next.Spec.Versions[1].Served = false
	assert.Equal(t, []Change{{"plural", "changed from as to bs"}, {"versions", "version v2 is no longer served"}}, Breaking(old, next))
}
