package gotypes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type props = apiextensionsv1.JSONSchemaProps

// shape is what a type is made of, which decides how it is copied and left out.
type shape int

const (
	plain    shape = iota // copied by assignment
	object                // has a DeepCopy that returns a pointer
	quantity              // has a DeepCopy that returns a value
	pointer
	slice
	mapping
)

// goType is a type as a field names it.
type goType struct {
	shape shape
	name  string
	elem  *goType
}

func (t goType) String() string { return t.name }

func pointerTo(t goType) goType { return goType{pointer, "*" + t.name, &t} }
func sliceOf(t goType) goType   { return goType{slice, "[]" + t.name, &t} }
func mapOf(t goType) goType     { return goType{mapping, "map[string]" + t.name, &t} }

// nilable returns t, or a pointer to it if t has no nil of its own.
func (t goType) nilable() goType {
	if t.shape == slice || t.shape == mapping {
		return t
	}
	return pointerTo(t)
}

func rawJSON() goType { return goType{shape: object, name: "runtime.RawExtension"} }

// extraField keeps the members of an object that its typed fields cannot.
const extraField = "Extra"

type structType struct {
	Name, Doc string
	Fields    []field
	// Root is true for a kind, which embeds TypeMeta and ObjectMeta.
	Root bool
	// ExtraDoc says what extraField is for. It is empty if the struct needs none.
	ExtraDoc string
}

type field struct {
	Name, Doc string
	Key       string
	Type      goType
	Optional  bool
}

type enumType struct {
	Name, Doc, Base string
	Values          []constant
}

type constant struct{ Name, Literal string }

// kind is one CRD's registration.
type kind struct {
	Kind, ListKind, Plural   string
	Name, List, ResourceName string
}

// model is all that one package declares.
type model struct {
	Package, Group, Version string
	Kinds                   []kind
	Structs                 []*structType
	Enums                   []enumType
	names                   scope
}

// place is where a schema stands: the name its type would like, and its path for comments.
type place struct{ name, path string }

func (m *model) typeOf(s *props, at place) goType {
	switch {
	case s.XIntOrString && strings.Contains(s.Pattern, "KMGTPE"):
		// That is a quantity's pattern. Its numbers outgrow IntOrString's 32 bits.
		return goType{shape: quantity, name: "resource.Quantity"}
	case s.XIntOrString:
		return goType{name: "intstr.IntOrString"}
	}
	switch s.Type {
	case "object":
		return m.objectType(s, at)
	case "array":
		if s.Items == nil || s.Items.Schema == nil {
			return sliceOf(rawJSON())
		}
		return sliceOf(m.elementType(s.Items.Schema, place{at.name + "Item", at.path + "[*]"}))
	case "string":
		if s.Format == "byte" {
			return sliceOf(goType{name: "byte"})
		}
		// A date-time stays a string, since metav1.Time drops fractions of a second.
		return m.scalarType("string", s, at)
	case "integer":
		if s.Format == "int32" {
			return m.scalarType("int32", s, at)
		}
		return m.scalarType("int64", s, at)
	case "number":
		return goType{name: "float64"}
	case "boolean":
		return goType{name: "bool"}
	default:
		return rawJSON()
	}
}

func (m *model) elementType(s *props, at place) goType {
	t := m.typeOf(s, at)
	if s.Nullable {
		return t.nilable()
	}
	return t
}

func (m *model) objectType(s *props, at place) goType {
	if len(s.Properties) == 0 {
		switch more := s.AdditionalProperties; {
		case more != nil && more.Schema != nil:
			return mapOf(m.elementType(more.Schema, place{at.name + "Value", at.path + "[*]"}))
		case keepsUnknown(s) || s.XEmbeddedResource:
			return rawJSON()
		}
	}
	t := &structType{Name: m.names.claim(at.name)}
	t.Doc = fmt.Sprintf("%s is the type of %s.", t.Name, at.path)
	m.addStruct(t, s, at.path)
	return goType{shape: object, name: t.Name}
}

func keepsUnknown(s *props) bool {
	return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields ||
		s.AdditionalProperties != nil && s.AdditionalProperties.Allows
}

