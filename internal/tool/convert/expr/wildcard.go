package expr

import (
	"errors"
	"slices"
	"strconv"
)

// Crossplane expands a wildcard to the paths that exist already. So a patch to
// rules[*].port changes the rules that have a port, and adds one to no other.

var errNoMatch = errors.New("its wildcard matches nothing, on which Crossplane fails: it writes only to fields that are there already")

// setEach writes to the rest of the path below each entry that has it.
func (t *Tree) setEach(rest Path, w Write) error {
	if t.value != nil {
		return t.setEachComputed(rest, w)
	}
	result := errNoMatch
	for _, e := range t.Entries {
		switch err := e.setExisting(rest, w); {
		case err == nil:
			result = nil
		case !errors.Is(err, errNoMatch):
			return err
		}
	}
	return result
}

// setExisting is Set, but only where the path exists as far as its next wildcard.
func (t *Tree) setExisting(path Path, w Write) error {
	fixed := path
	if i := slices.IndexFunc(path, func(s Step) bool { return s.Every }); i >= 0 {
		fixed = path[:i]
	}
	existing := t.Get(fixed)
	if existing == nil {
		return errNoMatch
	}
	if !existing.Sure() {
		w.Value = w.Value.Needing(existing)
	}
	return t.Set(path, w)
}

// setEachComputed is setEach for a list or a map whose entries only an expression knows.
func (t *Tree) setEachComputed(rest Path, w Write) error {
	all := t.Value()
	if IsScalar(all.Type) {
		return errors.New("its wildcard ranges over a single value")
	}
	name := "e" + strconv.Itoa(len(rest))
	each := Code(nil, name)
	if all.Kind() == "array" {
		each.Type = all.Type.Items
	}
	item := Holding(each)
	if err := item.setExisting(rest, w); err != nil {
		return err
	}
	body := name + ", " + item.Value().cel + ")"
	code := "cel.bind(l, dyn(" + all.cel + "), type(l) == map ? dyn(l.transformMap(k, " + body + ") : l.map(" + body + ")"
	switch all.Kind() {
	case "object":
		code = all.Operand() + ".transformMap(k, " + body
	case "array":
		code = all.Operand() + ".map(" + body
	}
	*t = Tree{Origin: w.Origin, value: all.Then(Loose(all.Type), code).from(w.Value)}
	return nil
}
