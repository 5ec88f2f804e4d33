package chaos

import (
	"slices"
	"testing"
)

// checkDeletions: no wanted or Orphan child is deleted, and no foreign object is even changed.
func checkDeletions(h history) (found violations) {
	for w, change := range h.replay() {
		switch c := change.Child; {
		case c == nil:
		case w.children[c.Name].Foreign:
			found.add(c.app(), change.At, "the foreign %s was changed or deleted", c.Name)
		case !h.deletes(w, c):
		case c.role() == volume:
			found.add(c.app(), change.At, "the Orphan %s was deleted", c.Name)
		case !w.mayDelete(*c):
			found.add(c.app(), change.At, "%s was deleted while it was to stay", c.Name)
		}
	}
	return found
}

// mayDelete reports whether any view that the controller may have lets a child
// go. A view can be stale, but not older than the last status that it led to.
func (w *world) mayDelete(c child) bool {
	last := w.app(c.Owner)
	for _, view := range w.apps[c.Owner] {
		if view.Generation < last.Observed || view.OrphanAll {
			continue
		}
		for number, r := range w.revisions {
			if view.Deleting || view.Gone || number >= last.Revision && !slices.Contains(wanted(view.Name, view.Spec, view.releaseOf(r.Release)), c.Name) {
				return true
			}
		}
	}
	return false
}

func TestCheckDeletions(t *testing.T) {
	flipped := func() *story { return whole().cache(true).ready(cache).report().cache(false).cache(true) }
	judge(t, checkDeletions, map[string]verdict{
		"with its instance":                    {story: whole().deleteApp().delete(server)},
		"by somebody else":                     {story: whole().sabotage(server)},
		"unwanted a moment ago":                {story: flipped().delete(cache)},
		"the controller has seen it come back": {flipped().report().delete(cache), "a-cache was deleted while"},
		"wanted":                               {whole().delete(server), "a-server was deleted while"},
		"Orphan by its definition":             {whole().deleteApp().delete(volume), "the Orphan a-volume"},
		"Orphan by its instance":               {whole().orphanAll().deleteApp().delete(server), "a-server was deleted while"},
		"foreign":                              {whole().foreign(cache).deleteApp().delete(cache), "the foreign a-cache"},
		"foreign and overwritten":              {whole().foreign(cache).cache(true).ready(cache), "the foreign a-cache"},
	})
}
