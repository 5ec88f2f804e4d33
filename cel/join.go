package cel

import "maps"

// joiner finds the type that covers two others, by their structure. It keeps
// its answers about objects, which may be large and may contain themselves.
type joiner struct {
	objects map[[2]*Schema]joined
}

type joined struct {
	schema *Schema
	ok     bool
}

// join is for values that must agree, such as the branches of a conditional.
func (j *joiner) join(a, b *Schema) (*Schema, bool) {
	return j.joinAt(a, b, true, 0)
}

// mix is for the items of a literal, which need not agree.
func (j *joiner) mix(a, b *Schema) *Schema {
	if both, ok := j.joinAt(a, b, false, 0); ok {
		return both
	}
	return dynType
}

// joinAt lets null and objects of other origins agree only if loose is set.
func (j *joiner) joinAt(a, b *Schema, loose bool, depth int) (*Schema, bool) {
	ka, kb := kindOf(a), kindOf(b)
	switch {
	case a == b, kb == kindNothing, loose && kb == kindNull && ka != kindNothing, ka == kindDyn:
		return a, true
	case ka == kindNothing, loose && ka == kindNull, kb == kindDyn:
		return b, true
	case depth > maxTypeDepth:
		return dynType, true
	case ka == kindObject && kb.hasFields(), kb == kindObject && ka.hasFields():
		if !loose {
			return nil, false
		}
		return j.joinObject(a, b, depth)
	case ka != kb:
		return nil, false
	case ka == kindList, ka == kindOptional:
		item, ok := j.joinAt(a.Items, b.Items, loose, depth+1)
		if item == a.Items {
			return a, ok
		}
		return &Schema{Type: a.Type, Items: item}, ok
	case ka == kindMap:
		return j.joinMaps(a, b, loose, depth)
	}
	if b.keepsText() {
		return b, true
	}
	return a, ka != kindOpaque || a.Format == b.Format
}

func (j *joiner) joinMaps(a, b *Schema, loose bool, depth int) (*Schema, bool) {
	keyA, valueA := entryTypes(a)
	keyB, valueB := entryTypes(b)
	key, keysAgree := j.joinAt(keyA, keyB, loose, depth+1)
	value, valuesAgree := j.joinAt(valueA, valueB, loose, depth+1)
	if key == keyA && value == valueA {
		return a, keysAgree && valuesAgree
	}
	return mapOf(key, value), keysAgree && valuesAgree
}

// joinObject joins an object with a map or another object.
func (j *joiner) joinObject(a, b *Schema, depth int) (*Schema, bool) {
	if kindOf(a) == kindMap {
		a, b = b, a
	}
	if kindOf(b) == kindMap {
		if kindOf(b.Values) == kindNothing {
			return a, true
		}
		return dynType, true
	}
	pair := [2]*Schema{a, b}
	if known, ok := j.objects[pair]; ok {
		return known.schema, known.ok
	}
	if j.objects == nil {
		j.objects = map[[2]*Schema]joined{}
	}
	// This is the answer for an object inside itself.
	j.objects[pair] = joined{a, true}
	schema, ok := j.joinFields(a, b, depth)
	j.objects[pair] = joined{schema, ok}
	return schema, ok
}

// joinFields gives the fields of both. They must share one, and agree on all that they share.
func (j *joiner) joinFields(a, b *Schema, depth int) (*Schema, bool) {
	both := &Schema{
		Type: "object", Properties: map[string]*Schema{},
		Open: a.Open || b.Open || len(a.Properties) == 0 || len(b.Properties) == 0,
	}
	maps.Copy(both.Properties, a.Properties)
	related := both.Open
	for name, field := range b.Properties {
		if other, shared := a.Properties[name]; shared {
			var ok bool
			if field, ok = j.joinAt(other, field, true, depth+1); !ok {
				return nil, false
			}
			related = true
		}
		both.Properties[name] = field
	}
	if both.Open == a.Open && maps.Equal(both.Properties, a.Properties) {
		return a, related
	}
	return both, related
}
