package convert_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/internal/tool/project"
)

// version returns one more entry for the versions of testdata/thing.yaml, whose spec has these fields.
func version(name, fields string) string {
	return `    - {name: ` + name + `, served: true, deprecated: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {` +
		fields + "}}}}}}\n"
}

func TestVersionsCarryOver(t *testing.T) {
	result := run(t, native(t, resources())+version("v1alpha1",
		`text: {type: string}, size: {type: integer}, backup: {type: object, properties: {days: {type: integer, default: 1}, cold: {type: boolean}}}`))
	require.True(t, result.Whole(), result.Report())
	require.Contains(t, string(result.YAML), "dropped: [size, backup.cold]")
	p := project.FromDocuments(parse(t, string(result.YAML)), project.Options{})
	require.False(t, p.Failed(), "%v\n%s", p.Problems, result.YAML)
	require.Len(t, p.Definitions, 2)
	for _, d := range p.Definitions {
		fields := map[string]bool{}
		for _, v := range d.Graph.CRD().Spec.Versions {
			require.Equal(t, v.Name == "v1", v.Storage)
			require.Equal(t, v.Name != "v1", v.Deprecated)
			for name := range v.Schema.OpenAPIV3Schema.Properties["spec"].Properties {
				fields[v.Name+" "+name] = true
			}
		}
		require.True(t, fields["v1alpha1 size"] && fields["v1alpha1 compositionRef"] && fields["v1 count"], fields)
		require.False(t, fields["v1 size"] || fields["v1alpha1 count"], fields)
	}
}

func TestARuleOnTheWholeSpecCarriesOver(t *testing.T) {
	const rule = "x-kubernetes-validations: [{rule: 'has(self.text) || has(self.other)', message: give one}]"
	result := run(t, strings.Replace(native(t, resources()), "properties:\n                text:", rule+"\n              properties:\n                text:", 1))
	require.True(t, result.Whole(), result.Report())
	p := project.FromDocuments(parse(t, string(result.YAML)), project.Options{})
	_, refusals := p.Admit(p.Definitions[0], object(t, thing(`{}`)), nil)
	require.Len(t, refusals, 1)
	require.Contains(t, refusals[0].Message, "give one")
}
