package openapi

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// describedData has the definitions of builtinData again, with their
// descriptions and list types. It is unpacked only while a type is imported.
//
//go:embed described.tsv.gz
var describedData []byte

// DescribeBuiltin returns the whole schema of a built-in kind, as a CRD would state it.
func DescribeBuiltin(gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	definitions := map[string]json.RawMessage{}
	for fields := range rows(describedData) {
		definitions[string(fields[0])] = fields[1]
	}
	return expand(definitions, builtins().kinds[gvk].definition)
}

// Describe is DescribeBuiltin for a kind in the OpenAPI v3 document of its group and version.
func Describe(openAPIV3JSON []byte, gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	definitions, name, err := findKind(openAPIV3JSON, gvk)
	if err != nil {
		return nil, err
	}
	return expand(definitions, name)
}

// special has the definitions whose Go types read other JSON than a CRD's schema would let through.
var special = map[string]func() apiextensionsv1.JSONSchemaProps{
	"io.k8s.apimachinery.pkg.api.resource.Quantity":   Quantity,
	"io.k8s.apimachinery.pkg.util.intstr.IntOrString": IntOrString,
	"io.k8s.apimachinery.pkg.apis.meta.v1.FieldsV1":   freeForm,
	"io.k8s.apimachinery.pkg.runtime.RawExtension":    freeForm,
}

func freeForm() apiextensionsv1.JSONSchemaProps {
	return apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
}

// expander writes references out, since a CRD can have none.
type expander struct {
	definitions map[string]json.RawMessage
	// open has the definitions being written out, outermost first.
	open []string
	// bytes counts what has been read, which a few definitions that use each other can make endless.
	bytes int
	err   error
}

func expand(definitions map[string]json.RawMessage, name string) (*apiextensionsv1.JSONSchemaProps, error) {
	e := &expander{definitions: definitions}
	props := e.named(name)
	return &props, e.err
}

func (e *expander) named(name string) (props apiextensionsv1.JSONSchemaProps) {
	const maxBytes = 32 << 20
	if build := special[name]; build != nil {
		return build()
	}
	if e.bytes += len(e.definitions[name]); e.bytes > maxBytes {
		e.err = fmt.Errorf("the schema is larger than %d MiB once its references are written out", maxBytes>>20)
	}
	// A type that contains itself is left unchecked from there on.
	if e.err != nil || slices.Contains(e.open, name) {
		return freeForm()
	}
	if err := json.Unmarshal(e.definitions[name], &props); err != nil {
		e.err = fmt.Errorf("reading the OpenAPI schema %s: %w", name, err)
	}
	e.open = append(e.open, name)
	defer func() { e.open = e.open[:len(e.open)-1] }()
	return e.resolve(props, name)
}

// resolve returns a schema without references.
func (e *expander) resolve(props apiextensionsv1.JSONSchemaProps, owner string) apiextensionsv1.JSONSchemaProps {
	if props.Default != nil && !isDefaulted(props.Default.Raw, owner) {
		props.Default = nil
	}
	if len(props.AllOf) == 1 && props.AllOf[0].Ref != nil {
		props.Ref = props.AllOf[0].Ref
	}
	if props.Ref != nil {
		target := e.named(strings.TrimPrefix(*props.Ref, "#/components/schemas/"))
		target.Description, target.Default = cmp.Or(props.Description, target.Description), props.Default
		target.XMapType = cmp.Or(props.XMapType, target.XMapType)
		return target
	}
	for name, property := range props.Properties {
		props.Properties[name] = e.resolve(property, owner)
	}
	if props.Items != nil && props.Items.Schema != nil {
		item := e.resolve(*props.Items.Schema, owner)
		// A CRD wants each key of a list to be always there.
		for _, key := range props.XListMapKeys {
			if field := item.Properties[key]; field.Default == nil && !slices.Contains(item.Required, key) {
				item.Required = append(item.Required, key)
			}
		}
		props.Items.Schema = &item
	}
	if values := props.AdditionalProperties; values != nil && values.Schema != nil {
		values.Schema = new(e.resolve(*values.Schema, owner))
	}
	if props.Type == "" && !props.XIntOrString || props.Type == "object" && len(props.Properties) == 0 && props.AdditionalProperties == nil {
		props.XPreserveUnknownFields = new(true)
	}
	return props
}
