package engine

import (
	"fmt"
	"strings"
	"time"

	"example.com/weft/graph"
)

// A child that another controller fights over, or whose template reads what its own write
// changes, would be written without end. So its writes are counted, and slowed when they are too many.

// writeCause is why a child is written again. Either somebody else has changed it,
// or it renders differently though neither the owner nor the program has been edited.
type writeCause struct {
	repair, ofPatch bool
	rival           string
	edition
}

// edition is what changes when somebody edits an owner or its program.
type edition struct {
	generation int64
	program    *graph.Program
}

func (p *pass) edition() edition { return edition{p.owner.Object.Generation, p.program} }

// A child may be written a number of times in a row without delay. Beyond that,
// each wait is twice the last. The count starts again after a quiet spell.
const (
	longestWait = 30 * time.Second
	// reportedFor is how long a slowed child must be left alone before the report ends. Otherwise it would come and go with each write.
	reportedFor = 5 * time.Second
)

// A source that really changes often is ordinary, so a rendering gets more room than a repair.
func (c writeCause) free() int {
	if c.repair {
		return 10
	}
	return 30
}

func (c writeCause) quietSpell() time.Duration {
	if c.repair {
		return 10 * time.Second
	}
	return time.Second
}

func (n *note) wait() time.Duration {
	if n.writes < n.cause.free() {
		return 0
	}
	return min(time.Second<<min(n.writes-n.cause.free(), 8), longestWait)
}

// mustWait returns a *slowedError while the next write of a child is not due.
func (m *Memory) mustWait(key objectKey, object string, now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n := m.notes[key]; n != nil && now.Sub(n.lastWrite) < n.wait() {
		return &slowedError{n.wait() - now.Sub(n.lastWrite), object, n.cause}
	}
	return nil
}

// inheritCount has a child go on from the count of the one whose place it takes.
func (m *Memory) inheritCount(key, predecessor objectKey) {
	m.update(func() {
		if earlier := m.notes[predecessor]; earlier != nil && m.notes[key] == nil {
			n := m.noteOn(key)
			n.writes, n.lastWrite, n.cause = earlier.writes, earlier.lastWrite, earlier.cause
		}
	})
}

// countWrite counts a write, or returns a *slowedError if it must wait. An edit of the owner or the program never waits.
func (m *Memory) countWrite(key objectKey, object string, cause writeCause, now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.noteOn(key)
	cause.rival = strings.Clone(cause.rival)
	since := now.Sub(n.lastWrite)
	if cause.repair != n.cause.repair || !cause.repair && cause != n.cause || since > n.wait()+cause.quietSpell() {
		n.writes = 0
	}
	if n.cause = cause; since < n.wait() {
		return &slowedError{n.wait() - since, object, cause}
	}
	n.writes++
	n.lastWrite = now
	return nil
}

// stillSlowed returns a *slowedError until a slowed child has been left alone for a while.
func (m *Memory) stillSlowed(key objectKey, object string, now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.notes[key]
	if n == nil || n.writes <= n.cause.free() {
		return nil
	}
	if left := reportedFor - now.Sub(n.lastWrite); left > 0 {
		return &slowedError{left, object, n.cause}
	}
	n.writes = 0
	return nil
}

// slowedError says that a child is written too often.
type slowedError struct {
	// wait is the time until the child should be looked at again.
	wait   time.Duration
	object string
	cause  writeCause
}

func (e *slowedError) Error() string {
	switch {
	case !e.cause.repair:
		return fmt.Sprintf("%s renders differently each time it is written, so Weft has slowed down its updates; have the author stop reading what the write itself changes", e.object)
	case e.cause.ofPatch:
		return fmt.Sprintf("something keeps changing the patched fields of %s, so Weft has slowed down its repairs of this conflict; stop the other writer, or remove the fields from the patch", e.object)
	case e.cause.rival == "":
		return fmt.Sprintf("something keeps changing or deleting %s, so Weft has slowed down its repairs of this conflict; stop the other writer, or have the author stop reading the object in its own includeWhen", e.object)
	default:
		return fmt.Sprintf("field manager %q keeps changing %s, so Weft has slowed down its repairs of this conflict; stop the other writer, or have the author list the field in ignoreFields", e.cause.rival, e.object)
	}
}
