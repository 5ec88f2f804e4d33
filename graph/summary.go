package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/weft/pkg/api"
)

// outcome sums up a walk.
func (w *walk) outcome() *Outcome {
	out := &Outcome{}
	nodes := w.graph.common.nodes
	if w.variant != nil {
		out.Variant, nodes = w.variant.name, slices.Concat(nodes, w.variant.nodes)
	}
	prunable := w.prunable(nodes)
	shown := w.obstaclesToShow(nodes)

	var cause rootCause
	out.Resources = make([]Result, 0, len(nodes))
	for _, n := range nodes {
		if !w.isWindingDown(n) {
			cause.consider(n.ID, shown[n.index])
		}
		if n.Role == RoleDef {
			continue
		}
		result := w.result(n, shown[n.index])
		result.Prune = prunable[n.index] && !w.input.Deleting
		out.Resources = append(out.Resources, result)
		if s := w.state(n); !s.excluded && !s.named {
			out.leaveUndecided(n)
		}
	}
	if w.variant == nil {
		for _, n := range w.graph.nodes[len(nodes):] {
			out.leaveUndecided(n)
		}
	}
	if !w.input.Deleting {
		cause.consider("variant", w.undecided)
		var stop *obstacle
		out.DeleteWhen = w.graph.deleteWhenDigest
		out.Expired, stop = w.expired()
		cause.consider("", stop)
	}
	// A status field that fails must not stand in the way of a deletion.
	if failed := w.projectStatus(out); !w.input.Deleting {
		cause.consider("", failed)
	}
	if failed := w.projectConditions(out, cause); !w.input.Deleting {
		cause.consider("", failed)
	}
	out.State, out.Message, out.Reason = cause.state(), cause.message(), cause.reason()
	if moment, ok := w.budget.NextFlip(); ok {
		w.wakeAt(moment)
	}
	out.RequeueAt = w.requeueAt
	return out
}

func (o *Outcome) leaveUndecided(n *node) {
	switch kind := n.Kind.GroupKind(); {
	case n.Role != RoleTemplate:
	case n.ComputedKind:
		o.AllUndecided = true
	case !slices.Contains(o.Undecided, kind):
		o.Undecided = append(o.Undecided, kind)
	}
}

// rootCause is the worst obstacle, and of equals the first. Resources come in
// order, so that is never one that only waits for another.
type rootCause struct {
	subject  string
	obstacle *obstacle
}

func (c *rootCause) consider(subject string, o *obstacle) {
	if worse(c.obstacle, o) != c.obstacle {
		c.subject, c.obstacle = subject, o
	}
}

func (c *rootCause) state() api.InstanceState {
	switch {
	case c.obstacle == nil:
		return api.InstanceActive
	case c.obstacle.failed:
		return api.InstanceError
	}
	return api.InstanceInProgress
}

func (c *rootCause) reason() string {
	if c.obstacle == nil {
		return ""
	}
	return c.obstacle.reason
}

func (c *rootCause) message() string {
	switch {
	case c.obstacle == nil:
		return ""
	case c.subject == "":
		return c.obstacle.message
	}
	return c.subject + ": " + c.obstacle.message
}

// obstaclesToShow moves the blame for missing data from the reader to the
// resource that owes it. That one holds back no other dependent.
func (w *walk) obstaclesToShow(nodes []*node) []*obstacle {
	shown := make([]*obstacle, len(w.states))
	blame := func(o *obstacle) {
		switch {
		case o == nil || o.on == nil || shown[o.on.index] != nil && !w.onlyReports(o.on, shown[o.on.index]):
		case o.field != "":
			shown[o.on.index] = w.owed(o.on, o.field)
		default:
			// A reference is not optional after all if it is read where present() does not guard it.
			shown[o.on.index] = worse(w.state(o.on).obstacle, shown[o.on.index])
		}
	}
	for _, n := range nodes {
		if s := w.state(n); !s.missing || !w.isOptional(n) || s.heldBy != nil {
			shown[n.index] = worse(s.obstacle, s.unready)
			blame(s.obstacle)
		}
	}
	blame(w.undecided)
	if w.graph.waitReasons {
		for _, n := range nodes {
			shown[n.index] = w.withWaitReason(n, shown[n.index])
		}
	}
	return shown
}

