// Package source reads the converter's input, and keeps the place of everything
// that the converter has to say about it.
package source

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/suggest"
)

// Node is a part of an input document. A part that the document lacks is a
// Node too: it is empty, and stands at its parent's line.
type Node struct {
	value    any
	document *source.Document
	path     fieldpath.Path
	marks    *Marks
	report   *Report
}

// Field is one entry of a mapping.
type Field struct {
	Key string
	Node
}

func (n Node) child(step, value any) Node {
	n.path, n.value = n.path.With(step), value
	return n
}

// Value returns the node as kubectl reads it: a map, a list, a string, a bool, an int64, a float64 or nil.
func (n Node) Value() any { return n.value }

// Exists says whether the node is there and not null.
func (n Node) Exists() bool { return n.value != nil }

// True says whether the node is the boolean true.
func (n Node) True() bool { return n.value == true }

// IsMapping says whether the node is a mapping.
func (n Node) IsMapping() bool {
	_, ok := n.value.(map[string]any)
	return ok
}

// IsList says whether the node is a list.
func (n Node) IsList() bool {
	_, ok := n.value.([]any)
	return ok
}

// Get follows keys through nested mappings.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		n = n.child(key, as[map[string]any](n, "a mapping")[key])
	}
	return n
}

// Fields returns a mapping's entries in the order they are written.
func (n Node) Fields() []Field {
	var fields []Field
	places := map[string]diagnostic.Position{}
	for key, value := range as[map[string]any](n, "a mapping") {
		f := Field{key, n.child(key, value)}
		fields, places[key] = append(fields, f), n.document.KeyPosition(f.path)
	}
	slices.SortFunc(fields, func(a, b Field) int {
		p, q := places[a.Key], places[b.Key]
		return cmp.Or(p.Line-q.Line, p.Column-q.Column, cmp.Compare(a.Key, b.Key))
	})
	return fields
}

// Items returns a list's items.
func (n Node) Items() []Node {
	var items []Node
	for i, item := range as[[]any](n, "a list") {
		items = append(items, n.child(i, item))
	}
	return items
}

// Text returns a scalar as a string, and "" for anything else.
func (n Node) Text() string {
	if n.IsMapping() || n.IsList() || !n.Exists() {
		return as[string](n, "a single value")
	}
	return fmt.Sprint(n.value)
}

// Texts returns a list of scalars as strings.
func (n Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Only reports each key of a mapping that is not among the known ones, so that
// nothing is dropped unnoticed.
func (n Node) Only(known ...string) {
	for key, value := range as[map[string]any](n, "a mapping") {
		if slices.Contains(known, key) || value == nil {
			continue
		}
		if meant := suggest.Closest(key, known); meant != "" {
			n.Get(key).Unconverted("the field %s is unknown here, and is left out; did you mean %s?", key, meant)
		} else {
			n.Get(key).Unconverted("the field %s is unknown here, and is left out", key)
		}
	}
}

// as returns the node's value, and reports one of another type.
func as[T any](n Node, name string) T {
	value, ok := n.value.(T)
	if !ok && n.Exists() {
		n.Unconverted("this must be %s, and is left out", name)
	}
	return value
}
