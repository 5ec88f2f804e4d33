package conversion

import (
	"fmt"
	"slices"
)

// Unconverted returns the fields that an object of the current version lacks
// because they could not be computed from the version in which it was written.
// Setting such a field, in either version, mends it.
func (c *Converter) Unconverted(object map[string]any) (from string, failures []Failure) {
	for _, name := range c.Converted() {
		if annotations(object)[incompleteKey(name)] != nil {
			return name, []Failure{{Err: fmt.Errorf("more than %d KiB of it has no place in %s; remove the annotation %s to go on without that",
				maxAnnotationBytes>>10, c.current.name, incompleteKey(name))}}
		}
		if len(remaindersOf(object, name)) == 0 {
			continue
		}
		l := c.previous[name]
		spec, failures := l.toCurrent.apply(c.step(object, l.fromCurrent, l.toCurrent))
		if failures = unmended(failures, c.current.defaulted(spec), c.current.defaulted(object["spec"])); len(failures) > 0 {
			return name, failures
		}
	}
	return "", nil
}

// Uncomputed returns the fields that a previous version of a current object lacks because they could not be computed.
func (c *Converter) Uncomputed(object map[string]any, version string) []Failure {
	l := c.previous[version]
	spec, failures := l.fromCurrent.apply(object)
	if len(failures) == 0 {
		return nil
	}
	return unmended(failures, spec, c.step(object, l.fromCurrent, l.toCurrent)["spec"])
}

// unmended returns the failures of a mapping whose fields the actual spec still has as the mapping left them.
func unmended(failures []Failure, mapped, actual any) []Failure {
	return slices.DeleteFunc(failures, func(f Failure) bool {
		field := path(f.Field)
		if i := slices.Index(field, every); i >= 0 {
			field = field[:i]
		}
		return !equal(get(actual, field), get(mapped, field))
	})
}

// Change is a field that a round trip without annotations does not give back.
type Change struct {
	// Field starts below spec. After is nil if the field is lost.
	Field         []string
	Before, After any
	// Dropped says that the author listed the field under dropped.
	Dropped bool
	// Read says that an expression reads the field on the way there.
	Read bool
}

// RoundTrip maps an object to another version and back, as if there were no
// annotations. One of the two versions must be the current one. It returns the
// fields that were set and came back different, and those that failed on the way there.
func (c *Converter) RoundTrip(object map[string]any, through string) ([]Change, []Failure) {
	var forward, back *mapping
	var dropped []path
	if l := c.previous[VersionOf(object)]; l != nil {
		forward, back, dropped = l.toCurrent, l.fromCurrent, l.dropped
	} else if l := c.previous[through]; l != nil {
		forward, back = l.fromCurrent, l.toCurrent
	} else {
		return nil, nil
	}
	there, failures := forward.apply(object)
	returned, _ := back.apply(withSpec(object, c.group+"/"+through, there))
	var changes []Change
	compare(object["spec"], returned, back.target.shape, nil, func(at path, before, after any) {
		changes = append(changes, Change{Field: at, Before: before, After: after, Dropped: at.withinAny(dropped), Read: at.withinAny(forward.reads)})
	})
	return changes, failures
}

// compare calls found for each innermost value of before that after lacks or has otherwise.
func compare(before, after any, s *shape, at path, found func(at path, before, after any)) {
	if before == nil || equal(before, after) {
		return
	}
	object, isObject := before.(map[string]any)
	items, _ := before.([]any)
	otherItems, _ := after.([]any)
	switch {
	case isObject && !s.open:
		for _, key := range keysOf(object) {
			step := key
			if s.kind == kindMap {
				step = every
			}
			if child := s.child(key); child != nil {
				compare(object[key], get(after, path{key}), child, at.with(step), found)
			}
		}
	case s.kind == kindList && len(items) == len(otherItems):
		for i := range items {
			compare(items[i], otherItems[i], s.element, at.with(every), found)
		}
	default:
		found(at, before, after)
	}
}

// FieldName spells a path below spec for a message.
func FieldName(field []string) string { return append(path{"spec"}, field...).String() }

// Unknown returns the fields of a spec that are set, to other than their
// default, but that an older schema does not have. Both are of one version.
func Unknown(spec any, newest, older *Schema) [][]string {
	var unknown [][]string
	known := older.version.shape.fit(spec)
	compare(newest.version.defaulted(spec), newest.version.defaulted(known), newest.version.shape, nil, func(at path, _, _ any) {
		if !slices.ContainsFunc(unknown, func(seen []string) bool { return slices.Equal(seen, at) }) {
			unknown = append(unknown, at)
		}
	})
	return unknown
}

// Inexpressible returns the fields of a current object that are set, to other
// than their default, and of which a previous version shows nothing.
func (c *Converter) Inexpressible(object map[string]any, version string) [][]string {
	l := c.previous[version]
	if l == nil {
		return nil
	}
	there, _ := l.fromCurrent.apply(object)
	back, _ := l.toCurrent.apply(withSpec(object, c.group+"/"+version, there))
	var fields [][]string
	compare(c.current.defaulted(object["spec"]), c.current.defaulted(back), c.current.shape, nil, func(at path, _, _ any) {
		// A field that an expression reads is shown, if only roughly.
		shown := at.withinAny(l.fromCurrent.reads) && get(back, at) != nil
		if !shown && !slices.ContainsFunc(fields, func(seen []string) bool { return slices.Equal(seen, at) }) {
			fields = append(fields, at)
		}
	})
	return fields
}
