package cel

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"example.com/weft/internal/suggest"
)

const (
	maxProblems     = 20 // in one string
	maxAlternatives = 64 // enough for the whole status of a large CRD
)

// shellParameter matches the inside of ${HOME}, ${1}, ${PORT:-80} and the like.
var shellParameter = regexp.MustCompile(`^(?:[#!]?\w+(?:$|[-:=+?#%/^,]|\[[@*])|[@*#?])`)

func (c *checker) full() bool { return c.stopped || len(c.problems) >= maxProblems }

// closest finds the name that was probably meant. That takes long among many
// names, so it is charged to the allowance.
func (c *checker) closest(name string, known []string) string {
	const overhead, comparisonsPerToken = 8, 2000
	letters := 0
	for _, other := range known {
		letters += len(other) + overhead
	}
	if !c.scope.allowance.spend((len(name) + overhead) * letters / comparisonsPerToken) {
		return ""
	}
	return suggest.Closest(name, known)
}

// misspelling starts the problem about an unknown name. It covers exactly the
// name, so that an editor can put the suggestion in its place.
func (c *checker) misspelling(near int, name string, known []string) Problem {
	var p Problem
	p.Offset, p.Suggestion = near, c.closest(name, known)
	// cel-go places a selection at its dot or its bracket, as in a.?b and a[?"b"].
	const longestLead = len(`[?"`)
	if i := strings.Index(c.text[near:min(near+longestLead+len(name), len(c.text))], name); i >= 0 {
		p.Offset, p.End = near+i, near+i+len(name)
	}
	return p
}

func (c *checker) report(p Problem) checked {
	if !c.full() {
		c.problems = append(c.problems, p)
	}
	return checked{}
}

func (c *checker) fail(e ast.Expr, format string, args ...any) checked {
	return c.report(problemAt(c.callOffset(e), format, args...))
}

// callOffset is like offset, but for a call it is where the function's name
// starts, since cel-go places a call at its parenthesis.
func (c *checker) callOffset(e ast.Expr) int {
	at := c.offset(e)
	if e.Kind() != ast.CallKind {
		return at
	}
	before, named := strings.CutSuffix(c.text[:at], e.AsCall().FunctionName())
	if prefix := e.AsCall().Target().AsIdent(); named && prefix != "" && !c.isVariable(prefix) {
		before = strings.TrimSuffix(before, prefix+".")
	}
	return len(before)
}

// alternatives words the end of a message about an unknown name.
func alternatives(suggestion, lead string, known []string) string {
	text := ""
	if len(known) > 0 {
		text = fmt.Sprintf("; %s %s", lead, strings.Join(known[:min(len(known), maxAlternatives)], ", "))
	}
	if len(known) > maxAlternatives {
		text += fmt.Sprintf(" and %d more", len(known)-maxAlternatives)
	}
	if suggestion != "" {
		return fmt.Sprintf(" (did you mean %s?)%s", suggestion, text)
	}
	return text
}

// escapeAdvice tells how to keep the current ${…} as text.
func (c *checker) escapeAdvice() string {
	if c.text[c.piece.Offset-1] != '{' {
		return ""
	}
	literal := "${" + brief(c.piece.Text) + "}"
	return fmt.Sprintf("; if %s is meant as text, as in a shell script, write ${%q} or, in an RGD, set `delimiters: Angle`", literal, literal)
}

func (c *checker) reportSyntax(offset int, message string) checked {
	switch {
	case strings.TrimSpace(c.piece.Text) == "":
		message = "the expression is empty"
	case strings.Contains(message, "recursion"):
		return c.report(problemAt(offset,
			"the expression exceeds the depth limit of %d; split it, or raise the limit", c.scope.limits.Depth).pastLimit("depth"))
	case strings.Contains(message, "argument to has()"):
		message = "has() takes a field, as in has(a.b); for a resource write present(id), and for a key `\"k\" in m`"
	default:
		// The list of tokens that could have come is long and in the grammar's terms.
		message, _, _ = strings.Cut(strings.TrimPrefix(message, "Syntax error: "), " expecting {")
		message = fmt.Sprintf("%s is not valid CEL: %s", brief(c.piece.Text), brief(message))
		if shellParameter.MatchString(c.piece.Text) {
			message += c.escapeAdvice()
		}
	}
	return c.report(problemAt(offset, "%s", message))
}

