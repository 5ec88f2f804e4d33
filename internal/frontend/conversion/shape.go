package conversion

import (
	"maps"
	"math"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/cel"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/kube/openapi"
)

// version is the spec of one version of a kind.
type version struct {
	name  string
	shape *shape
	// self is the type of an object of this version in expressions.
	self *cel.Schema
	// defaults is the schema of an object that holds only the spec.
	defaults *structuralschema.Structural
}

func newVersion(name string, spec *apiextensionsv1.JSONSchemaProps) *version {
	v := &version{name: name, shape: shapeOf(spec), self: openapi.Instance(spec)}
	// The rest of the metadata is not the same on the way in and out of storage.
	metadata := v.self.Properties["metadata"].Properties
	v.self.Properties["metadata"] = &cel.Schema{Type: "object", Properties: map[string]*cel.Schema{
		"name": metadata["name"], "namespace": metadata["namespace"], "labels": metadata["labels"], "annotations": metadata["annotations"],
	}}
	// A schema that these refuse is reported when the CRD is validated.
	var internal apiextensions.JSONSchemaProps
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(spec, &internal, nil) == nil {
		v.defaults, _ = structuralschema.NewStructural(&apiextensions.JSONSchemaProps{Properties: map[string]apiextensions.JSONSchemaProps{"spec": internal}})
	}
	return v
}

// defaulted returns a copy of a spec as the API server would default it.
func (v *version) defaulted(spec any) any {
	holder := map[string]any{}
	if spec != nil {
		holder["spec"] = runtime.DeepCopyJSONValue(spec)
	}
	defaulting.Default(holder, v.defaults)
	return holder["spec"]
}

// shape is a schema without its constraints.
type shape struct {
	// kind is a name from simpleschema.TypeName, or map.
	kind   string
	fields map[string]*shape
	// element is the shape of a list's items or of a map's values.
	element *shape
	// open marks an object that keeps fields beyond its own.
	open bool
	// keys are the fields that tell the items of a list apart.
	keys []string
	// defaulted marks a field that has a default.
	defaulted bool
}

const (
	kindObject = "object"
	kindList   = "array"
	kindMap    = "map"
	kindAny    = "any"
)

var anyShape = &shape{kind: kindAny, open: true}

func shapeOf(props *apiextensionsv1.JSONSchemaProps) *shape {
	s := &shape{kind: simpleschema.TypeName(props), keys: props.XListMapKeys, open: props.XPreserveUnknownFields != nil && *props.XPreserveUnknownFields}
	s.defaulted = props.Default != nil
	if element := simpleschema.Element(props); element != nil {
		if s.element = shapeOf(element); s.kind == kindObject {
			s.kind = kindMap
		}
		if s.keys == nil && s.element.fields["name"] != nil {
			s.keys = []string{"name"}
		}
	}
	if s.kind == kindObject {
		s.fields = make(map[string]*shape, len(props.Properties))
		for name, property := range props.Properties {
			s.fields[name] = shapeOf(&property)
		}
	}
	return s
}

func (s *shape) same(other *shape) bool {
	return s.kind == other.kind && s.open == other.open && maps.EqualFunc(s.fields, other.fields, (*shape).same) &&
		(s.element == nil || other.element != nil && s.element.same(other.element))
}

func (s *shape) keeps(other *shape) bool {
	if s == nil || s.kind != other.kind {
		return false
	}
	for name, field := range other.fields {
		if now := s.fields[name]; !now.keeps(field) || now.defaulted && !field.defaulted {
			return false
		}
	}
	return other.element == nil || s.element.keeps(other.element)
}

// freeForm reports whether the shape says nothing of what an object holds.
func (s *shape) freeForm() bool { return s.open && len(s.fields) == 0 }

// at returns the shape of a declared field, or nil.
func (s *shape) at(p path) *shape {
	for _, step := range p {
		if step == every {
			s = s.element
		} else {
			s = s.fields[step]
		}
		if s == nil {
			return nil
		}
	}
	return s
}

// declared returns as much of a path as leads through declared fields.
func (s *shape) declared(p path) path {
	for s.at(p) == nil {
		p = p[:len(p)-1]
	}
	return p
}

// child returns the shape of what an object holds under a key, or nil if it takes no such key.
func (s *shape) child(key string) *shape {
	switch {
	case s.kind == kindMap:
		return s.element
	case s.fields[key] != nil:
		return s.fields[key]
	case s.open:
		return anyShape
	}
	return nil
}

// fit returns as much of a value as has this shape.
func (s *shape) fit(value any) any {
	if s.kind == kindAny {
		return value
	}
	var kinds []string
	switch value := value.(type) {
	case map[string]any:
		return s.fitObject(value)
	case []any:
		if s.kind != kindList {
			return nil
		}
		items := make([]any, 0, len(value))
		for _, item := range value {
			if item = s.element.fit(item); item != nil {
				items = append(items, item)
			}
		}
		return items
	case string:
		kinds = []string{"string", "quantity", "intOrString", "duration", "timestamp"}
	case bool:
		kinds = []string{"boolean"}
	case int64:
		kinds = []string{"integer", "number", "quantity", "intOrString"}
	case uint64:
		if value <= math.MaxInt64 {
			return s.fit(int64(value))
		}
	case float64:
		if s.kind != "number" && value == math.Trunc(value) && math.Abs(value) < math.MaxInt64 {
			return s.fit(int64(value))
		}
		kinds = []string{"number"}
	}
	if slices.Contains(kinds, s.kind) {
		return value
	}
	return nil
}

func (s *shape) fitObject(object map[string]any) any {
	if s.kind != kindObject && s.kind != kindMap {
		return nil
	}
	fitted := make(map[string]any, len(object))
	for key, value := range object {
		if child := s.child(key); child != nil {
			// Only where anything goes can a null mean something.
			if value = child.fit(value); value != nil || child.kind == kindAny {
				fitted[key] = value
			}
		}
	}
	return fitted
}

// String names the type for a message.
func (s *shape) String() string {
	switch s.kind {
	case kindList:
		return "[]" + s.element.String()
	case kindMap:
		return "map[string]" + s.element.String()
	case "number":
		return "float"
	}
	return s.kind
}
