package openapi

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

const (
	// quantityPattern also marks a field as one that expressions read as a
	// quantity. Those of other CRDs have other patterns, and are read as they stand.
	quantityPattern = `^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$`
	// The format duration alone would take "about 1h", and read 1.5d as 5d.
	durationPattern = `^(0|-?([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+|([0-9]+(ns|us|ms|s|m|h|d|w))+)$`
)

// IntOrString returns the schema of a value such as 80 or "http".
func IntOrString() apiextensionsv1.JSONSchemaProps {
	return apiextensionsv1.JSONSchemaProps{XIntOrString: true, AnyOf: []apiextensionsv1.JSONSchemaProps{{Type: "integer"}, {Type: "string"}}}
}

// Quantity returns the schema of a value such as 2, "500m" or "1Gi".
func Quantity() apiextensionsv1.JSONSchemaProps {
	props := IntOrString()
	props.Pattern = quantityPattern
	return props
}

// IsQuantity reports whether a schema came from Quantity.
func IsQuantity(props *apiextensionsv1.JSONSchemaProps) bool {
	return props.XIntOrString && props.Pattern == quantityPattern
}

// Duration returns the schema of a value such as "1h30m" or "7d".
func Duration() apiextensionsv1.JSONSchemaProps {
	return apiextensionsv1.JSONSchemaProps{Type: "string", Format: "duration", Pattern: durationPattern}
}

// Timestamp returns the schema of a time as RFC 3339 writes it.
func Timestamp() apiextensionsv1.JSONSchemaProps {
	return apiextensionsv1.JSONSchemaProps{Type: "string", Format: "date-time"}
}
