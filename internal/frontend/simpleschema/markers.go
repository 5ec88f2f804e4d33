package simpleschema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/suggest"
)

// allowedOn lists the markers that suit only some types.
var allowedOn = map[string][]string{
	"enum":    {"string", "integer"},
	"pattern": {"string"}, "minLength": {"string"}, "maxLength": {"string"},
	"minItems": {"array"}, "maxItems": {"array"}, "uniqueItems": {"array"}, "listType": {"array"}, "listMapKey": {"array"},
}

// marking lays markers over a field.
type marking struct {
	*apiextensionsv1.JSONSchemaProps
	required, unique bool
	listType         string
	notes            notes
	// inherited counts the rules that came with a named type, which message= leaves alone.
	inherited int
	// message was given before any rule, and waits for the next.
	message string
}

func applyMarkers(f *field, markers []marker) (mistakes []*mistake) {
	// Other uses of a named type share these slices.
	f.schema.XValidations = slices.Clip(f.schema.XValidations)
	f.schema.XListMapKeys = slices.Clip(f.schema.XListMapKeys)

	m := marking{JSONSchemaProps: &f.schema, notes: readNotes(f.schema.Description), inherited: len(f.schema.XValidations)}
	for _, marker := range markers {
		if err := m.apply(marker); err != nil {
			mistakes = append(mistakes, err)
		}
	}
	if err := m.settleListType(); err != nil {
		mistakes = append(mistakes, err)
	}
	if m.message != "" && len(mistakes) == 0 {
		mistakes = append(mistakes, mistakef("put it after a validation= marker", "message= belongs to no rule"))
	}
	f.schema.Description = m.notes.String()
	f.required = f.required || m.required
	return mistakes
}

func (m *marking) apply(marker marker) *mistake {
	key := marker.key
	if !slices.Contains(markerKeys, key) {
		return unknownMarker(key)
	}
	if m.Type == "" && !m.XIntOrString && key != "required" && key != "sensitive" {
		return nil // The type is wrong, and that is reported.
	}
	if name := TypeName(m.JSONSchemaProps); (key == "minimum" || key == "maximum") && (name == "quantity" || name == "duration" || name == "timestamp") {
		return mistakef(fmt.Sprintf("write a rule, such as validation=%q", boundExamples[name]), "marker %s is for numbers, not for a %s", key, name)
	}
	if types, ok := allowedOn[key]; ok && !slices.Contains(types, m.Type) {
		return mistakef("markers apply to the outermost type; to constrain items, declare their type under schema.types",
			"marker %s is for %s fields, not for %s", key, strings.Join(types, " and "), TypeName(m.JSONSchemaProps))
	}
	if len(marker.extra) > 0 && !m.takesWords(marker) {
		return notAMarker(marker.extra[0])
	}
	if wanted := m.set(key, marker.value); wanted != "" {
		return mistakef("", "%s must be %s, not %.80q", key, wanted, marker.value)
	}
	return nil
}

func unknownMarker(key string) *mistake {
	unknown := mistakef("if it is part of a value, put that in double quotes; the markers are "+strings.Join(markerKeys, ", "), "unknown marker %.80q", key)
	near := map[string]string{"min": "minimum", "max": "maximum", "desc": "description", "regex": "pattern"}[key]
	if near == "" {
		near = suggest.Closest(key, markerKeys)
	}
	if near != "" {
		unknown.hint, unknown.word, unknown.meant = fmt.Sprintf("did you mean %q?", near), key, near
	}
	return unknown
}

// takesWords says whether an unquoted value may run on over several words.
func (m *marking) takesWords(marker marker) bool {
	switch marker.key {
	case "description", "validation", "message", "deprecated":
		return true
	case "default":
		// "default=a required" is a forgotten "=true" far more often than a text.
		return m.Type == "string" && (len(marker.extra) > 1 || !isFlag(marker.extra[0]))
	case "enum":
		return !slices.ContainsFunc(strings.Split(marker.value, ","), func(item string) bool { return len(strings.Fields(item)) > 1 })
	}
	return false
}

