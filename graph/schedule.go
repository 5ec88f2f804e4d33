package graph

import (
	"container/heap"
	"errors"
	"fmt"
	"slices"
)

// A resource goes through three steps. It is prepared once its dependencies are done: its
// expressions are evaluated, and its calls are made ready. It then claims its objects, and
// the calls go out. When the last has come back, it is judged, and is done. All three run on
// the walk's own goroutine, so only the calls themselves need any care about concurrency.

// maxParallelCalls bounds the calls that one walk has in flight.
const maxParallelCalls = 16

// schedule is how far a walk has come.
type schedule struct {
	// progress is indexed like Program.nodes.
	progress []progress
	// active has the resources of the parts that are walked, by rank. Those before
	// firstUnstarted have all been prepared, and those before firstUnclaimed have claimed.
	active                         []*node
	firstUnstarted, firstUnclaimed int
	variantChosen                  bool

	// free has the ranks of the resources that can be prepared, and prepared the resources that wait to claim.
	free     indexHeap
	prepared []*node

	queue             []*item
	inFlight, workers int
	// work and answers are made when the first two calls overlap.
	work, answers chan *item
}

// progress is how far one resource has come.
type progress struct {
	active, started, claimed, done bool
	// dependencies and calls count those that it still waits for.
	dependencies, calls int
	// kinds has the lookups that it asked for.
	kinds map[kindKey]*item
	// foreseen is the object that it will name, if that was worked out before it was prepared.
	foreseen Identity
}

func (w *walk) run() {
	w.progress = make([]progress, len(w.graph.nodes))
	defer func() {
		if w.work != nil {
			close(w.work)
		}
	}()
	w.activate(w.graph.common)
	for {
		for w.chooseVariantOnce() || w.claimNext() || w.prepareNext() {
			continue
		}
		if len(w.queue)+w.inFlight == 0 {
			return
		}
		w.leave()
		for !w.receive(w.nextAnswer()) {
			continue
		}
	}
}

func (w *walk) activate(p *part) {
	first := len(w.active)
	for _, n := range p.nodes {
		own := &w.progress[n.index]
		own.active = true
		for _, e := range n.edges {
			if !w.progress[e.to.index].done {
				own.dependencies++
			}
		}
		if own.dependencies == 0 {
			heap.Push(&w.free, n.rank)
		}
	}
	w.active = append(w.active, p.nodes...)
	slices.SortFunc(w.active[first:], func(a, b *node) int { return a.rank - b.rank })
}

// chooseVariantOnce makes the choice as soon as all that it reads is done, and reports whether it did so now.
func (w *walk) chooseVariantOnce() bool {
	pending := func(v *part) bool {
		return v.when != nil && slices.ContainsFunc(v.when.needs, func(n need) bool { return !w.progress[n.node.index].done })
	}
	if w.variantChosen || slices.ContainsFunc(w.graph.variants, pending) {
		return false
	}
	w.variantChosen = true
	if w.variant, w.undecided = w.chooseVariant(w.input.Variant); w.variant != nil {
		w.activate(w.variant)
	}
	return true
}

// prepareNext prepares one resource, and reports whether there was one.
func (w *walk) prepareNext() bool {
	if len(w.free) == 0 {
		return false
	}
	for w.firstUnstarted < len(w.active) && w.progress[w.active[w.firstUnstarted].index].started {
		w.firstUnstarted++
	}
	// All expressions share one budget. A walk that may exhaust it keeps to a fixed order,
	// or which resource fails at the limit would depend on which answer came first.
	if w.costly && w.firstUnstarted < len(w.active) && w.active[w.firstUnstarted].rank < w.free[0] {
		return false
	}
	n := w.graph.ranked[heap.Pop(&w.free).(int)]
	p := &w.progress[n.index]
	p.started = true
	if w.prepare(n); p.calls == 0 {
		w.prepared = append(w.prepared, n)
	}
	return true
}

// claimNext sends out the calls of one prepared resource, and reports whether there was one.
func (w *walk) claimNext() bool {
	i := slices.IndexFunc(w.prepared, w.mayClaim)
	if i < 0 {
		return false
	}
	n := w.prepared[i]
	w.prepared = slices.Delete(w.prepared, i, i+1)
	w.claim(n)
	p, items := &w.progress[n.index], w.state(n).items
	p.claimed = true
	for i := range items {
		if items[i].obstacle == nil {
			w.enqueue(&items[i])
		}
	}
	if p.calls == 0 {
		w.finish(n)
	}
	return true
}

func (w *walk) enqueue(it *item) {
	w.queue = append(w.queue, it)
	w.progress[it.node.index].calls++
}

// receive takes in one answer, and reports whether it was the last that its resource waited for.
func (w *walk) receive(it *item) bool {
	p := &w.progress[it.node.index]
	switch p.calls--; {
	case p.calls > 0:
		return false
	case it.lookup:
		heap.Push(&w.free, it.node.rank)
	default:
		w.finish(it.node)
	}
	return true
}

func (w *walk) finish(n *node) {
	w.judge(n)
	w.progress[n.index].done = true
	for _, dependent := range n.dependents {
		if p := &w.progress[dependent.index]; p.active {
			if p.dependencies--; p.dependencies == 0 {
				heap.Push(&w.free, dependent.rank)
			}
		}
	}
}

// nextAnswer starts as many queued calls as it may, and waits for one to come back.
func (w *walk) nextAnswer() *item {
	if w.inFlight == 0 && len(w.queue) == 1 {
		it := w.queue[0]
		w.queue = w.queue[:0]
		w.call(it)
		return it
	}
	if w.work == nil {
		w.work, w.answers = make(chan *item, maxParallelCalls), make(chan *item, maxParallelCalls)
	}
	for ; len(w.queue) > 0 && w.inFlight < maxParallelCalls; w.queue = w.queue[1:] {
		w.work <- w.queue[0]
		if w.inFlight++; w.workers < w.inFlight {
			w.workers++
			go w.serve()
		}
	}
	w.inFlight--
	return <-w.answers
}

func (w *walk) serve() {
	for it := range w.work {
		w.call(it)
		w.answers <- it
	}
}

// call may run on any goroutine. It changes only its item.
func (w *walk) call(it *item) {
	defer func() {
		switch cause := recover(); {
		case cause == nil:
		case it.node.sensitive || it.child != nil && it.child.Sensitive:
			it.obstacle = failure("internal error")
		default:
			it.obstacle = failure("internal error: %q", shorten(fmt.Sprint(cause)))
		}
	}()
	err := w.ctx.Err()
	switch {
	case err != nil:
	case it.lookup:
		var kind Kind
		if kind, err = w.input.Kinds(w.ctx, it.cluster, it.kind.GroupVersionKind); errors.Is(err, ErrUnknownKind) {
			// The item's obstacle says so already.
			return
		} else if err == nil {
			it.kind = kind
		}
	case it.child != nil:
		it.observed, err = w.cluster.Apply(w.ctx, *it.child)
	default:
		it.found, err = w.cluster.Read(w.ctx, *it.reference)
	}
	it.obstacle = obstacleOf(err)
}

func obstacleOf(err error) *obstacle {
	if err == nil {
		return nil
	}
	if waiting, ok := errors.AsType[*Wait](err); ok {
		return &obstacle{message: err.Error(), reason: waiting.Reason}
	}
	stop := failure("%v", err)
	if failed, ok := errors.AsType[*Failure](err); ok {
		stop.reason = failed.Reason
	}
	return stop
}
