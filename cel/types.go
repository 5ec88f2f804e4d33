package cel

import (
	"cmp"
	"slices"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"
)

// A static type is a *Schema, so that nothing has to be built from a CRD before
// it can be used. The types that no OpenAPI schema has get Type names of their own.
var (
	dynType       = &Schema{}
	boolType      = &Schema{Type: "boolean"}
	intType       = &Schema{Type: "integer"}
	uintType      = &Schema{Type: string(kindUint)}
	doubleType    = &Schema{Type: "number"}
	stringType    = &Schema{Type: "string"}
	bytesType     = &Schema{Type: "string", Format: "byte"}
	timestampType = &Schema{Type: "string", Format: "date-time"}
	durationType  = &Schema{Type: "string", Format: "duration"}
	quantityType  = &Schema{Format: FormatQuantity, Verbatim: true}
	nullType      = &Schema{Type: string(kindNull)}
	nothingType   = &Schema{Type: string(kindNothing)}
	conditionType = &Schema{Type: "object", Properties: map[string]*Schema{
		"type": stringType, "status": stringType, "reason": stringType, "message": stringType,
	}}
)

// Below this depth a type counts as dyn, which ends the walk of a schema that contains itself.
const maxTypeDepth = 48

type kind string

const (
	kindDyn       kind = "dyn"
	kindBool      kind = "bool"
	kindInt       kind = "int"
	kindUint      kind = "uint"
	kindDouble    kind = "double"
	kindString    kind = "string"
	kindBytes     kind = "bytes"
	kindTimestamp kind = "timestamp"
	kindDuration  kind = "duration"
	kindQuantity  kind = "quantity"
	kindNull      kind = "null"
	kindList      kind = "list"
	kindMap       kind = "map"
	kindObject    kind = "object"
	kindOptional  kind = "optional" // of Items
	kindOpaque    kind = "opaque"   // such as a URL; Format names it
	kindNothing   kind = "nothing"  // the items of [], which give way to any other type
)

func kindOf(s *Schema) kind {
	if s == nil {
		return kindDyn
	}
	if s.Verbatim && s.Format == FormatQuantity {
		return kindQuantity
	}
	switch s.Type {
	case "string":
		return kindOfString(s.Format)
	case "integer":
		return kindInt
	case "number":
		return kindDouble
	case "boolean":
		return kindBool
	case "array":
		return kindList
	case "object":
		if s.Values != nil && len(s.Properties) == 0 {
			return kindMap
		}
		return kindObject
	case string(kindUint), string(kindNull), string(kindOptional), string(kindOpaque), string(kindNothing):
		return kind(s.Type)
	}
	return kindDyn
}

func kindOfString(format string) kind {
	switch format {
	case "byte":
		return kindBytes
	case "date", "date-time":
		return kindTimestamp
	case "duration":
		return kindDuration
	case FormatIntOrString:
		return kindDyn
	}
	return kindString
}

// unknown reports whether a value of this kind may turn out to be anything.
func (k kind) unknown() bool { return k == kindDyn || k == kindNothing }

// hasFields reports whether a value of this kind is a JSON object.
func (k kind) hasFields() bool { return k == kindMap || k == kindObject }

// readsAsText reports whether a value of this kind becomes text where text is wanted.
func (k kind) readsAsText() bool {
	return k == kindString || k == kindInt || k == kindUint || k == kindDouble || k == kindBool
}

// keepsText reports whether a value of this type has a text of its own to be written as.
func (s *Schema) keepsText() bool { return s != nil && s.Verbatim }

func listOf(item *Schema) *Schema { return &Schema{Type: "array", Items: item} }

func optionalOf(value *Schema) *Schema { return &Schema{Type: string(kindOptional), Items: value} }

func mapOf(key, value *Schema) *Schema {
	m := &Schema{Type: "object", Values: cmp.Or(value, dynType)}
	if kindOf(key) != kindString {
		m.keys = cmp.Or(key, dynType)
	}
	return m
}

