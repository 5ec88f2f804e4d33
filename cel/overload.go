package cel

import (
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/types"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"example.com/weft/cel/internal/library"
)

// typeArguments holds what the type parameters of one signature stand for.
type typeArguments map[string]*Schema

// match returns the result type of an overload, if it takes the arguments.
func (j *joiner) match(overload *decls.OverloadDecl, member bool, args []checked) (*Schema, bool) {
	if overload.IsMemberFunction() != member || len(overload.ArgTypes()) != len(args) {
		return nil, false
	}
	bound := typeArguments{}
	for i, declared := range overload.ArgTypes() {
		if !j.accepts(declared, args[i].schema, bound) {
			return nil, false
		}
	}
	return fromDeclared(overload.ResultType(), bound), true
}

// accepts reports whether a parameter takes an argument, and widens the type
// parameters in it to cover that argument.
func (j *joiner) accepts(declared *types.Type, actual *Schema, bound typeArguments) bool {
	k, parameters := kindOf(actual), declared.Parameters()
	switch {
	case declared.Kind() == types.TypeParamKind:
		ok := true
		if earlier, seen := bound[declared.TypeName()]; seen {
			actual, ok = j.join(earlier, actual)
		}
		bound[declared.TypeName()] = actual
		return ok
	case k.unknown(), declared.Kind() == types.DynKind, declared.Kind() == types.AnyKind:
		return true
	case declared.Kind() == types.ListKind:
		return k == kindList && j.accepts(parameters[0], actual.Items, bound)
	case isOptional(declared):
		return k == kindOptional && j.accepts(parameters[0], actual.Items, bound)
	case declared.Kind() == types.MapKind:
		if !k.hasFields() {
			return false
		}
		key, value := entryTypes(actual)
		return j.accepts(parameters[0], key, bound) && j.accepts(parameters[1], value, bound)
	}
	wanted := fromDeclared(declared, nil)
	return kindOf(wanted) == k && (k != kindOpaque || wanted.Format == actual.Format)
}

func isOptional(declared *types.Type) bool {
	return declared.TypeName() == types.OptionalType.TypeName()
}

var scalarTypes = map[types.Kind]*Schema{
	types.DynKind: dynType, types.AnyKind: dynType, types.NullTypeKind: nullType,
	types.BoolKind: boolType, types.IntKind: intType, types.UintKind: uintType, types.DoubleKind: doubleType,
	types.StringKind: stringType, types.BytesKind: bytesType,
	types.TimestampKind: timestampType, types.DurationKind: durationType,
}

// fromDeclared translates a type in one of cel-go's signatures.
func fromDeclared(declared *types.Type, bound typeArguments) *Schema {
	if scalar, ok := scalarTypes[declared.Kind()]; ok {
		return scalar
	}
	parameters := declared.Parameters()
	switch {
	case declared.Kind() == types.TypeParamKind:
		if schema, ok := bound[declared.TypeName()]; ok {
			return schema
		}
		// As in optional.none(), or for an argument that is dyn: any type will do.
		return nothingType
	case declared.Kind() == types.ListKind:
		return listOf(fromDeclared(parameters[0], bound))
	case declared.Kind() == types.MapKind:
		return mapOf(fromDeclared(parameters[0], bound), fromDeclared(parameters[1], bound))
	case isOptional(declared):
		return optionalOf(fromDeclared(parameters[0], bound))
	case declared == library.ConditionType:
		return conditionType
	case declared.TypeName() == apiservercel.QuantityType.TypeName():
		return quantityType
	}
	return &Schema{Type: string(kindOpaque), Format: declared.TypeName()}
}
