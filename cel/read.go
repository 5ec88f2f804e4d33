package cel

import (
	"encoding/base64"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"example.com/weft/cel/internal/library"
)

// place is where a list or a map sits in a variable, so that an error can name
// the path even after a macro has passed the value around.
type place struct {
	parent *place
	// name is a field or, without a parent, the variable. An item has an index instead.
	name   string
	index  int
	isItem bool
	// computed marks a key that came from data, which may be secret.
	computed bool
	// plain makes the values in and below this place CEL's own, never verbatim.
	plain bool
}

func (p *place) withoutText() place {
	plain := *p
	plain.plain = true
	return plain
}

func (p *place) key() ref.Val {
	switch {
	case !p.isItem:
		return types.String(p.name)
	case p.index < 0:
		return nil
	}
	return types.Int(p.index)
}

func placeOf(v ref.Val) *place {
	switch v := v.(type) {
	case *storedMap:
		return &v.at
	case *storedList:
		return &v.at
	}
	return nil
}

// read gives JSON data the CEL type that its schema says. Lists and maps are
// wrapped, not copied, and their contents converted only when they are reached.
func read(data any, schema *Schema, at place) ref.Val {
	at.plain = at.parent != nil && at.parent.plain
	switch data := data.(type) {
	case map[string]any:
		return &storedMap{data: data, schema: schema, at: at}
	case []any:
		var itemType *Schema
		if schema != nil {
			itemType = schema.Items
		}
		return newStoredList(data, itemType, at)
	}
	value := readScalar(data, schema)
	if schema.keepsText() && !at.plain && data != nil && !types.IsError(value) {
		return verbatim{Val: value, data: data}
	}
	return value
}

func readScalar(data any, schema *Schema) ref.Val {
	if data != nil && kindOf(schema) == kindQuantity {
		text, _ := asText(data)
		return readQuantity(text)
	}
	switch data := data.(type) {
	case string:
		return readString(data, schema)
	case int64:
		if kindOf(schema) == kindDouble {
			return types.Double(data)
		}
		return types.Int(data)
	case float64:
		if whole, ok := wholeNumber(data); ok && kindOf(schema) == kindInt {
			return types.Int(whole)
		}
	}
	return types.DefaultTypeAdapter.NativeToValue(data)
}

// readQuantity bounds what it parses, because reading a field has a fixed price.
func readQuantity(text string) ref.Val {
	const longest = 64
	if len(text) <= longest && !hugeExponent.MatchString(text) {
		if quantity, err := apiresource.ParseQuantity(text); err == nil {
			return apiservercel.Quantity{Quantity: &quantity}
		}
	}
	return types.NewErr("%q is not a valid quantity, such as 500m or 1Gi", brief(text))
}

func readString(text string, schema *Schema) ref.Val {
	switch kindOf(schema) {
	case kindBytes:
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			if decoded, err := encoding.DecodeString(text); err == nil {
				return types.Bytes(decoded)
			}
		}
		return types.NewErr("a field of format byte does not hold base64")
	case kindTimestamp:
		if t, err := strfmt.ParseDateTime(text); err == nil {
			return types.Timestamp{Time: time.Time(t)}
		}
		if t, err := time.Parse(time.DateOnly, text); err == nil {
			return types.Timestamp{Time: t}
		}
	case kindDuration:
		if tooLong(text) {
			return types.NewErr("%q is longer than a duration can be, which is 292 years", brief(text))
		}
		if d, err := strfmt.ParseDuration(text); err == nil {
			return types.Duration{Duration: d}
		}
	default:
		return types.String(text)
	}
	return types.NewErr("%q is not a valid %s", brief(text), schema.Format)
}

var durationPart = regexp.MustCompile(`(\d+(?:\.\d*)?)\s*([A-Za-zµ]+)`)

// tooLong finds the durations that the API server's reader lets overflow. It would make 999999d, meant as for ever, a time in the past.
func tooLong(text string) bool {
	if _, err := time.ParseDuration(text); err == nil {
		return false
	}
	total := 0.0
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseFloat(part[1], 64)    // Too many digits give infinity.
		unit, _ := strfmt.ParseDuration("1" + part[2]) // A word that is no unit counts for nothing.
		total += count * float64(unit)
	}
	return total >= math.MaxInt64
}

// storedList is a list within a variable.
type storedList struct {
	traits.Lister
	data     []any
	itemType *Schema
	at       place
}

func newStoredList(data []any, itemType *Schema, at place) *storedList {
	list := &storedList{data: data, itemType: itemType, at: at}
	list.Lister = types.NewDynamicList(list, data)
	return list
}

func (l *storedList) JSON() any { return l.data }

func (l *storedList) IsZeroValue() bool { return len(l.data) == 0 }

// NativeToValue converts the items that the embedded list reaches, whose index is not known.
func (l *storedList) NativeToValue(item any) ref.Val {
	return read(item, l.itemType, place{parent: &l.at, isItem: true, index: -1})
}

func (l *storedList) Get(index ref.Val) ref.Val {
	i, ok := index.(types.Int)
	if !ok || i < 0 || int(i) >= len(l.data) {
		return l.Lister.Get(index)
	}
	return read(l.data[i], l.itemType, place{parent: &l.at, isItem: true, index: int(i)})
}

// storedMap is an object or a map within a variable.
type storedMap struct {
	data   map[string]any
	schema *Schema
	at     place
}

func (m *storedMap) JSON() any { return m.data }

// lookup counts null as absent, except where any value is allowed: there it may mean something.
func (m *storedMap) lookup(key string) (name string, data any, schema *Schema, ok bool) {
	name, schema, _ = m.schema.field(key)
	data, ok = m.data[name]
	if ok && data == nil && m.schema != nil {
		_, declared := m.schema.Properties[name]
		ok = !declared && kindOf(schema) == kindDyn
	}
	return name, data, schema, ok
}

func (m *storedMap) Find(key ref.Val) (ref.Val, bool) {
	text, ok := key.(types.String)
	if !ok {
		return nil, false
	}
	name, data, schema, ok := m.lookup(string(text))
	if !ok {
		return nil, false
	}
	return read(data, schema, place{parent: &m.at, name: name}), true
}

func (m *storedMap) Get(key ref.Val) ref.Val {
	if value, ok := m.Find(key); ok {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

func (m *storedMap) Contains(key ref.Val) ref.Val {
	text, isText := key.(types.String)
	_, _, _, found := m.lookup(string(text))
	return types.Bool(isText && found)
}

func (m *storedMap) keys() []string {
	keys := make([]string, 0, len(m.data))
	for key, data := range m.data {
		if data != nil || m.Contains(types.String(key)) == types.True {
			keys = append(keys, key)
		}
	}
	return keys
}

func (m *storedMap) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, m.keys()).Iterator()
}

func (m *storedMap) Size() ref.Val     { return types.Int(len(m.keys())) }
func (m *storedMap) IsZeroValue() bool { return len(m.keys()) == 0 }
func (m *storedMap) Type() ref.Type    { return types.MapType }
func (m *storedMap) Value() any        { return m.data }

func (m *storedMap) Equal(other ref.Val) ref.Val {
	return library.NewMap(library.Entries(m)).Equal(other)
}

func (m *storedMap) ConvertToNative(to reflect.Type) (any, error) {
	return library.NewMap(library.Entries(m)).ConvertToNative(to)
}

func (m *storedMap) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.MapType:
		return m
	case types.TypeType:
		return types.MapType
	}
	return types.NewErr("a map cannot be converted to %s", to.TypeName())
}
