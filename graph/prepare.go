package graph

import (
	"cmp"
	"slices"

	"example.com/weft/pkg/api"
)

// prepare decides whether a resource is wanted, and renders its calls to the Cluster.
func (w *walk) prepare(n *node) {
	s := w.state(n)
	*s = state{readyAt: w.input.ReadyAt[n.ID]}
	// Hooks run only while the owner is deleted, and patches only while it is not.
	if n.Hook && !w.input.Deleting || n.Role == RolePatch && w.input.Deleting {
		s.excluded = true
		return
	}
	if n.Hook {
		defer w.resumeHook(n, s)
	}
	doubt := w.consultDependencies(n, s)
	if s.excluded {
		return
	}
	if s.excluded, s.obstacle = w.isExcluded(n); s.excluded {
		return
	}
	s.obstacle = cmp.Or(doubt, s.obstacle)
	if w.isWindingDown(n) && n.Role == RoleTemplate {
		// What its includeWhen reads may be gone by now. If the object is there, a hook can read it.
		s.obstacle = nil
	}
	s.inDoubt = s.obstacle != nil

	switch {
	case n.NotInstalled && !n.Remote:
		s.obstacle = worse(s.obstacle, notInstalled(destination{kind: n.Kind}))
	case n.writes():
		w.prepareChildren(n, s)
	case s.obstacle != nil:
	case n.Role == RoleReference:
		s.items = []item{w.prepareReference(n)}
	default:
		w.prepareDef(n, s)
	}
}

// resumeHook lets a hook that has started finish, whatever has become of the values that it was made from.
func (w *walk) resumeHook(n *node, s *state) {
	started := slices.DeleteFunc(slices.Clone(w.input.Started), func(c Child) bool { return c.ID != n.ID || c.Variant != n.Variant })
	if len(started) == 0 {
		return
	}
	isFor := func(it item, c Child) bool { return it.identity.Name == c.Name && it.identity.Namespace == c.Namespace }
	blocked := s.heldBy != nil || s.obstacle != nil || slices.ContainsFunc(s.items, func(it item) bool { return it.obstacle != nil })
	switch {
	case !s.excluded && blocked && n.Collection && started[0].Count != len(started):
		// Some of its items may not have been made yet.
		return
	case s.excluded || blocked || !n.Collection && !isFor(s.items[0], started[0]):
		*s = state{readyAt: s.readyAt, named: true}
	}
	for _, c := range started {
		if !slices.ContainsFunc(s.items, func(it item) bool { return isFor(it, c) }) {
			it := item{node: n, destination: destination{cluster: c.Cluster, kind: c.Kind}, identity: c.Identity()}
			// Like every child that is not marked as a hook, it is only looked at.
			it.child = &Child{ID: n.ID, Variant: n.Variant, Kind: c.Kind, Cluster: c.Cluster, Namespace: c.Namespace, Name: c.Name, Hold: true, Sensitive: w.isSensitive(n) || isSecret(c.Kind)}
			s.items = append(s.items, it)
		}
	}
	s.objects = len(s.items)
}

// consultDependencies notes whether they exclude a resource or hold it back. It returns why they may yet exclude it.
func (w *walk) consultDependencies(n *node, s *state) (doubt *obstacle) {
	for _, e := range n.edges {
		other := w.state(e.to)
		switch {
		case !e.reads || e.guarded:
		case other.excluded:
			s.excluded = true
			return nil
		case other.inDoubt && doubt == nil:
			doubt = waitOn(e.to)
		}
		if s.heldBy == nil && w.holdsBack(e) {
			s.heldBy = e.to
		}
		s.shaky = s.shaky || e.reads && !w.settled(e.to, e.guarded)
	}
	if s.shaky && n.writes() {
		s.shaky = w.namesAreShaky(n)
	}
	return doubt
}

// namesAreShaky reports whether an unready resource has a say in which objects are wanted.
func (w *walk) namesAreShaky(n *node) bool {
	shaky := func(e *expression) bool { return w.unreadyNeed(e, n) != nil }
	return slices.ContainsFunc(n.dimensions, func(d dimension) bool { return shaky(d.list) }) ||
		slices.ContainsFunc(n.identityTrees(), func(t *tree) bool { return t.anyExpression(shaky) })
}

// holdsBack reports whether a dependency must be waited for. One that was ready at its current
// rendering is now in trouble of its own, and people must be able to go on making changes.
func (w *walk) holdsBack(e *edge) bool {
	s := w.state(e.to)
	return !w.available(e.to, e.guarded) || s.gates && !s.wasReady && (w.graph.readyGates || e.listed) && !w.isWindingDown(e.to)
}

// available reports whether a resource is as rendered, or has been read.
func (w *walk) available(n *node, guarded bool) bool {
	s := w.state(n)
	if w.isWindingDown(n) {
		return s.obstacle == nil || s.value != nil || s.missing && guarded
	}
	return s.obstacle == nil || s.missing && guarded && s.heldBy == nil
}

