package chaos

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"example.com/weft/test/internal/harness"
)

// history is all that the checks know of a trial.
type history struct {
	// Changes has every stored version of every object, in the order of the store.
	Changes []change
	// Sabotaged has the uids of the objects that the driver removed behind the controller's
	// back: children, boards, and Apps that it then restored. The controller deleted all other children.
	Sabotaged map[string]bool
	// Dismissed has the uids of the Apps whose deletion the driver asked for.
	Dismissed map[string]bool
	// Hasty has the names of the Apps that were deleted as soon as made, while the controller was being killed.
	Hasty map[string]bool
	// Spared has the names of the Apps that were told to keep their children.
	Spared map[string]bool
	// Release is what the definition said last.
	Release release
	// Requests are the controller's, up to End.
	Requests []harness.Request
	End      time.Time
}

// change is one write. One of its pointers is set.
type change struct {
	// At is the resourceVersion. With one etcd it orders writes across kinds.
	At       int64
	Child    *child
	App      *app
	Revision *revision
	Board    *target
}

type child struct {
	Name, UID string
	// Owner is the uid of the App whose labels it has, if any.
	Owner                   string
	Stamp                   stamp
	Ready, Drifted, Foreign bool
	Deleting, Gone          bool
	// RestoredFor is the uid of the App in whose backup it was, if any.
	RestoredFor, Password string
}

// target is a board. Note is the field that a patch contributes, and Intact is about all the others.
type target struct {
	App, UID, Note string
	Intact, Gone   bool
}

func (c child) app() string  { return strings.Split(c.Name, "-")[0] }
func (c child) role() string { return strings.Split(c.Name, "-")[1] }

// app is an instance, or a Graph with the same resources. The comments call both Apps.
type app struct {
	Name, UID                 string
	Generation                int64
	Spec                      spec
	OrphanAll, Deleting, Gone bool
	Graph, Finalized          bool
	// RestoredFrom is the uid that it had in a backup, and Confirmed its confirm-delete annotation.
	RestoredFrom, Confirmed string
	// Message says why it is not Ready.
	Message string
	// Age is how old it was when its deletion began.
	Age time.Duration
	// Observed and Revision are what the status was computed from. ReadyFor is the generation of a true Ready condition.
	Observed, Revision, ReadyFor int64
	// Assigned is the revision that a rollout has moved it to, and WasReady whether it was Ready before.
	Assigned int64
	WasReady bool
}

// vanished reports whether the server has removed an App in spite of its finalizer.
// It does when a deletion finds none, and the finalizer arrives before that is stored.
func (a app) vanished() bool { return a.Gone && a.Finalized && !a.Deleting }

type revision struct {
	Number  int64
	Release release
	// Unfinished is set until its rollout is complete.
	Unfinished bool
}

func (c change) String() string {
	switch {
	case c.Child != nil:
		return fmt.Sprintf("%d %+v", c.At, *c.Child)
	case c.App != nil:
		return fmt.Sprintf("%d %+v", c.At, *c.App)
	case c.Board != nil:
		return fmt.Sprintf("%d board %+v", c.At, *c.Board)
	default:
		return fmt.Sprintf("%d %+v", c.At, *c.Revision)
	}
}

// concerns reports whether a change bears on the Apps of a name.
func (c change) concerns(name string) bool {
	return c.Revision != nil || c.App != nil && c.App.Name == name || c.Child != nil && c.Child.app() == name || c.Board != nil && c.Board.App == name
}

// linkRestores gives each restored child to the App that was restored with it, though it still has the labels of the lost one.
func linkRestores(changes []change) []change {
	successors := map[string]string{}
	for _, c := range changes {
		if c.App != nil && c.App.RestoredFrom != "" {
			successors[c.App.RestoredFrom] = c.App.UID
		}
	}
	for _, c := range changes {
		if c.Child != nil && c.Child.Owner != "" && c.Child.Owner == c.Child.RestoredFor {
			c.Child.Owner = successors[c.Child.Owner]
		}
	}
	return changes
}

// world is the store at one moment, and what it has held before.
type world struct {
	// children has the last version under each name, even if that is Gone.
	children map[string]child
	// apps has all versions of each uid.
	apps      map[string][]app
	revisions map[int64]revision
	// boards has the last version of each App's board.
	boards map[string]target
	// wasReady has each name with each stamp that it has been ready with, and wasRight with each whose rendering it has equalled.
	wasReady, wasRight map[string]map[stamp]bool
}

