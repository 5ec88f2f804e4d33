package graph

import (
	"cmp"
	"slices"
	"strings"

	"example.com/weft/pkg/api"
)

func (w *walk) judgeReadiness(n *node, s *state) {
	mayGate := len(n.readyWhen)+len(n.failedWhen) > 0 || w.mustBeHealthy(n)
	remembered := (n.awaited && mayGate || n.readyTimeout > 0) && n.Role != RoleDef
	// A collection's readyAt goes on with a word for each item that was ready, so that no item's past depends on the others.
	earlier, earlierItems, _ := strings.Cut(s.readyAt, " ")
	byItem := remembered && n.Collection && n.writes()
	wereReady, readyItems := map[string]bool{}, []string{}
	for word := range strings.FieldsSeq(earlierItems) {
		wereReady[word] = true
	}
	rendering := ""
	if remembered && s.obstacle == nil {
		rendering = w.rendering(n, s.items, s.subjects)
		s.wasReady = earlier == rendering
	}
	note := func(stop *obstacle, gates bool) {
		s.unready, s.gates = worse(s.unready, stop), s.gates || stop != nil && gates
	}
	for _, o := range s.subjects {
		if !o.current {
			continue
		}
		stop, gates := w.judgeObject(n, o)
		wasReady := s.wasReady
		if byItem {
			word := w.rendering(n, []item{*o.item}, []subject{o})
			if wasReady = wasReady || wereReady[word]; wasReady || stop == nil && !o.isOld(o.status()) {
				readyItems = append(readyItems, word)
			}
		}
		if stop == nil {
			s.ready++
		} else if !stop.failed && !wasReady {
			stop = w.withTimeout(o, stop)
		}
		note(stop, gates)
	}
	if n.Collection && s.obstacle == nil {
		note(w.failedWhen(n, subject{}), true)
		if s.unready == nil {
			note(w.readyWhen(n, subject{}), true)
		}
	}
	if byItem && rendering != "" && len(readyItems) == len(s.items) && !n.hasRulesForAll() {
		s.wasReady = true
	}

	switch {
	case !remembered:
		s.readyAt = ""
	case rendering == "":
		// What was known stays until the objects can be judged again.
	case s.wasReady:
		s.readyAt = rendering
	case slices.ContainsFunc(s.subjects, func(o subject) bool { return o.isOld(o.status()) }):
		// A status from before the last change may satisfy readyWhen, but proves nothing.
		s.readyAt = ""
	case s.unready == nil || !s.gates && n.readyTimeout == 0:
		s.readyAt = rendering
	default:
		s.readyAt = ""
	}
	if byItem && rendering != "" && len(readyItems) > 0 {
		slices.Sort(readyItems)
		s.readyAt += " " + strings.Join(readyItems, " ")
	}
}

// hasRulesForAll reports whether a collection is judged as a whole too, which the past of its items says nothing about.
func (n *node) hasRulesForAll() bool {
	for _, rule := range n.failedWhen {
		if rule.condition.appliesTo(n, subject{}) {
			return true
		}
	}
	return slices.ContainsFunc(n.readyWhen, func(e *expression) bool { return e.appliesTo(n, subject{}) })
}

// rendering identifies what a resource's readiness is a verdict on: its objects as they were
// rendered, and the rules with the inputs that they read. An object that was made anew differs too.
func (w *walk) rendering(n *node, items []item, subjects []subject) string {
	var parts []any
	for i := range items {
		it := &items[i]
		if parts = append(parts, it.identity, it.observed.Rendering); it.reference != nil && it.reference.Selector != nil {
			parts = append(parts, it.reference.Selector.String())
		}
	}
	if n.writes() || !n.Collection {
		for _, o := range subjects {
			parts = append(parts, o.metadata("uid"))
		}
	}
	for _, e := range n.readyWhen {
		parts = append(parts, e.String())
		for _, from := range e.sources {
			// The rest of the owner, its metadata above all, changes with every write.
			if from.node == nil && len(from.path) > 0 && (from.path[0] == "spec" || len(from.path) > 1) && w.tracer.of(e) == 0 {
				parts = append(parts, namesPath(from.path).In(w.instance))
			}
		}
	}
	return digest(parts)
}

