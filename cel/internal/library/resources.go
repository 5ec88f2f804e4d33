package library

import (
	"errors"
	"reflect"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

var (
	// ConditionFields are the fields of a Condition.
	ConditionFields = []string{"type", "status", "reason", "message"}
	// ConditionStatuses are the values that a Condition's status may have.
	ConditionStatuses = []string{"True", "False", "Unknown"}
	// ConditionType is how signatures name a Condition. Its values are maps.
	ConditionType = cel.OpaqueType("Condition")

	omittedType = cel.OpaqueType("omit()")
)

func resourceFunctions() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Function("omit", cel.Overload("omit", nil, cel.DynType,
			cel.FunctionBinding(func(...ref.Val) ref.Val { return omitted{} }))),
		cel.Function("present", cel.Overload("present", []*cel.Type{cel.DynType}, cel.BoolType)),
		cel.Function("time.now", cel.Overload("time_now", nil, cel.TimestampType)),
		cel.Function("reveal", cel.Overload("reveal", []*cel.Type{cel.TypeParamType("T")}, cel.TypeParamType("T"))),
		cel.Function("await", cel.Overload("await", []*cel.Type{cel.TypeParamType("T")}, cel.TypeParamType("T"))),
		cel.Function("healthy", cel.Overload("healthy", []*cel.Type{cel.MapType(cel.StringType, cel.DynType)}, cel.BoolType,
			cel.UnaryBinding(healthy))),
		cel.Function("runtime.newCondition", cel.Overload("runtime_new_condition",
			[]*cel.Type{cel.MapType(cel.StringType, cel.DynType)}, ConditionType, cel.UnaryBinding(newCondition))),
		cel.Function("runtime.condition", cel.Overload("runtime_condition",
			[]*cel.Type{cel.MapType(cel.StringType, cel.DynType), cel.StringType}, ConditionType, cel.BinaryBinding(findCondition))),
	}
}

func healthy(v ref.Val) ref.Val {
	value, err := ToJSON(v)
	if err != nil {
		return types.WrapErr(err)
	}
	object, _ := value.(map[string]any)
	return types.Bool(HealthOf(object).State == Ready)
}

func newCondition(v ref.Val) ref.Val {
	given, ok := v.(traits.Mapper)
	if !ok {
		return types.NoSuchOverloadErr()
	}
	fields := map[string]string{}
	for _, name := range ConditionFields {
		value, found := given.Find(types.String(name))
		if found && value.Type() != types.StringType {
			return types.NewErr("%s must be a string, not %s", name, value.Type().TypeName())
		}
		if text(value) != "" {
			fields[name] = text(value)
		}
	}
	if fields["type"] == "" {
		return types.NewErr("type must not be empty")
	}
	if !slices.Contains(ConditionStatuses, fields["status"]) {
		return types.NewErr("status must be True, False or Unknown, not %q", fields["status"])
	}
	return types.NewStringStringMap(types.DefaultTypeAdapter, fields)
}

func findCondition(v, conditionType ref.Val) ref.Val {
	value, err := ToJSON(v)
	if err != nil {
		return types.WrapErr(err)
	}
	object, _ := value.(map[string]any)
	found := conditionOf(object, text(conditionType))
	fields := map[string]string{}
	for _, name := range ConditionFields {
		fields[name], _ = found[name].(string)
	}
	return types.NewStringStringMap(types.DefaultTypeAdapter, fields)
}

// conditionOf returns an object's first condition of a type, or nil.
func conditionOf(object map[string]any, conditionType string) map[string]any {
	status, _ := object["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		if condition, ok := item.(map[string]any); ok && condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

// omitted is the value of omit().
type omitted struct{}

func (omitted) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("omit() has no value")
}

func (omitted) ConvertToType(ref.Type) ref.Val { return types.NewErr("omit() has no value") }
func (omitted) Equal(other ref.Val) ref.Val    { return types.Bool(other.Type() == omittedType) }
func (omitted) Type() ref.Type                 { return omittedType }
func (omitted) Value() any                     { return nil }
