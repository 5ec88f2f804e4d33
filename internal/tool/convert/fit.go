package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/weft/cel"
	"example.com/weft/internal/tool/convert/expr"
)

// Crossplane leaves it to the API server to drop the fields of a patched object
// that the target lacks, and to take a whole number as an integer. Weft checks
// types first, so where the target is known the expression has to do both.

// fit returns a patch's value as the resource's kind takes it.
func (r *resource) fit(p *patch, value *expr.Value) *expr.Value {
	field := expr.Code(r.typ, "field")
	for _, step := range p.target {
		if step.Every {
			step = expr.Step{Index: 0}
		}
		field = field.Get(step)
	}
	if field == nil {
		return value
	}
	var dropped []string
	value = narrow(value, field.Type, 0, &dropped)
	if len(dropped) > 0 {
		p.Note("%s of %s has no %s, so only the other fields are passed on", p.target, r.gvk.Kind, strings.Join(dropped, ", "))
	}
	return value
}

// narrow returns the value itself if it fits as it is.
func narrow(value *expr.Value, target *cel.Schema, depth int, dropped *[]string) *expr.Value {
	switch {
	case target == nil:
		return value
	case value.Kind() == "number" && target.Type == "integer":
		return value.ToInt()
	case value.Kind() == "array" && target.Type == "array":
		item := expr.Code(value.Type.Items, fmt.Sprint("e", depth))
		if fitted := narrow(item, target.Items, depth+1, dropped); fitted != item {
			return value.Then(expr.Loose(target), value.Operand()+".map("+item.CEL()+", "+fitted.CEL()+")")
		}
	case value.Kind() == "object" && target.Type == "object" && !value.Type.Open:
		return narrowObject(value, target, depth, dropped)
	}
	return value
}

func narrowObject(value *expr.Value, target *cel.Schema, depth int, dropped *[]string) *expr.Value {
	fields, changed := &expr.Tree{Shape: expr.Mapping}, false
	for _, name := range slices.Sorted(maps.Keys(value.Type.Properties)) {
		step := expr.Step{Name: name}
		typ, _, exists := expr.Enter(target, step)
		if !exists {
			*dropped, changed = append(*dropped, name), true
			continue
		}
		field := value.Required().Get(step)
		fitted := narrow(field, typ, depth, dropped)
		changed = changed || fitted != field
		fields.Entries = append(fields.Entries, expr.Entry{Step: step, Tree: expr.Holding(fitted)})
	}
	if !changed {
		return value
	}
	return value.Then(expr.Loose(target), fields.Object().CEL())
}
