package backstage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// field is one value of the form, and of the manifest. The form and the
// skeleton are both made from this tree, so they cannot disagree.
type field struct {
	name     string
	schema   *props
	required bool
	// prefilled is true if the form starts with the field's default.
	prefilled bool
	// skippable is true for an object that has required fields but may be left out whole.
	skippable bool
	// dormant is true within a skippable object.
	dormant bool
	// fields are an object's, the required ones first.
	fields []*field
	// element stands for the items of a list or the values of a map.
	element *field
}

// mustBeGiven says whether the API server refuses an object without the field.
func (f *field) mustBeGiven() bool { return f.required && f.schema.Default == nil }

// needsInput says whether a person has to fill something in. A required list or
// object that may be empty is simply written so.
func (f *field) needsInput() bool {
	switch s := f.schema; {
	case !f.mustBeGiven():
		return false
	case s.Type == "array":
		return s.MinItems != nil && *s.MinItems > 0
	case s.Type == "object":
		return slices.ContainsFunc(f.fields, (*field).needsInput)
	default:
		return true
	}
}

// planDefaults decides which defaults the form fills in. It fills in none within
// a skippable object, since that would make the object present.
func (f *field) planDefaults(dormant bool) {
	f.dormant = dormant
	f.prefilled = !dormant && f.hasDefault() && !hasReservedKey(f.schema.Default.Raw)
	f.skippable = !f.mustBeGiven() && !f.prefilled && slices.ContainsFunc(f.fields, (*field).mustBeGiven)
	for _, child := range f.fields {
		child.planDefaults(dormant || f.skippable)
	}
	if f.element != nil {
		f.element.planDefaults(false)
	}
}

// hasDefault overlooks the {} by which an object passes on its fields' defaults.
func (f *field) hasDefault() bool {
	value := f.schema.Default
	return value != nil && value.Raw != nil && string(value.Raw) != "{}"
}

var (
	// reservedNames mean something to Backstage wherever they are a key: its
	// templating refuses the first three, and its catalog reads a file for the others.
	reservedNames = []string{"__proto__", "constructor", "prototype", "$json", "$text", "$yaml", "$openapi", "$asyncapi"}
	// pageNames are the parameters that the form has beside the kind's own top-level fields.
	pageNames = []string{"name", "namespace", "repoUrl"}
)

func hasReservedKey(raw []byte) bool {
	var value any
	if json.Unmarshal(raw, &value) != nil {
		return true
	}
	// Encoding again gives each key one spelling, and escapes the quotes within strings.
	canonical, err := json.Marshal(value)
	return err != nil || slices.ContainsFunc(reservedNames, func(name string) bool {
		return bytes.Contains(canonical, []byte(`"`+name+`":`))
	})
}

// fieldReader builds the tree, and notes what it has to leave out.
type fieldReader struct {
	warnings []string
	err      error
}

// rootFields returns spec, and whatever else a kind has at its top for users to set.
func (r *fieldReader) rootFields(root *props) []*field {
	own := *root
	own.Properties = maps.Clone(root.Properties)
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(own.Properties, name)
	}
	// An instance without a spec would get none of its defaults, and is of no use.
	own.Required = append([]string{"spec"}, root.Required...)
	fields := r.fields(&own, "", slices.Concat(reservedNames, pageNames))
	for _, f := range fields {
		f.planDefaults(false)
	}
	return fields
}

func (r *fieldReader) fields(s *props, prefix string, reserved []string) []*field {
	var first, rest []*field
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		f := &field{name: name, schema: new(s.Properties[name]), required: slices.Contains(s.Required, name)}
		switch path := prefix + name; {
		case slices.Contains(reserved, name) && f.mustBeGiven():
			r.err = cmp.Or(r.err, fmt.Errorf("the required field %s has a name that a Backstage form cannot hold; rename it, or give it a default", path))
		case slices.Contains(reserved, name):
			r.warnings = append(r.warnings, fmt.Sprintf("the form leaves out %s, since it cannot hold a field of that name", path))
		case f.required:
			first = append(first, r.fill(f, path))
		default:
			rest = append(rest, r.fill(f, path))
		}
	}
	return append(first, rest...)
}

func (r *fieldReader) fill(f *field, path string) *field {
	switch s := f.schema; {
	case s.Items != nil && s.Items.Schema != nil:
		f.element = r.fill(&field{schema: s.Items.Schema, required: true}, path+"[*]")
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		f.element = r.fill(&field{schema: s.AdditionalProperties.Schema, required: true}, path+"[*]")
	default:
		f.fields = r.fields(s, path+".", reservedNames)
	}
	return f
}
