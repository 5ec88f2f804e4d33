// Package sample makes up an instance that an API server accepts.
package sample

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/kube/openapi"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/project"
)

type props = apiextensionsv1.JSONSchemaProps

const (
	// maxAttempts bounds the values tried for a field whose CEL rule refuses them.
	maxAttempts = 12
	// maxValues and maxText bound what a large minItems or minLength can ask for.
	maxValues = 20000
	maxText   = 4096
)

// Instance returns an instance of def with a value for each field: its default,
// or else an example. An optional field for which no valid value is found is left
// out. The refusals, if any, are for required fields that need a person's choice.
func Instance(p *project.Project, def *project.Definition) (map[string]any, source.Comments, []diagnostic.Diagnostic) {
	crd := def.Graph.CRD()
	spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	name := strings.ToLower(def.Kind.Kind)
	attempts := map[string]int{}
	for round := 0; ; round++ {
		m := &maker{attempts: attempts, comments: source.Comments{}}
		object := map[string]any{
			"apiVersion": def.Kind.GroupVersion().String(), "kind": def.Kind.Kind,
			"metadata": map[string]any{"name": "my-" + name[:min(len(name), 40)]},
			"spec":     m.value(&spec, fieldpath.Of("spec"), 0),
		}
		_, refusals := p.Admit(def, object, nil)
		if len(refusals) == 0 || round > 3*maxAttempts {
			return object, m.comments, refusals
		}
		for _, refusal := range refusals {
			// Once a field has run out of values, the one around it is left out, if it may be.
			path := refusal.Path
			for len(path) > 2 && attempts[path.String()] >= maxAttempts {
				path = path[:len(path)-1]
				if attempts[path.String()] < maxAttempts {
					attempts[path.String()] = maxAttempts - 1
				}
			}
			attempts[path.String()]++
		}
	}
}

type maker struct {
	// attempts counts the refusals of each path.
	attempts map[string]int
	comments source.Comments
	made     int
}

// value makes the nth example of a schema.
func (m *maker) value(s *props, path fieldpath.Path, n int) any {
	m.made++
	n += m.attempts[path.String()]
	// A rule on the whole spec is first tried with other examples, so that it does not cost every field its default.
	keepsDefault := n == m.attempts["spec"] && n < maxAttempts
	// An object's {} only stands for the defaults of its fields, which are better spelt out.
	if s.Default != nil && keepsDefault && (len(s.Properties) == 0 || string(s.Default.Raw) != "{}") {
		return decode(*s.Default)
	}
	if len(s.Enum) > 0 {
		return decode(s.Enum[n%len(s.Enum)])
	}
	if values := examples[simpleschema.TypeName(s)]; values != nil && (s.Pattern == "" || s.Pattern == openapi.Quantity().Pattern || s.Pattern == openapi.Duration().Pattern) {
		return values[n%len(values)]
	}
	switch s.Type {
	case "object":
		return m.object(s, path, n)
	case "array":
		items := []any{}
		for i := 0; int64(i) < within(1, s.MinItems, s.MaxItems) && m.made < maxValues; i++ {
			items = append(items, m.value(s.Items.Schema, path.With(i), n+i))
		}
		return items
	case "integer":
		return int64(number(s, n, math.Ceil, math.Floor))
	case "number":
		same := func(f float64) float64 { return f }
		return number(s, n, same, same)
	case "boolean":
		return n%2 == 1
	}
	return text(s, n)
}

func (m *maker) object(s *props, path fieldpath.Path, n int) map[string]any {
	out := map[string]any{}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		out["key"] = m.value(s.AdditionalProperties.Schema, path.With("key"), n)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property, path := s.Properties[name], path.With(name)
		required := slices.Contains(s.Required, name)
		if !required && m.attempts[path.String()] >= maxAttempts {
			continue
		}
		out[name] = m.value(&property, path, n)
		switch note := property.Description; {
		case required:
			m.comments[path.String()] = strings.TrimSpace("Required. " + note)
		case property.Default == nil:
			m.comments[path.String()] = strings.TrimSpace("Optional. " + note)
		default:
			m.comments[path.String()] = note
		}
	}
	return out
}

func decode(value apiextensionsv1.JSON) (out any) {
	_ = utiljson.Unmarshal(value.Raw, &out) // The definition has compiled, so this is JSON.
	return out
}

func within[T int64 | float64](value T, low, high *T) T {
	if low != nil {
		value = max(value, *low)
	}
	if high != nil {
		value = min(value, *high)
	}
	return value
}

// number counts up from 1, or from the minimum, or else down from the maximum.
func number(s *props, n int, up, down func(float64) float64) float64 {
	value := up(within(1, s.Minimum, nil)) + float64(n)
	if s.Maximum != nil && value > *s.Maximum {
		value = max(down(*s.Maximum)-float64(n), up(within(math.Inf(-1), s.Minimum, nil)))
	}
	return value
}

func text(s *props, n int) string {
	value := "example"
	if n > 0 {
		value = strconv.Itoa(n) + value
	}
	length := int(min(max(within(int64(len(value)), s.MinLength, s.MaxLength), 0), maxText))
	value = (value + strings.Repeat("x", length))[:length]
	if s.Pattern == "" {
		return value
	}
	return matching(s.Pattern, value, n, func(candidate string) bool {
		length := int64(len([]rune(candidate)))
		return within(length, s.MinLength, s.MaxLength) == length
	})
}