// set applies one marker. For a bad value it says what is wanted.
func (m *marking) set(key, value string) (wanted string) {
	switch key {
	case "required", "immutable", "uniqueItems", "sensitive":
		return m.setFlag(key, value)
	case "default":
		m.Default, wanted = jsonValue(m.typeOfText(value), value)
	case "description":
		m.notes.describe(value)
	case "deprecated":
		m.notes.deprecate(value)
	case "message":
		return m.setMessage(value)
	case "minimum":
		m.Minimum, wanted = number(value)
	case "maximum":
		m.Maximum, wanted = number(value)
	case "minLength":
		m.MinLength, wanted = count(value)
	case "maxLength":
		m.MaxLength, wanted = count(value)
	case "minItems":
		m.MinItems, wanted = count(value)
	case "maxItems":
		m.MaxItems, wanted = count(value)
	case "enum":
		m.Enum, wanted = enum(m.Type, value)
	case "pattern":
		if _, err := regexp.Compile(value); err != nil {
			return fmt.Sprintf("an RE2 expression (%.120v)", err)
		} else if value == "" {
			return "an RE2 expression"
		}
		m.Pattern = value
	case "validation":
		if strings.TrimSpace(value) == "" {
			return "a CEL rule"
		}
		m.addRule(value, RuleMessage(value))
	case "listType":
		if value != "atomic" && value != "set" && value != "map" {
			return "atomic, set or map"
		}
		m.listType = value
	case "listMapKey":
		if value == "" || slices.Contains(m.XListMapKeys, value) {
			return "a field that is not yet a key"
		}
		m.XListMapKeys = append(m.XListMapKeys, value)
	}
	return wanted
}

func (m *marking) setFlag(key, value string) (wanted string) {
	on, err := strconv.ParseBool(value)
	switch {
	case err != nil:
		return "true or false"
	case key == "required":
		m.required = on
	case key == "uniqueItems":
		m.unique = on
	case key == "sensitive":
		m.notes.sensitive = on
	case on:
		m.addRule(ImmutableRule, "field is immutable")
	}
	return ""
}

// ImmutableRule is what the marker immutable stands for.
const ImmutableRule = "self == oldSelf"

// RuleMessage is the message of a rule whose author gave none. The API server takes no line breaks in one.
func RuleMessage(rule string) string { return "validation failed: " + oneLine(rule) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (m *marking) addRule(rule, message string) {
	m.XValidations = append(m.XValidations, apiextensionsv1.ValidationRule{Rule: rule, Message: cmp.Or(m.message, message)})
	m.message = ""
}

func (m *marking) setMessage(text string) (wanted string) {
	switch text = oneLine(text); {
	case text == "":
		return "a text"
	case len(m.XValidations) > m.inherited:
		m.XValidations[len(m.XValidations)-1].Message = text
	default:
		m.message = text
	}
	return ""
}

// typeOfText says how to read a marker's value, which for an int-or-string depends on the value.
func (m *marking) typeOfText(text string) string {
	if !m.XIntOrString {
		return m.Type
	}
	if _, wanted := count(text); wanted == "" {
		return "integer"
	}
	return "string"
}

func (m *marking) settleListType() *mistake {
	if m.unique {
		if m.listType != "" && m.listType != "set" {
			return mistakef("keep one of them", "uniqueItems=true means listType=set, which contradicts listType=%s", m.listType)
		}
		m.listType = "set"
	}
	if m.listType != "" {
		m.XListType = new(m.listType)
	}
	if len(m.XListMapKeys) > 0 && (m.XListType == nil || *m.XListType != "map") {
		return mistakef("add listType=map", "listMapKey is only for lists of type map")
	}
	return nil
}

func number(text string) (*float64, string) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return nil, "a number"
	}
	return &n, ""
}

func count(text string) (*int64, string) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, "an integer"
	}
	return &n, ""
}

func enum(fieldType, text string) (values []apiextensionsv1.JSON, wanted string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		value, wanted := jsonValue(fieldType, item)
		if item == "" || wanted != "" {
			return nil, "a list of " + fieldType + "s with commas between them"
		}
		values = append(values, *value)
	}
	return values, ""
}

// jsonValue reads text as a value of the given type.
func jsonValue(fieldType, text string) (_ *apiextensionsv1.JSON, wanted string) {
	var value any
	switch fieldType {
	case "string":
		// JSON's escapes count. A text that JSON cannot read is meant as it stands.
		if quoted := []byte(`"` + text + `"`); json.Valid(quoted) {
			return &apiextensionsv1.JSON{Raw: quoted}, ""
		}
		value = text
	case "integer":
		value, wanted = count(text)
	case "number":
		value, wanted = number(text)
	case "boolean":
		on, err := strconv.ParseBool(text)
		if err != nil {
			return nil, "true or false"
		}
		value = on
	default:
		if text == "null" {
			return nil, "" // No default, not even the {} that a named type brings along.
		}
		if !json.Valid([]byte(text)) {
			return nil, "JSON, with its keys and strings in double quotes"
		}
		return &apiextensionsv1.JSON{Raw: []byte(text)}, ""
	}
	if wanted != "" {
		return nil, wanted
	}
	raw, _ := json.Marshal(value) // Strings, booleans and finite numbers always marshal.
	return &apiextensionsv1.JSON{Raw: raw}, ""
}