// onlyReports reports whether an obstacle is a wait that holds back nothing. A field that a reader waits for says more.
func (w *walk) onlyReports(n *node, o *obstacle) bool {
	s := w.state(n)
	return o == s.unready && !o.failed && !s.gates
}

func (w *walk) withWaitReason(n *node, o *obstacle) *obstacle {
	if o.severity() != 1 {
		return o
	}
	with := *o
	if with.reason = api.ReasonDataPending; o == w.state(n).unready || o.on != nil && o.field == "" && w.state(o.on).obstacle == nil {
		with.reason = api.ReasonWaitingForReadiness
	}
	return &with
}

// isOptional reports whether all that use a reference call present() on it.
func (w *walk) isOptional(n *node) bool {
	return n.probed && !w.graph.common.insists[n] && (w.variant == nil || !w.variant.insists[n])
}

// owed words the wait for a field of a resource, or of an item in it.
func (w *walk) owed(n *node, field string) *obstacle {
	subjects := w.state(n).subjects
	if !n.Collection && len(subjects) == 1 {
		return w.awaitField(subjects[0], field)
	}
	kind := cmp.Or(n.Kind.Kind, n.ID)
	number, rest, _ := strings.Cut(strings.TrimPrefix(field, "["), "]")
	switch index, err := strconv.Atoi(number); {
	case err != nil || index < 0:
		return wait("the %s objects to %s", kind, reportField(field))
	case index < len(subjects):
		return w.awaitField(subjects[index], strings.TrimPrefix(rest, "."))
	default:
		return wait("at least %d of kind %s, and has %d", index+1, kind, len(subjects))
	}
}

// prunable finds the ids whose other objects nothing can still be using.
func (w *walk) prunable(nodes []*node) []bool {
	// A dependent lags until it is as rendered. What makes no object lags as long as its readers do.
	dependentLags, readerLags := make([]bool, len(w.states)), make([]bool, len(w.states))
	prunable := make([]bool, len(w.states))
	for _, n := range slices.Backward(nodes) {
		s := w.state(n)
		var lags bool
		switch {
		case s.excluded:
			lags = readerLags[n.index]
			prunable[n.index] = !lags
		case n.writes():
			lags = !s.applied
			// One failed object of a collection must not keep those that have left it.
			failed := s.unready != nil && s.unready.failed && (s.unready.reason == "" || !n.Collection)
			prunable[n.index] = s.applied && s.heldBy == nil && !s.shaky && !dependentLags[n.index] && !failed
		default:
			lags = readerLags[n.index] || s.value == nil && !s.missing
		}
		for _, e := range n.edges {
			dependentLags[e.to.index] = dependentLags[e.to.index] || lags
			readerLags[e.to.index] = readerLags[e.to.index] || lags && e.reads
		}
	}
	return prunable
}

func (w *walk) result(n *node, shown *obstacle) Result {
	s := w.state(n)
	kind := n.Kind
	if n.ComputedKind && len(s.items) > 0 {
		kind = s.items[0].kind
	}
	r := Result{External: n.Role == RoleReference, Patch: n.Role == RolePatch, Hook: n.Hook, ResourceStatus: api.ResourceStatus{
		ID: n.ID, APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, State: api.ResourceReady, ReadyAt: s.readyAt,
	}}
	if shown != nil {
		r.Reason = shown.reason
	}
	switch {
	case shown != nil && shown.failed:
		r.State, r.Message = api.ResourceFailed, shown.message
	case shown != nil:
		r.State, r.Message = api.ResourceWaiting, shown.message
	case s.missing:
		r.State, r.Message = api.ResourceExcluded, "does not exist, and is optional"
	case s.excluded:
		r.State = api.ResourceExcluded
	}

	if n.Collection && (s.objects > 0 || s.value != nil) {
		r.Count, r.Ready = new(int32(s.objects)), new(int32(s.ready))
	}
	for i := range s.items {
		id := s.items[i].identity
		// A collection over several clusters shows none.
		if i == 0 {
			r.Cluster = id.Cluster.Name
		} else if r.Cluster != id.Cluster.Name {
			r.Cluster = ""
		}
		if !n.Collection {
			r.Name = id.Name
			if id.Namespace != w.namespace {
				r.Namespace = id.Namespace
			}
		}
		if id.Name != "" && !r.External {
			r.Wanted = append(r.Wanted, id)
		}
	}
	return r
}
