package engine

import (
	"cmp"
	"sync"
	"time"
)

// journal collects what happens during a pass, from any goroutine.
type journal struct {
	mu      sync.Mutex
	changes []Change
	events  []Event
	// failure is the first one that no event will follow.
	failure    error
	requeue    time.Time
	incomplete bool
	// reads has the time of the pass for each cache that it has drawn a conclusion from.
	reads map[clusterWatch]time.Time
}

type clusterWatch struct {
	cluster string
	Watch
}

func (j *journal) change(change Change) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.changes = append(j.changes, change)
}

func (j *journal) event(event Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event)
}

// retry asks for the pass to be tried again, with back-off.
func (j *journal) retry(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failure = cmp.Or(j.failure, err)
}

func (j *journal) hasFailure() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failure != nil
}

// requeueAt asks for another pass at a time, unless that is zero. The earliest counts.
func (j *journal) requeueAt(at time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !at.IsZero() && (j.requeue.IsZero() || at.Before(j.requeue)) {
		j.requeue = at
	}
}

// read notes that the pass relies on what a cache shows now.
func (j *journal) read(cache clusterWatch, now time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.reads == nil {
		j.reads = map[clusterWatch]time.Time{}
	}
	j.reads[cache] = now
}

// outdate asks for another pass if this one has relied on a cache that it has now changed.
func (j *journal) outdate(cache clusterWatch) {
	j.mu.Lock()
	now := j.reads[cache]
	j.mu.Unlock()
	j.requeueAt(now)
}

// giveUp ends the pass without a verdict.
func (j *journal) giveUp() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.incomplete = true
}

func (j *journal) isIncomplete() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.incomplete
}
