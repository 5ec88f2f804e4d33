package cel

import (
	"fmt"
	"maps"
	"slices"

	"example.com/weft/internal/suggest"
)

// fitter keeps its verdict on each pair of types, as a schema may contain itself.
type fitter struct {
	verdicts map[[2]*Schema]error
	// loose overlooks what kro does: anything for an object, and a map for a list.
	loose bool
}

func newFitter(loose bool) fitter { return fitter{verdicts: map[[2]*Schema]error{}, loose: loose} }

// fit checks a source type against a target. path is where both are within the result.
func (f fitter) fit(source, target *Schema, path string) error {
	for kindOf(source) == kindOptional {
		source = source.Items
	}
	from, to := kindOf(source), kindOf(target)
	if source == target || from.unknown() || from == kindNull || to == kindDyn && from != kindOpaque || scalarFits(from, to) {
		return nil
	}
	if to == kindString && source.keepsText() {
		return nil
	}
	if f.loose && (to == kindObject && !from.hasFields() || to == kindList && from == kindMap) {
		return nil
	}
	lists := from == kindList && to == kindList
	if !lists && (!from.hasFields() || !to.hasFields()) {
		return mismatch(source, target, path)
	}
	pair := [2]*Schema{source, target}
	if verdict, ok := f.verdicts[pair]; ok {
		return verdict
	}
	f.verdicts[pair] = nil
	switch {
	case lists:
		f.verdicts[pair] = f.fit(source.Items, target.Items, path+"[]")
	case from == kindMap:
		f.verdicts[pair] = f.fitMap(source, target, path)
	default:
		f.verdicts[pair] = f.fitObject(source, target, path)
	}
	return f.verdicts[pair]
}

func scalarFits(from, to kind) bool {
	switch to {
	case kindString:
		return from.readsAsText()
	case kindBytes, kindTimestamp, kindDuration:
		return from == to || from == kindString
	case kindQuantity:
		return from == to || from.readsAsText() && from != kindBool
	case kindInt:
		return from == kindInt || from == kindUint
	case kindDouble:
		return from == kindDouble || from == kindInt || from == kindUint
	default:
		return from == kindBool && to == kindBool
	}
}

func (f fitter) fitMap(source, target *Schema, path string) error {
	if key, _ := entryTypes(source); kindOf(key) != kindString && !kindOf(key).unknown() {
		return fmt.Errorf("%s has keys of type %s, but they must be strings", subject(path), typeName(key))
	}
	if kindOf(target) == kindMap {
		return f.fit(source.Values, target.Values, path+"[]")
	}
	if target.Open || len(target.Properties) == 0 {
		return nil
	}
	// Which keys the map has is not known, so one field that could take its values will do.
	for _, name := range slices.Sorted(maps.Keys(target.Properties)) {
		if f.fit(source.Values, target.Properties[name], path) == nil {
			return nil
		}
	}
	return fmt.Errorf("%s is %s, but the field takes an object in which no field is %s",
		subject(path), typeName(source), typeName(source.Values))
}

func (f fitter) fitObject(source, target *Schema, path string) error {
	for _, name := range slices.Sorted(maps.Keys(source.Properties)) {
		at := joinPath(path, name)
		_, property, ok := target.field(name)
		if !ok {
			known := slices.Sorted(maps.Keys(target.Properties))
			return fmt.Errorf("the expression gives an object with %s, which the field does not have%s",
				at, alternatives(suggest.Closest(name, known), "it has", known))
		}
		if err := f.fit(source.Properties[name], property, at); err != nil {
			return err
		}
	}
	return nil
}

func subject(path string) string {
	if path == "" {
		return "the expression"
	}
	return "the expression's " + path
}

func mismatch(source, target *Schema, path string) error {
	if kindOf(source) == kindOpaque {
		return fmt.Errorf("%s is a %s, which cannot be written; turn it into a string or a number first", subject(path), typeName(source))
	}
	return fmt.Errorf("%s is %s, but the field takes %s%s", subject(path), typeName(source), typeName(target), conversion(kindOf(source), kindOf(target)))
}

// conversion tells how to get from one kind to another, if there is a way.
func conversion(from, to kind) string {
	switch {
	case from == kindOptional:
		return "; give it a default with .orValue()"
	case to == kindString && from == kindBytes:
		return "; convert it with string() or base64.encode()"
	case to == kindString && (from == kindList || from.hasFields()):
		return "; convert it with json.marshal()"
	case to == kindString && (from == kindTimestamp || from == kindDuration),
		from.readsAsText() && from != kindBool && (to == kindInt || to == kindDouble),
		from == kindString && (to == kindBool || to == kindTimestamp):
		return fmt.Sprintf("; convert it with %s()", to)
	}
	return ""
}
