package cel

import (
	"time"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// An object that held the time would differ at every pass, so time.now() must
// never become part of a result. It is an ordinary timestamp when evaluated, but
// the checker gives it, and whatever is computed from it, a drift. Only +, -,
// the four orderings and cel.bind accept an operand that drifts. An ordering
// gives a plain bool, and the drift tells it when that bool will change.

// drift is how a value moves as time passes.
type drift int

const (
	still   drift = 0
	rising  drift = 1  // as time.now() and time.now() - start do
	falling drift = -1 // as deadline - time.now() does
)

const clockRule = `time.now() can only be shifted (+, -) and compared (<, <=, >, >=), as in time.now() > start + duration("1h"), ` +
	"because a value made from it would change at every pass"

func isOrdering(function string) bool {
	switch function {
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return true
	}
	return false
}

func takesClock(function string) bool {
	return function == operators.Add || function == operators.Subtract || isOrdering(function)
}

// isBinding reports whether a comprehension only names a value, as cel.bind does.
func isBinding(e ast.ComprehensionExpr) bool {
	return e.LoopCondition().AsLiteral() == types.False && e.LoopStep().AsIdent() == e.AccuVar()
}

// applyToClock checks a shift or an ordering of which an operand drifts.
func (c *checker) applyToClock(in invocation, args []checked) checked {
	if args[0].drift != still && args[1].drift != still {
		return c.fail(in.at, "time.now() is on both sides of %s; compare it with a timestamp, or shift it by a duration", functionLabel(in.function.Name))
	}
	for i, arg := range args {
		_, literal := arg.node.(constantNode)
		switch k := kindOf(arg.schema); {
		case k.unknown(), k == kindString && !literal:
			// Many kinds do not declare the format of their timestamps, and an annotation cannot.
			args[i].node, args[i].schema = timeFromTextNode{arg.node}, dynType
		case k != kindTimestamp && k != kindDuration:
			return c.fail(in.args[i], "time.now() can only be shifted by a duration and compared with a timestamp, but this is %s%s",
				typeName(arg.schema), conversion(k, kindTimestamp))
		}
	}
	out := c.apply(in, args)
	call, ok := out.node.(*callNode)
	difference := args[0].drift - args[1].drift
	switch {
	case !ok:
	case isOrdering(in.function.Name):
		out.node = &clockComparisonNode{callNode: call, difference: difference}
	case in.function.Name == operators.Subtract:
		out.drift = difference
	default:
		out.drift = args[0].drift + args[1].drift
	}
	return out
}

type nowNode struct{}

func (nowNode) eval(ev *evaluation) ref.Val {
	if ev.budget == nil || ev.budget.now.IsZero() {
		return ev.fail("time.now() is not available here")
	}
	return types.Timestamp{Time: ev.budget.now}
}

// timeFromTextNode reads a string as the timestamp or the duration that it spells.
type timeFromTextNode struct{ operand node }

func (n timeFromTextNode) eval(ev *evaluation) ref.Val {
	value := n.operand.eval(ev)
	text, ok := value.(types.String)
	if !ok {
		return value
	}
	ev.charge(errorCost + shallowCost(text))
	if t := readString(string(text), timestampType); !types.IsError(t) {
		return t
	}
	// The API server's reader of durations would find one in any text with a number and a unit in it.
	if d, err := time.ParseDuration(string(text)); err == nil {
		return types.Duration{Duration: d}
	}
	return ev.fail("%q is neither a timestamp nor a duration", brief(string(text)))
}

// clockComparisonNode is an ordering of which one side drifts.
type clockComparisonNode struct {
	*callNode
	// difference is the drift of the left side minus the right.
	difference drift
}

func (n *clockComparisonNode) eval(ev *evaluation) ref.Val {
	left, right := withoutText(n.args[0].eval(ev)), withoutText(n.args[1].eval(ev))
	for _, side := range []ref.Val{left, right} {
		if types.IsError(side) {
			return side
		}
	}
	result := n.apply(ev, []ref.Val{left, right})
	holds, ok := result.(types.Bool)
	if !ok {
		return result
	}
	// The two sides meet once. After that, the answer stays the same for ever.
	greater := n.name == operators.Greater || n.name == operators.GreaterEquals
	strict := n.name == operators.Greater || n.name == operators.Less
	final := greater == (n.difference == rising)
	if bool(holds) == final {
		return result
	}
	flip := ev.budget.now.Add(onTimeline(left).Sub(onTimeline(right)).Abs())
	if whenEqual := !strict; whenEqual != final {
		flip = flip.Add(time.Nanosecond)
	}
	ev.budget.noteFlip(flip)
	return result
}

// onTimeline lets two durations be subtracted as two timestamps are, without overflow.
func onTimeline(v ref.Val) time.Time {
	if d, ok := v.(types.Duration); ok {
		return time.Time{}.Add(d.Duration)
	}
	t, _ := v.(types.Timestamp)
	return t.Time
}

// SetNow fixes what time.now() is in the evaluations that share the budget.
// Call it before the first of them.
func (b *Budget) SetNow(now time.Time) {
	// Round drops the monotonic reading, which stored timestamps do not have.
	b.now = now.Round(0).UTC()
}

// NextFlip returns the earliest moment at which a comparison with time.now()
// that was evaluated will give another answer, if there is one.
func (b *Budget) NextFlip() (time.Time, bool) {
	if flip := b.flip.Load(); flip != nil {
		return *flip, true
	}
	return time.Time{}, false
}

func (b *Budget) noteFlip(at time.Time) {
	for {
		known := b.flip.Load()
		if known != nil && !at.Before(*known) || b.flip.CompareAndSwap(known, &at) {
			return
		}
	}
}
