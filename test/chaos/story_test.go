package chaos

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// verdict is what a check must say of a story: nothing, or else this.
type verdict struct {
	story     *story
	violation string
}

func judge(t *testing.T, check func(history) violations, cases map[string]verdict) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			found := check(c.story.history)
			if c.violation == "" {
				assert.Empty(t, found)
				return
			}
			require.NotEmpty(t, found)
			assert.Contains(t, fmt.Sprint(found), c.violation)
		})
	}
}

// story builds a history by hand. Its steps are about the App that was created last.
type story struct {
	history
	app      app
	revision int64
}

func begin() *story {
	s := &story{history: history{Sabotaged: map[string]bool{}, Dismissed: map[string]bool{}, Spared: map[string]bool{}, End: time.Unix(1e9, 0)}}
	return s.issue("r1", false).create("a")
}

// whole is an App that has come up as it should.
func whole() *story { return begin().ready(volume, database, config, server, password).report() }

func (s *story) add(c change) *story {
	c.At = int64(len(s.Changes) + 1)
	s.Changes = append(s.Changes, c)
	return s
}

func (s *story) issue(r release, unfinished bool) *story {
	s.revision++
	s.Release = r
	return s.add(change{Revision: &revision{Number: s.revision, Release: r, Unfinished: unfinished}})
}

func (s *story) request(verb string, beforeEnd time.Duration) *story {
	s.Requests = append(s.Requests, harness.Request{Verb: verb, Start: s.End.Add(-beforeEnd)})
	return s
}

func (s *story) update(edit func(*app)) *story {
	edit(&s.app)
	return s.add(change{App: new(s.app)})
}

func (s *story) create(name string) *story {
	return s.update(func(a *app) {
		*a = app{Name: name, UID: name, Generation: 1, Finalized: true, Spec: spec{Version: "v1", TTL: forever}}
	})
}

func (s *story) edit(version string) *story {
	return s.update(func(a *app) { a.Generation, a.Spec.Version = a.Generation+1, version })
}

func (s *story) cache(on bool) *story {
	return s.update(func(a *app) { a.Generation, a.Spec.Cache = a.Generation+1, on })
}

func (s *story) respec(edit func(*spec)) *story {
	return s.update(func(a *app) { a.Generation++; edit(&a.Spec) })
}

func (s *story) live(ttl string) *story { return s.respec(func(s *spec) { s.TTL = ttl }) }

func (s *story) report() *story {
	return s.update(func(a *app) { a.Observed, a.ReadyFor, a.Revision = a.Generation, a.Generation, s.revision })
}

func (s *story) move() *story {
	return s.update(func(a *app) { a.Assigned, a.WasReady = s.revision, true })
}

func (s *story) deleteApp() *story {
	s.Dismissed[s.app.UID] = true
	return s.expire(0)
}

func (s *story) expire(age time.Duration) *story {
	return s.update(func(a *app) { a.Generation, a.Deleting, a.Age = a.Generation+1, true, age })
}

func (s *story) orphanAll() *story {
	return s.update(func(a *app) { a.OrphanAll, s.Spared[a.Name] = true, true })
}

func (s *story) appGone() *story { return s.update(func(a *app) { a.Gone = true }) }

func (s *story) touch(roles []string, edit func(*child)) *story {
	for _, role := range roles {
		name := s.app.Name + "-" + role
		c := s.final().children[name]
		if c.UID == "" || c.Gone {
			c = child{Name: name, UID: fmt.Sprint(len(s.Changes))}
		}
		edit(&c)
		s.add(change{Child: &c})
	}
	return s
}

func (s *story) apply(roles []string, ready bool) *story {
	return s.touch(roles, func(c *child) { c.Owner, c.Stamp, c.Ready = s.app.UID, stamp{s.app.Spec.Version, s.Release}, ready })
}

func (s *story) ready(roles ...string) *story   { return s.apply(roles, true) }
func (s *story) unready(roles ...string) *story { return s.apply(roles, false) }

func (s *story) foreign(roles ...string) *story {
	return s.touch(roles, func(c *child) { c.Foreign = true })
}

func (s *story) drift(roles ...string) *story {
	return s.touch(roles, func(c *child) { c.Drifted = true })
}

func (s *story) release(roles ...string) *story {
	return s.touch(roles, func(c *child) { c.Owner = "" })
}

func (s *story) linger(roles ...string) *story {
	return s.touch(roles, func(c *child) { c.Deleting = true })
}

func (s *story) delete(roles ...string) *story {
	return s.touch(roles, func(c *child) { c.Gone = true })
}

func (s *story) sabotage(roles ...string) *story {
	return s.touch(roles, func(c *child) { c.Gone, s.Sabotaged[c.UID] = true, true })
}
