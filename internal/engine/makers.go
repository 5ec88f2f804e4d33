package engine

import (
	"fmt"
	"maps"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/pkg/api"
)

// The walk gives an object to the first template that names it, but cannot tell that two Secrets lead to one
// cluster. Such templates arrive here in any order, so the end of the walk settles which is first for the next pass.

// maker is a template, with the Secret through which it names an object.
type maker struct {
	id     string
	secret graph.ClusterRef
}

// claimRemote returns an error unless a template is the one to write its object.
func (w *walker) claimRemote(c *cluster, child graph.Child) error {
	if c.isHome() || child.Patch {
		return nil
	}
	key, self, name := c.key(child.Identity()), maker{child.ID, child.Cluster}, apply.Describe(child.Kind, child.Name)
	first, earlier := locked(w.owner.Memory, func() maker { return w.owner.Memory.makers[key] }), ""
	if first == (maker{}) {
		earlier = w.earlierMaker(c, child)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.makers == nil {
		w.makers, w.turnedAway = map[objectKey]maker{}, map[objectKey]bool{}
	}
	if first == (maker{}) {
		first = w.makers[key]
	}
	switch {
	case first == self || first == (maker{}) && earlier == "":
		w.makers[key] = self
		return nil
	case first == (maker{}):
		w.turnedAway[key] = true
		return &graph.Wait{Message: fmt.Sprintf("waiting for %s to let go of %s, which it made through another Secret", earlier, name)}
	default:
		w.turnedAway[key] = true
		return &graph.Failure{Reason: api.ReasonNotReady, Message: fmt.Sprintf(
			"%s is made by %s already, through Secret %s, which leads to the same cluster; each needs a name of its own", name, first.id, first.secret.Name)}
	}
}

// earlierMaker returns the id of another template that has made a child's object through another Secret, and may still want it.
func (w *walker) earlierMaker(c *cluster, child graph.Child) string {
	other := w.through(c.uid, childRoute(child.Identity()))
	if other == nil || other == c {
		return ""
	}
	for _, m := range w.before() {
		if m.id != child.ID && m.key() == c.key(child.Identity()) && w.resource(m.id, child.Variant) != nil {
			return m.id
		}
	}
	return ""
}

// settleMakers remembers the first template to name each object from which one was turned away.
func (w *walker) settleMakers(outcome *graph.Outcome) {
	var makers map[objectKey]maker
	if len(w.turnedAway) > 0 {
		makers = map[objectKey]maker{}
		for _, result := range outcome.Resources {
			for _, wanted := range result.Wanted {
				if c := w.reached(wanted.Cluster); c != nil && !result.Patch && w.turnedAway[c.key(wanted)] && makers[c.key(wanted)] == (maker{}) {
					makers[c.key(wanted)] = maker{result.ID, wanted.Cluster}
				}
			}
		}
	}
	memory := w.owner.Memory
	memory.update(func() {
		if len(makers) > 0 && !maps.Equal(makers, memory.makers) {
			w.journal.requeueAt(w.now)
		}
		memory.makers = makers
	})
}
