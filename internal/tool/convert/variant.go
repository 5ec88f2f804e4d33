package convert

import (
	"cmp"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/names"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
)

// variant is a Composition on its way to being a variant.
type variant struct {
	*composition
	xrd   *xrd
	kinds graph.Catalog
	ids   names.Set

	values map[use]*expr.Value
	// edges are the reads so far, and cut those that go through a reference to break a cycle.
	edges, cut map[edge]bool
	observers  map[*resource]string
	// environment is the data of the EnvironmentConfigs, or nil if there are none.
	environment *expr.Value
	// readsCompositeLabel is set once a patch has read crossplane.io/composite.
	readsCompositeLabel bool
}

// part is one entry of a variant's resources, and the input that its findings come from.
type part struct {
	*output.Node
	of *resource
}

// converted is a finished variant.
type converted struct {
	parts  []part
	status *output.Node
}

// convertComposition works in two rounds, since it takes the first to learn which reads form cycles.
func convertComposition(x *xrd, c *composition, kinds graph.Catalog) converted {
	trial := newVariant(x, c, kinds, nil)
	trial.references()
	for _, r := range c.resources {
		trial.template(r)
	}
	v := newVariant(x, c, kinds, cycles(trial.edges))
	v.readsCompositeLabel = trial.readsCompositeLabel
	return v.convert()
}

func newVariant(x *xrd, c *composition, kinds graph.Catalog, cut map[edge]bool) *variant {
	v := &variant{
		composition: c, xrd: x, kinds: kinds, cut: cut,
		values: map[use]*expr.Value{}, edges: map[edge]bool{}, observers: map[*resource]string{},
	}
	v.ids.Take(selectionID)
	v.ids.Take(ignoredID)
	var suffixes names.Set
	for _, r := range c.resources {
		service, _, _ := strings.Cut(r.gvk.Group, ".")
		r.id = v.ids.Take(names.ID(r.title(), service))
		r.suffix = suffixes.Take(cmp.Or(names.Kebab(r.title()), "resource"))
		if kind, err := kinds.Kind(r.gvk); err == nil {
			r.typ = kind.Schema
		}
	}
	return v
}

func (v *variant) convert() converted {
	var result converted
	add := func(of *resource, nodes ...*output.Node) {
		for _, n := range nodes {
			result.parts = append(result.parts, part{n, of})
		}
	}
	references := v.references()
	templates := make([]*expr.Tree, len(v.resources))
	for i, r := range v.resources {
		templates[i] = v.template(r)
	}
	add(nil, v.share(templates)...)
	add(nil, references...)
	for i, r := range v.resources {
		add(r, output.Map().From(r.Node).SetText("id", r.id).
			SetAny("readyWhen", v.readiness(r)).
			Set("template", output.Tree(templates[i], (*expr.Value).InTemplate)))
	}
	status := v.status()
	add(nil, v.connection(status)...)
	for _, r := range v.resources {
		if v.observers[r] != "" {
			add(nil, v.observer(r))
		}
	}
	status.Settle(func(string) bool { return true })
	result.status = output.Tree(status, (*expr.Value).InStatus)
	return result
}

// observer returns the reference through which a resource is read from inside a cycle.
func (v *variant) observer(r *resource) *output.Node {
	place := output.Map()
	for _, field := range []string{"name", "namespace"} {
		if value := v.desired(r, expr.Keys("metadata", field), reader{}); value != nil {
			place.Set(field, output.Value(value))
		}
	}
	return reference(v.observers[r], r.gvk.GroupVersion().String(), r.gvk.Kind, place).From(r.Node).
		Comment(r.id + " depends on its own readers, so they look at it through this reference, and do without it until it exists.")
}

func reference(id, apiVersion, kind string, metadata *output.Node) *output.Node {
	return output.Map().SetText("id", id).
		Set("externalRef", output.Map().SetText("apiVersion", apiVersion).SetText("kind", kind).Set("metadata", metadata))
}

// set writes to a path of the converter's own choosing. A field on the way that is no mapping is the input's fault.
func set(tree *expr.Tree, at source.Node, value *expr.Value, keys ...string) {
	if err := tree.Set(expr.Keys(keys...), expr.Write{Value: value, Origin: at}); err != nil {
		at.Unconverted("%s cannot be set: %v", expr.Keys(keys...), err)
	}
}
