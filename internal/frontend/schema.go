package frontend

import (
	"cmp"
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/kube/openapi"
)

// parseSchema returns the schema of an instance's spec. It is usable also after a mistake.
func (c *definitionCompiler) parseSchema() apiextensionsv1.JSONSchemaProps {
	c.types = c.namedTypes()
	spec := c.parseSpec(c.spec.Schema.Spec, c.root.Field("schema"), true)
	c.addValidations(&spec)
	return spec
}

// parseSpec parses the spec of one version, which stands below at.
// All versions share the named types, whose mistakes are reported with one of them.
func (c *definitionCompiler) parseSpec(raw runtime.RawExtension, at graph.Place, withTypes bool) apiextensionsv1.JSONSchemaProps {
	spec, mistakes := simpleschema.Parse(graph.DecodeMapping(raw, at.Field("spec")), c.types, c.limits.Depth)
	for _, mistake := range mistakes {
		if !withTypes && mistake.Path[0].Name == "types" {
			continue
		}
		place, message := at, mistake.Message
		for _, step := range mistake.Path {
			place = place.Field(step.Name)
		}
		if mistake.Code == simpleschema.CodeDepth {
			message += " (--max-nesting-depth)"
		}
		if mistake.Hint != "" {
			message += "; " + mistake.Hint
		}
		place.Suggesting(mistake.Suggestion).Span(mistake.Offset, mistake.End).Errorf(graph.CodeSchema, "%s", message)
	}
	return spec
}

// addValidations puts the schema's rules on the spec.
func (c *definitionCompiler) addValidations(spec *apiextensionsv1.JSONSchemaProps) {
	for i, v := range c.spec.Schema.Validations {
		if strings.HasPrefix(v.Rule, "${") || strings.HasPrefix(v.Rule, "$<") {
			c.root.Field("schema", "validations").Item(i).Field("rule").Errorf(graph.CodeExpression, "write the rule without ${ }; self is the spec")
			v.Rule = "true"
		}
		message := cmp.Or(strings.Join(strings.Fields(v.Message), " "), simpleschema.RuleMessage(v.Rule))
		spec.XValidations = append(spec.XValidations, apiextensionsv1.ValidationRule{Rule: v.Rule, Message: message})
	}
	if len(spec.XValidations) > 0 && !c.report.Failed() {
		c.needsSpec = !settleDefault(spec)
	}
}

// settleDefault spells out the default of a spec that has rules, and reports whether an empty spec is valid.
// The API server tries the rules on the default as it is written, without the defaults of its fields.
func settleDefault(spec *apiextensionsv1.JSONSchemaProps) (emptyIsValid bool) {
	schema := conversion.NewSchema(spec)
	empty := schema.Default(map[string]any{})
	if len(schema.Check(empty)) > 0 {
		spec.Default = nil
		return false
	}
	if spec.Default != nil {
		raw, _ := json.Marshal(empty) // It was decoded from JSON.
		spec.Default = &apiextensionsv1.JSON{Raw: raw}
	}
	return true
}

// owner describes an instance to the expressions that read it.
func (c *definitionCompiler) owner(spec *apiextensionsv1.JSONSchemaProps) graph.Owner {
	return graph.Owner{Kind: c.kind, Spec: spec, Variable: openapi.Instance(spec)}
}