// addStruct gives t the fields of s, and declares it ahead of the types they need.
func (m *model) addStruct(t *structType, s *props, path string) {
	m.Structs = append(m.Structs, t)
	names := newScope(reservedFields(t.Root)...)
	var extra []string
	if keepsUnknown(s) {
		extra = append(extra, "fields that the schema does not name")
	}
	properties := ownProperties(s, t.Root)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if !fitsTag(key) {
			extra = append(extra, strconv.Quote(key)+", which no struct tag can name")
			continue
		}
		property := properties[key]
		f := field{
			Name: names.claim(exported(key)),
			Key:  key,
			// A zero that is always sent would keep the server from applying its default.
			Optional: !slices.Contains(s.Required, key) || property.Default != nil,
		}
		at := place{t.Name + f.Name, path + "." + key}
		f.Doc = fieldDoc(f.Name, &property, at.path)
		if s.XEmbeddedResource && key == "metadata" {
			f.Type = goType{shape: object, name: "metav1.ObjectMeta"}
		} else {
			f.Type = m.typeOf(&property, at)
		}
		if f.Optional || property.Nullable {
			f.Type = f.Type.nilable()
		}
		if f.Optional && property.Nullable {
			extra = append(extra, "an explicit null for "+strconv.Quote(key))
		}
		t.Fields = append(t.Fields, f)
	}
	if len(extra) > 0 {
		t.ExtraDoc = extraField + " holds what the fields above cannot. They win if both are set.\n  - " + strings.Join(extra, "\n  - ")
	}
}

// ownProperties returns the properties that need a field. The API server keeps
// apiVersion, kind and metadata of any whole object, whatever its schema says.
func ownProperties(s *props, root bool) map[string]props {
	properties := map[string]props{}
	maps.Copy(properties, s.Properties)
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		if _, declared := properties[key]; root {
			delete(properties, key)
		} else if s.XEmbeddedResource && !declared {
			properties[key] = props{Type: "string"}
		}
	}
	return properties
}

// reservedFields are the names that would clash with a method, or hide one of
// those that make a kind a Kubernetes object.
func reservedFields(root bool) []string {
	names := []string{"DeepCopy", "DeepCopyInto", "MarshalJSON", "UnmarshalJSON", extraField}
	if !root {
		return names
	}
	t := reflect.TypeFor[metav1.PartialObjectMetadata]()
	for _, f := range reflect.VisibleFields(t) {
		names = append(names, f.Name)
	}
	for method := range reflect.PointerTo(t).Methods() {
		if strings.HasPrefix(method.Name, "Get") || strings.HasPrefix(method.Name, "Set") {
			names = append(names, method.Name)
		}
	}
	return append(names, "DeepCopyObject", "GroupVersionKind")
}

func fieldDoc(name string, s *props, path string) string {
	doc := cmp.Or(strings.TrimSpace(s.Description), name+" is "+path+".")
	if s.Format == "date-time" {
		doc += "\n\nIt is written as in RFC 3339."
	}
	if s.Default != nil && string(s.Default.Raw) != "{}" {
		doc += "\n\nThe default is " + string(s.Default.Raw) + "."
	}
	return doc
}

// scalarType returns base, or declares an enum of it.
func (m *model) scalarType(base string, s *props, at place) goType {
	values := enumValues(base, s.Enum)
	if len(values) == 0 {
		return goType{name: base}
	}
	enum := enumType{Name: m.names.claim(at.name), Base: base}
	enum.Doc = fmt.Sprintf("%s is the type of %s.", enum.Name, at.path)
	for _, value := range values {
		enum.Values = append(enum.Values, constant{m.names.claim(enum.Name + value.Name), value.Literal})
	}
	m.Enums = append(m.Enums, enum)
	return goType{name: enum.Name}
}

// enumValues leaves out repeats, and what base cannot hold, such as null.
func enumValues(base string, enum []apiextensionsv1.JSON) []constant {
	var values []constant
	seen := map[constant]bool{}
	for _, value := range enum {
		if c, ok := constantOf(base, value.Raw); ok && !seen[c] {
			seen[c] = true
			values = append(values, c)
		}
	}
	return values
}

func constantOf(base string, raw []byte) (constant, bool) {
	if base == "string" {
		var text *string
		if json.Unmarshal(raw, &text) != nil || text == nil {
			return constant{}, false
		}
		return constant{camel(*text), strconv.Quote(*text)}, true
	}
	bits := 64
	if base == "int32" {
		bits = 32
	}
	n, err := strconv.ParseInt(string(raw), 10, bits)
	literal := strconv.FormatInt(n, 10)
	return constant{strings.Replace(literal, "-", "Minus", 1), literal}, err == nil
}
