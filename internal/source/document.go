package source

import (
	"slices"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/source/fieldpath"
)

// Document is one object in a file. It need not have a kind.
type Document struct {
	// Object holds maps, slices, strings, booleans, int64 and float64.
	Object map[string]any

	file *file
	// key is nil unless the object is a field of a larger document.
	key, root *node
}

// File is the path of the document's file.
func (d *Document) File() string { return d.file.name }

// InFolder says that the file was found in a folder, and not named by itself.
func (d *Document) InFolder() bool { return d.file.inFolder }

// APIVersion is empty if the document has none.
func (d *Document) APIVersion() string { return d.Text("apiVersion") }

// Kind is empty if the document has none.
func (d *Document) Kind() string { return d.Text("kind") }

// Name is metadata.name.
func (d *Document) Name() string { return d.Text("metadata", "name") }

// GroupVersionKind is the document's type.
func (d *Document) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(d.APIVersion(), d.Kind())
}

// Text returns the string under keys, or "".
func (d *Document) Text(keys ...string) string {
	text, _ := d.Value(fieldpath.Names(keys)).(string)
	return text
}

// Value returns the value at path, or nil.
func (d *Document) Value(path fieldpath.Path) any { return path.In(d.Object) }

// Within returns the object at path as a document of its own, with its positions.
func (d *Document) Within(path fieldpath.Path) *Document {
	object, _ := d.Value(path).(map[string]any)
	key, value, _ := d.find(path)
	return &Document{Object: object, file: d.file, key: key, root: value}
}

// Scalar is a key or a single value in a document.
type Scalar struct {
	Path fieldpath.Path
	// Key says that the last key of Path is meant.
	Key  bool
	Text string
}

// Scalars lists the document's keys and single values, in order.
func (d *Document) Scalars() (found []Scalar) {
	d.root.eachScalar(nil, false, func(s Scalar, _ *node) {
		s.Path = slices.Clone(s.Path)
		found = append(found, s)
	})
	return found
}

// eachScalar reuses the path that it passes: a copy at each level would take quadratic memory.
func (n *node) eachScalar(path fieldpath.Path, isKey bool, visit func(Scalar, *node)) {
	if n.kind == yamlv3.ScalarNode {
		visit(Scalar{Path: path, Key: isKey, Text: n.value}, n)
	}
	for i, item := range n.content {
		switch {
		case n.kind == yamlv3.SequenceNode:
			item.eachScalar(append(path, fieldpath.Step{Index: i}), false, visit)
		case i%2 == 0 && item.isMerge():
			for _, mapping := range n.content[i+1].merged() {
				mapping.eachScalar(path, false, visit)
			}
		case i%2 == 0:
			path := append(path, fieldpath.Step{Name: item.sent()})
			item.eachScalar(path, true, visit)
			n.content[i+1].eachScalar(path, false, visit)
		}
	}
}

// Retyped is an unquoted scalar that kubectl does not send as it is written:
// no becomes false, 1.10 becomes 1.1, and 010 becomes 8.
type Retyped struct {
	Path fieldpath.Path
	// Key says that the last key of Path is meant.
	Key           bool
	Written, Sent string
}

// Retyped lists the document's retyped scalars, in order.
func (d *Document) Retyped() (found []Retyped) {
	d.root.eachScalar(nil, false, func(s Scalar, n *node) {
		if sent := n.sent(); sent != s.Text {
			found = append(found, Retyped{Path: slices.Clone(s.Path), Key: s.Key, Written: s.Text, Sent: sent})
		}
	})
	return found
}