// settled reports whether what a resource reports can be believed, even as grounds for a deletion.
func (w *walk) settled(n *node, guarded bool) bool {
	s := w.state(n)
	doubtful := s.gates && w.graph.readyGates || s.shaky && n.Role != RoleTemplate
	return w.available(n, guarded) && (!doubtful || w.isWindingDown(n))
}

// isWindingDown reports whether a resource is only looked at, for the hooks of an owner that is deleted.
func (w *walk) isWindingDown(n *node) bool { return w.input.Deleting && !n.Hook }

func (w *walk) prepareDef(n *node, s *state) {
	defer w.unbind()
	lists, count, stop := w.dimensions(n)
	values := make([]map[string]any, count)
	for i := 0; i < count && stop == nil; i++ {
		w.bind(n, lists, i)
		var value any
		value, stop = w.render(n.body, n)
		values[i], _ = value.(map[string]any)
	}
	if s.obstacle = stop; stop != nil {
		return
	}
	s.value = valueOf(n, values)
	if len(n.readyWhen) > 0 {
		for _, value := range values {
			s.subjects = append(s.subjects, subject{item: &item{node: n}, object: value, current: true})
		}
	}
}

// isExcluded believes a false includeWhen only if all that it reads is ready,
// because exclusion deletes.
func (w *walk) isExcluded(n *node) (bool, *obstacle) {
	var worst *obstacle
	for _, e := range n.includeWhen {
		included, stop := w.holds(e, n)
		if stop == nil && !included {
			unready := w.unreadyNeed(e, n)
			if unready == nil {
				return true, nil
			}
			stop = waitOn(unready)
		}
		worst = worse(worst, stop)
	}
	return false, worst
}

func (w *walk) prepareChildren(n *node, s *state) {
	lists, count, stop := w.dimensions(n)
	if stop != nil {
		s.obstacle = worse(s.obstacle, stop)
		return
	}
	deletion, stop := w.deletionPolicy(n)
	if deletion == api.DeletionOrphan && n.Update == api.UpdateReplace {
		stop = failure(replaceWithOrphan)
	}
	if !w.isWindingDown(n) {
		s.obstacle = worse(s.obstacle, stop)
	}

	s.items, s.objects, s.named = make([]item, count), count, true
	for i := range s.items {
		w.bind(n, lists, i)
		it := &s.items[i]
		*it = item{node: n, obstacle: s.obstacle}
		if it.obstacle == nil {
			it.obstacle = w.renderChild(it, deletion)
		}
		if n.Collection && it.obstacle != nil && it.obstacle.overLimit {
			// Applying the items so far would be the very load that the limit is there to stop.
			s.obstacle, s.items, s.named = it.obstacle, nil, false
			break
		}
		if it.identity.Name == "" {
			it.identity = w.nameOnly(n)
		}
		s.named = s.named && it.identity.Name != ""
		if it.obstacle != nil && it.identity.Name != "" && w.isWindingDown(n) {
			w.observeOnly(it)
		}
	}
	w.unbind()
	if n.Collection {
		numberItems(s.items)
	}
}

func numberItems(items []item) {
	siblings := make([]Identity, 0, len(items))
	for i := range items {
		if items[i].identity.Name != "" {
			siblings = append(siblings, items[i].identity)
		}
	}
	for i := range items {
		if child := items[i].child; child != nil {
			child.Index, child.Count, child.Siblings = i, len(items), siblings
		}
	}
}

// dimensions evaluates forEach, and counts the items before any is built.
func (w *walk) dimensions(n *node) (lists [][]any, count int, worst *obstacle) {
	for _, d := range n.dimensions {
		value, stop := w.evaluate(d.list, nil, n)
		list, isList := value.([]any)
		if stop == nil && value != nil && !isList {
			stop = failure("%s: must be a list, but is %s", d.list.where, describeValue(value))
		}
		lists, worst = append(lists, list), worse(worst, stop)
	}
	if worst != nil || slices.ContainsFunc(lists, func(list []any) bool { return len(list) == 0 }) {
		return nil, 0, worst
	}
	count = 1
	for _, list := range lists {
		if limit := w.graph.limits.CollectionSize; len(list) > limit/count {
			return nil, 0, failure("forEach gives more items than the limit of %d (%s)", limit, flagCollectionSize)
		}
		count *= len(list)
	}
	return lists, count, nil
}

// bind sets the iterators for one item. The last varies fastest.
func (w *walk) bind(n *node, lists [][]any, index int) {
	w.locals = w.locals[:0]
	for i, list := range slices.Backward(lists) {
		w.locals = append(w.locals, local{name: n.dimensions[i].name, value: list[index%len(list)]})
		index /= len(list)
	}
}

func (w *walk) unbind() { w.locals = w.locals[:0] }
