// Package diagram draws the dependencies of a definition as text, Mermaid, DOT or SVG.
package diagram

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/source"
)

// Diagram is a graph ready to be drawn. Each node comes after those it depends on.
type Diagram struct {
	title string
	nodes []node
}

type node struct {
	graph.Resource
	// needs are the edges that lead here.
	needs []edge
}

type edge struct {
	from   int
	fields []string
}

// New returns the diagram of a definition's resources.
func New(title string, resources []graph.Resource) *Diagram {
	d := &Diagram{title: source.Printable(title)}
	index := map[[2]string]int{}
	for i, resource := range resources {
		n := node{Resource: resource}
		for _, dependency := range resource.Dependencies {
			from, ok := index[[2]string{resource.Variant, dependency.ID}]
			if !ok {
				from = index[[2]string{"", dependency.ID}]
			}
			e := edge{from: from}
			for _, field := range dependency.Fields {
				e.fields = append(e.fields, source.Printable(field))
			}
			n.needs = append(n.needs, e)
		}
		index[[2]string{resource.Variant, resource.ID}] = i
		d.nodes = append(d.nodes, n)
	}
	return d
}

func (n node) name() string {
	return source.Printable(strings.TrimPrefix(n.Variant+"/"+n.ID, "/"))
}

// caption gives the kind, and what is special about the resource.
func (n node) caption() string {
	if n.Role == graph.RoleDef {
		return "values"
	}
	kind := source.Printable(n.Kind.Kind)
	if n.ComputedKind {
		kind = "computed kind"
	}
	if n.Collection {
		kind += "[]"
	}
	words := []string{kind}
	switch {
	case n.Role == graph.RoleReference:
		words = append(words, "external")
	case n.Role == graph.RolePatch:
		words = append(words, "patch")
	case n.Hook:
		words = append(words, "on delete")
	}
	if n.Conditional && !n.Collection && n.Role != graph.RoleReference {
		words = append(words, "conditional")
	}
	if n.Remote {
		words = append(words, "remote")
	}
	return strings.Join(words, ", ")
}

// label has a line for each field, up to what fits beside an arrow.
func (e edge) label() []string {
	const most = 3
	if len(e.fields) <= most {
		return e.fields
	}
	return append(slices.Clone(e.fields[:most-1]), fmt.Sprintf("and %d more", len(e.fields)-most+1))
}

// Text lists the resources in order, each with what it reads from others.
func (d *Diagram) Text(w io.Writer) {
	fmt.Fprintln(w, d.title)
	for _, n := range d.nodes {
		fmt.Fprintf(w, "  %s (%s)\n", n.name(), n.caption())
		for _, e := range n.needs {
			fmt.Fprintln(w, strings.TrimSuffix(fmt.Sprintf("    <- %s: %s", d.nodes[e.from].name(), strings.Join(e.fields, ", ")), ": "))
		}
	}
}

// Mermaid writes a flowchart. Nodes are numbered, since an id such as "end" is a keyword there.
func (d *Diagram) Mermaid(w io.Writer) {
	escape := strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`", "#96;", "|", "#124;", "%", "#37;", "\n", "<br>")
	quote := func(lines ...string) string { return `"` + escape.Replace(strings.Join(lines, "\n")) + `"` }
	fmt.Fprintln(w, "flowchart LR")
	for i, n := range d.nodes {
		shape := "[%s]"
		if n.Role != graph.RoleTemplate {
			shape = "([%s])"
		}
		fmt.Fprintf(w, "  n%d"+shape+"\n", i, quote(n.name(), n.caption()))
	}
	for i, n := range d.nodes {
		for _, e := range n.needs {
			if len(e.fields) == 0 {
				fmt.Fprintf(w, "  n%d --> n%d\n", e.from, i)
			} else {
				fmt.Fprintf(w, "  n%d -->|%s| n%d\n", e.from, quote(e.label()...), i)
			}
		}
	}
}

// DOT writes a graph for Graphviz.
func (d *Diagram) DOT(w io.Writer) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	quote := func(lines ...string) string { return `"` + escape.Replace(strings.Join(lines, "\n")) + `"` }
	fmt.Fprintf(w, "digraph %s {\n  rankdir=LR;\n  node [shape=box];\n", quote(d.title))
	for _, n := range d.nodes {
		style := ""
		if n.Role != graph.RoleTemplate {
			style = ", style=rounded"
		}
		fmt.Fprintf(w, "  %s [label=%s%s];\n", quote(n.name()), quote(n.name(), n.caption()), style)
	}
	for _, n := range d.nodes {
		for _, e := range n.needs {
			fmt.Fprintf(w, "  %s -> %s [label=%s];\n", quote(d.nodes[e.from].name()), quote(n.name()), quote(e.label()...))
		}
	}
	fmt.Fprintln(w, "}")
}
