// Package simpleschema turns the short field declarations of a definition, such
// as "integer | default=3", into an OpenAPI schema.
package simpleschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

const (
	defaultMaxDepth = 16
	// maxLevels bounds the nesting of fields, and the chain of types that refer to each other.
	maxLevels = 200
	// maxBytes is the most that an API server takes in one request. A few types
	// that each use the next twice would otherwise expand beyond any memory.
	maxBytes = 3 << 20
	// nodeBytes is about what the smallest schema takes as JSON.
	nodeBytes = 20
)

// CodeDepth is the code of a mistake that a larger maxDepth would mend. No other has one.
const CodeDepth = "depth"

// Parse returns the schema of spec, whose fields may use the named types. A
// type is a declaration, or a finished JSONSchemaProps if it was imported.
// maxDepth bounds the lists and maps around one type; 0 means 16.
//
// All mistakes are returned, in a stable order, with paths that start at spec or
// types. The schema is usable even then: a field whose type is wrong allows
// any value, so that it causes no further errors.
func Parse(spec, types map[string]any, maxDepth int) (apiextensionsv1.JSONSchemaProps, []diagnostic.Diagnostic) {
	if maxDepth <= 0 {
		maxDepth = defaultMaxDepth
	}
	p := &parser{types: types, maxDepth: maxDepth, built: map[string]field{}, typeNames: slices.Sorted(maps.Keys(types))}
	for _, name := range p.typeNames {
		p.named(name, nil)
	}
	root := p.mapping(spec, []string{"spec"})
	switch {
	case root.bytes > maxBytes:
		p.fail([]string{"spec"}, fmt.Sprintf("the schema is larger than %d MiB once its types are expanded", maxBytes>>20),
			"declare the largest parts as object")
		root = anything()
	case root.levels > maxLevels:
		p.tooDeep([]string{"spec"})
		root = anything()
	}
	slices.SortStableFunc(p.errs, func(a, b diagnostic.Diagnostic) int {
		return slices.CompareFunc(a.Path, b.Path, func(a, b fieldpath.Step) int { return strings.Compare(a.Name, b.Name) })
	})
	return *root.schema.DeepCopy(), p.errs
}

// field is a parsed declaration. Uses of one named type share its maps and
// slices until Parse copies the whole, so nothing may be changed in place.
type field struct {
	schema   apiextensionsv1.JSONSchemaProps
	required bool
	// bytes and levels measure the expanded schema.
	bytes, levels int
}

// anything stands in for a declaration that could not be read.
func anything() field {
	return field{schema: apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}, bytes: nodeBytes}
}

type parser struct {
	types     map[string]any
	typeNames []string
	maxDepth  int
	built     map[string]field
	// open lists the named types being built, outermost first.
	open []string
	errs []diagnostic.Diagnostic
}

func (p *parser) fail(path []string, message, hint string) {
	p.errs = append(p.errs, diagnostic.Diagnostic{Path: fieldpath.Names(path), Message: message, Hint: hint})
}

// suggest points the last mistake at a misspelt word, which starts at an offset of its declaration.
func (p *parser) suggest(meant, word string, offset int) {
	last := &p.errs[len(p.errs)-1]
	last.Suggestion, last.Offset, last.End = meant, offset, offset+len(word)
}

func (p *parser) tooDeep(path []string) {
	p.fail(path, fmt.Sprintf("fields and types are nested more than %d levels deep", maxLevels), "declare the inner part as object")
}

func (p *parser) node(node any, path []string) field {
	switch node := node.(type) {
	case map[string]any:
		return p.mapping(node, path)
	case string:
		return p.declaration(node, path)
	case apiextensionsv1.JSONSchemaProps:
		encoded, _ := json.Marshal(node) // It was decoded from JSON.
		return field{schema: node, bytes: len(encoded)}
	case nil:
		p.fail(path, "the field has no type", "write a type such as string, or nest fields under it")
	case []any:
		p.fail(path, "a YAML list is not a type", `write "[]string", with the quotes, or "[]Name" for a type declared under schema.types`)
	default:
		p.fail(path, fmt.Sprintf("%v is a value, not a type", node), fmt.Sprintf("write %s | default=%v", typeOfValue(node), node))
	}
	return anything()
}

func typeOfValue(value any) string {
	switch value := value.(type) {
	case bool:
		return "boolean"
	case float64:
		if value != float64(int64(value)) {
			return "float"
		}
	}
	return "integer"
}

func (p *parser) mapping(nodes map[string]any, path []string) field {
	if len(path) > maxLevels {
		p.tooDeep(path)
		return anything()
	}
	out := field{schema: apiextensionsv1.JSONSchemaProps{Type: "object"}, bytes: nodeBytes}
	if len(nodes) == 0 {
		return out
	}
	out.schema.Properties = make(map[string]apiextensionsv1.JSONSchemaProps, len(nodes))
	firstError, defaulted := len(p.errs), false
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		child := p.node(nodes[name], append(path, name))
		out.schema.Properties[name] = child.schema
		if child.required {
			out.schema.Required = append(out.schema.Required, name)
		}
		defaulted = defaulted || child.schema.Default != nil
		out.bytes = min(out.bytes+len(name)+child.bytes, maxBytes+1)
		out.levels = max(out.levels, child.levels+1)
	}
	if p.explainOpenAPI(nodes, path, firstError) {
		return anything()
	}
	// Without a default of its own, an absent object would hide its fields' defaults.
	if defaulted && len(out.schema.Required) == 0 {
		out.schema.Default = &apiextensionsv1.JSON{Raw: []byte("{}")}
	}
	return out
}

// named returns the type that schema.types declares under name. use is where it is needed.
func (p *parser) named(name string, use []string) field {
	if built, ok := p.built[name]; ok {
		return built
	}
	if i := slices.Index(p.open, name); i >= 0 {
		p.fail(use, fmt.Sprintf("type %s contains itself: %s -> %s", name, strings.Join(p.open[i:], " -> "), name),
			"a CRD cannot be recursive; declare the inner field as object")
		return anything()
	}
	if len(p.open) >= maxLevels {
		p.tooDeep(use)
		return anything()
	}
	p.open = append(p.open, name)
	p.built[name] = p.node(p.types[name], []string{"types", name})
	p.open = p.open[:len(p.open)-1]
	return p.built[name]
}
