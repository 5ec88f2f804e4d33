package chaos

import (
	"slices"
	"strings"
	"testing"
)

// checkConsent: a stateful child goes only with its instance or with a confirmation
// that covers it, no empty one takes the place of one in a backup, and no password changes.
func checkConsent(h history) (found violations) {
	// seenAtBirth has, for each stateful child, the newest generation that its App had been Ready for when it was made.
	seenAtBirth := map[string]int64{}
	for w, change := range h.replay() {
		c := change.Child
		if c == nil || c.Foreign || c.role() != disk && c.role() != password {
			continue
		}
		switch before, owner := w.children[c.Name], w.app(c.Owner); {
		case before.UID != c.UID:
			for _, version := range w.apps[c.Owner] {
				seenAtBirth[c.UID] = max(seenAtBirth[c.UID], version.ReadyFor)
			}
			if h.Sabotaged[before.UID] && c.RestoredFor == "" {
				found.add(c.app(), change.At, "%s was made afresh while its backup was being restored", c.Name)
			}
		case before.Password != c.Password:
			found.add(c.app(), change.At, "the password in %s changed", c.Name)
		case h.deletes(w, c) && !owner.Deleting && !owner.Gone && !w.isConfirmed(*c, seenAtBirth[c.UID]):
			found.add(c.app(), change.At, "%s was deleted without consent", c.Name)
		}
	}
	return found
}

// isConfirmed reports whether an annotation covers a disk. An entry without a uid covers none
// that was made after the controller had seen the entry, and none if the App came with the entry.
func (w *world) isConfirmed(c child, seenAtBirth int64) bool {
	names := func(entry string) int {
		return slices.IndexFunc(w.apps[c.Owner], func(a app) bool { return slices.Contains(strings.Split(a.Confirmed, ","), entry) })
	}
	byName := names("Disk/" + c.Name)
	return names("Disk/"+c.Name+"@"+c.UID) >= 0 || byName > 0 && seenAtBirth < w.apps[c.Owner][byName].Generation
}

func TestCheckConsent(t *testing.T) {
	confirm := func(s *story, entry string) *story {
		return s.update(func(a *app) { a.Generation, a.Confirmed = a.Generation+1, entry })
	}
	withDisk := func() *story { return whole().ready(disk) }
	uid := withDisk().final().children["a-disk"].UID
	judge(t, checkConsent, map[string]verdict{
		"with its instance":     {story: withDisk().deleteApp().delete(disk, password)},
		"confirmed by uid":      {story: confirm(withDisk(), "Disk/a-disk@"+uid).delete(disk)},
		"confirmed by name":     {story: confirm(withDisk(), "Disk/a-disk").report().delete(disk)},
		"restored":              {story: withDisk().sabotage(disk).touch([]string{disk}, func(c *child) { c.RestoredFor = "a" })},
		"unconfirmed":           {withDisk().delete(disk), "a-disk was deleted without consent"},
		"another uid":           {confirm(withDisk(), "Disk/a-disk@other").delete(disk), "without consent"},
		"a later namesake":      {confirm(withDisk(), "Disk/a-disk").delete(disk).report().ready(disk).delete(disk), "without consent"},
		"ahead of its backup":   {whole().sabotage(password).ready(password), "a-password was made afresh"},
		"the password is other": {whole().touch([]string{password}, func(c *child) { c.Password = "new" }), "the password in a-password changed"},
	})
}
