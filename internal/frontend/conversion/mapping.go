package conversion

import (
	"errors"
	"maps"
	"slices"

	"example.com/weft/cel"
)

// mapping computes the spec of one version from an object of another. It may lose what the target cannot express.
type mapping struct {
	source, target *version
	// moves starts with the whole spec, and has outer targets before inner ones.
	moves    []move
	computed []computed
	// containers are the target's objects that exist exactly when the source's do.
	containers []path
	// reads are the source's fields that expressions read.
	reads []path
}

// move copies one field, with what is inside it.
type move struct {
	from, to path
	copier   *copier
}

// copier says which parts of a value are copied. One without parts copies it whole.
type copier struct {
	fields  map[string]*copier
	element *copier
	// undeclared is the shape of an object whose further fields are copied too.
	undeclared *shape
	// into is set where a free-form object has become a typed one, which may not take all of it.
	into *shape
}

// computed is a field that an expression, or else a constant, gives.
type computed struct {
	to         path
	shape      *shape
	expression *cel.Expression
	constant   any
	// schema is the field's type as expressions know it.
	schema *cel.Schema
	// reads are the source's fields that the expression reads.
	reads []path
}

// Failure is a field that could not be computed for one object.
type Failure struct {
	// Field starts below the target's spec.
	Field []string
	Err   error
}

var errMisfit = errors.New("the value does not fit the field's type")

// apply returns the target's spec, which may be nil. An object without a spec still gets the constants, and what is computed from its metadata.
func (m *mapping) apply(object map[string]any) (spec any, failures []Failure) {
	for _, move := range m.moves {
		spec = move.transfer(object["spec"], move.from, spec, move.to, &failures)
	}
	self := func(string) (any, bool) { return object, true }
	for _, field := range m.computed {
		value, err := field.evaluate(self)
		if err != nil {
			failures = append(failures, Failure{Field: field.to, Err: err})
		}
		spec = put(spec, field.to, value)
	}
	return spec, failures
}

func (c *computed) evaluate(self cel.Variables) (any, error) {
	if c.expression == nil {
		return c.constant, nil
	}
	value, err := c.expression.Eval(self, c.schema, nil)
	if missing, ok := errors.AsType[*cel.MissingError](err); ok && missing.Variable != "" {
		return nil, nil // An unset input leaves the field unset.
	}
	if err != nil || value == nil {
		return nil, err
	}
	fitted := c.shape.fit(value)
	if _, isUnsigned := value.(uint64); fitted == nil || !isUnsigned && !equal(fitted, value) {
		return nil, errMisfit
	}
	return fitted, nil
}

// transfer returns target with the move's value. from and to are what is left of its paths.
func (m *move) transfer(source any, from path, target any, to path, failures *[]Failure) any {
	i, j := slices.Index(from, every), slices.Index(to, every)
	if i < 0 {
		if value := m.copier.copy(get(source, from), m.to, failures); value != nil {
			return put(target, to, value)
		}
		return target
	}
	element := func(source, target any) any {
		if target == nil && j+1 < len(to) {
			target = map[string]any{}
		}
		return m.transfer(source, from[i+1:], target, to[j+1:], failures)
	}
	switch elements := get(source, from[:i]).(type) {
	case []any:
		items := make([]any, len(elements))
		earlier, _ := get(target, to[:j]).([]any)
		copy(items, earlier)
		for n := range items {
			items[n] = element(elements[n], items[n])
		}
		return put(target, to[:j], slices.DeleteFunc(items, func(item any) bool { return item == nil }))
	case map[string]any:
		values := make(map[string]any, len(elements))
		earlier, _ := get(target, to[:j]).(map[string]any)
		for key := range elements {
			if value := element(elements[key], earlier[key]); value != nil {
				values[key] = value
			}
		}
		return put(target, to[:j], values)
	}
	return target
}

// copy returns the parts of a value that carry over. at is where they go, for a failure.
func (c *copier) copy(value any, at path, failures *[]Failure) any {
	object, isObject := value.(map[string]any)
	switch {
	case value == nil:
		return nil
	case c.into != nil:
		fitted := c.into.fit(value)
		if !equal(fitted, value) {
			*failures = append(*failures, Failure{Field: at, Err: errMisfit})
		}
		return fitted
	case c.fields != nil && isObject:
		return c.copyFields(object, at, failures)
	case c.element != nil && isObject:
		values := maps.Clone(object)
		for key, value := range values {
			values[key] = c.element.copy(value, at.with(every), failures)
		}
		return values
	case c.element != nil:
		items, _ := value.([]any)
		copied := make([]any, len(items))
		for i, item := range items {
			copied[i] = c.element.copy(item, at.with(every), failures)
		}
		return copied
	}
	return value
}

func (c *copier) copyFields(object map[string]any, at path, failures *[]Failure) map[string]any {
	copied := make(map[string]any, len(object))
	for name, value := range object {
		if field := c.fields[name]; field != nil {
			if value = field.copy(value, at.with(name), failures); value != nil {
				copied[name] = value
			}
		} else if c.undeclared != nil && c.undeclared.fields[name] == nil {
			copied[name] = value
		}
	}
	return copied
}

// destination returns the path to which a field is copied, or nil.
func (m *mapping) destination(field path) path {
	for _, move := range m.moves {
		if field.within(move.from) && move.copier.reaches(field[len(move.from):]) {
			return append(append(path{}, move.to...), field[len(move.from):]...)
		}
	}
	return nil
}

func (c *copier) reaches(field path) bool {
	switch {
	case c == nil:
		return false
	case len(field) == 0 || c.fields == nil && c.element == nil:
		return true
	case c.element != nil:
		return c.element.reaches(field[1:])
	}
	return c.fields[field[0]].reaches(field[1:])
}

// origin returns the source's field that a field of the target comes from, or nil.
func (m *mapping) origin(field path) path {
	for _, c := range m.computed {
		if i := slices.IndexFunc(c.reads, func(read path) bool { return len(read) > 0 }); i >= 0 && slices.Equal(c.to, field) {
			return c.reads[i]
		}
	}
	return m.copiedFrom(field)
}

// copiedFrom returns the source's field that is copied to a field of the target, or nil.
func (m *mapping) copiedFrom(field path) path {
	for _, move := range m.moves {
		if field.within(move.to) {
			from := append(append(path{}, move.from...), field[len(move.to):]...)
			if to := m.destination(from); to != nil && slices.Equal(to, field) {
				return from
			}
		}
	}
	return nil
}
