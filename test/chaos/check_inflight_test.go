package chaos

import (
	"fmt"
	"testing"
)

// checkMaxInFlight: an unfinished revision reaches only the instances that were
// moved to it, and no move makes more than maxInFlight that were Ready and whose
// server has yet to be ready on it. It goes by the server because the controller
// rightly frees a slot before it has written the instance's status.
func checkMaxInFlight(h history) (found violations) {
	for w, change := range h.replay() {
		if c := change.Child; w.writes(c) {
			for _, r := range w.revisions {
				if r.Release == c.Stamp.Release && r.Unfinished && !w.reached(c.Owner, r) {
					found.add(c.app(), change.At, "%s got revision %d before its instance was moved", c.Name, r.Number)
				}
			}
		}
		moved := change.App
		if moved == nil || len(w.apps[moved.UID]) == 0 || moved.Assigned <= w.assigned(moved.UID) {
			continue
		}
		flying := []string{moved.Name}
		for uid := range w.apps {
			if a := w.app(uid); a.Assigned == moved.Assigned && a.WasReady && !a.Gone && !a.Deleting && !w.landed(a) {
				flying = append(flying, a.Name)
			}
		}
		if len(flying) > maxInFlight {
			found.add(moved.Name, change.At, "%d instances are in flight to revision %d: %v", len(flying), moved.Assigned, flying)
		}
	}
	return found
}

// reached reports whether an App may be served from an unfinished revision's release.
func (w *world) reached(uid string, r revision) bool {
	for _, other := range w.revisions {
		if other.Release == r.Release && (!other.Unfinished || w.assigned(uid) >= other.Number) {
			return true
		}
	}
	return false
}

func (w *world) landed(a app) bool {
	for s := range w.wasReady[a.Name+"-"+server] {
		if s.Release == w.revisions[a.Assigned].Release {
			return true
		}
	}
	return false
}

func TestCheckMaxInFlight(t *testing.T) {
	full := func() *story {
		s := whole().issue("r2", true)
		for n := range maxInFlight {
			s.create(fmt.Sprint("app", n)).move()
		}
		return s
	}
	judge(t, checkMaxInFlight, map[string]verdict{
		"at the limit":          {story: full()},
		"one has become ready":  {story: full().ready(server).create("next").move()},
		"one has been deleted":  {story: full().deleteApp().create("next").move()},
		"one too many":          {full().unready(server).create("next").move(), "6 instances are in flight to revision 2"},
		"served without a move": {whole().issue("r2", true).ready(database), "before its instance was moved"},
	})
}
