// Package transform writes Crossplane's transforms in CEL.
package transform

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"example.com/weft/cel"
	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/source"
)

// maxLength bounds an expression, which a chain of transforms can double at each step.
const maxLength = 1 << 20

// Apply passes a value through a list of transforms. It reports one that it
// cannot convert, and then returns nil.
func Apply(v *expr.Value, transforms source.Node) *expr.Value {
	for _, t := range transforms.Items() {
		t.Only("type", "map", "match", "math", "string", "convert")
		next, err := apply(v, t)
		if err == nil && len(next.CEL()) > maxLength {
			err = fmt.Errorf("its expression is over the limit of %d bytes", maxLength)
		}
		if err != nil {
			t.Unconverted("the patch is left out because of this transform: %v", err)
			return nil
		}
		v = next
	}
	return v
}

func apply(v *expr.Value, t source.Node) (*expr.Value, error) {
	kind := t.Get("type").Text()
	do, ok := map[string]func(*expr.Value, source.Node) (*expr.Value, error){
		"map": lookUp, "match": match, "math": calculate, "string": edit, "convert": cast,
	}[kind]
	switch {
	case !ok:
		return nil, fmt.Errorf("its type %q is none of map, match, math, string and convert", kind)
	case !t.Get(kind).IsMapping():
		return nil, fmt.Errorf("it lacks the mapping %s", kind)
	}
	return do(v, t.Get(kind))
}

func lookUp(v *expr.Value, pairs source.Node) (*expr.Value, error) {
	key, err := asText(v)
	if err != nil {
		return nil, err
	}
	table := expr.FromSource(pairs).Value()
	return key.Then(table.Type.Values, table.CEL()+"["+key.CEL()+"]"), nil
}

func match(v *expr.Value, config source.Node) (*expr.Value, error) {
	config.Only("patterns", "fallbackTo", "fallbackValue")
	input, err := asText(v)
	if err != nil {
		return nil, err
	}
	var tests []string
	var results []*expr.Value
	for _, pattern := range config.Get("patterns").Items() {
		test, err := matches(input, pattern)
		if err != nil {
			return nil, err
		}
		result := expr.FromSource(pattern.Get("result")).Value()
		if result == nil {
			return nil, errors.New("a pattern has no result")
		}
		tests, results = append(tests, test), append(results, result)
	}
	fallback := expr.FromSource(config.Get("fallbackValue")).Value()
	if config.Get("fallbackTo").Text() == "Input" {
		fallback = v
	}
	switch {
	case fallback != nil:
		return choose(v, tests, append(results, fallback)), nil
	case len(tests) == 0:
		return nil, errors.New("it has neither patterns nor a fallback")
	}
	return choose(v, tests[:len(tests)-1], results).OrNull(strings.Join(tests, " || ")), nil
}

func matches(input *expr.Value, pattern source.Node) (string, error) {
	pattern.Only("type", "literal", "regexp", "result")
	switch kind := pattern.Get("type").Text(); kind {
	case "literal", "":
		return input.Operand() + " == " + expr.Quote(pattern.Get("literal").Text()), nil
	case "regexp":
		re := pattern.Get("regexp").Text()
		_, err := regexp.Compile(re)
		return input.Operand() + ".matches(" + expr.Quote(re) + ")", err
	default:
		return "", fmt.Errorf("the pattern type %q is neither literal nor regexp", kind)
	}
}

// choose returns the result of the first test that holds, or else the last result.
func choose(v *expr.Value, tests []string, results []*expr.Value) *expr.Value {
	typ := results[0].Type
	for _, r := range results {
		if !expr.IsScalar(r.Type) || r.Kind() != results[0].Kind() {
			typ = nil
		}
	}
	branches := make([]string, len(results))
	for i, r := range results {
		if branches[i] = r.CEL(); typ == nil {
			branches[i] = "dyn(" + r.CEL() + ")"
		}
		if i < len(tests) {
			branches[i] = tests[i] + " ? " + branches[i]
		}
	}
	code := strings.Join(branches, " : ")
	if len(code) > expr.LineWidth {
		code = strings.Join(branches, "\n  : ")
	}
	return v.Then(typ, code)
}

