package cel

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"example.com/weft/cel/internal/library"
)

// invocation is a call whose function is known.
type invocation struct {
	at       ast.Expr
	function *library.Function
	member   bool
	// args has the receiver of a member function first.
	args []ast.Expr
}

func (c *checker) checkCall(e ast.Expr) checked {
	call := e.AsCall()
	switch call.FunctionName() {
	case operators.OptSelect:
		return c.checkField(e, c.check(call.Args()[0]), step{key: call.Args()[1].AsLiteral(), optional: true})
	case operators.Index, operators.OptIndex:
		return c.checkIndex(e, call.FunctionName() == operators.OptIndex)
	}
	in, ok := c.resolve(e)
	if !ok {
		return c.reportUnknownFunction(e)
	}
	switch in.function.Name {
	case FuncPresent:
		return c.checkPresent(in)
	case FuncNewCondition:
		return c.checkNewCondition(in)
	case FuncNow:
		return c.checkNow(in)
	case FuncReveal:
		return c.checkReveal(in)
	}
	checkArgument := c.check
	if takesClock(in.function.Name) {
		checkArgument = c.checkDrifting
	}
	args := make([]checked, len(in.args))
	for i, arg := range in.args {
		args[i] = checkArgument(arg)
	}
	if slices.ContainsFunc(args, func(arg checked) bool { return arg.drift != still }) {
		return c.applyToClock(in, args)
	}
	c.noteCall(in, args)
	c.checkLiteralArguments(in)
	out := c.apply(in, args)
	c.precompile(in, out)
	return out
}

// resolve tells hash.md5(s), a function in a namespace, from hash.size(), a
// member function of a variable that is named like the namespace.
func (c *checker) resolve(e ast.Expr) (invocation, bool) {
	call := e.AsCall()
	in := invocation{at: e, function: c.language.functions[strings.TrimPrefix(call.FunctionName(), ".")], args: call.Args()}
	if !call.IsMemberFunction() {
		return in, in.function != nil
	}
	prefix := call.Target().AsIdent()
	if global, ok := c.language.functions[prefix+"."+call.FunctionName()]; ok {
		takesThatMany := slices.ContainsFunc(global.Overloads, func(o *decls.OverloadDecl) bool { return len(o.ArgTypes()) == len(in.args) })
		if takesThatMany || in.function == nil || !c.isVariable(prefix) {
			in.function = global
			return in, true
		}
	}
	in.member, in.args = true, append([]ast.Expr{call.Target()}, in.args...)
	return in, in.function != nil
}

func (c *checker) isVariable(name string) bool {
	_, local := c.local(name)
	return local || c.scope.has(name)
}

// apply picks the overloads that take the arguments. Where dyn lets several
// do so, the choice is left to the values.
func (c *checker) apply(in invocation, args []checked) checked {
	var result *Schema
	overloadID, matches := "", 0
	for _, overload := range in.function.Overloads {
		gives, ok := c.match(overload, in.member, args)
		if !ok {
			continue
		}
		if matches++; matches == 1 {
			result, overloadID = gives, overload.ID()
			continue
		}
		overloadID = ""
		if kindOf(gives) == kindList && kindOf(gives.Items) == kindNothing || typeName(gives) != typeName(result) {
			result = dynType
		}
	}
	if matches == 0 {
		return c.reportNoOverload(in, args)
	}
	out := checked{node: newCallNode(in.function, overloadID, args), schema: result}
	if in.function.Name == operators.Conditional {
		out.nullable = slices.ContainsFunc(args[1:], func(a checked) bool { return a.nullable || kindOf(a.schema) == kindNull })
	}
	return out
}

func newCallNode(function *library.Function, overloadID string, args []checked) node {
	nodes := make([]node, len(args))
	for i, arg := range args {
		nodes[i] = arg.node
	}
	switch function.Name {
	case operators.Conditional:
		return &conditionalNode{condition: nodes[0], yes: nodes[1], no: nodes[2]}
	case operators.LogicalAnd, operators.LogicalOr:
		return &logicalNode{left: nodes[0], right: nodes[1], decisive: function.Name == operators.LogicalOr}
	case operators.NotStrictlyFalse:
		return notFalseNode{nodes[0]}
	case "await":
		return awaitNode{nodes[0]}
	case "distinct":
		return &callNode{name: function.Name, metered: distinct, args: nodes, unwrapping: unwrapItems}
	case "or", "orValue":
		return &fallbackNode{optional: nodes[0], fallback: nodes[1], unwrap: function.Name == "orValue"}
	}
	return &callNode{
		name: function.Name, binding: function.Binding(overloadID), args: nodes,
		price: priceOf(function.Name), unwrapping: unwrappingOf(function.Name),
	}
}

// checkLiteralArguments finds the bad patterns and formats that would otherwise fail only when evaluated.
func (c *checker) checkLiteralArguments(in invocation) {
	if len(in.args) < 2 {
		return
	}
	switch in.function.Name {
	case "matches", "find", "findAll", "regex.extract", "regex.extractAll", "regex.replace":
		// A long pattern may be costly even to parse, so it is left to the evaluation and its limits.
		const longest = 1000
		if pattern, ok := stringLiteral(in.args[1]); ok && len(pattern) <= longest {
			if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
				c.fail(in.args[1], "%v", err)
			}
		}
	case "format":
		format, ok := stringLiteral(in.args[0])
		clauses := strings.Count(strings.ReplaceAll(format, "%%", ""), "%")
		if ok && in.args[1].Kind() == ast.ListKind && in.args[1].AsList().Size() < clauses {
			c.fail(in.args[1], "the format has %d clauses, but the list has only %d; write %%%% for a percent sign", clauses, in.args[1].AsList().Size())
		}
	}
}

func stringLiteral(e ast.Expr) (string, bool) {
	s, ok := e.AsLiteral().(types.String)
	return string(s), ok
}
