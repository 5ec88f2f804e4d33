package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// An object can move between an instance and one nested in it, and keep its uid.
// The owner that no longer wants it sees in the other's status that the other
// does, and offers it by an annotation. The other then applies it as its own.

// outerGrace is how long a nested owner keeps an unwanted child, so that the outer one's status can come to ask for it.
const outerGrace = time.Second

// planMoves returns, for each unwanted member that stays for another owner's sake, what it waits for.
func (p *pass) planMoves(ctx context.Context, walked *walked, wanted, unwanted []member) map[objectKey]string {
	memory := p.owner.Memory
	if len(unwanted) == 0 {
		memory.update(func() { memory.unwantedSince, memory.inherits = time.Time{}, nil })
		return nil
	}
	waits := p.inheritFromInner(walked, unwanted)
	var relatives []apply.Member
	for _, m := range wanted {
		if m.cluster.isHome() && p.home.isOwnerKind(m.Kind) && m.Kind.GroupKind() != apply.GraphKind {
			relatives = append(relatives, m.Member)
		}
	}
	outer, err := p.home.parentOf(ctx, p.owner.Object)
	if outer != nil {
		relatives = append(relatives, *outer)
	}
	unmade, unknown := p.unmadeInstances(ctx, walked)
	if unknown != nil {
		err = unknown
	}
	early := outer != nil && !p.owner.Eager && p.isWithinGrace()

	for _, m := range unwanted {
		if m.Deleting || !m.cluster.isHome() || waits[m.key()] != "" {
			continue
		}
		var takers []string
		for _, relative := range relatives {
			switch wants, mayWant := wantsObject(relative, m); {
			case wants:
				takers = append(takers, relative.SetID())
				waits[m.key()] = "waiting for " + relative.String() + " to take it over"
			case mayWant && (outer == nil || relative.UID != outer.UID) && !p.owner.Eager && waits[m.key()] == "":
				waits[m.key()] = "kept until " + relative.String() + " has shown whether it takes it over"
			}
		}
		// A resource that is still there has only renamed or dropped this one of its objects.
		own := walked.result(m.id)
		hasLeft := own == nil || own.State == api.ResourceExcluded || own.Kind != m.Kind.Kind
		// One that needs a confirmation stays anyway, and the instance may be waiting for that very confirmation.
		if waits[m.key()] == "" && hasLeft && len(unmade) > 0 && !p.needsConfirmation(ctx, m, walked.Variant) {
			if at := slices.IndexFunc(unmade, func(inner unmadeInstance) bool { return inner.mayMake(m) }); at >= 0 {
				waits[m.key()] = "kept until " + unmade[at].id + " has shown whether it takes it over"
			}
		}
		if waits[m.key()] == "" && (early || err != nil) {
			waits[m.key()] = "kept until the outer owner has shown whether it takes it over"
		}
		slices.Sort(takers)
		if failed := p.annotate(ctx, m, apply.AnnotationOfferedTo, strings.Join(takers, " ")); failed != nil {
			p.journal.retry(failed)
		}
	}
	if err != nil {
		p.journal.retry(err)
	}
	return waits
}

// unmadeInstance is a nested instance that is not yet as rendered, so that its status cannot ask for anything.
type unmadeInstance struct {
	id string
	// definition is the JSON of its definition's spec.
	definition string
}

// mayMake reports whether the instance's definition names a member's kind. Other members must not wait, since the instance may be waiting for them to go.
func (u unmadeInstance) mayMake(m member) bool {
	return strings.Contains(u.definition, `"kind":"`+m.Kind.Kind+`"`)
}

func (p *pass) unmadeInstances(ctx context.Context, walked *walked) (unmade []unmadeInstance, err error) {
	// An instance that awaitMove holds back counts as unapplied, but has been made.
	made := map[string]bool{}
	for _, v := range walked.visits {
		made[v.child.ID] = made[v.child.ID] || v.version != "" && len(v.replaces) > 0
	}
	for _, result := range walked.unapplied() {
		r := p.resource(result.ID, walked.Variant)
		if made[result.ID] || r == nil || r.Role != graph.RoleTemplate || r.Remote || r.Kind.GroupKind() == apply.GraphKind || !p.home.isOwnerKind(r.Kind) {
			continue
		}
		definitions, err := p.home.read(ctx, rgdKind, Watch{})
		if err != nil {
			return nil, err
		}
		for _, definition := range definitions {
			if spec := gjson.Get(definition.JSON(), "spec"); definedKind(spec) == r.Kind.GroupKind() {
				unmade = append(unmade, unmadeInstance{id: r.ID, definition: spec.Get("resources").Raw + spec.Get("variants").Raw})
			}
		}
	}
	return unmade, nil
}

