package cel

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"example.com/weft/cel/internal/library"
)

// Variables gives the value of a variable as JSON data, which is never changed.
// It returns false for one that does not exist: present() is then false, and
// reading it is a MissingError.
type Variables func(name string) (any, bool)

// evaluation is the state of one call of Eval.
type evaluation struct {
	meter
	source    string
	variables Variables
	locals    []ref.Val
	// verbatim is set if a value may be, or hold, a verbatim.
	verbatim bool
	// stack holds the arguments of the calls under way, which saves allocating them.
	stack []ref.Val
}

// Eval returns the result as JSON data that the caller owns, converted for a
// field of the target's type. A nil result without an error means that the
// field is to be left out. The target and the budget may be nil.
//
// The error is a *MissingError, a *LimitError, or a failure of the expression.
func (e *Expression) Eval(vars Variables, target *Schema, budget *Budget) (result any, err error) {
	if e.root == nil {
		return nil, &failure{source: e.text, detail: "it did not compile"}
	}
	if result, ok := e.evalPlain(vars, target, budget); ok {
		return result, nil
	}
	ev := e.newEvaluation(vars, budget)
	defer func() {
		ev.settle()
		// A limit unwinds the stack, because || and && would swallow an error value and go on.
		switch stopped := recover().(type) {
		case nil:
		case *LimitError:
			result, err = nil, stopped
		default:
			result, err = nil, &failure{source: ev.source, detail: brief(fmt.Sprint(stopped))}
		}
	}()
	value := e.root.eval(ev)
	if failed, ok := value.(*types.Err); ok {
		return nil, ev.explain("", failed)
	}
	ev.chargeResult(value)
	data, err := library.ToJSONWithTimes(value)
	if err != nil {
		return nil, ev.explain("", err)
	}
	return conform(data, target), nil
}

func (e *Expression) newEvaluation(vars Variables, budget *Budget) *evaluation {
	return &evaluation{meter: newMeter(e.limits, budget), source: e.source, variables: vars, verbatim: e.verbatim, locals: make([]ref.Val, e.slots)}
}

// evalPlain is a short cut for the commonest expression by far: a chain of
// fields that ends in a scalar which needs no conversion on reading.
func (e *Expression) evalPlain(vars Variables, target *Schema, budget *Budget) (any, bool) {
	chain, ok := e.root.(*selectNode)
	if !ok {
		return nil, false
	}
	value, schema := chain.follow(vars)
	size := 0
	switch value := value.(type) {
	case string:
		size, ok = len(value), kindOf(schema) == kindString || kindOf(schema) == kindDyn
	case int64:
		ok = kindOf(schema) != kindDouble
	case bool:
	default:
		return nil, false
	}
	m := newMeter(e.limits, budget)
	m.spent = int64(len(chain.steps) + size/resultBytesPerUnit)
	if !ok || m.spent > m.allowed || int64(size) >= e.limits.ResultSize {
		return nil, false
	}
	m.settle()
	return conform(value, target), true
}

// explain gives an error from cel-go or a function the form that Eval promises.
func (ev *evaluation) explain(function string, err error) error {
	if missing, ok := errors.AsType[*MissingError](err); ok {
		return missing
	}
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed
	}
	return &failure{source: ev.source, function: functionLabel(function), detail: brief(err.Error())}
}

func (ev *evaluation) fail(format string, args ...any) ref.Val {
	ev.charge(errorCost)
	return types.WrapErr(&failure{source: ev.source, detail: fmt.Sprintf(format, args...)})
}

// unexpected passes an error on, or makes one for a value of the wrong type.
func (ev *evaluation) unexpected(v ref.Val, wanted string) ref.Val {
	if types.IsError(v) {
		return v
	}
	return ev.fail("expected %s, but got %s", wanted, v.Type().TypeName())
}
