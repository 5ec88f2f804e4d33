package dynamiccontroller

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

// Key names one object to reconcile. Kind is any name for the set it belongs to.
type Key struct {
	Kind, Namespace, Name string
}

// Priority says which keys go first.
type Priority int

// Changes go before the backlog, which is work that will probably find nothing to do.
const (
	Backlog Priority = iota + 1
	Change
)

// QueueOptions configure a Queue.
type QueueOptions struct {
	// Workers is how many keys are worked on at once. One kind may occupy half
	// of them and one namespace of a kind a quarter, so that slow ones leave room.
	Workers int
	// MinDelay and MaxDelay bound the wait before a failed key is tried again.
	MinDelay, MaxDelay time.Duration
	// Done, if set, is told the result of each piece of work.
	Done func(key Key, took time.Duration, err error)
}

// PanicError is the result of work that panicked.
type PanicError struct {
	// Value is what was passed to panic.
	Value any
	Stack []byte
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("internal error (a panic of type %T)", e.Value)
}

// Queue hands keys to workers. A key is queued at most once and never worked on
// twice at the same time. One that fails is tried again, for ever. If its error
// holds a Retry-After of the API server, nothing starts the key sooner than that.
type Queue struct {
	options QueueOptions

	mu      sync.Mutex
	wake    *sync.Cond
	keys    map[Key]*keyState
	lines   map[Priority]*turns
	working map[Key]int // by kind, and by kind and namespace
	queued  int
	picks   int
	// addWorker starts one more worker. It is set during Run.
	addWorker func()
}

type keyState struct {
	queued  Priority // 0 if it is not
	working bool
	// aside says that the work under way no longer counts as occupying a worker.
	aside bool
	delay time.Duration
	timer *time.Timer
	due   time.Time
	// notBefore is when the wait that the server asked for ends.
	notBefore time.Time
}

// NewQueue returns a queue that takes keys at once, and works on them during Run.
func NewQueue(options QueueOptions) *Queue {
	q := &Queue{
		options: options,
		keys:    map[Key]*keyState{},
		lines:   map[Priority]*turns{Backlog: {}, Change: {}},
		working: map[Key]int{},
	}
	q.wake = sync.NewCond(&q.mu)
	return q
}

// Len returns the number of keys that wait for a worker.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.queued
}

// Add queues a key, or raises its priority.
func (q *Queue) Add(key Key, priority Priority) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(key, priority)
}

// AddAfter queues a key later. Of several such calls, the one due first counts.
func (q *Queue) AddAfter(key Key, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.addAfter(key, delay, Change)
}

// own copies a key, which may be a small part of a large string.
func (k Key) own() Key {
	return Key{Kind: k.Kind, Namespace: strings.Clone(k.Namespace), Name: strings.Clone(k.Name)}
}

func (q *Queue) state(key Key) *keyState {
	state := q.keys[key]
	if state == nil {
		state = &keyState{}
		q.keys[key] = state
	}
	return state
}

func (q *Queue) add(key Key, priority Priority) {
	if state := q.keys[key]; state != nil && state.queued >= priority {
		return
	}
	key = key.own()
	state := q.state(key)
	if wait := time.Until(state.notBefore); wait > 0 {
		q.addAfter(key, wait, priority)
		return
	}
	if state.queued == 0 {
		q.queued++
	}
	state.queued = priority
	if !state.working {
		q.lines[priority].push(key)
		q.wake.Signal()
	}
}

func (q *Queue) addAfter(key Key, delay time.Duration, priority Priority) {
	key = key.own()
	state, due := q.state(key), time.Now().Add(delay)
	if state.timer != nil {
		if !state.due.After(due) {
			return
		}
		state.timer.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if state.timer == timer {
			state.timer = nil
			q.add(key, priority)
		}
	})
	state.timer, state.due = timer, due
}

