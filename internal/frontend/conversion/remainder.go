package conversion

import (
	"slices"
)

// remainder is what a mapping would get wrong about one field of an object, on the way back.
type remainder struct {
	Path path `json:"path"`
	// Value is what the field really held. It is nil if the field was unset.
	Value any `json:"value,omitempty"`
	// When lists what the mapping gives for the field while nobody edits the
	// object: as converted, and once the API server has defaulted it. Empty means unset.
	When []any `json:"when,omitempty"`
	// Within counts the steps of Path to the innermost object that both versions
	// have. Whoever removes that object removes this field with it.
	Within int `json:"within,omitempty"`
}

// remainders compares a spec with what m makes of the object that it was converted to.
func (m *mapping) remainders(spec any, converted map[string]any) []remainder {
	back, _ := m.apply(converted)
	var found []remainder
	differences(spec, back, m.target.shape, nil, func(at path) {
		r := remainder{Path: at, Value: get(spec, at), When: []any{get(back, at)}}
		for _, container := range m.containers {
			if len(container) < len(at) && at.within(container) && get(back, container) != nil {
				r.Within = max(r.Within, len(container))
			}
		}
		found = append(found, r)
	})
	if len(found) == 0 {
		return nil
	}
	backDefaulted, _ := m.apply(put(converted, path{"spec"}, m.source.defaulted(converted["spec"])).(map[string]any))
	for i, r := range found {
		if other := get(backDefaulted, r.Path); !equal(other, r.When[0]) {
			found[i].When = append(found[i].When, other)
		} else if other == nil {
			found[i].When = nil
		}
	}
	return found
}

// differences calls found for each declared field that differs. It does not enter lists and maps.
func differences(original, back any, s *shape, at path, found func(path)) {
	if equal(original, back) {
		return
	}
	object, isObject := original.(map[string]any)
	other, bothObjects := back.(map[string]any)
	if s.kind != kindObject || s.open || !isObject || len(object) == 0 && !bothObjects {
		found(at)
		return
	}
	for _, name := range keysOf(object, other) {
		if field := s.fields[name]; field != nil {
			differences(object[name], other[name], field, at.with(name), found)
		}
	}
}

// restore returns a spec with the remainder put back, as far as no edit has overtaken it.
// Anybody can write an annotation, so a remainder that does not have its field's shape is ignored.
func (r remainder) restore(spec any, root *shape) any {
	field := root.at(r.Path)
	if field == nil || slices.Contains(r.Path, every) || r.Within < 0 || r.Within > len(r.Path) || get(spec, r.Path[:r.Within]) == nil {
		return spec
	}
	if len(r.When) == 0 {
		r.When = []any{nil}
	}
	now, value := get(spec, r.Path), r.Value
	if !slices.ContainsFunc(r.When, func(then any) bool { return equal(then, now) }) {
		value = merge(r.When[0], r.Value, now, field)
	}
	fitted := field.fit(value)
	if fitted == nil && value != nil {
		return spec
	}
	return put(spec, r.Path, fitted)
}

// merge lays the edit from base to edited over original, of which base is a poorer copy.
func merge(base, original, edited any, s *shape) any {
	if equal(base, edited) {
		return original
	}
	switch edited := edited.(type) {
	case map[string]any:
		base, hadBase := base.(map[string]any)
		original, hadOriginal := original.(map[string]any)
		if !hadBase || !hadOriginal {
			return edited
		}
		merged := map[string]any{}
		for _, key := range keysOf(original, edited) {
			if child := s.child(key); child != nil {
				if value := merge(base[key], original[key], edited[key], child); value != nil {
					merged[key] = value
				}
			}
		}
		return merged
	case []any:
		base, _ := base.([]any)
		original, _ := original.([]any)
		if len(base) != len(original) || s.element == nil {
			return edited
		}
		merged := slices.Clone(edited)
		for i, was := range matchItems(base, edited, s.keys) {
			if was >= 0 {
				merged[i] = merge(base[was], original[was], edited[i], s.element)
			}
		}
		return merged
	}
	return edited
}

// matchItems returns for each edited item the index that it had in base, or -1 for a new one.
// It goes by equality first, then by the keys, and for items without keys by position.
func matchItems(base, edited []any, keys []string) []int {
	identity := func(item any) (values []any) {
		for _, key := range keys {
			if value := get(item, path{key}); value != nil {
				values = append(values, value)
			}
		}
		return values
	}
	matches, taken := slices.Repeat([]int{-1}, len(edited)), make([]bool, len(base))
	matchBy := func(text func(item any, index int) string) {
		free := map[string][]int{}
		for was, item := range base {
			if label := text(item, was); !taken[was] && label != "" {
				free[label] = append(free[label], was)
			}
		}
		for i, item := range edited {
			if label := text(item, i); matches[i] < 0 && len(free[label]) > 0 {
				matches[i], free[label] = free[label][0], free[label][1:]
				taken[matches[i]] = true
			}
		}
	}
	matchBy(func(item any, _ int) string { return encode(item) })
	matchBy(func(item any, index int) string {
		if values := identity(item); values != nil {
			return encode(values)
		}
		if len(base) == len(edited) {
			return encode(index)
		}
		return ""
	})
	return matches
}