func newWorld() *world {
	return &world{
		children: map[string]child{}, apps: map[string][]app{}, revisions: map[int64]revision{}, boards: map[string]target{},
		wasReady: map[string]map[stamp]bool{}, wasRight: map[string]map[stamp]bool{},
	}
}

func (w *world) store(c change) {
	switch {
	case c.Child != nil:
		w.children[c.Child.Name] = *c.Child
		if w.wasReady[c.Child.Name] == nil {
			w.wasReady[c.Child.Name] = map[stamp]bool{}
			w.wasRight[c.Child.Name] = map[stamp]bool{}
		}
		if !c.Child.Drifted {
			w.wasRight[c.Child.Name][c.Child.Stamp] = true
		}
		if c.Child.Ready {
			w.wasReady[c.Child.Name][c.Child.Stamp] = true
		}
	case c.App != nil:
		w.apps[c.App.UID] = append(w.apps[c.App.UID], *c.App)
	case c.Board != nil:
		w.boards[c.Board.App] = *c.Board
	default:
		w.revisions[c.Revision.Number] = *c.Revision
	}
}

// app returns the last version of an App, or one that is Gone if there never was any.
func (w *world) app(uid string) app {
	if versions := w.apps[uid]; len(versions) > 0 {
		return versions[len(versions)-1]
	}
	return app{Gone: true}
}

// specAt returns an App's spec at a generation.
func (w *world) specAt(uid string, generation int64) (s spec) {
	for _, version := range w.apps[uid] {
		if version.Generation == generation {
			s = version.Spec
		}
	}
	return s
}

// assigned returns the newest revision that an App has ever been moved to. kubectl replace takes the annotation off.
func (w *world) assigned(uid string) (newest int64) {
	for _, version := range w.apps[uid] {
		newest = max(newest, version.Assigned)
	}
	return newest
}

// releaseOf returns what an App is rendered from while the definition says r.
func (a app) releaseOf(r release) release {
	if a.Graph {
		return graphRelease
	}
	return r
}

// writes reports whether the controller has made c, or rendered it from something else than before.
func (w *world) writes(c *child) bool {
	if c == nil || c.Foreign {
		return false
	}
	if before := w.children[c.Name]; before.UID == c.UID {
		return before.Stamp != c.Stamp
	}
	return c.RestoredFor == ""
}

// reportsReady reports whether a says Ready for a generation or a revision that it did not before.
func (w *world) reportsReady(a *app) bool {
	return a != nil && a.ReadyFor != 0 && (w.app(a.UID).ReadyFor != a.ReadyFor || w.app(a.UID).Revision != a.Revision)
}

// replay yields each change with the world just before it.
func (h history) replay() iter.Seq2[*world, change] {
	return func(yield func(*world, change) bool) {
		w := newWorld()
		for _, c := range h.Changes {
			if !yield(w, c) {
				return
			}
			w.store(c)
		}
	}
}

func (h history) final() *world {
	w := newWorld()
	for _, c := range h.Changes {
		w.store(c)
	}
	return w
}

// deletes reports whether c is the start of a deletion by the controller.
func (h history) deletes(w *world, c *child) bool {
	return c != nil && (c.Deleting || c.Gone) && !w.children[c.Name].Deleting && !h.Sabotaged[c.UID]
}

// violation is about one App, or none, at a resourceVersion, or 0 for the end.
type violation struct {
	App  string
	At   int64
	Text string
}

type violations []violation

func (v *violations) add(app string, at int64, format string, args ...any) {
	*v = append(*v, violation{app, at, fmt.Sprintf(format, args...)})
}

// invariants must hold for a correct controller however stale its caches are.
var invariants = map[string]func(history) violations{
	"order":       checkOrder,
	"deletions":   checkDeletions,
	"leaks":       checkLeaks,
	"convergence": checkConvergence,
	"readiness":   checkReadiness,
	"maxInFlight": checkMaxInFlight,
	"consent":     checkConsent,
	"hooks":       checkHooks,
	"expiry":      checkExpiry,
	"patches":     checkPatches,
}
