package cel

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"example.com/weft/cel/internal/library"
	"example.com/weft/internal/suggest"
)

const maxPasswordLength = 1024

func (c *checker) newCall(in invocation) Call {
	return Call{Function: in.function.Name, Offset: c.callOffset(in.at), Whole: c.whole && in.at.ID() == c.tree.Expr().ID()}
}

// noteCall records the use of a function that callers want to know of.
func (c *checker) noteCall(in invocation, args []checked) {
	call := c.newCall(in)
	switch {
	case call.Function == FuncOmit, call.Function == FuncSeededString:
	case call.Function == FuncPassword && len(args) == 1:
		length, _ := in.args[0].AsLiteral().(types.Int)
		if length < 1 || length > maxPasswordLength {
			c.fail(in.args[0], "the length of a password must be written as a number from 1 to %d", maxPasswordLength)
			return
		}
		call.Length = int(length)
	case call.Function == FuncCondition && len(args) == 2:
		call.ConditionType, _ = stringLiteral(in.args[1])
		if variable, ok := args[0].node.(*variableNode); ok {
			call.Variable = variable.name
			c.reads[args[0].read-1].Path = []string{"status", "conditions"}
		}
	default:
		return
	}
	c.calls = append(c.calls, call)
}

func (c *checker) checkPresent(in invocation) checked {
	const usage = "present takes the id of a resource, as in present(cache); for a field, use has()"
	if in.member || len(in.args) != 1 || in.args[0].Kind() != ast.IdentKind {
		return c.fail(in.at, usage)
	}
	name := in.args[0].AsIdent()
	if _, local := c.local(name); local {
		return c.fail(in.at, usage)
	}
	if !c.scope.has(name) {
		return c.reportUnknownName(in.args[0], name)
	}
	call := c.newCall(in)
	call.Variable = name
	c.calls = append(c.calls, call)
	return checked{node: presentNode(name), schema: boolType}
}

func (c *checker) checkNow(in invocation) checked {
	if len(in.args) != 0 {
		return c.fail(in.at, "time.now() takes no argument; compare it with a timestamp, and the next pass comes when the answer changes")
	}
	c.calls = append(c.calls, c.newCall(in))
	return checked{node: nowNode{}, schema: timestampType, drift: rising}
}

// checkReveal marks the reads in the argument. Nothing of the call is left to evaluate.
func (c *checker) checkReveal(in invocation) checked {
	if in.member || len(in.args) != 1 {
		return c.fail(in.at, "reveal takes one value, as in reveal(string(login.data.user))")
	}
	c.calls = append(c.calls, c.newCall(in))
	outer := c.revealed
	c.revealed = true
	value := c.check(in.args[0])
	c.revealed = outer
	return value
}

// checkNewCondition reads the keys of the argument as names of fields, not of variables.
func (c *checker) checkNewCondition(in invocation) checked {
	if len(in.args) != 1 || in.args[0].Kind() != ast.MapKind {
		return c.fail(in.at, `runtime.newCondition takes a map literal, as in {type: "Synced", status: "True"}`)
	}
	call := c.newCall(in)
	var fields mapNode
	given := map[string]bool{}
	for _, e := range in.args[0].AsMap().Entries() {
		pair := e.AsMapEntry()
		name, quoted := stringLiteral(pair.Key())
		if !quoted {
			name = pair.Key().AsIdent()
		}
		if given[name] {
			c.fail(pair.Key(), "the condition has %s twice", name)
		}
		given[name] = true
		if name == "type" {
			call.ConditionType, _ = stringLiteral(pair.Value())
		}
		fields = append(fields, c.checkConditionField(name, pair))
	}
	if !given["type"] || !given["status"] {
		c.fail(in.at, "a condition needs a type and a status")
	}
	c.calls = append(c.calls, call)
	return checked{node: newCallNode(in.function, "", []checked{{node: fields}}), schema: conditionType}
}

func (c *checker) checkConditionField(name string, pair ast.MapEntry) entry {
	value := c.checkEntry(pair.Value(), pair.IsOptional())
	literal, isLiteral := stringLiteral(pair.Value())
	switch k := kindOf(value.schema); {
	case !slices.Contains(library.ConditionFields, name):
		c.fail(pair.Key(), "a condition has no field %q%s", name,
			alternatives(suggest.Closest(name, library.ConditionFields), "it has", library.ConditionFields))
	case k != kindString && !k.unknown():
		c.fail(pair.Value(), "the %s of a condition must be a string, not %s", name, typeName(value.schema))
	case isLiteral && name == "status" && !slices.Contains(library.ConditionStatuses, literal):
		c.fail(pair.Value(), "the status of a condition must be True, False or Unknown, not %q", brief(literal))
	case isLiteral && name == "type" && literal == "":
		c.fail(pair.Value(), "the type of a condition must not be empty")
	}
	return entry{key: constantNode{types.String(name)}, value: value.node, optional: pair.IsOptional()}
}
