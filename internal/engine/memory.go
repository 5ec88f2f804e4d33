package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
)

// Memory is what passes over one owner remember within a process. Losing it costs
// a request or two. The zero value is ready, and it is safe for concurrent use.
type Memory struct {
	mu    sync.Mutex
	notes map[objectKey]*note
	// inventory is the last one, in case kubectl replace takes it off the owner.
	inventory record.Inventory
	// inherits has the ApplySets of nested instances that are to be pruned, and whose children the owner may take.
	inherits []string
	// ancestors has the ApplySets that the owner is nested in, once that has been verified.
	ancestors []string
	// departedJobs has the last state of the Jobs that have gone since the last pass.
	departedJobs map[types.UID]*kube.Object
	// kubeconfigs has the last state of each Secret that has led to another cluster.
	kubeconfigs map[graph.ClusterRef]*kube.Object
	// makers has the first template to name each object that several name through different Secrets.
	makers map[objectKey]maker
	// unwantedSince is when a nested owner first had children that it no longer wants.
	unwantedSince time.Time
	// unsure says that a child may exist which the caches do not show yet.
	unsure bool
	// lostChildren says that an object has vanished under the owner at some time.
	lostChildren bool
	// waited says that a deletion has waited for a child, and has only a watch's word that it went.
	waited bool
	// firstCRDRead is the number of the first of the CRDReads to begin after the owner's deletion, or 0.
	firstCRDRead atomic.Int64
	// cascade is empty unless the owner's deletion was seen to begin.
	cascade record.Cascade
}

// note is about one child. A well-behaved one has none for long.
type note struct {
	// state is the fingerprint of a child that seems to differ from its rendering,
	// though applying it changes nothing or is held back because of held.
	state apply.Fingerprint
	held  string
	// rewritten says that a webhook takes our label off the child.
	rewritten bool
	// overrodeWith is a hash of the rendering with which a patch last took a field from another of the same owner.
	overrodeWith string
	// patchedWith is a hash of the rendering that a patch last sent, unless that was refused.
	patchedWith string

	// writes counts those in a row that had one cause.
	writes    int
	lastWrite time.Time
	cause     writeCause
}

// locked runs a function under the memory's lock.
func locked[T any](m *Memory, read func() T) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return read()
}

func (m *Memory) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// SetUnsure says whether a child may exist that the caches do not show yet, as after another process has led.
func (m *Memory) SetUnsure(unsure bool) { m.update(func() { m.unsure = unsure }) }

// Departed tells of an object that a watch of the owner no longer shows.
func (m *Memory) Departed(object *kube.Object) {
	m.update(func() {
		m.lostChildren = true
		if strings.HasPrefix(object.JSON(), `{"apiVersion":"batch/v1","kind":"Job"`) {
			if m.departedJobs == nil {
				m.departedJobs = map[types.UID]*kube.Object{}
			}
			m.departedJobs[object.UID] = object
		}
	})
}

func (m *Memory) isUnsure() bool        { return locked(m, func() bool { return m.unsure }) }
func (m *Memory) hasLostChildren() bool { return locked(m, func() bool { return m.lostChildren }) }

func (m *Memory) noteFailedWrite(err error) {
	if apply.MayHaveHappened(err) {
		m.SetUnsure(true)
	}
}

func (m *Memory) lastInventory() record.Inventory {
	return locked(m, func() record.Inventory { return m.inventory })
}

// rememberInventory copies the texts, which would keep a whole earlier version of the owner alive.
func (m *Memory) rememberInventory(inventory record.Inventory) {
	m.update(func() {
		if !m.inventory.Equal(inventory) {
			m.inventory = inventory.Clone()
		}
	})
}

func (m *Memory) inheritsFrom(set string) bool {
	return locked(m, func() bool { return slices.Contains(m.inherits, set) })
}

func (m *Memory) isRewritten(key objectKey) bool {
	return locked(m, func() bool { return m.notes[key] != nil && m.notes[key].rewritten })
}

func (m *Memory) noteOn(key objectKey) *note {
	if m.notes[key] == nil {
		if m.notes == nil {
			m.notes = map[objectKey]*note{}
		}
		key.Namespace, key.Name = strings.Clone(key.Namespace), strings.Clone(key.Name)
		m.notes[key] = &note{}
	}
	return m.notes[key]
}

// remember notes a state of a child in which writing it is of no use.
func (m *Memory) remember(key objectKey, state apply.Fingerprint, held string, rewritten bool) {
	m.update(func() {
		n := m.noteOn(key)
		n.state, n.held, n.rewritten = state, held, rewritten
	})
}

// recall returns what is remembered of a child that is in this very state.
func (m *Memory) recall(key objectKey, fingerprint func() apply.Fingerprint) (harmless bool, held string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n := m.notes[key]; n != nil && n.state != (apply.Fingerprint{}) && n.state == fingerprint() {
		return n.held == "", n.held
	}
	return false, ""
}

// forgetAllBut drops the notes on objects that are no longer wanted, and those that have nothing more to say.
// An object may be wanted in every other pass, so a recent write is remembered until there is an edit.
func (m *Memory) forgetAllBut(isWanted func(objectKey) bool, current edition, now time.Time) {
	m.update(func() {
		maps.DeleteFunc(m.notes, func(key objectKey, n *note) bool {
			isQuiet := now.Sub(n.lastWrite) > n.wait()+n.cause.quietSpell()
			if !isWanted(key) {
				return isQuiet || n.cause.edition != current
			}
			return isQuiet && n.state == apply.Fingerprint{} && n.overrodeWith == "" && n.writes <= n.cause.free()
		})
		if len(m.notes) == 0 {
			m.notes = nil
		}
	})
}
