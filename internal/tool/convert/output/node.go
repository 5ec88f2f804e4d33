// Package output builds the converter's YAML, in which key order is kept and
// users' text never becomes an expression.
package output

import (
	"fmt"
	"path/filepath"
	"slices"

	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/source"
)

// Node is a mapping, a list, a scalar, or a string with expressions in it.
type Node struct {
	// Origin is the part of the input that the node comes from, if one does.
	Origin source.Node

	shape    expr.Shape
	keys     []string
	children []*Node
	scalar   any
	parts    []expr.Part
	comments []string
	flow     bool
	// template is set for a mapping in whose keys Weft looks for expressions.
	template bool
}

// Map returns an empty mapping.
func Map() *Node { return &Node{shape: expr.Mapping} }

// List returns a list.
func List(items ...*Node) *Node { return (&Node{shape: expr.List}).Add(items...) }

// Scalar returns a value for a place where Weft looks for no expressions.
func Scalar(value any) *Node { return &Node{scalar: value} }

// Scalars returns a list of strings on one line.
func Scalars(texts ...string) *Node {
	list := List().Flow()
	for _, text := range texts {
		list.Add(Scalar(text))
	}
	return list
}

// CEL returns a string that is one expression.
func CEL(code string) *Node { return &Node{parts: []expr.Part{{CEL: code}}} }

// Value returns a field of a template.
func Value(v *expr.Value) *Node { return &Node{parts: v.InTemplate()} }

// Tree returns a settled tree, whose values are spelt by the function.
func Tree(t *expr.Tree, spell func(*expr.Value) []expr.Part) *Node {
	n := &Node{Origin: t.Origin, shape: t.Shape, template: true}
	if _, isText := t.Literal.(string); t.Literal != nil && !isText {
		n.scalar = t.Literal
	} else if t.Shape == expr.Leaf {
		n.parts = spell(t.Value())
	}
	for _, e := range t.Entries {
		n.keys, n.children = append(n.keys, e.Step.Name), append(n.children, Tree(e.Tree, spell))
	}
	return n
}

// Set adds a field to a mapping.
func (n *Node) Set(key string, value *Node) *Node {
	n.keys, n.children = append(n.keys, key), append(n.children, value)
	return n
}

// SetText adds a field, unless the text is empty.
func (n *Node) SetText(key, text string) *Node {
	if text == "" {
		return n
	}
	return n.Set(key, Scalar(text))
}

// SetAny adds a mapping or a list, unless it is empty.
func (n *Node) SetAny(key string, value *Node) *Node {
	if value.Len() == 0 {
		return n
	}
	return n.Set(key, value)
}

// Add adds items to a list.
func (n *Node) Add(items ...*Node) *Node {
	for _, item := range items {
		n.Set("", item)
	}
	return n
}

// Len returns the number of fields or items.
func (n *Node) Len() int { return len(n.children) }

// Keys returns a mapping's keys in order.
func (n *Node) Keys() []string { return n.keys }

// Child returns a field, or with an empty key an item. It returns nil if there is none.
func (n *Node) Child(key string, index int) *Node {
	if key != "" {
		index = slices.Index(n.keys, key)
	}
	if index < 0 || index >= len(n.children) {
		return nil
	}
	return n.children[index]
}

// Remove takes out a field or an item.
func (n *Node) Remove(child *Node) {
	if i := slices.Index(n.children, child); i >= 0 {
		n.keys, n.children = slices.Delete(n.keys, i, i+1), slices.Delete(n.children, i, i+1)
	}
}

// Flow puts the node on one line.
func (n *Node) Flow() *Node {
	n.flow = true
	return n
}

// Comment adds a comment above the node.
func (n *Node) Comment(text string) *Node {
	n.comments = append(n.comments, text)
	return n
}

// From records the part of the input that the node stands for.
func (n *Node) From(origin source.Node) *Node {
	n.Origin = origin
	return n
}

// Mark shows findings above the node.
func (n *Node) Mark(marks source.Marks) *Node {
	for _, f := range marks {
		verdict := "NOT CONVERTED"
		if f.Warning {
			verdict = "Note"
		}
		n.Comment(fmt.Sprintf("%s (%s:%d): %s", verdict, filepath.Base(f.File), f.Line, f.Message))
	}
	return n
}
