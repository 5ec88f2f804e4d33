package cel

import (
	"errors"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"example.com/weft/cel/internal/library"
)

// node is a compiled subexpression. As everywhere in CEL, an error is a value.
type node interface {
	eval(ev *evaluation) ref.Val
}

type constantNode struct{ value ref.Val }

func (n constantNode) eval(*evaluation) ref.Val { return n.value }

type localNode int

func (n localNode) eval(ev *evaluation) ref.Val { return ev.locals[n] }

type variableNode struct {
	name   string
	schema *Schema
}

func (n *variableNode) eval(ev *evaluation) ref.Val {
	data, ok := ev.variables(n.name)
	if !ok {
		ev.charge(errorCost)
		return types.WrapErr(&MissingError{Variable: n.name})
	}
	return ev.chargeRead(read(data, n.schema, place{name: n.name}))
}

type presentNode string

func (n presentNode) eval(ev *evaluation) ref.Val {
	ev.charge(1)
	_, ok := ev.variables(string(n))
	return types.Bool(ok)
}

// templateNode is text with expressions in it.
type templateNode []templatePart

type templatePart struct {
	node
	source string
}

func (n templateNode) eval(ev *evaluation) ref.Val {
	var out strings.Builder
	for _, part := range n {
		ev.source = part.source
		value := part.eval(ev)
		if optional, ok := value.(*types.Optional); ok && optional.HasValue() {
			value = optional.GetValue()
		}
		text, ok := textWithin(value)
		if !ok {
			return ev.unexpected(value, "a string, a number or a bool for the text")
		}
		ev.checkSize(int64(out.Len() + len(text)))
		out.WriteString(text)
	}
	return types.String(out.String())
}

// textWithin writes a value as part of a text.
func textWithin(v ref.Val) (string, bool) {
	switch v := v.(type) {
	case types.String:
		return string(v), true
	case types.Int, types.Uint, types.Double, types.Bool:
		return asText(v.Value())
	case types.Bytes, traits.Lister, traits.Mapper:
		return "", false
	}
	// A quantity, a duration or a timestamp is written as it would be on its own.
	data, err := library.ToJSON(v)
	text, ok := asText(data)
	return text, ok && err == nil
}

type conditionalNode struct{ condition, yes, no node }

func (n *conditionalNode) eval(ev *evaluation) ref.Val {
	ev.charge(1)
	value := n.condition.eval(ev)
	holds, ok := value.(types.Bool)
	switch {
	case !ok:
		return ev.unexpected(value, "a bool before ?")
	case bool(holds):
		return n.yes.eval(ev)
	}
	return n.no.eval(ev)
}

// logicalNode is && or ||. A side that is decisive wins even over an error on the other.
type logicalNode struct {
	left, right node
	decisive    types.Bool
}

func (n *logicalNode) eval(ev *evaluation) ref.Val {
	ev.charge(1)
	left := n.left.eval(ev)
	l, leftIsBool := left.(types.Bool)
	if leftIsBool && l == n.decisive {
		return left
	}
	right := n.right.eval(ev)
	r, rightIsBool := right.(types.Bool)
	switch {
	case rightIsBool && (leftIsBool || r == n.decisive):
		return right
	case !leftIsBool:
		return ev.unexpected(left, "a bool beside && or ||")
	}
	return ev.unexpected(right, "a bool beside && or ||")
}

// notFalseNode keeps all() and exists() going past an error, which a later item may overrule.
type notFalseNode struct{ operand node }

func (n notFalseNode) eval(ev *evaluation) ref.Val {
	value, ok := n.operand.eval(ev).(types.Bool)
	return types.Bool(!ok) || value
}

// fallbackNode is or(), or with unwrap orValue().
type fallbackNode struct {
	optional, fallback node
	unwrap             bool
}

func (n *fallbackNode) eval(ev *evaluation) ref.Val {
	ev.charge(1)
	value := n.optional.eval(ev)
	optional, ok := value.(*types.Optional)
	switch {
	case !ok:
		return ev.unexpected(value, "an optional, such as a.?b")
	case !optional.HasValue():
		return n.fallback.eval(ev)
	case n.unwrap:
		return optional.GetValue()
	}
	return optional
}

// awaitNode is await(), which marks missing data as something to wait for.
type awaitNode struct{ operand node }

func (n awaitNode) eval(ev *evaluation) ref.Val {
	value := n.operand.eval(ev)
	if failed, ok := value.(*types.Err); ok {
		if missing, ok := errors.AsType[*MissingError](failed); ok {
			ev.charge(errorCost)
			awaited := *missing
			awaited.Awaited = true
			return types.WrapErr(&awaited)
		}
	}
	return value
}

// entry is an item of a list literal or, with a key, of a map literal.
type entry struct {
	key, value node
	optional   bool
}

// eval returns nil for an entry that is left out.
func (e entry) eval(ev *evaluation) ref.Val {
	value := e.value.eval(ev)
	if !e.optional {
		return value
	}
	optional, ok := value.(*types.Optional)
	switch {
	case !ok:
		return ev.unexpected(value, "an optional for the entry marked with ?")
	case optional.HasValue():
		return optional.GetValue()
	}
	return nil
}

type listNode []entry

func (n listNode) eval(ev *evaluation) ref.Val {
	ev.charge(listCost + int64(len(n)))
	items := make([]ref.Val, 0, len(n))
	for _, e := range n {
		item := e.eval(ev)
		if types.IsError(item) {
			return item
		}
		if item != nil {
			items = append(items, item)
		}
	}
	return library.NewList(items)
}

type mapNode []entry

func (n mapNode) eval(ev *evaluation) ref.Val {
	ev.charge(mapCost + entryCost*int64(len(n)))
	entries := make(map[ref.Val]ref.Val, len(n))
	for _, e := range n {
		key := e.key.eval(ev)
		if !isKey(key) {
			return ev.unexpected(key, "a string, an integer or a bool as a map key")
		}
		ev.charge(shallowCost(key))
		switch value := e.eval(ev); {
		case types.IsError(value):
			return value
		case value == nil:
			delete(entries, key)
		default:
			entries[key] = value
		}
	}
	return library.NewMap(entries)
}

func isKey(v ref.Val) bool {
	switch v.(type) {
	case types.String, types.Int, types.Uint, types.Bool, types.Double:
		return true
	}
	return false
}
