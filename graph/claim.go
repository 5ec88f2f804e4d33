package graph

import "strings"

// When two resources name one object, the one of lower rank gets it, on every pass. So a
// resource may have to wait with its calls until an earlier one has said what it names. It
// waits only for one that might name the same object, which is seldom.

// mayClaim reports whether no resource of lower rank can still turn out to name one of this one's objects.
func (w *walk) mayClaim(n *node) bool {
	if n.Role != RoleTemplate {
		return true
	}
	for w.progress[w.active[w.firstUnclaimed].index].claimed {
		w.firstUnclaimed++
	}
	items := w.state(n).items
	for _, rival := range w.active[w.firstUnclaimed:] {
		if rival == n {
			break
		}
		if rival.Role != RoleTemplate || rival.Remote != n.Remote || w.progress[rival.index].claimed {
			continue
		}
		if !rival.ComputedKind && !n.ComputedKind && rival.Kind.GroupKind() != n.Kind.GroupKind() {
			continue
		}
		if p := &w.progress[rival.index]; p.foreseen.Name == "" && !rival.Collection && !rival.looksUpKind() {
			p.foreseen = w.nameOnly(rival)
		}
		for i := range items {
			if id := items[i].identity; id.Name != "" && w.mayName(rival, id) {
				return false
			}
		}
	}
	return true
}

// mayName reports whether a resource that has not claimed yet might name an object.
func (w *walk) mayName(n *node, id Identity) bool {
	if foreseen := w.progress[n.index].foreseen; foreseen.Name != "" {
		return foreseen == id
	}
	name := n.metadata().child("name")
	if name == nil || name.expression == nil {
		return name != nil && name.form == formScalar && name.constant == id.Name
	}
	// The plain text at either end of the name may still tell.
	text := name.expression.String()
	prefix, _, _ := strings.Cut(text, "$")
	return strings.HasPrefix(id.Name, prefix) && strings.HasSuffix(id.Name, text[strings.LastIndexAny(text, "}>")+1:])
}

// claim gives each object to the first item that names it. Different patches may share a target.
func (w *walk) claim(n *node) {
	s, claims := w.state(n), w.claims
	if !n.writes() || s.obstacle != nil {
		return
	}
	if n.Role == RolePatch {
		claims = map[Identity]*node{}
	}
	for i := range s.items {
		it := &s.items[i]
		switch first := claims[it.identity]; {
		case it.identity.Name == "":
		case first == nil:
			claims[it.identity] = n
		case first == n:
			it.obstacle = failure("two items are both %s %s; each needs a name of its own", it.identity.Kind, it.identity.Name)
		default:
			it.obstacle = failure("%s %s is made by %s already; each needs a name of its own", it.identity.Kind, it.identity.Name, first.ID)
		}
	}
}
