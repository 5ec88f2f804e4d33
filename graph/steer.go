package graph

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"example.com/weft/pkg/api"
)

// Whoever can write an instance, or an object in its namespace, must not borrow the
// controller's rights in another namespace. This file tells the values that such a
// person chose from those that the author fixed. The engine then decides what to allow.

// steered reports whether the instance's side has chosen where in another namespace an item goes.
func (w *walk) steered(n *node, id Identity) bool {
	stated := *cmp.Or(w.input.StatedCrossNamespace, &w.graph.crossNamespace)
	if n.Remote || !w.graph.kind.Namespaced || cmp.Or(stated, w.input.CrossNamespace) == api.CrossNamespaceAllow {
		return false
	}
	metadata := n.metadata()
	if !n.Kind.Namespaced {
		// A Namespace's own labels and annotations decide who may reach into it.
		patchesNamespace := n.Role == RolePatch && id.Group == "" && id.Kind == "Namespace"
		return patchesNamespace && id.Name != w.namespace && w.steers(metadata.child("name"), id.Name)
	}
	if id.Namespace == w.namespace {
		return false
	}
	if w.steers(metadata.child("namespace"), id.Namespace) {
		return true
	}
	picks := n.Role == RolePatch || n.Role == RoleReference && isSecret(n.Kind)
	return picks && (w.steers(metadata.child("name"), id.Name) || w.isChosen(metadata.child("selector")))
}

// steers reports whether a field came to a value by the instance's choice, and not to one that the author wrote.
func (w *walk) steers(t *tree, value string) bool {
	return w.isChosen(t) && !w.spells(t, value, map[*expression]bool{})
}

// isChosen reports whether anything that the author did not fix goes into a tree.
func (w *walk) isChosen(t *tree) bool {
	return t.anyExpression(func(e *expression) bool {
		chosen, known := w.chosen[e]
		if !known {
			chosen = slices.ContainsFunc(e.sources, w.sourceIsChosen)
			if w.chosen == nil {
				w.chosen = map[*expression]bool{}
			}
			w.chosen[e] = chosen
		}
		return chosen
	})
}

func (w *walk) sourceIsChosen(from source) bool {
	n := from.node
	if n == nil {
		return w.inputIsChosen(from.path)
	}
	if n.Role == RoleDef {
		return w.isChosen(from.part())
	}
	path, metadata := from.pathInObject(), n.metadata()
	switch field, selects := strings.Join(path, "."), metadata.child("selector") != nil; {
	case n.Remote:
		// A cluster that the instance's own Secret leads to can say anything.
		return true
	case field == "metadata.namespace" && selects:
		return w.isChosen(metadata)
	case field == "metadata.namespace", field == "metadata.name" && !selects:
		return w.isChosen(metadata.child(path[len(path)-1]))
	}
	if slices.ContainsFunc(w.state(n).subjects, func(o subject) bool { return o.metadata("namespace") == w.namespace }) {
		return true
	}
	if n.Role == RoleTemplate {
		// What the template does not set, such as status, may echo any field that it does.
		return w.isChosen(cmp.Or(from.part(), n.body))
	}
	// The instance may pick one of the objects that somebody else keeps in a fixed
	// namespace. What such an object holds is that person's word, but not its name.
	if n.Kind.Namespaced && !n.Collection && len(path) > 0 && path[0] != "metadata" {
		return w.isChosen(metadata.child("namespace"))
	}
	return w.isChosen(metadata)
}

func (w *walk) inputIsChosen(path []string) bool {
	switch strings.Join(path, ".") {
	case "apiVersion", "kind", "metadata.namespace", "metadata.uid":
		return false
	}
	if len(path) == 0 || path[0] != "spec" {
		return true
	}
	return !isWritten(w.instance["spec"], w.graph.written, path[1:])
}