// judgeObject says why one object is not ready, and whether that may hold back dependents.
func (w *walk) judgeObject(n *node, o subject) (stop *obstacle, gates bool) {
	if n.Collection {
		w.locals = append(w.locals[:0], local{name: itemName, value: o.object, each: o})
		defer w.unbind()
	}
	if stop := w.failedWhen(n, o); stop != nil {
		return stop, true
	}
	switch {
	case len(n.readyWhen) > 0:
		stop = w.readyWhen(n, o)
		if stop != nil && !stop.failed && n.Role != RoleDef && (w.readiness != api.ReadinessExists || n.Hook) {
			if health := w.health(o); health != nil && health.failed {
				return health, true
			}
		}
		return stop, true
	case w.mustBeHealthy(n):
		return w.health(o), true
	case w.readiness == api.ReadinessReported && n.Role == RoleTemplate && reportsOnItself(o):
		return w.health(o), false
	}
	return nil, false
}

func (w *walk) mustBeHealthy(n *node) bool {
	return n.Hook || w.readiness == api.ReadinessHealthy && n.Role != RoleDef
}

// appliesTo reports whether a rule is for one object, or for a whole collection if there is none.
func (e *expression) appliesTo(n *node, o subject) bool {
	return !n.Collection || e.reads(itemName) == (o.object != nil)
}

func (w *walk) readyWhen(n *node, o subject) (worst *obstacle) {
	for _, e := range n.readyWhen {
		if e.appliesTo(n, o) {
			worst = worse(worst, w.test(e, n, o))
		}
	}
	return worst
}

// failedWhen gives the first failure that the author describes. Data that is missing is none.
func (w *walk) failedWhen(n *node, o subject) *obstacle {
	for _, rule := range n.failedWhen {
		if !rule.condition.appliesTo(n, o) {
			continue
		}
		failed, stop := w.holds(rule.condition, n)
		if stop != nil && stop.failed && !stop.unset {
			return stop
		}
		if !failed {
			continue
		}
		name, cause := "the collection", ""
		if rule.message != nil {
			// A message that cannot be rendered must not hide the failure.
			render := func() (any, *obstacle) { return w.render(rule.message, n) }
			value, _ := render()
			if e := rule.message.expression; e != nil {
				value, _ = w.publish(e, value, render)
			}
			cause, _ = value.(string)
		}
		if o.item != nil {
			name = w.describeObject(o)
		}
		for i := range w.state(n).items {
			cause = w.state(n).items[i].scrub(cause)
		}
		return resourceFailure(name, cmp.Or(brief(cause), sourceOf(rule.condition)))
	}
	return nil
}

// withTimeout turns a wait into a failure once the object has had its time.
func (w *walk) withTimeout(o subject, stop *obstacle) *obstacle {
	timeout, since := o.item.node.readyTimeout, o.item.observed.Since
	if timeout == 0 || since.IsZero() || w.input.Now.IsZero() {
		return stop
	}
	if deadline := since.Add(timeout); w.input.Now.Before(deadline) {
		w.wakeAt(deadline)
		return stop
	}
	return &obstacle{failed: true, reason: api.ReasonReadyTimeout, message: "not ready after " + timeout.String() + ", and still " + stop.message}
}

// test evaluates one entry of readyWhen.
func (w *walk) test(e *expression, n *node, o subject) *obstacle {
	ready, stop := w.holds(e, n)
	switch {
	case ready:
		return nil
	case stop != nil && (stop.failed || o.object == nil):
		return &obstacle{failed: stop.failed, message: stop.message}
	case o.object == nil:
		return wait("the %s objects to satisfy %s", cmp.Or(n.Kind.Kind, n.ID), sourceOf(e))
	case stop != nil && strings.HasPrefix(stop.field, "status"):
		return w.awaitField(o, stop.field)
	case strings.Contains(e.String(), "healthy("):
		if unhealthy := w.health(o); unhealthy != nil {
			return wait("%s to become healthy%s", w.describeObject(o), after(healthCause(o)))
		}
	}
	if own := complaint(o); own != "" {
		return wait("%s to become ready: %s", w.describeObject(o), own)
	}
	return wait("%s to satisfy %s", w.describeObject(o), sourceOf(e))
}