func (c *checker) reportUnknownName(e ast.Expr, name string) checked {
	if c.full() {
		return checked{}
	}
	var known []string
	for s := c.scope; s != nil; s = s.parent {
		known = slices.AppendSeq(known, maps.Keys(s.variables))
	}
	for _, l := range c.locals {
		if isPlainName(l.name) {
			known = append(known, l.name)
		}
	}
	p := c.misspelling(c.offset(e), name, known)
	p.Variable = name
	p.Message = fmt.Sprintf("unknown name %q%s", brief(name), alternatives(p.Suggestion, "", nil))
	switch {
	case shellParameter.MatchString(c.piece.Text):
		p.Message += c.escapeAdvice()
	case p.Suggestion == "":
		slices.Sort(known)
		p.Message += alternatives("", "the names here are", slices.Compact(known))
	}
	return c.report(p)
}

func (c *checker) reportUnknownField(e ast.Expr, operand checked, parent *Schema, name string) {
	if c.full() {
		return
	}
	known := slices.Sorted(maps.Keys(parent.Properties))
	p := c.misspelling(c.offset(e), name, known)
	path := joinPath(operand.path, brief(name))
	if operand.global {
		p.Variable, p.Field = operand.root, path
	}
	p.Message = fmt.Sprintf("%s does not exist%s", joinPath(operand.root, path), alternatives(p.Suggestion, operand.name()+" has", known))
	c.report(p)
}

func (c *checker) reportUnknownFunction(e ast.Expr) checked {
	call := e.AsCall()
	name := call.FunctionName()
	known := slices.DeleteFunc(slices.Collect(maps.Keys(c.language.functions)), isOperator)
	for _, macro := range c.language.macros {
		known = append(known, macro.Function())
	}
	if call.IsMemberFunction() {
		prefix := call.Target().AsIdent()
		if !c.isVariable(prefix) && slices.ContainsFunc(known, func(f string) bool { return strings.HasPrefix(f, prefix+".") }) {
			name = prefix + "." + name
		} else {
			c.check(call.Target())
		}
	}
	if slices.Contains(known, name) {
		return c.fail(e, "%s is a macro, and is not called with the arguments that it takes", name)
	}
	if c.full() {
		return checked{}
	}
	// The arguments go unchecked: if this is a misspelt macro, its variables would all be unknown.
	p := c.misspelling(c.callOffset(e), name, known)
	p.Message = fmt.Sprintf("unknown function %s%s", brief(name), alternatives(p.Suggestion, "", nil))
	return c.report(p)
}

func (c *checker) reportNoOverload(in invocation, args []checked) checked {
	given := make([]string, len(args))
	remedy := ""
	for i, arg := range args {
		given[i] = typeName(arg.schema)
		if kindOf(arg.schema) == kindOptional {
			remedy = "; give the optional a default with .orValue()"
		}
	}
	name := in.function.Name
	if name == operators.Conditional {
		if k := kindOf(args[0].schema); k != kindBool && !k.unknown() {
			return c.fail(in.at, "a condition must be bool, not %s%s", given[0], conversion(k, kindBool))
		}
		return c.fail(in.at, "the branches of ?: must be alike, but are %s and %s; convert one, or wrap it in dyn()", given[1], given[2])
	}
	if name == mapInsert {
		return c.fail(in.at, "transformMapEntry must give a map for each item, as in {k: v}, not %s", given[len(given)-1])
	}
	if symbol := functionLabel(name); symbol != name {
		return c.fail(in.at, "%s cannot be applied to %s%s", symbol, strings.Join(given, " and "), remedy)
	}
	var signatures []string
	for _, overload := range in.function.Overloads {
		var wanted []string
		for _, declared := range overload.ArgTypes() {
			wanted = append(wanted, typeName(fromDeclared(declared, nil)))
		}
		signatures = append(signatures, signature(name, overload.IsMemberFunction(), wanted))
	}
	const most = 8
	if len(signatures) > most {
		signatures = append(signatures[:most], "…")
	}
	return c.fail(in.at, "there is no %s, only %s%s", brief(signature(name, in.member, given)), strings.Join(signatures, ", "), remedy)
}

func signature(name string, member bool, args []string) string {
	if member {
		name, args = args[0]+"."+name, args[1:]
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

// The functions that macros expand to.
const (
	mapInsert = "cel.@mapInsert"
	sortBy    = "@sortByAssociatedKeys"
)

var macroNames = map[string]string{
	mapInsert: "transformMapEntry", sortBy: "sortBy", "math.@min": "math.least", "math.@max": "math.greatest",
}

// functionLabel is what a message calls a function: as the author wrote it.
func functionLabel(name string) string {
	if macro, ok := macroNames[name]; ok {
		return macro
	}
	if symbol, ok := operators.FindReverse(name); ok && symbol != "" {
		return "operator " + symbol
	}
	return name
}