func unwrapOptional(s *Schema) (*Schema, bool) {
	if kindOf(s) == kindOptional {
		return s.Items, true
	}
	return s, false
}

// entryTypes views a map or an object as a map.
func entryTypes(s *Schema) (key, value *Schema) {
	if kindOf(s) == kindObject {
		return stringType, dynType
	}
	return cmp.Or(s.keys, stringType), s.Values
}

// field finds a field of a map or an object by the name that an expression
// uses, and returns the name that it has in JSON.
func (s *Schema) field(name string) (jsonName string, schema *Schema, ok bool) {
	if s == nil {
		return name, nil, true
	}
	if schema, ok := s.Properties[name]; ok {
		return name, schema, true
	}
	if strings.Contains(name, "__") {
		plain, _ := apiservercel.Unescape(name)
		if schema, ok := s.Properties[plain]; ok {
			return plain, schema, true
		}
	}
	return name, s.Values, s.Values != nil || s.Open || len(s.Properties) == 0
}

func typeName(s *Schema) string { return nestedTypeName(s, 0) }

func nestedTypeName(s *Schema, depth int) string {
	const deepest = 4
	switch k := kindOf(s); {
	case depth > deepest:
		return "…"
	case s == conditionType:
		return "Condition"
	case k == kindList, k == kindOptional:
		return string(k) + "(" + nestedTypeName(s.Items, depth+1) + ")"
	case k == kindMap:
		key, value := entryTypes(s)
		return "map(" + nestedTypeName(key, depth+1) + ", " + nestedTypeName(value, depth+1) + ")"
	case k == kindOpaque:
		return s.Format
	case k == kindNothing:
		return string(kindDyn)
	default:
		return string(k)
	}
}

// jsonSchema describes the JSON that a value of a type is written as.
func jsonSchema(s *Schema, depth int) *Schema {
	if depth > maxTypeDepth {
		return nil
	}
	switch kindOf(s) {
	case kindDyn, kindNothing, kindNull, kindOpaque:
		return nil
	case kindOptional:
		return jsonSchema(s.Items, depth+1)
	case kindUint:
		return &Schema{Type: "integer"}
	case kindList:
		return listOf(jsonSchema(s.Items, depth+1))
	case kindMap:
		return mapOf(stringType, jsonSchema(s.Values, depth+1))
	default:
		return s
	}
}

// statusSchema gives the types that kro gives, since a CRD that it made must
// not change when we take over. outer holds the types that enclose s.
func statusSchema(s *Schema, outer []*Schema) *Schema {
	if len(outer) > maxTypeDepth || slices.Contains(outer, s) {
		return nil
	}
	inner := append(slices.Clip(outer), s)
	switch kindOf(s) {
	case kindBool, kindInt, kindDouble, kindString:
		return &Schema{Type: s.Type}
	case kindUint:
		return &Schema{Type: "integer"}
	case kindQuantity:
		return &Schema{Type: "string"}
	case kindBytes:
		return &Schema{Type: "string", Format: "byte"}
	case kindTimestamp:
		if slices.ContainsFunc(outer, func(o *Schema) bool { return kindOf(o) == kindObject }) {
			return nil
		}
		return &Schema{Type: "string", Format: "date-time"}
	case kindList:
		return listOf(statusSchema(s.Items, inner))
	case kindMap:
		return &Schema{Type: "object", Values: cmp.Or(statusSchema(s.Values, inner), &Schema{})}
	case kindObject:
		object := &Schema{Type: "object", Open: s.Open || s.Values != nil || len(s.Properties) == 0}
		if len(s.Properties) > 0 {
			object.Properties = make(map[string]*Schema, len(s.Properties))
		}
		for name, property := range s.Properties {
			object.Properties[name] = statusSchema(property, inner)
		}
		return object
	default:
		return nil
	}
}
