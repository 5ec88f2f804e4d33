package graph

import "example.com/weft/cel"

// compileForEach returns the site of the body, where the iterators are in scope.
func (c *compiler) compileForEach(d *draft, u use) site {
	s := d.site(u)
	if !d.Collection {
		return s
	}
	s.scope, s.locals = s.scope.Child(), map[string]*expression{}
	if count, limit := len(d.source.ForEach), c.graph.limits.Dimensions; count > limit {
		d.at.Field("forEach").AsKey().Errorf(CodeLimit, "%d dimensions are more than the limit of %d (%s)", count, limit, flagDimensions)
	}
	for i, entry := range d.source.ForEach {
		at := d.at.Field("forEach").Item(i)
		if len(entry) != 1 {
			at.Errorf(CodeInvalid, "give one iterator in each entry, as in `- region: ${schema.spec.regions}`")
		}
		for _, name := range sortedKeys(entry) {
			c.compileDimension(d, s, name, entry[name], at.Field(name))
		}
	}
	return s
}

func (c *compiler) compileDimension(d *draft, inner site, name, text string, at Place) {
	c.source.CheckID(name, "iterator name", at.AsKey())
	if _, taken := inner.locals[name]; taken || d.level.taken(name) {
		at.AsKey().Errorf(CodeDuplicate, "the name %s is taken by a resource or another iterator", name)
	}
	if c.graph.isOwner(name) {
		return
	}
	var items *cel.Schema
	inner.locals[name] = &expression{}
	if list := c.standalone(text, d.site(inForEach), at); list != nil {
		switch t := list.Type(); {
		case t.Schema != nil && t.Schema.Type == "array":
			items = t.Schema.Items
		case !isUntyped(t.Schema):
			at.Errorf(CodeType, "forEach needs a list, but this is %s; for the keys of a map m, write m.map(k, k)", t.Name)
		}
		inner.locals[name] = list
		d.dimensions = append(d.dimensions, dimension{name: name, list: list})
	}
	inner.scope.Declare(name, items)
}