// mayMoveInto reports whether a child is a nested instance that has taken over a member's resource id. That looks like a
// rename, but the instance has to be made, since only it can tell whether it wants the same object.
func (p *pass) mayMoveInto(c *cluster, child graph.Child, m member) bool {
	return m.id == child.ID && c.isHome() && m.cluster.isHome() && child.Kind.GroupKind() != apply.GraphKind && c.isOwnerKind(child.Kind) && !c.isOwnerKind(m.Kind)
}

// awaitMove holds back the dependents of such an instance while the member has neither moved nor may be deleted. They could otherwise turn to an empty database.
func (w *walker) awaitMove(ctx context.Context, c *cluster, child graph.Child, v *visit) error {
	// One item of a collection is enough to hold its dependents back.
	if child.Index > 0 || !c.isOwnerKind(child.Kind) {
		return nil
	}
	for _, m := range w.before() {
		if w.mayMoveInto(c, child, m) && (m.Variant() == "" || m.Variant() == child.Variant) && w.needsConfirmation(ctx, m, child.Variant) {
			v.replaces = append(v.replaces, m)
		}
	}
	if len(v.replaces) == 0 {
		return nil
	}
	return &graph.Wait{Message: "waiting for " + apply.Describe(child.Kind, child.Name) + " to take over " + v.replaces[0].String()}
}

// leaveFormerOwner takes the reference to its former owner off a child that is moving, where an apply would leave it.
func (w writer) leaveFormerOwner(ctx context.Context, state apply.Comparison) (apply.Comparison, error) {
	references := w.want.WithoutFormerOwner(state.Object)
	if references == nil {
		return state, nil
	}
	patched, err := w.patchMetadata(ctx, w.member(w.cluster, apply.Member{Kind: w.want.Kind, Object: state.Object}), kube.Metadata{OwnerReferences: references})
	if err != nil {
		return state, err
	}
	return w.want.Compare(patched)
}

// endOffer takes the offer off a child that is wanted, because the owner has taken it
// over or wants it again. Left on, it would let the other take the child at any later time.
func (p *pass) endOffer(ctx context.Context, c *cluster, m apply.Member) (*kube.Object, error) {
	if m.Annotation(apply.AnnotationOfferedTo) == "" {
		return m.Object, nil
	}
	return p.patchMetadata(ctx, p.member(c, m), kube.Metadata{Annotations: apply.Patch(map[string]string{apply.AnnotationOfferedTo: ""})})
}

func (p *pass) isWithinGrace() bool {
	memory := p.owner.Memory
	end := locked(memory, func() time.Time {
		if memory.unwantedSince.IsZero() {
			memory.unwantedSince = p.now
		}
		return memory.unwantedSince.Add(outerGrace)
	})
	if !p.now.Before(end) {
		return false
	}
	p.journal.requeueAt(end)
	return true
}

// EndGrace ends that wait, for a caller that knows that the outer owner has had its say. It reports whether there was one.
func (m *Memory) EndGrace() bool {
	longAgo := time.Time{}.Add(time.Second)
	return locked(m, func() bool {
		waiting := m.unwantedSince.After(longAgo)
		if waiting {
			m.unwantedSince = longAgo
		}
		return waiting
	})
}

// Inherits reports whether the next pass may take over the children of a nested instance that is no longer wanted.
func (m *Memory) Inherits() bool { return locked(m, func() bool { return len(m.inherits) > 0 }) }

