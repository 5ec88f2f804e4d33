package chaos

import "testing"

// checkPatches: a patch never creates or deletes its target, nor changes the rest of it. Its
// field has been there when Ready is reported, and goes when it is unwanted or its owner goes.
func checkPatches(h history) (found violations) {
	noted := map[string]bool{}
	for w, change := range h.replay() {
		switch b, a := change.Board, change.App; {
		case b != nil && !b.Intact:
			found.add(b.App, change.At, "the board of %s was made or rewritten by a patch", b.App)
		case b != nil && b.Gone && !h.Sabotaged[b.UID]:
			found.add(b.App, change.At, "the board of %s was deleted", b.App)
		case b != nil:
			noted[b.Note] = true
		case w.reportsReady(a):
			if s := w.specAt(a.UID, a.ReadyFor); s.Patch && !noted[s.Version] {
				found.add(a.Name, change.At, "%s was Ready for %s before its patch was applied", a.Name, s.Version)
			}
		case a != nil && a.Gone && a.Deleting && !a.OrphanAll:
			if b := w.boards[a.Name]; b.Note != "" && !b.Gone {
				found.add(a.Name, change.At, "%s went, and left its patch", a.Name)
			}
		}
	}
	w := h.final()
	for uid := range w.apps {
		a, want := w.app(uid), ""
		if a.Spec.Patch {
			want = a.Spec.Version
		}
		if b := w.boards[a.Name]; !a.Gone && a.ReadyFor == a.Generation && b.Note != want {
			found.add(a.Name, 0, "the board of %s says %q, and not %q", a.Name, b.Note, want)
		}
	}
	return found
}

func TestCheckPatches(t *testing.T) {
	patch := func(s *story, on bool) *story { return s.respec(func(s *spec) { s.Patch = on }) }
	set := func(s *story, b target) *story {
		b.App = "a"
		return s.add(change{Board: &b})
	}
	patched := func() *story { return set(patch(whole(), true), target{Intact: true, Note: "v1"}).report() }
	judge(t, checkPatches, map[string]verdict{
		"applied":               {story: patched()},
		"withdrawn":             {story: set(patched().deleteApp(), target{Intact: true}).appGone()},
		"it makes its target":   {set(patch(whole(), true), target{Note: "v1"}), "made or rewritten"},
		"it deletes its target": {set(patched(), target{Intact: true, Gone: true}), "was deleted"},
		"Ready without it":      {patch(whole(), true).report(), "before its patch was applied"},
		"it outlives its owner": {patched().deleteApp().appGone(), "left its patch"},
		"it stays unwanted":     {patch(patched(), false).report(), `says "v1", and not ""`},
	})
}
