package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/weft/cel"
)

// obstacle is why something is not ready. Waiting is ordinary, so it is no error.
type obstacle struct {
	// failed is unset for a wait.
	failed  bool
	message string
	// reason is as in Outcome.
	reason string
	// on is the resource that is waited for, and field what it has yet to report.
	on    *node
	field string
	// unset says that the instance lacks a field, which only status may pass over.
	unset bool
	// overLimit says that an expression has passed a limit.
	overLimit bool
	// excluded says that an expression came to read an excluded resource.
	excluded bool
}

func failure(format string, args ...any) *obstacle {
	return &obstacle{failed: true, message: fmt.Sprintf(format, args...)}
}

func wait(format string, args ...any) *obstacle {
	return &obstacle{message: "waiting for " + fmt.Sprintf(format, args...)}
}

func waitOn(n *node) *obstacle { return &obstacle{message: "waiting for " + n.ID, on: n} }

// worse picks the obstacle to report: the first failure, or else the first wait
// with a reason of its own, since that often needs a person, or else the first wait.
func worse(first, second *obstacle) *obstacle {
	if second.severity() > first.severity() {
		return second
	}
	return first
}

func (o *obstacle) severity() int {
	switch {
	case o == nil:
		return 0
	case o.failed:
		return 3
	case o.reason != "":
		return 2
	}
	return 1
}

// shorten puts a text on one line of a length that suits a message.
func shorten(text string) string {
	const most = 200
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}

// absent reports whether present() is false for a resource.
func (s *state) absent() bool { return s.excluded || s.missing }

// evaluate gives nil for a value that is omitted. The owner is nil outside a resource.
func (w *walk) evaluate(e *expression, target *cel.Schema, owner *node) (any, *obstacle) {
	for _, need := range e.needs {
		// Otherwise present() and orValue() would take "not read yet" for "not there".
		s := w.state(need.node)
		mayLack := need.guarded || owner.guards(need.node) || s.excluded && e.probes()
		if s.value == nil && (!s.absent() || !mayLack) {
			return nil, waitOn(need.node)
		}
	}
	w.current = e
	value, err := e.Eval(w.variables, target, w.budget)
	if missing, ok := errors.AsType[*cel.MissingError](err); ok && e.mayLackAZero(missing) {
		w.zeroes = true
		value, err = e.Eval(w.variables, target, w.budget)
		w.zeroes = false
	}
	if err == nil {
		return value, nil
	}
	sensitive := func(n need) bool { return w.isSensitive(n.node) }
	if e.origin&fromSecret != 0 || w.tracer.of(e) != 0 || owner != nil && w.isSensitive(owner) || slices.ContainsFunc(e.needs, sensitive) {
		err = cel.Redact(err)
	}
	if missing, ok := errors.AsType[*cel.MissingError](err); ok {
		return nil, w.explainMissing(e, missing)
	}
	// What a dependency reports before it is ready need not make sense yet.
	if unready := w.unreadyNeed(e, owner); unready != nil && owner != nil {
		return nil, waitOn(unready)
	}
	stop := failure("%s: %s", e.where, withFlag(err))
	_, stop.overLimit = errors.AsType[*cel.LimitError](err)
	return nil, stop
}

// guards reports whether a resource calls present() on another. Its receiver may be nil.
func (n *node) guards(other *node) bool {
	return n != nil && slices.ContainsFunc(n.edges, func(e *edge) bool { return e.to == other && e.guarded })
}

func (w *walk) unreadyNeed(e *expression, owner *node) *node {
	for _, need := range e.needs {
		if need.node != owner && !w.settled(need.node, need.guarded || owner.guards(need.node)) {
			return need.node
		}
	}
	return nil
}

// explainMissing tells data that may still arrive from data that never will.
func (w *walk) explainMissing(e *expression, missing *cel.MissingError) *obstacle {
	n, path := e.names.resolveText(missing.Variable, missing.Path)
	if slices.ContainsFunc(w.locals, func(l local) bool { return l.name == missing.Variable }) {
		n = nil
	}
	switch {
	case w.graph.isOwner(missing.Variable) && missing.Awaited:
		return wait("the %s to set %s, which is needed for %s", w.graph.kind.Kind, missing.Path, e.where)
	case w.graph.isOwner(missing.Variable):
		return &obstacle{failed: true, unset: true, message: fmt.Sprintf("the %s does not set %s, which is needed for %s", w.graph.kind.Kind, missing.Path, e.where)}
	case n != nil && w.state(n).excluded:
		return &obstacle{failed: true, unset: true, excluded: true, message: fmt.Sprintf("%s: %s is excluded, so it can be read only where present(%[2]s) holds", e.where, n.ID)}
	case n != nil && w.state(n).missing:
		return waitOn(n)
	case n != nil && n.Role != RoleDef:
		return &obstacle{message: fmt.Sprintf("waiting for %s to %s", n.ID, reportField(path)), on: n, field: path}
	// A Graph has no input that could be at fault, and its authors build gates from missing keys.
	case w.graph.readsOwner && (e.origin&fromCluster == 0 || n != nil && !n.live):
		return &obstacle{failed: true, unset: true, message: fmt.Sprintf("%s: %v", e.where, missing)}
	}
	return &obstacle{message: fmt.Sprintf("waiting for data: %v", missing), field: missing.Path}
}

// reportField words a wait for a field, which may be one of a collection's item.
func reportField(path string) string {
	if strings.HasPrefix(path, "status") || strings.Contains(path, "].status") {
		return "report " + path
	}
	return "have " + path
}

// holds evaluates a predicate. An empty optional is false.
func (w *walk) holds(e *expression, owner *node) (bool, *obstacle) {
	value, stop := w.evaluate(e, nil, owner)
	result, isBool := value.(bool)
	if stop == nil && value != nil && !isBool {
		stop = failure("%s: must be true or false, but is %s", e.where, describeValue(value))
	}
	return result, stop
}

func describeValue(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case map[string]any:
		return typeWords["object"]
	case []any:
		return typeWords["array"]
	}
	if s := scalarSchema(value); s != nil {
		return typeWords[s.Type]
	}
	return fmt.Sprintf("%T", value)
}

// render gives the value of a tree. It goes on after a wait, so that a failure further on is not hidden.
func (w *walk) render(t *tree, owner *node) (any, *obstacle) {
	switch {
	case t.fixed:
		return t.constant, nil
	case t.form == formExpression:
		return w.evaluate(t.expression, t.target, owner)
	case t.form == formMapping:
		return w.renderMapping(t, owner)
	}
	var worst *obstacle
	list := make([]any, 0, len(t.items))
	for _, item := range t.items {
		value, stop := w.render(item, owner)
		if worst = worse(worst, stop); worst != nil && worst.failed {
			break
		}
		if value != nil || item.fixed {
			list = append(list, value)
		}
	}
	return list, worst
}

func (w *walk) renderMapping(t *tree, owner *node) (any, *obstacle) {
	var worst *obstacle
	mapping := make(map[string]any, len(t.fields))
	for _, f := range t.fields {
		name := f.name
		if f.key != nil {
			key, stop := w.evaluate(f.key, textSchema, owner)
			if worst = worse(worst, stop); key == nil {
				continue
			}
			name = fmt.Sprint(key)
		}
		value, stop := w.render(f.value, owner)
		if _, twice := mapping[name]; twice && value != nil {
			stop = failure("two keys of one map come out as %s", w.quote(owner, name))
		}
		if worst = worse(worst, stop); worst != nil && worst.failed {
			break
		}
		if value != nil || f.value.fixed {
			mapping[name] = value
		}
	}
	return mapping, worst
}