// Run works on keys until ctx ends, and returns when the work under way has ended too.
func (q *Queue) Run(ctx context.Context, work func(Key) error) {
	defer context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.wake.Broadcast()
	})()
	var workers sync.WaitGroup
	q.addWorker = func() { workers.Go(func() { q.serve(ctx, work) }) }
	for range q.options.Workers {
		q.addWorker()
	}
	workers.Wait()
}

// serve is one worker. It ends with ctx, or when another has taken its place.
func (q *Queue) serve(ctx context.Context, work func(Key) error) {
	for key, ok := q.next(ctx); ok; key, ok = q.next(ctx) {
		started := time.Now()
		err := survive(work, key)
		replaced := q.finish(key, err)
		if q.options.Done != nil {
			q.options.Done(key, time.Since(started), err)
		}
		if replaced {
			return
		}
	}
}

// StepAside lets the work under way on a key go on without occupying a worker. It
// is for work that waits for something slow. The caller must bound how many do so.
func (q *Queue) StepAside(key Key) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if state := q.keys[key]; state != nil && state.working && !state.aside {
		state.aside = true
		q.count(key, -1)
		q.addWorker()
	}
}

func survive(work func(Key) error, key Key) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return work(key)
}

// The backlog gets one pick in this many, so that a busy controller still gets through it.
const backlogShare = 8

func (q *Queue) next(ctx context.Context) (Key, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ctx.Err() == nil {
		order := [...]Priority{Change, Backlog}
		if q.picks%backlogShare == backlogShare-1 {
			order = [...]Priority{Backlog, Change}
		}
		for _, priority := range order {
			if key, ok := q.take(priority); ok {
				// finish may have made room for more than this worker.
				q.wake.Signal()
				return key, true
			}
		}
		q.wake.Wait()
	}
	return Key{}, false
}

func (q *Queue) take(priority Priority) (Key, bool) {
	for {
		key, ok := q.lines[priority].pop(q.hasRoom)
		if !ok {
			return Key{}, false
		}
		// A key that was promoted leaves a copy behind in the backlog.
		if state := q.keys[key]; state != nil && state.queued == priority && !state.working {
			state.queued, state.working = 0, true
			q.queued--
			q.picks++
			q.count(key, 1)
			return key, true
		}
	}
}

// everyNamespace stands for a whole kind. No namespace has this name.
const everyNamespace = "*"

func (q *Queue) hasRoom(kind, namespace string) bool {
	share := 4
	if namespace == everyNamespace {
		share = 2
	}
	return q.working[Key{Kind: kind, Namespace: namespace}] < max(q.options.Workers/share, 1)
}

func (q *Queue) count(key Key, change int) {
	for _, namespace := range [...]string{everyNamespace, key.Namespace} {
		flow := Key{Kind: key.Kind, Namespace: namespace}
		if q.working[flow] += change; q.working[flow] == 0 {
			delete(q.working, flow)
		}
	}
}

// finish reports whether the work had stepped aside.
func (q *Queue) finish(key Key, err error) (aside bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	state := q.keys[key]
	aside = state.aside
	state.working, state.aside = false, false
	if aside {
		// This worker will not come back for the key, should that be queued again.
		q.wake.Signal()
	} else {
		q.count(key, -1)
	}
	if err == nil {
		state.delay = 0
	} else {
		// Growing by half keeps the wait for a remedy below half the time that the fault has lasted.
		state.delay = min(max(state.delay*3/2, q.options.MinDelay), q.options.MaxDelay)
		asked := retryAfter(err)
		q.addAfter(key, max(state.delay-rand.N(state.delay/5+1), asked), Backlog)
		state.notBefore = time.Now().Add(asked)
		if priority := state.queued; priority != 0 && asked > 0 {
			state.queued = 0
			q.queued--
			q.addAfter(key, asked, priority)
		}
	}
	switch {
	case state.queued != 0:
		q.lines[state.queued].push(key)
	case state.timer == nil:
		delete(q.keys, key)
	}
	return aside
}
