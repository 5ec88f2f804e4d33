package lsp

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/weft/cel"
	"example.com/weft/internal/source/fieldpath"
)

// field is a place in the objects of a kind. The kind is nil if it is unknown.
type field struct {
	kind *kind
	path fieldpath.Path
}

func (f field) with(name string) field { return field{f.kind, f.path.With(name)} }

// schema is nil where nothing is known.
func (f field) schema() *cel.Schema {
	if f.kind == nil {
		return nil
	}
	return schemaAt(f.kind.Schema, f.path)
}

func schemaAt(s *cel.Schema, path fieldpath.Path) *cel.Schema {
	for _, step := range path {
		switch {
		case s == nil:
		case step.Name == "":
			s = s.Items
		case s.Properties[step.Name] != nil:
			s = s.Properties[step.Name]
		default:
			s = s.Values
		}
	}
	return s
}

// props is the field's part of its CRD, or nil.
func (f field) props() *apiextensionsv1.JSONSchemaProps {
	if f.kind == nil {
		return nil
	}
	p := f.kind.props
	for _, step := range f.path {
		if p == nil {
			break
		}
		switch property, declared := p.Properties[step.Name]; {
		case declared:
			p = &property
		case step.Name == "" && p.Items != nil:
			p = p.Items.Schema
		case p.AdditionalProperties != nil:
			p = p.AdditionalProperties.Schema
		default:
			p = nil
		}
	}
	return p
}

var (
	descriptionMarker = regexp.MustCompile(`\bdescription="((?:[^"\\]|\\.)*)"`)
	enumMarker        = regexp.MustCompile(`\benum=(?:"([^"]*)"|(\S+))`)
)

func (f field) description() string {
	if f.kind == nil || len(f.path) == 0 {
		return ""
	}
	if p := f.props(); p != nil && p.Description != "" {
		return p.Description
	}
	if match := descriptionMarker.FindStringSubmatch(f.simpleSchema()); match != nil {
		return match[1]
	}
	// Kubernetes' Go types carry the descriptions that its OpenAPI documents are made from.
	if t, ok := scheme.Scheme.AllKnownTypes()[f.kind.GroupVersionKind]; ok {
		return goDescription(t, f.path)
	}
	return goDescription(reflect.TypeFor[metav1.PartialObjectMetadata](), f.path)
}

// choices lists the values that the field takes, if they are few.
func (f field) choices() (values []string) {
	if p := f.props(); p != nil {
		for _, choice := range p.Enum {
			var value any
			if json.Unmarshal(choice.Raw, &value) == nil {
				values = append(values, fmt.Sprint(value))
			}
		}
	} else if match := enumMarker.FindStringSubmatch(f.simpleSchema()); match != nil {
		for value := range strings.SplitSeq(match[1]+match[2], ",") {
			values = append(values, strings.TrimSpace(value))
		}
	}
	if s := f.schema(); s != nil && s.Type == "boolean" {
		return []string{"true", "false"}
	}
	return values
}

func goDescription(t reflect.Type, path fieldpath.Path) (text string) {
	for _, step := range path {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		switch t.Kind() {
		case reflect.Slice, reflect.Map:
			t, text = t.Elem(), ""
		case reflect.Struct:
			if t, text = goField(t, step.Name); t == nil {
				return ""
			}
		default:
			return ""
		}
	}
	return text
}

func goField(parent reflect.Type, name string) (t reflect.Type, description string) {
	for field := range parent.Fields() {
		switch tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case tag == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			if t, description = goField(field.Type, name); t != nil {
				return t, description
			}
		case tag == name:
			if documented, ok := reflect.Zero(parent).Interface().(interface{ SwaggerDoc() map[string]string }); ok {
				description = documented.SwaggerDoc()[name]
			}
			return field.Type, description
		}
	}
	return nil, ""
}

var (
	specPath  = fieldpath.Of("spec", "schema", "spec")
	typesPath = fieldpath.Of("spec", "schema", "types")

	previousVersionsPath = fieldpath.Of("spec", "schema", "previousVersions")
)

// declaration finds the key that declares a field of an instance's spec, also within a named type.
func (f field) declaration() (symbol, bool) {
	if f.kind == nil || f.kind.definition == nil || len(f.path) < 2 || f.path[0].Name != "spec" {
		return symbol{}, false
	}
	d, at := f.kind.definition, specPath
	previous, _ := d.Value(previousVersionsPath).([]any)
	for i := range previous {
		if version := previousVersionsPath.With(i); d.Value(version.With("apiVersion")) == f.kind.Version && d.Value(version.With("spec")) != nil {
			at = version.With("spec")
		}
	}
	// Types may name each other in a circle, so the search is bounded.
	for rest, visited := f.path[1:], 0; visited < 1000; visited++ {
		if len(rest) == 0 {
			if d.Value(at) == nil {
				break
			}
			return symbol{document: d, path: at, key: true}, true
		}
		text, isText := d.Value(at).(string)
		if !isText {
			at, rest = append(slices.Clip(at), rest[0]), rest[1:]
			continue
		}
		name, _, _ := strings.Cut(text, "|")
		// Each list or map around the type takes one step, which declares nothing.
		depth := strings.Count(name, "]")
		if depth >= len(rest) {
			break
		}
		at, rest = typesPath.With(strings.TrimSpace(name[strings.LastIndex(name, "]")+1:])), rest[depth:]
	}
	return symbol{}, false
}

// simpleSchema returns a declaration such as "integer | default=3", or "".
func (f field) simpleSchema() string {
	declared, ok := f.declaration()
	if !ok {
		return ""
	}
	text, _ := declared.document.Value(declared.path).(string)
	return text
}

// inSimpleSchema says that a path of a definition leads to a declaration.
func inSimpleSchema(path fieldpath.Path) bool {
	if hasPrefix(path, previousVersionsPath) {
		return len(path) > 5 && path[4].Name == "spec"
	}
	return len(path) > 3 && (hasPrefix(path, specPath) || hasPrefix(path, typesPath))
}
