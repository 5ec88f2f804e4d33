package simpleschema

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/kube/openapi"
)

// kubernetesTypes are the scalars that Kubernetes adds to JSON's. Like the
// aliases they give way to named types, which could always have these names.
var kubernetesTypes = map[string]func() apiextensionsv1.JSONSchemaProps{
	"quantity": openapi.Quantity, "duration": openapi.Duration, "timestamp": openapi.Timestamp, "intOrString": openapi.IntOrString,
}

// boundExamples show how to bound a type that the API server does not compare as a number.
var boundExamples = map[string]string{
	"quantity":  "quantity(string(self)).isLessThan(quantity('64Gi'))",
	"duration":  "self <= duration('24h')",
	"timestamp": "self < timestamp('2040-01-01T00:00:00Z')",
}

// TypeName names a schema's outermost type as a declaration does, but for array and number.
func TypeName(schema *apiextensionsv1.JSONSchemaProps) string {
	switch {
	case openapi.IsQuantity(schema):
		return "quantity"
	case schema.XIntOrString:
		return "intOrString"
	case schema.Type == "string" && schema.Format == "duration":
		return "duration"
	case schema.Type == "string" && schema.Format == "date-time":
		return "timestamp"
	case schema.Type == "":
		return "any"
	}
	return schema.Type
}
