package backstage

import (
	"bytes"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/kube/openapi"
	"example.com/weft/internal/tool/generate/jsonschema"
)

// input is a JSON Schema, with react-jsonschema-form's hints mixed in as Backstage takes them.
type input struct {
	Title       string                `json:"title,omitempty"`
	Description string                `json:"description,omitempty"`
	Type        string                `json:"type,omitempty"`
	Default     *apiextensionsv1.JSON `json:"default,omitempty"`
	jsonschema.Bounds
	Field                string   `json:"ui:field,omitempty"`
	Widget               string   `json:"ui:widget,omitempty"`
	Options              ordered  `json:"ui:options,omitempty"`
	Required             []string `json:"required,omitempty"`
	Properties           ordered  `json:"properties,omitempty"`
	AdditionalProperties any      `json:"additionalProperties,omitempty"`
	Items                *input   `json:"items,omitempty"`
	AnyOf                []*input `json:"anyOf,omitempty"`
	If                   *input   `json:"if,omitempty"`
	Then                 *input   `json:"then,omitempty"`
	Else                 *input   `json:"else,omitempty"`
}

// pages returns the steps of the form.
func pages(a api, fields []*field, t target) []*input {
	identity := &input{Title: "Name", Required: []string{"name"}}
	identity.Properties = ordered{{"name", label("Name", "The name of the new "+a.Kind+".")}}
	if a.namespaced {
		namespace := label("Namespace", "The namespace to put it in, which must exist.")
		namespace.Default = &apiextensionsv1.JSON{Raw: []byte(`"default"`)}
		identity.Required = append(identity.Required, "namespace")
		identity.Properties = append(identity.Properties, member{"namespace", namespace})
	}
	all := []*input{identity}

	settings := &input{Title: "Settings"}
	for _, f := range fields {
		if f.schema.Type == "object" && len(f.fields) == 0 && f.element == nil && !isOpen(f.schema) {
			continue // nothing to ask
		}
		settings.Properties = append(settings.Properties, member{f.name, inputFor(f)})
		if f.needsInput() {
			settings.Required = append(settings.Required, f.name)
		}
	}
	if len(settings.Properties) > 0 {
		all = append(all, settings)
	}

	if len(t.project) == 0 {
		picker := &input{Title: "GitOps repository", Type: "string", Field: "RepoUrlPicker", Options: ordered{{"allowedHosts", []string{t.host}}}}
		all = append(all, &input{Title: "Repository", Required: []string{"repoUrl"}, Properties: ordered{{"repoUrl", picker}}})
	}
	return all
}

// label asks for a DNS label. An instance's own name could be longer and have
// dots, but it usually goes on to name Services and to fill label values.
func label(title, description string) *input {
	return &input{
		Title:       title,
		Description: description + " Lower-case letters, digits and hyphens, with no hyphen at either end.",
		Type:        "string",
		Bounds:      jsonschema.Bounds{MaxLength: new(int64(63)), Pattern: `^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`},
	}
}

func inputFor(f *field) *input {
	s := f.schema
	in := &input{Title: s.Title, Description: s.Description, Type: s.Type, Bounds: jsonschema.BoundsOf(s)}
	in.Enum = slices.DeleteFunc(slices.Clone(in.Enum), func(v apiextensionsv1.JSON) bool { return v.Raw == nil })
	if f.prefilled {
		in.Default = s.Default
	} else if f.hasDefault() {
		in.Description = strings.TrimSpace(in.Description + "\n\nThe default is " + string(s.Default.Raw) + ".")
	}
	switch {
	case openapi.IsQuantity(s) && (in.Default == nil || in.Default.Raw[0] == '"'):
		// Any quantity can be written as text, so the form need not ask which it is.
		in.Type = "string"
	case s.XIntOrString:
		in.Type, in.AnyOf = "", []*input{{Title: "Text", Type: "string"}, {Title: "Number", Type: "integer"}}
	case s.Type == "":
		in.AnyOf = []*input{
			{Title: "Text", Type: "string"}, {Title: "Number", Type: "number"}, {Title: "Yes or no", Type: "boolean"},
			{Title: "Object", Type: "object", AdditionalProperties: true}, {Title: "List", Type: "array", Items: &input{}},
		}
	case s.Type == "boolean" && in.Default == nil:
		// A checkbox cannot tell false from not given.
		in.Widget = "select"
	case s.Type == "string" && in.Default != nil && len(in.Enum) == 0 && bytes.Contains(in.Default.Raw, []byte(`\n`)):
		// A one-line input would drop the line breaks.
		in.Widget = "textarea"
	case s.Type == "array":
		in.setItems(f)
	case s.Type == "object":
		in.setProperties(f)
	}
	return in
}

func (in *input) setItems(f *field) {
	in.Items = &input{}
	if f.element != nil {
		in.Items = inputFor(f.element)
	}
	if in.UniqueItems && len(in.Items.Enum) > 0 {
		in.Widget = "checkboxes"
	}
	if f.mustBeGiven() && !f.dormant || f.prefilled || in.MinItems == nil {
		return
	}
	// Given minItems, the form would start with that many rows and insist on them.
	if *in.MinItems > 1 {
		in.If = &input{Type: "array", Bounds: jsonschema.Bounds{MinItems: new(int64(1))}}
		in.Then = &input{Bounds: jsonschema.Bounds{MinItems: in.MinItems}}
	}
	in.MinItems = nil
}

func (in *input) setProperties(f *field) {
	switch {
	case f.element != nil:
		in.AdditionalProperties = inputFor(f.element)
	case isOpen(f.schema):
		in.AdditionalProperties = true
	}
	for _, child := range f.fields {
		in.Properties = append(in.Properties, member{child.name, inputFor(child)})
		if !child.dormant && (child.mustBeGiven() || child.required && child.prefilled) {
			in.Required = append(in.Required, child.name)
		}
	}
	if f.skippable {
		// Given "required", the form would insist on those fields even in an untouched object.
		in.If, in.Else = untouched(f), completed(f)
	}
}

// untouched matches a value that nobody has filled. The form itself starts each list as [].
func untouched(f *field) *input {
	in := &input{}
	switch {
	case f.schema.Type == "array":
		in.MaxItems = new(int64(0))
	case f.schema.Type != "object":
		in.Enum = []apiextensionsv1.JSON{{Raw: []byte(`""`)}}
	case len(f.fields) == 0:
		in.MaxProperties = new(int64(0))
	}
	for _, child := range f.fields {
		in.Properties = append(in.Properties, member{child.name, untouched(child)})
	}
	return in
}

// completed matches a value that has all the input it needs.
func completed(f *field) *input {
	in := &input{Bounds: jsonschema.Bounds{MinItems: f.schema.MinItems}}
	for _, child := range f.fields {
		if !child.needsInput() {
			continue
		}
		in.Required = append(in.Required, child.name)
		if child.element != nil || len(child.fields) > 0 {
			in.Properties = append(in.Properties, member{child.name, completed(child)})
		}
	}
	return in
}

// isOpen says whether an object takes fields that its schema does not name.
func isOpen(s *props) bool {
	return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields || s.AdditionalProperties != nil && s.AdditionalProperties.Allows
}
