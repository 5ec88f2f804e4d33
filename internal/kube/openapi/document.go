package openapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
)

// FromDocument finds a kind in the OpenAPI v3 document of its group and version.
func FromDocument(openAPIV3JSON []byte, gvk schema.GroupVersionKind) (*cel.Schema, error) {
	definitions, name, err := findKind(openAPIV3JSON, gvk)
	if err != nil {
		return nil, err
	}
	r := newResolver(definitions)
	out := r.named(name)
	return out, r.err
}

// findKind returns the definitions of a document, and the name of the one for a kind.
func findKind(openAPIV3JSON []byte, gvk schema.GroupVersionKind) (map[string]json.RawMessage, string, error) {
	var document struct {
		Components struct{ Schemas map[string]json.RawMessage }
	}
	if err := json.Unmarshal(openAPIV3JSON, &document); err != nil {
		return nil, "", fmt.Errorf("reading the OpenAPI document of %s: %w", gvk.GroupVersion(), err)
	}
	definitions := document.Components.Schemas
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		var header struct {
			Kinds []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
		}
		if json.Unmarshal(definitions[name], &header) == nil && slices.Contains(header.Kinds, gvk) {
			return definitions, name, nil
		}
	}
	return nil, "", fmt.Errorf("the OpenAPI document of %s has no schema for %s", gvk.GroupVersion(), gvk.Kind)
}

// node is the part of an OpenAPI v3 schema that matters here.
type node struct {
	Ref                  string `json:"$ref"`
	AllOf                []node
	Type, Format         string
	Properties           map[string]node
	Required             []string
	Items                *node
	AdditionalProperties json.RawMessage
	Default              json.RawMessage
	PreserveUnknown      bool `json:"x-kubernetes-preserve-unknown-fields"`
	IntOrString          bool `json:"x-kubernetes-int-or-string"`
}

// untyped are the definitions whose Go types read any JSON, or several types of it.
var untyped = []string{
	"io.k8s.apimachinery.pkg.api.resource.Quantity",
	"io.k8s.apimachinery.pkg.apis.meta.v1.FieldsV1",
	"io.k8s.apimachinery.pkg.runtime.RawExtension",
	"io.k8s.apimachinery.pkg.util.intstr.IntOrString",
}

// resolver converts named definitions on demand, each once.
type resolver struct {
	definitions map[string]json.RawMessage
	done        map[string]*cel.Schema
	err         error
}

func newResolver(definitions map[string]json.RawMessage) *resolver {
	return &resolver{definitions: definitions, done: map[string]*cel.Schema{}}
}

func (r *resolver) named(name string) *cel.Schema {
	if out, ok := r.done[name]; ok {
		return out
	}
	// Recorded before it is filled, so that a definition may contain itself.
	out := &cel.Schema{}
	r.done[name] = out
	if !slices.Contains(untyped, name) {
		*out = *r.parse(r.definitions[name], name)
		out.Micro = name == "io.k8s.apimachinery.pkg.apis.meta.v1.MicroTime"
	}
	return out
}

func (r *resolver) parse(raw json.RawMessage, owner string) *cel.Schema {
	var n node
	if err := json.Unmarshal(raw, &n); err != nil {
		r.err = fmt.Errorf("reading the OpenAPI schema %s: %w", owner, err)
	}
	return r.convert(n, owner)
}

func (r *resolver) convert(n node, owner string) *cel.Schema {
	if len(n.AllOf) == 1 && n.AllOf[0].Ref != "" {
		n.Ref = n.AllOf[0].Ref
	}
	if n.Ref != "" {
		return r.named(strings.TrimPrefix(n.Ref, "#/components/schemas/"))
	}
	out := &cel.Schema{Defaulted: isDefaulted(n.Default, owner)}
	if n.IntOrString || n.Format == "int-or-string" || n.Type == "" {
		return out
	}
	out.Type, out.Format, out.Required = n.Type, n.Format, n.Required
	out.Open = n.Type == "object" && n.PreserveUnknown
	if len(n.Properties) > 0 {
		out.Properties = make(map[string]*cel.Schema, len(n.Properties))
		for name, property := range n.Properties {
			out.Properties[name] = r.convert(property, owner)
		}
	}
	if n.Items != nil {
		out.Items = r.convert(*n.Items, owner)
	}
	switch string(n.AdditionalProperties) {
	case "", "false":
	case "true":
		out.Open = true
	default:
		out.Values = r.parse(n.AdditionalProperties, owner)
	}
	return out
}

// isDefaulted discounts the zero values that schemas made from Go types list as
// the default of every field that is not a pointer, even of a required one.
func isDefaulted(value json.RawMessage, owner string) bool {
	if !slices.Contains([]string{`""`, "0", "false", "{}"}, string(value)) {
		return value != nil
	}
	fromGo := []string{"io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator."}
	return !slices.ContainsFunc(fromGo, func(prefix string) bool { return strings.HasPrefix(owner, prefix) })
}
