package frontend

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/suggest"
	"example.com/weft/pkg/api"
)

var typeNamePattern = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// namedTypes returns the types that declarations can name: the schema's own, and the imported ones.
func (c *definitionCompiler) namedTypes() map[string]any {
	at := c.root.Field("schema")
	types := graph.DecodeMapping(c.spec.Schema.Types, at.Field("types"))
	if len(c.spec.Schema.Imports) == 0 {
		return types
	}
	all := map[string]any{}
	maps.Copy(all, types)
	c.imported = map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(c.spec.Schema.Imports)) {
		at := at.Field("imports", name)
		if _, declared := types[name]; declared {
			at.AsKey().Errorf(graph.CodeDuplicate, "schema.types has a type %s too; rename one of them", name)
		} else if !typeNamePattern.MatchString(name) || simpleschema.IsBasic(name) {
			at.AsKey().Errorf(graph.CodeInvalid, "%q cannot name a type; write a word such as Resources", name)
		}
		// A type that cannot be had allows any value, so that its uses cause no further errors.
		all[name] = apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}
		if props := c.importType(c.spec.Schema.Imports[name], at); props != nil {
			all[name] = *props
			c.imported[name], _ = json.Marshal(props) // It was decoded from JSON.
		}
	}
	return all
}

// importType returns nil after a mistake.
func (c *definitionCompiler) importType(from api.Import, at graph.Place) *apiextensionsv1.JSONSchemaProps {
	if frozen := new(apiextensionsv1.JSONSchemaProps); json.Unmarshal(from.Frozen, frozen) == nil {
		return frozen
	}
	gvk := schema.FromAPIVersionAndKind(from.APIVersion, from.Kind)
	if gvk.Version == "" || gvk.Kind == "" {
		at.Errorf(graph.CodeMissing, "an import needs the apiVersion and the kind to take its type from, such as v1 and Pod")
		return nil
	}
	if gvk.GroupKind() == c.kind.GroupKind() {
		at.Field("kind").Errorf(graph.CodeCycle, "a definition cannot import from its own kind; declare the type under schema.types")
		return nil
	}
	kind, err := c.kinds.Kind(gvk)
	var whole *apiextensionsv1.JSONSchemaProps
	if err == nil && kind.Describer != nil {
		whole, err = kind.Describer.Describe(gvk)
	}
	switch {
	case errors.Is(err, graph.ErrUnknownKind):
		at.Field("kind").Errorf(graph.CodeUnknownKind, "%v", err)
	case err != nil:
		at.Field("kind").Errorf(graph.CodeKindLookup, "%v", err)
	case whole == nil:
		at.Field("kind").Errorf(graph.CodeSchema, "kind %s publishes no schema; declare the type under schema.types", gvk.Kind)
	default:
		return fieldOf(whole, from, at.Field("path"))
	}
	return nil
}

// fieldOf follows the path of an import through the schema of its kind.
func fieldOf(props *apiextensionsv1.JSONSchemaProps, from api.Import, at graph.Place) *apiextensionsv1.JSONSchemaProps {
	path, err := fieldpath.Parse(from.Path)
	if err != nil {
		at.Errorf(graph.CodeInvalid, "%q is not a path; write one such as spec.containers[*].resources", from.Path)
		return nil
	}
	for i, step := range path {
		property, declared := props.Properties[step.Name]
		element, names := simpleschema.Element(props), slices.Sorted(maps.Keys(props.Properties))
		switch {
		case declared:
			props = &property
			continue
		case element != nil && step.Every:
			props = element
			continue
		case element != nil:
			at.Errorf(graph.CodeUnknownField, "%s has no field %s; write %s[*] for what it holds", from.Kind, path[:i+1], path[:i])
		case suggest.Closest(step.Name, names) != "":
			at.Errorf(graph.CodeUnknownField, "%s has no field %s; did you mean %s?", from.Kind, path[:i+1], path[:i].With(suggest.Closest(step.Name, names)))
		case len(names) > 0:
			at.Errorf(graph.CodeUnknownField, "%s has no field %s; the fields there are %s", from.Kind, path[:i+1], graph.Listed(names))
		default:
			at.Errorf(graph.CodeUnknownField, "%s has no field %s; %s has no declared fields", from.Kind, path[:i+1], path[:i])
		}
		return nil
	}
	return props
}

// ImportedTypes returns the OpenAPI of each import, for a revision to freeze. The caller must not change it.
func (d *Definition) ImportedTypes() map[string][]byte { return d.imported }