// wantsObject reports whether another owner's status asks for a member, or may yet come to.
func wantsObject(other apply.Member, m member) (wants, mayWant bool) {
	if other.Deleting {
		return false, false
	}
	status := gjson.Get(other.JSON(), "status")
	mayWant = !status.Get("state").Exists() || status.Get("observedGeneration").Exists() && status.Get("observedGeneration").Int() < other.Generation
	for _, entry := range report.Resources(other.Object) {
		if kindOf(entry).GroupKind() != m.Kind.GroupKind() || entry.Cluster != "" || entry.State != api.ResourceFailed && entry.State != api.ResourceWaiting {
			continue
		}
		sameNamespace := !m.Kind.Namespaced || entry.Namespace == m.Namespace || entry.Namespace == "" && other.Namespace == m.Namespace
		// A collection names only the first item that is in somebody else's hands.
		blocked := entry.State == api.ResourceFailed && strings.HasPrefix(entry.Message, m.String()+" belongs to ")
		switch {
		case blocked && (sameNamespace || entry.Name == ""):
			return true, true
		case entry.Name == m.Name && sameNamespace && entry.UIDs == "",
			entry.Name == "" && (entry.UIDs == "" && entry.State == api.ResourceWaiting || strings.Contains(entry.Message, " belongs to ")):
			mayWant = true
		}
	}
	return false, mayWant
}

// inheritFromInner keeps a nested instance that is no longer wanted while the owner itself has yet to take its children.
// Deleting it first would delete those, and it cannot offer them, since it still wants them.
func (p *pass) inheritFromInner(walked *walked, unwanted []member) map[objectKey]string {
	waits := map[objectKey]string{}
	var sets []string
	for _, inner := range unwanted {
		if !inner.IsOwner() || inner.Deleting || !inner.cluster.isHome() {
			continue
		}
		set := inner.SetID()
		sets = append(sets, set)
		inventory, _ := record.ReadInventory(inner.Object, set)
		keep := slices.ContainsFunc(inventory.Kinds(), walked.isUndecided)
		for key := range walked.wanted {
			if !walked.visits[key].current && inventory.Lists(key.GroupKind) {
				// The inner instance's children are not in our caches if another process serves it.
				keep = keep || walked.visits[key].takenBy == set || p.isChildOf(key, set)
			}
		}
		if !keep {
			continue
		}
		waits[inner.key()] = "kept until its children have been taken over"
		if !p.owner.Memory.inheritsFrom(set) {
			p.journal.requeueAt(p.now)
		}
	}
	p.owner.Memory.update(func() { p.owner.Memory.inherits = sets })
	return waits
}

// blocksSuccessor reports whether a nested instance has a child whose name another of the same resource is asking for.
// It cannot wait for that one to be ready, which needs it gone.
func blocksSuccessor(old member, wanted []member) bool {
	return old.IsOwner() && slices.ContainsFunc(wanted, func(next member) bool {
		if next.id != old.id || next.Variant() != old.Variant() || next.cluster != old.cluster {
			return false
		}
		name := kube.LabelValue(old.Name)
		if old.Namespace != "" && old.Namespace != next.Namespace {
			name = old.Namespace + "/" + name
		}
		return slices.ContainsFunc(report.Resources(next.Object), func(entry api.ResourceStatus) bool {
			return entry.State == api.ResourceFailed && strings.Contains(entry.Message, " belongs to another instance, "+old.Kind.Kind+" "+name+";")
		})
	})
}

// movedOut returns the resource ids that name an object which the outer owner has taken.
func (p *pass) movedOut(walked *walked) (ids []string) {
	outer := p.owner.Object.Label(api.LabelPartOf)
	for _, v := range walked.visits {
		if outer != "" && v.takenBy == outer {
			ids = record.With(ids, v.child.ID)
		}
	}
	return ids
}

// behindMove returns the resource ids that depend on an object which has moved out. They
// can make nothing any more, so they hold data only as long as they have a member.
func (p *pass) behindMove(walked *walked) map[string]bool {
	behind := map[string]bool{}
	for _, moved := range p.movedOut(walked) {
		for _, result := range walked.Resources {
			if r := p.resource(result.ID, walked.Variant); r != nil && p.reads(r, moved) {
				behind[result.ID] = true
			}
		}
	}
	return behind
}

func (p *pass) isChildOf(key objectKey, set string) bool {
	for _, cache := range p.home.openCaches() {
		if cache.kind.GroupKind() == key.GroupKind && key.cluster == "" {
			if live := cache.Get(key.Namespace, key.Name); live != nil && live.Label(api.LabelPartOf) == set {
				return true
			}
		}
	}
	return false
}
