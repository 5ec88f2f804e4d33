package chaos

import (
	"testing"
	"time"

	"example.com/weft/test/internal/harness"
)

// silence is how long the controller must send nothing. It exceeds maxRetryDelay, so no retry can hide in it.
const silence = 2 * maxRetryDelay

// checkConvergence: in the end every instance is Ready with its children as
// they should be, the rollout is complete, and requests have stopped.
func checkConvergence(h history) (found violations) {
	w := h.final()
	var newest revision
	for _, r := range w.revisions {
		if r.Number > newest.Number {
			newest = r
		}
	}
	if newest.Release != h.Release || newest.Unfinished {
		found.add("", 0, "release %s is not complete: the newest revision is %+v", h.Release, newest)
	}
	for uid := range w.apps {
		a := w.app(uid)
		switch {
		case a.Gone:
		case a.Deleting:
			found.add(a.Name, 0, "%s is still being deleted", a.Name)
		case a.Spec.TTL != forever:
			found.add(a.Name, 0, "%s has not expired", a.Name)
		case a.ReadyFor != a.Generation || !a.Graph && a.Revision != newest.Number:
			found.add(a.Name, 0, "%s is not Ready at generation %d on revision %d", a.Name, a.Generation, newest.Number)
		default:
			r := a.releaseOf(h.Release)
			for _, name := range wanted(a.Name, a.Spec, r) {
				if c := w.children[name]; c.Owner != uid || c.Gone || c.Deleting || c.Drifted || !c.Ready || c.Stamp != (stamp{a.Spec.Version, r}) {
					found.add(a.Name, 0, "%s is not as it should be: %+v", name, c)
				}
			}
		}
	}
	for _, r := range h.Requests {
		if harness.Work(r) && h.End.Sub(r.Start) < silence {
			found.add("", 0, "requests do not stop: %s", r)
		}
	}
	return found
}

func TestCheckConvergence(t *testing.T) {
	judge(t, checkConvergence, map[string]verdict{
		"settled":              {story: whole().request("patch", time.Minute).request("watch", 0)},
		"an edit is unserved":  {whole().edit("v2"), "a is not Ready at generation 2"},
		"a child is missing":   {whole().sabotage(config), "a-config is not as it should be"},
		"a deletion is stuck":  {whole().deleteApp(), "still being deleted"},
		"an expiry is missed":  {whole().live("2s").report(), "a has not expired"},
		"a rollout is stuck":   {whole().issue("r2", true), "release r2 is not complete"},
		"the controller polls": {whole().request("get", silence/2), "requests do not stop"},
	})
}
