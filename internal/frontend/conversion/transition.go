package conversion

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"example.com/weft/internal/frontend/simpleschema"
)

// A transition rule reads oldSelf, so only the API server can check it, and that
// checks only the version that was sent. Each previous version therefore gets the
// transition rules of the current one: as they are where it has the same field,
// and otherwise by making immutable the fields that the value comes from.

type props = apiextensionsv1.JSONSchemaProps

// carriedRule is a transition rule for a field of a previous version.
type carriedRule struct {
	field path
	rule  apiextensionsv1.ValidationRule
}

// CarriedSuffix ends the message of a rule that a previous version has from the current one.
func CarriedSuffix(current string) string { return " (a rule of " + current + ")" }

func isTransition(rule apiextensionsv1.ValidationRule) bool {
	return strings.Contains(rule.Rule, "oldSelf")
}

func isImmutable(rule apiextensionsv1.ValidationRule) bool {
	return strings.Join(strings.Fields(rule.Rule), " ") == simpleschema.ImmutableRule || rule.Rule == "oldSelf == self"
}

// carryRules plans the rules at and below a field. current and old are the whole specs.
func (l *link) carryRules(current, old *props, field path) {
	schema := propsAt(current, field)
	for _, rule := range schema.XValidations {
		if !isTransition(rule) {
			continue
		}
		subjects := subjectsOf(rule, schema, field)
		origin := l.toCurrent.copiedFrom(field)
		sameThere := origin != nil && l.toCurrent.source.shape.at(origin) != nil && slices.Equal(correlated(old, origin), origin) && !slices.ContainsFunc(subjects, func(subject path) bool {
			there := slices.Concat(origin, subject[len(field):])
			// A rule on an object may rely on the default of a field in it.
			return !l.toCurrent.copiesWhole(there, subject) || len(subject) > len(field) && !reflect.DeepEqual(propsAt(old, there).Default, propsAt(current, subject).Default)
		})
		if sameThere {
			l.carried = append(l.carried, carriedRule{origin, rule})
		}
		if !sameThere || isImmutable(rule) {
			for _, subject := range subjects {
				l.freeze(subject, old, isImmutable(rule))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		l.carryRules(current, old, field.with(name))
	}
	if simpleschema.Element(schema) != nil {
		l.carryRules(current, old, field.with(every))
	}
}

// freeze keeps a current field from being changed through the previous version.
// Unless the field is immutable, an author may state a rule of that version instead.
func (l *link) freeze(field path, old *props, immutable bool) {
	sources := l.toCurrent.sources(field)
	stated := func(source path) bool {
		return slices.ContainsFunc(propsAt(old, source).XValidations, func(rule apiextensionsv1.ValidationRule) bool { return isTransition(rule) && !isImmutable(rule) })
	}
	if !immutable && slices.ContainsFunc(sources, stated) {
		return
	}
	rule := apiextensionsv1.ValidationRule{Rule: simpleschema.ImmutableRule, Message: "field is immutable"}
	if !immutable {
		rule.Message = "field can be changed only through " + l.toCurrent.target.name + ", where the change is checked"
	}
	for _, source := range sources {
		l.carried = append(l.carried, carriedRule{correlated(old, source), rule})
	}
	if !slices.Contains(field, every) {
		anchor := field
		for len(sources) == 0 && len(anchor) > 0 && l.fromCurrent.destination(anchor) == nil {
			anchor = anchor[:len(anchor)-1]
		}
		l.held = append(l.held, heldField{field: field, anchor: anchor})
	}
}

var word = regexp.MustCompile(`\w+`)

// subjectsOf returns the fields that a rule is about: those of its object that it names, or else its own.
func subjectsOf(rule apiextensionsv1.ValidationRule, schema *props, field path) (subjects []path) {
	words := word.FindAllString(rule.Rule, -1)
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if escaped, _ := apiservercel.Escape(name); !isImmutable(rule) && (slices.Contains(words, escaped) || slices.Contains(words, name)) {
			subjects = append(subjects, field.with(name))
		}
	}
	if subjects == nil {
		return []path{field}
	}
	return subjects
}

// correlated cuts a path at the first list whose items the API server cannot match with the stored ones.
func correlated(spec *props, field path) path {
	for i, step := range field {
		if list := propsAt(spec, field[:i]); step == every && list.Items != nil && len(list.XListMapKeys) == 0 {
			return field[:i]
		}
	}
	return field
}

func propsAt(schema *props, field path) *props {
	for _, step := range field {
		if step == every {
			schema = simpleschema.Element(schema)
		} else {
			schema = new(schema.Properties[step])
		}
	}
	return schema
}

// WithCarriedRules returns the spec of a previous version with the transition rules of the current one.
func (c *Converter) WithCarriedRules(version string, spec apiextensionsv1.JSONSchemaProps) apiextensionsv1.JSONSchemaProps {
	for _, carried := range c.carried[version] {
		if carried.rule.Message == "" {
			carried.rule.Message = simpleschema.RuleMessage(carried.rule.Rule)
		}
		carried.rule.Message += CarriedSuffix(c.current.name)
		spec = withRule(spec, carried.field, carried.rule)
	}
	return spec
}

// withRule copies the schemas on the way, which other uses of a named type share.
func withRule(schema props, field path, rule apiextensionsv1.ValidationRule) props {
	switch {
	case len(field) == 0:
		if !slices.ContainsFunc(schema.XValidations, func(other apiextensionsv1.ValidationRule) bool { return other.Rule == rule.Rule }) {
			schema.XValidations = append(slices.Clip(schema.XValidations), rule)
		}
	case field[0] != every:
		schema.Properties = maps.Clone(schema.Properties)
		schema.Properties[field[0]] = withRule(schema.Properties[field[0]], field[1:], rule)
	case schema.Items != nil:
		schema.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(withRule(*schema.Items.Schema, field[1:], rule))}
	default:
		schema.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(withRule(*schema.AdditionalProperties.Schema, field[1:], rule))}
	}
	return schema
}

// copiesWhole reports whether a field of the target is the source's field, and nothing else.
func (m *mapping) copiesWhole(from, to path) bool {
	origin, source := m.copiedFrom(to), m.source.shape.at(from)
	if origin == nil || source == nil || !slices.Equal(origin, from) || !source.same(m.target.shape.at(to)) {
		return false
	}
	return !slices.ContainsFunc(m.computed, func(c computed) bool { return c.to.within(to) }) &&
		!slices.ContainsFunc(m.moves, func(move move) bool { return len(move.to) > len(to) && move.to.within(to) })
}

// sources returns the declared fields of the source on which a field of the target, or a part of it, depends.
func (m *mapping) sources(field path) (sources []path) {
	if from := m.copiedFrom(field); from != nil {
		target := m.target.shape.at(field)
		// Where only a part of the source's field carries over, the rest may change.
		if declared := m.source.shape.declared(from); len(declared) < len(from) || len(m.source.shape.at(from).fields) == 0 || len(target.fields) == 0 || m.copiesWhole(from, field) {
			sources = append(sources, declared)
		} else {
			for _, name := range slices.Sorted(maps.Keys(target.fields)) {
				sources = append(sources, m.sources(field.with(name))...)
			}
		}
	}
	for _, move := range m.moves {
		if len(move.to) > len(field) && move.to.within(field) {
			sources = append(sources, move.from)
		}
	}
	for _, c := range m.computed {
		if c.to.within(field) || field.within(c.to) {
			for _, read := range c.reads {
				sources = append(sources, m.source.shape.declared(read))
			}
		}
	}
	return sources
}
