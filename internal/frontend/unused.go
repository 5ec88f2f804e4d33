package frontend

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/graph"
)

func (c *definitionCompiler) warnOfUnusedFields(spec *apiextensionsv1.JSONSchemaProps) {
	for _, column := range c.spec.Schema.AdditionalPrinterColumns {
		path, _, _ := strings.Cut(strings.TrimPrefix(column.JSONPath, "."), "[")
		c.used.Add(strings.Split(path, "."))
	}
	if !c.used.Whole {
		warnOfUnused(spec, c.used.Fields["spec"], c.root.Field("schema", "spec"))
	}
}

func warnOfUnused(object *apiextensionsv1.JSONSchemaProps, used *graph.Usage, at graph.Place) {
	if used == nil {
		used = &graph.Usage{}
	}
	if used.Whole {
		return
	}
	for name, field := range object.Properties {
		if used.Fields[name] == nil {
			at.Field(name).AsKey().Warnf(graph.CodeUnusedField, "nothing reads this field, so setting it has no effect")
		} else {
			warnOfUnused(&field, used.Fields[name], at.Field(name))
		}
	}
}
