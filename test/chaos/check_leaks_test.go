package chaos

import (
	"slices"
	"testing"
)

// checkLeaks: an instance goes only after its children have gone or been
// released, and in the end every child is wanted or was meant to stay. Of an instance
// that has vanished only the running process knows, so a kill may leave its children.
func checkLeaks(h history) (found violations) {
	for w, change := range h.replay() {
		a := change.App
		if a == nil || !a.Gone || a.vanished() {
			continue
		}
		for _, c := range w.children {
			if c.Owner == a.UID && !c.Gone && !c.Foreign {
				found.add(a.Name, change.At, "%s went before its child %s", a.Name, c.Name)
			}
		}
	}
	w := h.final()
	for _, c := range w.children {
		owner := w.app(c.Owner)
		released := c.Owner == "" && (c.role() == volume || h.Spared[c.app()])
		forgotten := owner.vanished() && h.Hasty[owner.Name]
		if !c.Gone && !c.Foreign && !released && !forgotten && (owner.Gone || !slices.Contains(wanted(owner.Name, owner.Spec, owner.releaseOf(h.Release)), c.Name)) {
			found.add(c.app(), 0, "%s is left, and nobody wants it", c.Name)
		}
	}
	return found
}

func TestCheckLeaks(t *testing.T) {
	emptied := func() *story { return whole().deleteApp().delete(server, config, database, password).release(volume) }
	judge(t, checkLeaks, map[string]verdict{
		"only the Orphan stays":       {story: emptied().appGone()},
		"the instance spares all":     {story: whole().orphanAll().deleteApp().release(volume, server, config, database, password).appGone()},
		"the instance goes too early": {whole().deleteApp().appGone().delete(server, config, database).release(volume), "a went before its child"},
		"created after the end":       {emptied().appGone().ready(config), "a-config is left"},
		"released and not deleted":    {whole().deleteApp().release(volume, server, config, database).appGone(), "is left"},
		"vanished and cleaned up":     {story: begin().ready(config).appGone().delete(config)},
		"vanished and forgotten":      {begin().ready(config).appGone(), "a-config is left"},
		"never pruned":                {whole().cache(true).ready(cache).cache(false), "a-cache is left"},
	})
}
