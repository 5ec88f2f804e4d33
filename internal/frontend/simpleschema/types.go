package simpleschema

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/suggest"
)

var (
	scalars = map[string]string{"string": "string", "integer": "integer", "boolean": "boolean", "float": "number"}
	// aliases give way to named types, which could always have these names.
	aliases = map[string]string{"number": "number", "int": "integer", "bool": "boolean"}
)

// declaration parses "type | markers".
func (p *parser) declaration(text string, path []string) field {
	typeText, markerText, hasMarkers := strings.Cut(text, "|")
	out := p.fieldType(strings.TrimSpace(typeText), path, 0)
	// An unknown type is the last word of the text, after any list or map.
	if last := len(p.errs) - 1; last >= 0 && p.errs[last].Suggestion != "" && slices.Equal(p.errs[last].Path, fieldpath.Names(path)) {
		end := len(strings.TrimRightFunc(typeText, unicode.IsSpace))
		p.errs[last].Offset, p.errs[last].End = end-p.errs[last].End, end
	}
	out.bytes += len(markerText)
	if !hasMarkers {
		return out
	}
	markers, err := scanMarkers(markerText)
	if err != nil {
		p.fail(path, err.message, err.hint)
	}
	for _, err := range applyMarkers(&out, markers) {
		p.fail(path, err.message, err.hint)
		if at := strings.Index(markerText, err.word+"="); err.meant != "" && at >= 0 {
			p.suggest(err.meant, err.word, len(typeText)+1+at)
		}
	}
	return out
}

func (p *parser) fieldType(text string, path []string, depth int) field {
	if depth > p.maxDepth {
		p.fail(path, fmt.Sprintf("lists and maps are nested more than %d deep", p.maxDepth), "declare the inner part as object")
		p.errs[len(p.errs)-1].Code = CodeDepth
		return anything()
	}
	if rest, ok := strings.CutPrefix(text, "[]"); ok {
		item := p.fieldType(strings.TrimSpace(rest), path, depth+1)
		return around(item, apiextensionsv1.JSONSchemaProps{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item.schema}})
	}
	if rest, ok := strings.CutPrefix(text, "map["); ok {
		key, rest, closed := strings.Cut(rest, "]")
		if !closed || strings.TrimSpace(key) != "string" {
			p.fail(path, "the keys of a map must be strings", "write map[string] and then the type of the values")
			return anything()
		}
		value := p.fieldType(strings.TrimSpace(rest), path, depth+1)
		return around(value, apiextensionsv1.JSONSchemaProps{
			Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &value.schema},
		})
	}
	return p.plainType(text, path)
}

func around(inner field, schema apiextensionsv1.JSONSchemaProps) field {
	return field{schema: schema, bytes: inner.bytes + nodeBytes, levels: inner.levels + 1}
}

func (p *parser) plainType(name string, path []string) field {
	out := field{bytes: nodeBytes}
	_, declared := p.types[name]
	switch {
	case scalars[name] != "":
		out.schema.Type = scalars[name]
	case name == "object":
		out.schema.Type, out.schema.XPreserveUnknownFields = "object", new(true)
	case declared:
		return p.named(name, path)
	case kubernetesTypes[name] != nil:
		out.schema = kubernetesTypes[name]()
	case aliases[name] != "":
		out.schema.Type = aliases[name]
	case name == "":
		p.fail(path, "the type is missing", "write a type such as string")
		return anything()
	default:
		hint, meant := p.typeHint(name)
		if meant != "" {
			hint = fmt.Sprintf("did you mean %.80q?", meant)
		}
		if p.fail(path, fmt.Sprintf("unknown type %.80q", name), hint); meant != "" {
			p.suggest(meant, name, 0)
		}
		return anything()
	}
	return out
}

// typeHint returns a remedy for an unknown type, or else the type that was probably meant.
func (p *parser) typeHint(name string) (hint, meant string) {
	switch {
	case name == "array" || name == "list":
		return `write "[]string", with the quotes and the type of the items`, ""
	case name == "map":
		return "write map[string]string, with the type of the values", ""
	case name == "int32" || name == "int64":
		return "", "integer"
	case name == "double" || name == "float64":
		return "", "float"
	case strings.HasPrefix(name, "${") || strings.HasPrefix(name, "$<"):
		return "expressions belong in schema.status and in templates; spec declares types", ""
	case strings.HasSuffix(name, "[]"):
		return "", "[]" + strings.TrimSuffix(name, "[]")
	case strings.Contains(name, "="):
		return "put | between the type and its markers", ""
	}
	// Each search reads all names, so a flood of mistakes would take quadratic time.
	if len(p.errs) < 100 {
		meant = suggest.Closest(name, slices.Concat(p.typeNames, builtinNames))
	}
	return "use " + strings.Join(builtinNames, ", ") + ", []T, map[string]T or a name from schema.types or schema.imports; a value goes after | default=", meant
}

var (
	openAPITypes    = []string{"string", "integer", "number", "boolean", "object", "array"}
	openAPIKeywords = []string{
		"type", "items", "properties", "additionalProperties", "required", "default", "description", "enum", "format",
		"pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems",
	}
)

// explainOpenAPI replaces the errors within a mapping by a single one, if the
// mapping is an OpenAPI schema. One without errors stands: a field may be called "type".
func (p *parser) explainOpenAPI(nodes map[string]any, path []string, firstError int) bool {
	declared, _ := nodes["type"].(string)
	if !slices.Contains(openAPITypes, declared) {
		return false
	}
	for key := range nodes {
		if !slices.Contains(openAPIKeywords, key) {
			return false
		}
	}
	inside := func(e diagnostic.Diagnostic) bool {
		return len(e.Path) > len(path) && slices.Equal(e.Path[:len(path)], fieldpath.Names(path))
	}
	if !slices.ContainsFunc(p.errs[firstError:], inside) {
		return false
	}
	p.errs = append(p.errs[:firstError], slices.DeleteFunc(p.errs[firstError:], inside)...)
	name := path[len(path)-1]
	hint := fmt.Sprintf("write it on one line, as in %s: %s | description=\"...\"", name, declared)
	switch declared {
	case "array":
		items, _ := nodes["items"].(map[string]any)
		hint = fmt.Sprintf(`write %s: "[]Name", and declare the fields of Name under schema.types`, name)
		if item, _ := items["type"].(string); item != "object" && item != "array" && slices.Contains(openAPITypes, item) {
			hint = fmt.Sprintf(`write %s: "[]%s"`, name, item)
		}
	case "object":
		hint = fmt.Sprintf("nest the fields right under %s, without type and properties", name)
	}
	p.fail(path, fmt.Sprintf("\"type: %s\" is OpenAPI, but fields are declared in SimpleSchema", declared), hint)
	return true
}
