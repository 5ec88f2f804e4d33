package jsonschema

import (
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/frontend/simpleschema"
)

type props = apiextensionsv1.JSONSchemaProps

// schema is the part of JSON Schema, draft 7, that a CRD needs.
type schema struct {
	Comment     string `json:"$comment,omitempty"`
	Dialect     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Deprecation is the keyword by which editors strike a field through. Draft 7 has none of its own.
	Deprecation string `json:"deprecationMessage,omitempty"`
	// Type is one name or a list of them.
	Type    any                   `json:"type,omitempty"`
	Default *apiextensionsv1.JSON `json:"default,omitempty"`
	Bounds
	Required   []string           `json:"required,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	// AdditionalProperties is false or a *schema.
	AdditionalProperties any       `json:"additionalProperties,omitempty"`
	Items                *schema   `json:"items,omitempty"`
	AllOf                []*schema `json:"allOf,omitempty"`
	AnyOf                []*schema `json:"anyOf,omitempty"`
	OneOf                []*schema `json:"oneOf,omitempty"`
	Not                  *schema   `json:"not,omitempty"`
	If                   *schema   `json:"if,omitempty"`
	Then                 *schema   `json:"then,omitempty"`
}

// Bounds are the keywords that limit one value.
type Bounds struct {
	Enum             []apiextensionsv1.JSON `json:"enum,omitempty"`
	Minimum          *float64               `json:"minimum,omitempty"`
	ExclusiveMinimum *float64               `json:"exclusiveMinimum,omitempty"`
	Maximum          *float64               `json:"maximum,omitempty"`
	ExclusiveMaximum *float64               `json:"exclusiveMaximum,omitempty"`
	MultipleOf       *float64               `json:"multipleOf,omitempty"`
	MinLength        *int64                 `json:"minLength,omitempty"`
	MaxLength        *int64                 `json:"maxLength,omitempty"`
	Pattern          string                 `json:"pattern,omitempty"`
	Format           string                 `json:"format,omitempty"`
	MinItems         *int64                 `json:"minItems,omitempty"`
	MaxItems         *int64                 `json:"maxItems,omitempty"`
	UniqueItems      bool                   `json:"uniqueItems,omitempty"`
	MinProperties    *int64                 `json:"minProperties,omitempty"`
	MaxProperties    *int64                 `json:"maxProperties,omitempty"`
}

// BoundsOf translates the limits of a CRD's schema, without those of its fields or items.
func BoundsOf(s *apiextensionsv1.JSONSchemaProps) Bounds {
	b := Bounds{
		Enum:    s.Enum,
		Minimum: s.Minimum, Maximum: s.Maximum, MultipleOf: s.MultipleOf,
		MinLength: s.MinLength, MaxLength: s.MaxLength, Pattern: portablePattern(s.Pattern),
		MinItems: s.MinItems, MaxItems: s.MaxItems, UniqueItems: s.XListType != nil && *s.XListType == "set",
		MinProperties: s.MinProperties, MaxProperties: s.MaxProperties,
	}
	if s.ExclusiveMinimum {
		b.Minimum, b.ExclusiveMinimum = nil, s.Minimum
	}
	if s.ExclusiveMaximum {
		b.Maximum, b.ExclusiveMaximum = nil, s.Maximum
	}
	// Other formats are unknown to JSON Schema or, like duration, mean something else there.
	if s.Format == "date-time" || s.Format == "date" {
		b.Format = s.Format
	}
	return b
}

func convert(s *props) *schema {
	if s == nil {
		return nil
	}
	out := &schema{
		Title: s.Title, Description: s.Description, Type: typeOf(s), Default: s.Default, Bounds: BoundsOf(s),
		AllOf: convertEach(s.AllOf), AnyOf: convertEach(s.AnyOf), OneOf: convertEach(s.OneOf), Not: convert(s.Not),
		Properties: map[string]*schema{}, Deprecation: simpleschema.Deprecation(s),
	}
	for name, property := range s.Properties {
		out.Properties[name] = convert(&property)
	}
	for _, name := range s.Required {
		// The API server applies defaults before it looks for what is required.
		if s.Properties[name].Default == nil {
			out.Required = append(out.Required, name)
		}
	}
	if s.Items != nil {
		out.Items = convert(s.Items.Schema)
	}
	if s.XEmbeddedResource {
		addObjectFields(out)
	}
	switch more := s.AdditionalProperties; {
	case more != nil && more.Schema != nil:
		out.AdditionalProperties = convert(more.Schema)
	case more != nil && more.Allows, s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields:
	case s.Type == "object":
		// The branches of anyOf and its kin have no type, so they stay open.
		out.AdditionalProperties = false
	}
	if s.Nullable {
		return allowNull(out)
	}
	return out
}

func convertEach(list []props) []*schema {
	var out []*schema
	for _, s := range list {
		out = append(out, convert(&s))
	}
	return out
}

func typeOf(s *props) any {
	types := []string{s.Type}
	switch {
	case s.XIntOrString:
		types = []string{"integer", "string"}
	case s.Type == "":
		return nil
	}
	if s.Nullable {
		return append(types, "null")
	}
	if len(types) == 1 {
		return types[0]
	}
	return types
}

// allowNull keeps anyOf and its kin from judging a null, as the API server does.
func allowNull(s *schema) *schema {
	if len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Not != nil {
		s.If = &schema{Not: &schema{Type: "null"}}
		s.Then = &schema{AllOf: s.AllOf, AnyOf: s.AnyOf, OneOf: s.OneOf, Not: s.Not}
		s.AllOf, s.AnyOf, s.OneOf, s.Not = nil, nil, nil, nil
	}
	return s
}

// oneOfTexts allows only these strings.
func oneOfTexts(texts ...string) *schema {
	s := &schema{Type: "string"}
	for _, text := range texts {
		raw, _ := json.Marshal(text) // a string always encodes
		s.Enum = append(s.Enum, apiextensionsv1.JSON{Raw: raw})
	}
	return s
}
