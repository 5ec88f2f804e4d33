package chaos

import (
	"testing"
	"time"
)

// checkHooks: a hook is made only for a deleted instance, only once, and is ready before any lasting child is deleted.
func checkHooks(h history) (found violations) {
	// Both are by the uid of the App.
	made, finished := map[string]string{}, map[string]bool{}
	for w, change := range h.replay() {
		c := change.Child
		if c == nil || c.Foreign {
			continue
		}
		switch owner := w.app(c.Owner); c.role() {
		case backup:
			if !owner.Deleting && c.Owner != "" {
				found.add(c.app(), change.At, "%s exists though its instance is not deleted", c.Name)
			}
			if earlier := made[c.Owner]; earlier != "" && earlier != c.UID && c.Owner != "" {
				found.add(c.app(), change.At, "%s ran again", c.Name)
			}
			made[c.Owner], finished[c.Owner] = c.UID, finished[c.Owner] || c.Ready
		case database, config, server, password:
			if h.deletes(w, c) && owner.Spec.Backup && !finished[c.Owner] {
				found.add(c.app(), change.At, "%s was deleted before the hook was ready", c.Name)
			}
		}
	}
	return found
}

func TestCheckHooks(t *testing.T) {
	deleted := func() *story { return whole().respec(func(s *spec) { s.Backup = true }).deleteApp() }
	judge(t, checkHooks, map[string]verdict{
		"once":          {story: deleted().unready(backup).ready(backup).delete(server, backup)},
		"not asked for": {story: whole().deleteApp().delete(server)},
		"twice":         {deleted().ready(backup).delete(backup).ready(backup), "a-backup ran again"},
		"too early":     {whole().ready(backup), "is not deleted"},
		"not awaited":   {deleted().unready(backup).delete(server), "a-server was deleted before the hook"},
	})
}

// checkExpiry: the controller deletes no instance before its time to live is over. That it does so then is part of convergence.
func checkExpiry(h history) (found violations) {
	for w, change := range h.replay() {
		a := change.App
		if a == nil || !a.Deleting && !a.Gone || w.app(a.UID).Deleting || h.Dismissed[a.UID] || h.Sabotaged[a.UID] {
			continue
		}
		if ttl, _ := time.ParseDuration(a.Spec.TTL); a.Age < ttl { // The server has validated it.
			found.add(a.Name, change.At, "%s was deleted after %s of its %s", a.Name, a.Age, ttl)
		}
	}
	return found
}

func TestCheckExpiry(t *testing.T) {
	judge(t, checkExpiry, map[string]verdict{
		"on time":     {story: whole().live("2s").expire(2 * time.Second).appGone()},
		"by its user": {story: whole().deleteApp()},
		"early":       {whole().live("2s").expire(time.Second), "a was deleted after 1s of its 2s"},
	})
}
