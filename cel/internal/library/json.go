package library

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Stored is a value that was read from an object, and is written back
// as it was, without conversion.
type Stored interface {
	JSON() any
}

func jsonFunctions() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Function("json.marshal", cel.Overload("json_marshal",
			[]*cel.Type{cel.DynType}, cel.StringType, cel.UnaryBinding(marshal))),
		cel.Function("json.encode", cel.Overload("json_encode",
			[]*cel.Type{cel.DynType}, cel.StringType, cel.UnaryBinding(encode))),
		cel.Function("json.unmarshal", cel.Overload("json_unmarshal",
			[]*cel.Type{cel.StringType}, cel.DynType, cel.UnaryBinding(unmarshal))),
	}
}

func marshal(v ref.Val) ref.Val {
	value, err := encoder{noneIsNull: true}.value(v)
	if err != nil {
		return types.WrapErr(err)
	}
	out, err := json.Marshal(value)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(out)
}

// encode is marshal with CEL's own conversions: a duration is in seconds, and a large integer is a string.
func encode(v ref.Val) ref.Val {
	value, err := v.ConvertToNative(types.JSONValueType)
	if err != nil {
		return types.WrapErr(err)
	}
	out, err := json.Marshal(value.(interface{ AsInterface() any }).AsInterface()) //nolint:forcetypeassert // that is the type asked for
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(out)
}

func unmarshal(v ref.Val) ref.Val {
	var value any
	if err := json.Unmarshal([]byte(text(v)), &value); err != nil {
		return types.WrapErr(err)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// ToJSON turns a value into plain JSON data, which may share parts with the
// objects that it was read from. omit() and empty optionals vanish from lists
// and maps, and are nil on their own.
func ToJSON(v ref.Val) (any, error) {
	return encoder{}.value(v)
}

// ToJSONWithTimes is like ToJSON, but leaves a timestamp as a time.Time, for a
// caller that knows how precise its field is.
func ToJSONWithTimes(v ref.Val) (any, error) {
	return encoder{keepTimes: true}.value(v)
}

type encoder struct {
	noneIsNull, keepTimes bool
}

func (e encoder) value(v ref.Val) (any, error) {
	switch v := v.(type) {
	case Stored:
		return v.JSON(), nil
	case *types.Optional:
		if !v.HasValue() {
			return nil, nil
		}
		return e.value(v.GetValue())
	case traits.Lister:
		return e.list(v)
	case traits.Mapper:
		return e.object(v)
	case types.Timestamp:
		if e.keepTimes {
			return v.Time, nil
		}
	}
	return scalar(v)
}

func scalar(v ref.Val) (any, error) {
	switch v := v.(type) {
	case types.Null, omitted:
		return nil, nil
	case types.String, types.Bool, types.Int:
		return v.Value(), nil
	case types.Uint:
		if v > math.MaxInt64 {
			return nil, fmt.Errorf("%d is too large for an integer field", uint64(v))
		}
		return int64(v), nil
	case types.Double:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return nil, fmt.Errorf("JSON has no number %v", float64(v))
		}
		return float64(v), nil
	case types.Bytes:
		return base64.StdEncoding.EncodeToString(v), nil
	case types.Timestamp:
		return v.UTC().Format(time.RFC3339), nil
	case types.Duration:
		return v.String(), nil
	case *types.Err:
		return nil, v
	}
	if quantity, ok := v.Value().(*resource.Quantity); ok {
		return quantityText(quantity), nil
	}
	return nil, fmt.Errorf("a %s cannot be written; turn it into a string or a number first", v.Type().TypeName())
}

func (e encoder) skips(v ref.Val) bool {
	if optional, ok := v.(*types.Optional); ok {
		if !optional.HasValue() {
			return !e.noneIsNull
		}
		return e.skips(optional.GetValue())
	}
	_, ok := v.(omitted)
	return ok
}

func (e encoder) list(list traits.Lister) (any, error) {
	out := make([]any, 0, Size(list))
	for _, item := range elements(list) {
		if e.skips(item) {
			continue
		}
		value, err := e.value(item)
		if err != nil {
			return nil, err
		}
		out = append(out, value)
	}
	return out, nil
}

func (e encoder) object(m traits.Mapper) (any, error) {
	out := make(map[string]any, Size(m))
	// In order, so that the same error is reported every time.
	for _, key := range SortedKeys(m) {
		name, ok := key.(types.String)
		if !ok {
			return nil, errors.New("map keys must be strings; convert them with string()")
		}
		item := m.Get(key)
		if e.skips(item) {
			continue
		}
		value, err := e.value(item)
		if err != nil {
			return nil, err
		}
		out[string(name)] = value
	}
	return out, nil
}
