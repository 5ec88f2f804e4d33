package convert

import (
	"slices"

	"example.com/weft/cel"
	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/transform"
)

// Crossplane passes a value from one resource to another through the
// composite's status or the environment, over several reconciles. This file
// follows such a value back to where it starts, so that its reader can name that.

// maxExpression bounds a value, which each patch in a chain can double.
const maxExpression = 1 << 20

// reader is the resource whose template needs a value. The instance's status has none.
type reader struct {
	*resource
	// required says that the resource cannot be made without the value.
	required bool
}

// use is a patch whose value one reader needs.
type use struct {
	*patch
	by reader
}

// edge says that one resource reads another.
type edge struct{ from, to *resource }

// value returns what a patch writes, or nil if it never writes anything.
func (v *variant) value(p *patch, by reader) *expr.Value {
	key := use{p, by}
	if value, known := v.values[key]; known {
		return value
	}
	v.values[key] = nil // A patch that feeds itself has nothing to start from.
	value := v.compute(p, by)
	if value != nil && len(value.CEL())+len(value.Exists()) > maxExpression {
		p.Unconverted("the patch is left out: its expression is over the limit of %d bytes", maxExpression)
		value = nil
	}
	v.values[key] = value
	return value
}

func (v *variant) compute(p *patch, by reader) *expr.Value {
	var inputs []*expr.Value
	for _, path := range p.sources {
		input := v.read(p, path, by)
		switch {
		case input != nil && p.required && p.to == composed:
			inputs = append(inputs, input.Awaited())
			continue
		case input != nil:
			inputs = append(inputs, input)
			continue
		case p.required && p.to == composed:
			p.Unconverted("the patch requires %s, which nothing declares or sets, and is left out", path)
		default:
			p.Note("the patch never applies, since nothing declares or sets %s", path)
		}
		return nil
	}
	value := inputs[0]
	if p.combine {
		var err error
		if value, err = transform.Format(p.Get("combine", "string", "fmt"), inputs...); err != nil {
			p.Get("combine").Unconverted("the patch is left out: %v", err)
			return nil
		}
	}
	return transform.Apply(value, p.Get("transforms"))
}

func (v *variant) read(p *patch, path expr.Path, by reader) *expr.Value {
	switch p.from {
	case composed:
		return p.owner.asStored(path, v.readResource(p.owner, path, by))
	case environment:
		// The environment lives for one reconcile, so a patch sees only what earlier ones wrote.
		earlier := v.patches[:max(0, slices.Index(v.patches, p))]
		return v.replay(v.environmentData(), path, by, func(w *patch) bool { return w.to == environment && slices.Contains(earlier, w) })
	}
	if path.Under("status", "conditions") {
		p.Unconverted("a definition cannot read its instance's own conditions")
	}
	return v.readComposite(path, by)
}

func (v *variant) readComposite(path expr.Path, by reader) *expr.Value {
	return v.replay(v.compositeFields(path), path, by, func(w *patch) bool { return w.to == composite && v.keeps(w) })
}

// keeps says whether Crossplane keeps what a patch writes to the composite.
func (v *variant) keeps(p *patch) bool {
	if !p.target.Under("status") {
		return v.native
	}
	return v.statusField(p.target) != nil
}

// statusField returns the field of the XRD's status at the path, or nil if it is not declared.
func (v *variant) statusField(path expr.Path) *expr.Value {
	steps := slices.Clone(path[1:])
	if i := slices.IndexFunc(steps, func(s expr.Step) bool { return s.Every }); i >= 0 {
		steps = steps[:i]
	}
	return expr.Code(v.xrd.status, "status").Get(steps...)
}

// replay applies the chosen patches that bear on the path, and returns what is then there.
func (v *variant) replay(tree *expr.Tree, path expr.Path, by reader, chosen func(*patch) bool) *expr.Value {
	for _, p := range v.patches {
		if p.target.Overlaps(path) && chosen(p) {
			v.apply(tree, p, by)
		}
	}
	return tree.Get(path)
}