// isWritten reports whether all that a path leads to is a default, an enum's member, a boolean, or nothing.
func isWritten(value any, s *structuralschema.Structural, path []string) bool {
	if _, isBool := value.(bool); isBool || value == nil {
		return true
	}
	same := func(written structuralschema.JSON) bool { return reflect.DeepEqual(written.Object, value) }
	if s != nil && (same(s.Default) || s.ValueValidation != nil && slices.ContainsFunc(s.ValueValidation.Enum, same)) {
		return true
	}
	step, rest := anyStep, path
	if len(path) > 0 {
		step, rest = path[0], path[1:]
	}
	switch value := value.(type) {
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !isWritten(item, below(s, anyStep), rest) })
	case map[string]any:
		if step != anyStep {
			field, set := value[step]
			// An expression writes a field that is named like a keyword as __namespace__.
			return (set || !strings.Contains(step, "__")) && isWritten(field, below(s, step), rest)
		}
		for name, field := range value {
			// The keys of a map are a choice too.
			if s == nil || !hasKey(s.Properties, name) || !isWritten(field, below(s, name), rest) {
				return false
			}
		}
		return true
	}
	return false
}

func hasKey[V any](m map[string]V, key string) bool {
	_, ok := m[key]
	return ok
}

func below(s *structuralschema.Structural, step string) *structuralschema.Structural {
	switch {
	case s == nil:
		return nil
	case hasKey(s.Properties, step):
		return new(s.Properties[step])
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Structural
	}
	return s.Items
}

// writtenAt returns the default and the enum of one of the owner's fields, or nil.
func (g *Program) writtenAt(path []string) *structuralschema.Structural {
	if len(path) == 0 || path[0] != "spec" {
		return nil
	}
	s := g.written
	for _, step := range path[1:] {
		s = below(s, step)
	}
	return s
}

func (g *Program) defaultAt(path []string) any {
	if s := g.writtenAt(path); s != nil {
		return s.Default.Object
	}
	return nil
}

var (
	// resultLiteral matches a string that an expression may give, and not one that it only compares with.
	resultLiteral = regexp.MustCompile(`(?:[?:]|orValue\()\s*["']([^"']*)["']\s*[:,)}>]`)
	// leadingList matches the literal list that an expression starts with.
	leadingList = regexp.MustCompile(`^\[[^\]]*\]`)
)

// spells reports whether the author wrote a value out as a result of a tree: in
// an arm of a conditional, in a def that it reads, or in a list that it goes through.
func (w *walk) spells(t *tree, value string, seen map[*expression]bool) bool {
	switch {
	case t == nil:
		return false
	case t.fixed:
		return slices.Contains(appendTexts(nil, t.constant), value)
	case t.expression != nil:
		return w.expressionSpells(t.expression, value, seen)
	}
	return slices.ContainsFunc(t.items, func(item *tree) bool { return w.spells(item, value, seen) }) ||
		slices.ContainsFunc(t.fields, func(f treeField) bool { return w.spells(f.value, value, seen) })
}

func (w *walk) expressionSpells(e *expression, value string, seen map[*expression]bool) bool {
	if seen[e] {
		return false
	}
	seen[e] = true
	// Two literals may share the colon between them, so each search starts at the end of the last one's text.
	for rest := e.String(); ; {
		match := resultLiteral.FindStringSubmatchIndex(rest)
		if match == nil {
			break
		}
		if rest[match[2]:match[3]] == value {
			return true
		}
		rest = rest[match[3]+1:]
	}
	for _, list := range e.lists {
		if items := leadingList.FindString(list.inside()); strings.Contains(items, `"`+value+`"`) || strings.Contains(items, `'`+value+`'`) {
			return true
		}
	}
	return slices.ContainsFunc(e.sources, func(from source) bool {
		if from.node != nil {
			// A whole template holds many texts that are not meant as this value.
			return (from.node.Role == RoleDef || len(from.pathInObject()) > 1) && w.spells(from.part(), value, seen)
		}
		return slices.Contains(appendTexts(nil, w.graph.defaultAt(beforeItems(from.path))), value)
	})
}

// beforeItems cuts a path off where it enters the items of a list.
func beforeItems(path []string) []string {
	if end := slices.Index(path, anyStep); end >= 0 {
		return path[:end]
	}
	return path
}
