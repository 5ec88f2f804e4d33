// Package openapi reduces OpenAPI schemas to what expressions need. They come
// from a CRD, from an API server's document, or from the embedded built-in kinds.
package openapi

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/cel"
)

// FromProps converts a part of a CRD's schema. Nil gives nil, which allows any value.
func FromProps(props *apiextensionsv1.JSONSchemaProps) *cel.Schema {
	if props == nil {
		return nil
	}
	out := &cel.Schema{Defaulted: props.Default != nil}
	if props.XIntOrString || props.Type == "" {
		return out
	}
	out.Type, out.Format, out.Required = props.Type, props.Format, props.Required
	out.Open = props.Type == "object" && props.XPreserveUnknownFields != nil && *props.XPreserveUnknownFields
	if len(props.Properties) > 0 {
		out.Properties = make(map[string]*cel.Schema, len(props.Properties))
		for name, property := range props.Properties {
			out.Properties[name] = FromProps(&property)
		}
	}
	if props.Items != nil {
		out.Items = FromProps(props.Items.Schema)
	}
	if values := props.AdditionalProperties; values != nil {
		if values.Schema != nil {
			out.Values = FromProps(values.Schema)
		} else if values.Allows {
			out.Open = true
		}
	}
	if props.XEmbeddedResource {
		addObjectFields(out)
	}
	return out
}

// Object converts the schema of a whole custom object, and adds the fields that
// the API server gives each: apiVersion, kind and all of metadata.
func Object(props *apiextensionsv1.JSONSchemaProps) *cel.Schema {
	out := FromProps(props)
	if out == nil || out.Type == "" {
		out = &cel.Schema{Type: "object", Open: true}
	}
	addObjectFields(out)
	return out
}

// Instance is Object for an instance, with the spec that its definition declares.
// Only there do expressions read quantities as such, and keep the text of quantities and times.
func Instance(spec *apiextensionsv1.JSONSchemaProps) *cel.Schema {
	out := Object(&apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": *spec}})
	markDeclared(out.Properties["spec"], spec)
	return out
}

func markDeclared(out *cel.Schema, props *apiextensionsv1.JSONSchemaProps) {
	switch {
	case out == nil || props == nil || props.XEmbeddedResource:
		return
	case IsQuantity(props):
		out.Format, out.Verbatim = cel.FormatQuantity, true
	case props.XIntOrString:
		out.Format = cel.FormatIntOrString
	case props.Type == "string" && (props.Format == "duration" || props.Format == "date-time"):
		out.Verbatim = true
	case props.Items != nil:
		markDeclared(out.Items, props.Items.Schema)
	case props.AdditionalProperties != nil:
		markDeclared(out.Values, props.AdditionalProperties.Schema)
	}
	for name, property := range props.Properties {
		markDeclared(out.Properties[name], &property)
	}
}

// RootOf returns the schema of one version of a CRD, or nil.
func RootOf(crd *apiextensionsv1.CustomResourceDefinition, version string) *apiextensionsv1.JSONSchemaProps {
	for _, v := range crd.Spec.Versions {
		if v.Name == version && v.Schema != nil {
			return v.Schema.OpenAPIV3Schema
		}
	}
	return nil
}

func addObjectFields(object *cel.Schema) {
	if object.Properties == nil {
		object.Properties = map[string]*cel.Schema{}
	}
	object.Properties["apiVersion"] = &cel.Schema{Type: "string"}
	object.Properties["kind"] = &cel.Schema{Type: "string"}
	object.Properties["metadata"] = builtins().schema("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta")
}
