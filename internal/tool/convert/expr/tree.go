package expr

import (
	"fmt"
	"slices"
	"strconv"

	"example.com/weft/internal/tool/convert/source"
)

// Shape tells the forms of a Tree apart.
type Shape int

// The shapes.
const (
	Leaf Shape = iota
	Mapping
	List
)

// Tree is an object to which patches are written. The zero Tree is absent.
type Tree struct {
	Shape Shape
	// Origin is the part of the input that last wrote this node, if any.
	Origin source.Node
	// Literal is a leaf's constant: a string, a bool, an int64 or a float64.
	Literal any
	// Entries are a mapping's fields in order, or a list's items.
	Entries []Entry

	// value is a leaf's value. In a mapping or a list, it is what the entries are laid over.
	value *Value
	// given is set for a mapping or a list that exists even if no entry does.
	given bool
	// inherited is set for a leaf that just repeats what its parent is laid over.
	inherited bool
}

// Entry is a field of a mapping, or an item of a list.
type Entry struct {
	Step Step
	*Tree
}

// Holding returns a leaf.
func Holding(v *Value) *Tree { return &Tree{value: v} }

// FromSource returns a part of the input as a tree. Nulls are absent, as they are to an API server.
func FromSource(n source.Node) *Tree {
	t := &Tree{Origin: n, given: n.Exists()}
	switch {
	case n.IsMapping():
		t.Shape = Mapping
		for _, f := range n.Fields() {
			if f.Key == "" {
				f.Unconverted("a key must not be empty")
				continue
			}
			t.Entries = append(t.Entries, Entry{Step{Name: f.Key}, FromSource(f.Node)})
		}
	case n.IsList():
		t.Shape = List
		for i, item := range n.Items() {
			t.Entries = append(t.Entries, Entry{Step{Index: i}, FromSource(item)})
		}
	case n.Exists():
		t.Literal = n.Value()
		t.value = constant(t.Literal)
	}
	return t
}

func constant(scalar any) *Value {
	switch s := scalar.(type) {
	case bool:
		return Code(Bool, strconv.FormatBool(s))
	case int64:
		return Code(Int, strconv.FormatInt(s, 10))
	case float64:
		return Code(Double, strconv.FormatFloat(s, 'g', -1, 64))
	}
	return Text(fmt.Sprint(scalar))
}

func (t *Tree) find(step Step) *Tree {
	if i := slices.IndexFunc(t.Entries, func(e Entry) bool { return e.Step == step }); i >= 0 {
		return t.Entries[i].Tree
	}
	return nil
}

// Get returns what is at the path, or nil if nothing can be.
func (t *Tree) Get(path Path) *Value {
	if len(path) == 0 {
		return t.Value()
	}
	child, below := t.find(path[0]), t.value.Get(path...)
	if child == nil || child.inherited {
		return below
	}
	if child.Shape != Leaf || child.value.Sure() {
		return child.Get(path[1:])
	}
	return child.Get(path[1:]).Or(below)
}

// Remove takes out what is at the path, and returns it. It returns nil if there is no such entry.
func (t *Tree) Remove(path Path) *Tree {
	child := t.find(path[0])
	if child != nil && len(path) > 1 {
		return child.Remove(path[1:])
	}
	t.Entries = slices.DeleteFunc(t.Entries, func(e Entry) bool { return e.Tree == child })
	return child
}

// Lead moves these keys of the mapping at the path to its front.
func (t *Tree) Lead(path Path, keys ...string) {
	if len(path) > 0 {
		if child := t.find(path[0]); child != nil {
			child.Lead(path[1:], keys...)
		}
		return
	}
	rank := func(e Entry) int { return slices.Index(append(slices.Clip(keys), e.Step.Name), e.Step.Name) }
	slices.SortStableFunc(t.Entries, func(a, b Entry) int { return rank(a) - rank(b) })
}

// Write is one value on its way into a tree.
type Write struct {
	Value  *Value
	Merge  Merge
	Origin source.Node
}

// Set writes to the path wherever the value exists.
func (t *Tree) Set(path Path, w Write) error {
	switch {
	case len(path) == 0:
		return t.assign(w)
	case path[0].Every:
		return t.setEach(path[1:], w)
	}
	child, err := t.enter(path[0], w.Origin)
	if err != nil {
		return err
	}
	return child.Set(path[1:], w)
}

// enter returns the entry for a step, and makes it if need be.
func (t *Tree) enter(step Step, origin source.Node) (*Tree, error) {
	shape, want := Mapping, "object"
	if isIndex(step) {
		shape, want = List, "array"
	}
	if t.Shape != Leaf && t.Shape != shape || t.Shape == Leaf && t.value != nil && t.value.Kind() != "" && t.value.Kind() != want {
		return nil, fmt.Errorf("it leads to %s in something that is no %s", Path{step}, want)
	}
	t.Shape, t.inherited = shape, false
	if child := t.find(step); child != nil {
		return child, nil
	}
	child := &Tree{Origin: origin, value: t.value.Get(step), inherited: t.value != nil}
	t.Entries = append(t.Entries, Entry{step, child})
	if shape == List {
		slices.SortFunc(t.Entries, func(a, b Entry) int { return a.Step.Index - b.Step.Index })
	}
	return child, nil
}

// Rewrite replaces each leaf that is not a literal by what change returns for it.
func (t *Tree) Rewrite(change func(Path, *Value) *Value) { t.rewrite(nil, change) }

func (t *Tree) rewrite(path Path, change func(Path, *Value) *Value) {
	if t.Shape == Leaf && t.Literal == nil && t.value != nil {
		t.value = change(path, t.value)
	}
	for _, e := range t.Entries {
		e.rewrite(append(slices.Clip(path), e.Step), change)
	}
}

// Settle leaves only what YAML can spell. Absent entries go. A mapping or a list
// becomes one expression if it is laid over a value, or if it may be absent and
// would do harm when empty: an empty providerConfigRef is refused, where a
// missing one gets its default.
func (t *Tree) Settle(harmless func(key string) bool) {
	t.Entries = slices.DeleteFunc(t.Entries, func(e Entry) bool {
		v := e.Value()
		if e.Shape != Leaf && (e.value != nil || !v.Sure() && !harmless(e.Step.Name)) {
			*e.Tree = Tree{Origin: e.Origin, value: v}
		}
		e.Settle(harmless)
		return v == nil
	})
}
