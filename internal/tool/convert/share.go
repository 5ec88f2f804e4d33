package convert

import (
	"regexp"
	"slices"
	"strings"

	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/names"
	"example.com/weft/internal/tool/convert/output"
)

var plainField = regexp.MustCompile(`^[\w.?]+$`)

// share moves each computed value that the templates repeat into a def, and returns that def if there is one.
func (v *variant) share(templates []*expr.Tree) []*output.Node {
	uses := map[string]int{}
	for _, t := range templates {
		t.Rewrite(func(_ expr.Path, value *expr.Value) *expr.Value {
			if _, constant := value.Constant(); value.Shareable() && !constant && !plainField.MatchString(value.CEL()) {
				uses[identity(value)]++
			}
			return value
		})
	}

	id, def := v.ids.Take("common"), output.Map()
	var fields names.Set
	var originals []*expr.Value
	shared := map[string]*expr.Value{}
	for _, t := range templates {
		t.Rewrite(func(path expr.Path, value *expr.Value) *expr.Value {
			key := identity(value)
			// A short text with a field in it reads better in place, unless it is everywhere.
			if uses[key] < 2 || uses[key] == 2 && len(value.InTemplate()) > 1 {
				return value
			}
			if shared[key] == nil {
				name := fields.Take(fieldName(path))
				def.Set(name, output.Value(value))
				shared[key], originals = expr.Code(value.Type, id+"."+name), append(originals, value)
				if !value.Sure() {
					shared[key] = expr.Code(nil, id).Field(name)
				}
			}
			return shared[key]
		})
	}
	for _, t := range templates {
		t.Rewrite(func(_ expr.Path, value *expr.Value) *expr.Value {
			for _, original := range originals {
				if original.Sure() {
					value = value.Replace(original.CEL(), shared[identity(original)])
				}
			}
			return value
		})
	}
	if def.Len() == 0 {
		return nil
	}
	return []*output.Node{output.Map().SetText("id", id).Set("def", def)}
}

func identity(value *expr.Value) string { return value.Exists() + "\x00" + value.CEL() }

// fieldName names a value after the field that it first goes to.
func fieldName(path expr.Path) string {
	var name string
	for _, step := range slices.Backward(path) {
		name = strings.Replace(lastSegment.FindString(step.Name), secretRef, "secret", 1) + "-" + name
		if !slices.Contains([]string{"", "name", "namespace", "key", "value", "id", "type"}, names.Kebab(step.Name)) {
			break
		}
	}
	return names.ID(name, "shared")
}

var lastSegment = regexp.MustCompile(`[^/]*$`)
