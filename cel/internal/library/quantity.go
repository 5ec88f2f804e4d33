package library

import (
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

func quantityFunctions() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Function("string", cel.Overload("quantity_to_string", []*cel.Type{apiservercel.QuantityType}, cel.StringType,
			cel.UnaryBinding(func(v ref.Val) ref.Val {
				quantity, ok := v.Value().(*resource.Quantity)
				if !ok {
					return types.NoSuchOverloadErr()
				}
				return types.String(quantityText(quantity))
			}))),
	}
}

// quantityText works on a copy, because String stores its result in the quantity.
func quantityText(q *resource.Quantity) string {
	duplicate := q.DeepCopy()
	return duplicate.String()
}
