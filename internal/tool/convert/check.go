package convert

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/pkg/api"
)

// checker compiles the output, and reports each mistake at the input that
// caused it. It is the catalog of the converted kinds, laid over the given ones.
type checker struct {
	given       graph.Catalog
	definitions map[schema.GroupKind]*definition
	// graphs has nil for a definition that does not compile, or is being compiled.
	graphs map[*definition]*frontend.Definition
}

// Kind implements graph.Catalog.
func (c *checker) Kind(gvk schema.GroupVersionKind) (graph.Kind, error) {
	d := c.definitions[gvk.GroupKind()]
	if d == nil {
		return c.given.Kind(gvk)
	}
	// A kind whose definition has mistakes stays untyped, so that they are reported only once.
	kind := graph.Kind{GroupVersionKind: gvk, Namespaced: d.namespaced}
	if g := c.check(d); g != nil {
		kind.Schema = g.Kind().Schema
	}
	return kind, nil
}

// check compiles a definition once. It takes out each field that a kind does not have.
func (c *checker) check(d *definition) *frontend.Definition {
	if g, done := c.graphs[d]; done {
		return g
	}
	c.graphs[d] = nil
	g, diagnostics := c.compile(d)
	var unknown [][2]*output.Node
	for _, diagnostic := range diagnostics {
		if parent, field := d.report(diagnostic); field != nil {
			unknown = append(unknown, [2]*output.Node{parent, field})
		}
	}
	for _, pair := range unknown {
		pair[0].Remove(pair[1])
	}
	if len(unknown) > 0 {
		g, _ = c.compile(d)
	}
	c.graphs[d] = g
	return g
}

func (c *checker) compile(d *definition) (*frontend.Definition, []graph.Diagnostic) {
	var rgd api.ResourceGraphDefinition
	text, err := d.root.Encode(d.delimiters)
	if err == nil {
		err = yaml.UnmarshalStrict(text, &rgd)
	}
	if err != nil {
		return nil, []graph.Diagnostic{{Message: err.Error()}}
	}
	return frontend.CompileDefinition(&rgd, c, graph.DefaultLimits())
}

// report blames an error on the nearest input. For an unknown field it returns that field and its parent.
func (d *definition) report(diagnostic graph.Diagnostic) (parent, field *output.Node) {
	if diagnostic.Warning {
		return nil, nil
	}
	node, origin := d.root, d.root.Origin
	for _, step := range diagnostic.Path {
		if parent, node = node, node.Child(step.Name, step.Index); node == nil {
			break
		}
		if node.Origin.Placed() {
			origin = node.Origin
		}
	}
	if node != nil && diagnostic.Key && diagnostic.Code == "unknown-field" {
		origin.Unconverted("this is left out: %s", diagnostic)
		return parent, node
	}
	origin.Unconverted("the result does not compile: %s", diagnostic)
	return nil, nil
}
