package conversion

import (
	"cmp"
	"maps"
	"slices"
)

// compileMoves plans what is copied. The fields in unread and unwritten are
// left out of the source and of the target. It returns the renames between different types.
func (m *mapping) compileMoves(renames []rename, unread, unwritten []path) (mismatched []rename) {
	p := planner{mapping: m, unread: slices.Clone(unread), unwritten: slices.Clone(unwritten)}
	for _, r := range renames {
		p.unread, p.unwritten = append(p.unread, r.from), append(p.unwritten, r.to)
	}
	for _, field := range m.computed {
		p.unwritten = append(p.unwritten, field.to)
	}
	m.moves = []move{{copier: cmp.Or(p.plan(nil, nil), &copier{fields: map[string]*copier{}})}}
	for _, r := range renames {
		if c := p.plan(r.from, r.to); c != nil {
			m.moves = append(m.moves, move{from: r.from, to: r.to, copier: c})
		} else {
			mismatched = append(mismatched, r)
		}
	}
	slices.SortStableFunc(m.moves, func(a, b move) int { return cmp.Compare(len(a.to), len(b.to)) })
	return mismatched
}

// planner finds the parts of a field that carry over by themselves.
type planner struct {
	*mapping
	// unread and unwritten have the fields that a rule deals with, in the source and in the target.
	unread, unwritten []path
}

// plan returns nil if the two fields have different types.
func (p *planner) plan(from, to path) *copier {
	source, target := p.source.shape.at(from), p.target.shape.at(to)
	inside := func(outer path) func(path) bool {
		return func(field path) bool { return len(field) > len(outer) && field.within(outer) }
	}
	untouched := !slices.ContainsFunc(p.unread, inside(from)) && !slices.ContainsFunc(p.unwritten, inside(to))
	holdsFields := func(s *shape) bool { return s.kind == kindObject || s.kind == kindMap }
	switch {
	case untouched && (source.same(target) || holdsFields(source) && target.freeForm()):
		return &copier{}
	case untouched && source.freeForm() && holdsFields(target):
		return &copier{into: target}
	case source.kind != target.kind:
		return nil
	case source.element != nil:
		if element := p.planInner(from, to, every); element != nil {
			return &copier{element: element}
		}
		return nil
	}
	c := &copier{fields: map[string]*copier{}}
	if source.open && target.open {
		c.undeclared = source
	}
	for name := range source.fields {
		if target.fields[name] != nil {
			if field := p.planInner(from, to, name); field != nil {
				c.fields[name] = field
			}
		}
	}
	p.containers = append(p.containers, to)
	return c
}

func (p *planner) planInner(from, to path, step string) *copier {
	from, to = from.with(step), to.with(step)
	is := func(field path) func(path) bool { return func(other path) bool { return slices.Equal(field, other) } }
	if slices.ContainsFunc(p.unread, is(from)) || slices.ContainsFunc(p.unwritten, is(to)) {
		return nil
	}
	return p.plan(from, to)
}

// unplaced returns the outermost fields of the source, at or below field, of which nothing reaches the target.
func (m *mapping) unplaced(field path, dropped []path) (fields []path) {
	if field.withinAny(dropped) || field.withinAny(m.reads) {
		return nil
	}
	partly := m.destination(field) != nil || field.holdsAny(m.reads) || field.holdsAny(dropped) ||
		slices.ContainsFunc(m.moves, func(move move) bool { return move.from.within(field) })
	if !partly {
		return []path{field}
	}
	s := m.source.shape.at(field)
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		fields = append(fields, m.unplaced(field.with(name), dropped)...)
	}
	if s.element != nil {
		fields = append(fields, m.unplaced(field.with(every), dropped)...)
	}
	return fields
}

// Unplaced returns the current fields of which a previous version shows nothing, as dropped would list them.
func (c *Converter) Unplaced(version string) (fields []string) {
	if l := c.previous[version]; l != nil {
		for _, field := range l.fromCurrent.unplaced(nil, nil) {
			fields = append(fields, field.String())
		}
	}
	return fields
}