func calculate(v *expr.Value, config source.Node) (*expr.Value, error) {
	config.Only("type", "multiply", "clampMin", "clampMax")
	// Each has a form for an integer and one for a float, of the value and the operand as an integer and as a float.
	var field, forInt, forFloat string
	switch kind := config.Get("type").Text(); strings.ToLower(kind) {
	case "multiply", "":
		field, forInt, forFloat = "multiply", "%[1]s * %[2]s", "%[1]s * %[3]s"
	case "clampmin":
		field, forInt, forFloat = "clampMin", "math.greatest(%[1]s, %[2]s)", "int(%[1]s) < %[2]s ? %[3]s : %[1]s"
	case "clampmax":
		// Crossplane compares only the whole part of a float, so a clampMax of 10 lets 10.7 through.
		field, forInt, forFloat = "clampMax", "math.least(%[1]s, %[2]s)", "int(%[1]s) > %[2]s ? %[3]s : %[1]s"
	default:
		return nil, fmt.Errorf("the math type %q is none of Multiply, ClampMin and ClampMax", kind)
	}
	n := expr.FromSource(config.Get(field)).Value()
	if n == nil || n.Kind() != "integer" {
		return nil, fmt.Errorf("%s must be a whole number", field)
	}
	code := func(form, value string) string { return fmt.Sprintf(form, value, n.CEL(), n.ToDouble().CEL()) }
	switch v.Kind() {
	case "integer":
		return v.Then(expr.Int, code(forInt, v.Operand())), nil
	case "number":
		return v.Then(expr.Double, code(forFloat, v.Operand())), nil
	case "":
		return v.Bind(nil, "type(v) == int ? dyn("+code(forInt, "v")+") : dyn("+code(forFloat, "v")+")"), nil
	}
	return nil, fmt.Errorf("it needs a number, and gets a value of type %s", v.Kind())
}

func cast(v *expr.Value, config source.Node) (*expr.Value, error) {
	config.Only("toType", "format")
	to, format := config.Get("toType").Text(), config.Get("format").Text()
	switch {
	case to == "object" || to == "array":
		return parseJSON(v, to, format)
	case v.Kind() == "object" || v.Kind() == "array":
		return nil, fmt.Errorf("an %s cannot become a %s", v.Kind(), to)
	case format == "quantity" && to == "float64":
		return v.Then(expr.Double, "quantity("+v.ToString().CEL()+").asApproximateFloat()"), nil
	case format != "" && format != "none":
		return nil, fmt.Errorf("the format %q does not go with toType %s", format, to)
	}
	switch to {
	case "string":
		if v.Kind() == "" {
			// If it is a float, string() would write a million as 1e+06.
			return v.Bind(expr.String, "type(v) == double ? json.marshal(v) : string(v)"), nil
		}
		return v.ToString(), nil
	case "int", "int64":
		return countable(v).ToInt(), nil
	case "float64":
		return countable(v).ToDouble(), nil
	case "bool":
		return toBool(v), nil
	}
	return nil, fmt.Errorf("toType %q is none of string, bool, int, int64, float64, object and array", to)
}

func parseJSON(v *expr.Value, to, format string) (*expr.Value, error) {
	switch {
	case v.Kind() == to:
		return v, nil
	case format != "json":
		return nil, fmt.Errorf("toType %s needs format: json", to)
	}
	return v.Then(expr.Loose(&cel.Schema{Type: to}), "json.unmarshal("+v.CEL()+")"), nil
}

func countable(v *expr.Value) *expr.Value {
	switch v.Kind() {
	case "boolean":
		return v.Then(expr.Int, v.Operand()+" ? 1 : 0")
	case "":
		return v.Bind(nil, "type(v) == bool ? dyn(v ? 1 : 0) : v")
	}
	return v
}

func toBool(v *expr.Value) *expr.Value {
	switch v.Kind() {
	case "boolean":
		return v
	case "string":
		return v.Then(expr.Bool, "bool("+v.CEL()+")")
	case "integer":
		return v.Then(expr.Bool, v.Operand()+" == 1")
	case "number":
		return v.Then(expr.Bool, v.Operand()+" == 1.0")
	}
	return v.Bind(expr.Bool, "type(v) in [int, double] ? v == 1 : bool(v)")
}