func (v *variant) apply(tree *expr.Tree, p *patch, by reader) {
	value := v.value(p, by)
	if value == nil {
		return
	}
	if p.to == composed {
		value = p.owner.fit(p, value)
	}
	if err := tree.Set(p.target, expr.Write{Value: value, Merge: p.merge, Origin: p.Node}); err != nil {
		p.Unconverted("the patch to %s is left out: %v", p.target, err)
	}
}

// readResource returns a field of a composed resource.
func (v *variant) readResource(r *resource, path expr.Path, by reader) *expr.Value {
	if by.resource == nil {
		return v.live(r).Get(path...)
	}
	link := edge{by.resource, r}
	if !path.Under("status") {
		// What the template sets is known without waiting for the object.
		known := v.desired(r, path, by)
		setByProvider := path.Is("metadata", "annotations", externalName)
		if known.Sure() && known.Kind() != "object" || known != nil && by.resource == r && !setByProvider {
			return known
		}
	}
	if v.cut[link] && !by.required {
		return v.observe(r).Get(path...)
	}
	v.edges[link] = true
	return v.live(r).Get(path...)
}

// asStored returns a field of the resource as Crossplane reads it: as the text
// that it is in JSON, where CEL would see bytes or a timestamp.
func (r *resource) asStored(path expr.Path, value *expr.Value) *expr.Value {
	switch {
	case value == nil:
		return nil
	case value.Kind() != "string":
	case value.Type.Format == "byte":
		value = value.Then(expr.String, "base64.encode("+value.CEL()+")")
	case value.Type.Format == "date-time":
		value = value.Then(expr.String, "string("+value.CEL()+")")
	}
	if r.gvk.GroupKind().String() == "Secret" && (path.Under("data") || path.Under("stringData")) {
		return value.Secret()
	}
	return value
}

// desired returns a field of a resource's template.
func (v *variant) desired(r *resource, path expr.Path, by reader) *expr.Value {
	return v.replay(v.base(r), path, by, func(w *patch) bool { return w.to == composed && w.owner == r })
}

func (v *variant) live(r *resource) *expr.Value { return expr.Resource(r.id, objectType(r.typ)) }

// objectType adds what is true of every object to the schema of a kind, which may be nil.
func objectType(typ *cel.Schema) *cel.Schema {
	object := cel.Schema{Type: "object", Open: true}
	if typ != nil {
		object = *typ
	}
	texts := &cel.Schema{Type: "object", Values: expr.String}
	properties := map[string]*cel.Schema{"metadata": {
		Type: "object", Open: true, Required: []string{"name", "uid"},
		Properties: map[string]*cel.Schema{"name": expr.String, "uid": expr.String, "labels": texts, "annotations": texts},
	}}
	for name, field := range object.Properties {
		if name != "metadata" {
			properties[name] = field
		}
	}
	object.Properties, object.Required = properties, []string{"metadata"}
	return &object
}

// observe returns a resource as a reference sees it. Unlike the resource
// itself, that can be read from inside a cycle, since it may be absent.
func (v *variant) observe(r *resource) *expr.Value {
	if v.observers[r] == "" {
		v.observers[r] = v.ids.Take(r.id + "Observed")
	}
	id := v.observers[r]
	return expr.Resource(id, objectType(r.typ)).If("present(" + id + ")")
}

// cycles returns the edges that are part of a cycle.
func cycles(edges map[edge]bool) map[edge]bool {
	next := map[*resource][]*resource{}
	for e := range edges {
		next[e.from] = append(next[e.from], e.to)
	}
	inCycle := map[edge]bool{}
	for e := range edges {
		seen := map[*resource]bool{e.to: true}
		for queue := []*resource{e.to}; len(queue) > 0; queue = queue[1:] {
			for _, r := range next[queue[0]] {
				if !seen[r] {
					seen[r], queue = true, append(queue, r)
				}
			}
		}
		inCycle[e] = seen[e.from]
	}
	return inCycle
}
