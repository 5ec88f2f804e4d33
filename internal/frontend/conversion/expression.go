package conversion

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/cel"
	"example.com/weft/graph"
)

// compileExpressions compiles toCurrent or fromCurrent. Its keys are paths, and may also be nested.
func (m *mapping) compileExpressions(raw runtime.RawExtension, renames []rename, scope *cel.Scope, at graph.Place) {
	scope = scope.Child()
	scope.Declare("self", m.source.self)
	var visit func(fields map[string]any, prefix string, at graph.Place)
	visit = func(fields map[string]any, prefix string, at graph.Place) {
		for _, key := range keysOf(fields) {
			at := at.Field(key)
			to := m.target.find(prefix+key, at.AsKey())
			nested, _ := fields[key].(map[string]any)
			switch {
			case to == nil:
			case slices.Contains(to, every):
				at.AsKey().Errorf(graph.CodeInvalid, "an expression gives a whole list or map; compute %s with map() or transformMap()", to[:slices.Index(to, every)])
			case len(nested) > 0 && len(m.target.shape.at(to).fields) > 0:
				visit(nested, prefix+key+".", at)
			case slices.ContainsFunc(renames, func(r rename) bool { return r.to.within(to) }),
				slices.ContainsFunc(m.computed, func(other computed) bool { return slices.Equal(other.to, to) }):
				at.AsKey().Errorf(graph.CodeDuplicate, "another rule gives %s already; keep one", to)
			default:
				m.computed = append(m.computed, m.compileField(to, fields[key], scope, at))
			}
		}
	}
	visit(graph.DecodeMapping(raw, at), "", at)
	slices.SortStableFunc(m.computed, func(a, b computed) int { return cmp.Compare(len(a.to), len(b.to)) })
}

func (m *mapping) compileField(to path, value any, scope *cel.Scope, at graph.Place) computed {
	field := computed{to: to, shape: m.target.shape.at(to), schema: m.target.self.Properties["spec"]}
	for _, name := range to {
		field.schema = field.schema.Properties[name]
	}
	var problems []cel.Problem
	if text, isText := value.(string); isText {
		field.expression, problems = scope.Compile(text)
	}
	if field.expression == nil {
		if field.constant = field.shape.fit(value); field.constant == nil || !equal(field.constant, value) {
			at.Errorf(graph.CodeType, "%s takes %s, which this value is not", to, field.shape)
		} else if holdsExpression(value, scope) {
			at.Errorf(graph.CodeMisplaced, "write the whole of %s as one expression", to)
		}
		return field
	}
	for _, problem := range problems {
		at.Suggesting(problem.Suggestion).Span(problem.Offset, 0).Errorf(graph.CodeExpression, "%s", problem.Message)
	}
	if err := field.expression.Fits(field.schema); err != nil && len(problems) == 0 {
		at.Errorf(graph.CodeType, "%v", err)
	}
	for _, call := range field.expression.Calls() {
		if call.Function != cel.FuncOmit {
			at.Errorf(graph.CodeMisplaced, "%s() cannot be used here: a conversion depends on its object alone", call.Function)
		}
	}
	for _, read := range field.expression.Reads() {
		if len(read.Path) == 0 {
			field.reads = append(field.reads, path{})
		} else if read.Path[0] == "spec" {
			field.reads = append(field.reads, read.Path[1:])
		}
	}
	m.reads = append(m.reads, field.reads...)
	return field
}

func holdsExpression(value any, scope *cel.Scope) bool {
	switch value := value.(type) {
	case string:
		expression, _ := scope.Compile(value)
		return expression != nil
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holdsExpression(item, scope) })
	case map[string]any:
		return slices.ContainsFunc(keysOf(value), func(key string) bool { return strings.Contains(key, "${") || holdsExpression(value[key], scope) })
	}
	return false
}
