package cel

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"example.com/weft/cel/internal/library"
)

// callNode calls a function that needs all of its arguments.
type callNode struct {
	name    string
	binding *functions.Overload
	price   price
	args    []node

	unwrapping unwrapping
	// metered, if set, stands in for both the price and the binding.
	metered func(*meter, []ref.Val) ref.Val
}

func (n *callNode) eval(ev *evaluation) ref.Val {
	base := len(ev.stack)
	defer func() { ev.stack = ev.stack[:base] }()
	for _, arg := range n.args {
		value := arg.eval(ev)
		if types.IsError(value) {
			return value
		}
		ev.stack = append(ev.stack, value)
	}
	return n.apply(ev, ev.stack[base:])
}

func (n *callNode) apply(ev *evaluation, args []ref.Val) ref.Val {
	ev.charge(1)
	for i := 0; ev.verbatim && i < len(args); i++ {
		args[i] = ev.unwrap(args[i], n.unwrapping, 0)
	}
	result := n.call(&ev.meter, args)
	switch result := result.(type) {
	case *types.Err:
		ev.charge(errorCost)
		return types.WrapErr(ev.explain(n.name, withTypes(result, args)))
	case types.String:
		ev.checkSize(int64(len(result)))
	case *apiservercel.Quantity:
		// Kubernetes' add and sub give a pointer, which its own == does not take for a quantity.
		return *result
	}
	return result
}

func (n *callNode) call(m *meter, args []ref.Val) ref.Val {
	if n.metered != nil {
		return n.metered(m, args)
	}
	n.price(m, args)
	switch n.name {
	case operators.Equals:
		return types.Equal(args[0], args[1])
	case operators.NotEquals:
		return types.Bool(types.Equal(args[0], args[1]) != types.True)
	case operators.Add:
		// cel-go would chain the two lists, and reading a long chain is slow.
		left, leftIsList := args[0].(traits.Lister)
		right, rightIsList := args[1].(traits.Lister)
		if leftIsList && rightIsList && !isGrowing(left) {
			return library.Concat(left, right)
		}
	}
	return library.Call(n.binding, args)
}

// withTypes rewords cel-go's "no such overload" to say what the arguments were.
func withTypes(err *types.Err, args []ref.Val) error {
	if !strings.HasPrefix(err.Error(), "no such overload") {
		return err
	}
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type().TypeName()
	}
	return fmt.Errorf("cannot be applied to %s", strings.Join(names, " and "))
}
