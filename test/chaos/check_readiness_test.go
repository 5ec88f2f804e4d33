package chaos

import "testing"

// checkReadiness: when a status first says Ready for a generation and a
// revision, every child has been equal to its rendering from those, and has been ready.
func checkReadiness(h history) (found violations) {
	for w, change := range h.replay() {
		a := change.App
		if !w.reportsReady(a) {
			continue
		}
		s := w.specAt(a.UID, a.ReadyFor)
		want := stamp{s.Version, a.releaseOf(w.revisions[a.Revision].Release)}
		for _, name := range wanted(a.Name, s, want.Release) {
			// The controller may not have heard yet that somebody else has changed or deleted a child.
			c := w.children[name]
			if c.Stamp != want || !w.wasReady[name][want] || !w.wasRight[name][want] || (c.Gone || c.Deleting) && !h.Sabotaged[c.UID] {
				found.add(a.Name, change.At, "%s was Ready for generation %d, %v, while %s was %+v", a.Name, a.ReadyFor, want, name, c)
			}
		}
	}
	return found
}

func TestCheckReadiness(t *testing.T) {
	edited := func() *story { return whole().edit("v2").ready(volume, database, config, password) }
	judge(t, checkReadiness, map[string]verdict{
		"applied":                           {story: edited().ready(server).report()},
		"a child has only just gone":        {story: edited().ready(server).sabotage(config).report()},
		"Ready for the last generation":     {story: edited()},
		"a child has the old spec":          {edited().report(), "while a-server was"},
		"a child has a field too many":      {edited().drift(server).ready(server).report(), "while a-server was"},
		"a child has only just been edited": {story: edited().ready(server).drift(server).report()},
		"a child is not ready":              {edited().unready(server).report(), "while a-server was"},
		"a child was never made":            {whole().cache(true).report(), "while a-cache was"},
		"a child was pruned":                {whole().cache(true).ready(cache).cache(false).delete(cache).cache(true).report(), "while a-cache was"},
		"the revision was not applied":      {whole().issue("r2", false).report(), "was Ready for generation 1, {v1 r2}"},
	})
}
