package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A hook is a resource with runOn: Delete. It is often the last backup, so a deletion
// goes on without it only where somebody has said so, or where it can be of no use.

func (p *pass) hasHooks() bool {
	return slices.ContainsFunc(p.resources, func(r graph.Resource) bool { return r.Hook })
}

// recordHooks notes on a live owner whether it has hooks. It also drops what a restore has brought along of an earlier deletion.
func (p *pass) recordHooks() {
	if r, hooks := p.record.current(), p.hasHooks(); r.Hooks != hooks || r.HooksDone || r.Cascade != "" {
		p.record.edit(func(r *record.Record) { r.Hooks, r.HooksDone, r.Cascade = hooks, false, "" })
	}
}

// runHooks returns a wait until the hooks are ready. That is then recorded, so that they run once.
func (p *pass) runHooks(ctx context.Context) error {
	r := p.record.current()
	hasHooks := p.hasHooks() || p.program == nil && r.Hooks
	if !hasHooks || r.HooksDone || p.owner.Vanished || p.orphansAll() || strings.EqualFold(p.owner.Object.Annotation(api.AnnotationSkipHooks), "true") {
		return nil
	}
	// Nothing can be created in a namespace that is being deleted.
	going, err := p.isNamespaceGoing(ctx)
	if going {
		p.journal.event(Event{Warning: true, Reason: "HooksSkipped", Message: "the resources with runOn: Delete were not waited for, because the namespace is being deleted"})
	}
	if going || err != nil {
		return err
	}
	wayOut := "; nothing is deleted before that, unless: " + p.owner.annotateCommand(api.AnnotationSkipHooks, "true")
	if p.program == nil {
		// The cause may be a failed lookup of a kind, which no event will follow.
		err := errors.New("the resources with runOn: Delete cannot run until the definition compiles again" + wayOut)
		p.journal.retry(err)
		return err
	}

	if hook, m := p.hookWithoutItsData(ctx); hook != "" {
		return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: fmt.Sprintf("%s cannot run for %s of %s, which an edit has left out but is still there; undo that edit%s", hook, m, m.id, wayOut)}
	}

	walked := p.walk(ctx, writeHooks)
	p.hideSecretNames(walked.Outcome)
	p.journal.requeueAt(walked.RequeueAt)
	useless := p.uselessHooks(ctx, walked)
	// An owner without children is about to go, and needs no record.
	if walked.State == api.InstanceActive || len(useless) > 0 && len(p.members()) > 0 {
		p.record.edit(func(r *record.Record) { r.HooksDone = true })
	}
	p.record.edit(func(r *record.Record) { p.useRegenerate(r, walked.unfinished()) })
	if err := p.record.save(ctx); err != nil {
		return p.retryIfDenied(err)
	}
	switch {
	case walked.State == api.InstanceActive:
		return nil
	case len(useless) > 0:
		p.journal.event(Event{Warning: true, Reason: "HooksSkipped", Message: strings.Join(useless, ", ") + " did not run, for lack of a child that is missing or has moved to the outer instance"})
		return nil
	case walked.State == api.InstanceError:
		return &graph.Failure{Reason: api.ReasonResourceFailed, Message: walked.Message + p.retryAdvice(walked) + wayOut}
	default:
		return &graph.Wait{Message: walked.Message + wayOut}
	}
}

// uselessHooks returns the ids of the hooks that are not ready, if none of them has anything to work on. That is
// so for one that needs a child of an owner that has none, or whose data has all moved to the outer owner.
func (p *pass) uselessHooks(ctx context.Context, walked *walked) (ids []string) {
	if walked.Reason == api.ReasonResourceFailed || p.journal.hasFailure() || p.journal.isIncomplete() {
		return nil
	}
	isPending := func(r graph.Result) bool { return r.State == api.ResourceWaiting || r.State == api.ResourceFailed }
	members, lacking := p.members(), p.movedOut(walked)
	for _, r := range walked.Resources {
		if len(members) == 0 && !r.Hook && !r.External && isPending(r) {
			lacking = append(lacking, r.ID)
		}
	}
	for _, r := range walked.Resources {
		if !r.Hook || !isPending(r) {
			continue
		}
		hook := p.resource(r.ID, walked.Variant)
		hasWork := slices.ContainsFunc(members, func(m member) bool {
			return m.id == r.ID || !m.Deleting && p.isStateful(ctx, m) && p.reads(hook, m.id)
		})
		if hasWork || !slices.ContainsFunc(lacking, func(id string) bool { return p.reads(hook, id) }) {
			return nil
		}
		ids = append(ids, r.ID)
	}
	return ids
}

// isStartedHook reports whether a hook has made a member in this deletion.
func (p *pass) isStartedHook(m member) bool {
	r := p.resource(m.id, m.Variant())
	return r != nil && r.Hook && !m.Deleting &&
		!gjson.Get(m.JSON(), "metadata.creationTimestamp").Time().Before(gjson.Get(p.owner.Object.JSON(), "metadata.deletionTimestamp").Time())
}

// startedHooks returns the value of graph.Instance.Started.
func (p *pass) startedHooks() (started []graph.Child) {
	if !p.owner.isDeleted() {
		return nil
	}
	for _, m := range p.members() {
		if p.isStartedHook(m) {
			started = append(started, graph.Child{
				ID: m.id, Variant: m.Variant(), Kind: m.Kind, Cluster: m.cluster.ref, Namespace: m.Namespace, Name: m.Name, Count: m.number(api.LabelCollectionSize),
			})
		}
	}
	return started
}

// hookWithoutItsData returns a hook that would miss a member whose deletion nobody has confirmed, or "".
// It is asked before any hook is made, since a Job that has begun without that member cannot be given it later.
func (p *pass) hookWithoutItsData(ctx context.Context) (string, member) {
	variant := p.record.current().Variant
	data := slices.DeleteFunc(p.members(), func(m member) bool { return !p.needsConfirmation(ctx, m, variant) })
	if len(data) == 0 {
		return "", member{}
	}
	walked := p.walk(ctx, beforeHooks)
	renamed := p.heldRenames(walked)
	for _, m := range data {
		own := walked.result(m.id)
		if own == nil || own.Hook || walked.wanted[m.key()] != "" || renamed[m.key()] || m.Variant() != "" && m.Variant() != walked.Variant {
			continue
		}
		excluded := own.State == api.ResourceExcluded
		if !excluded && (walked.isUndecided(m.Kind.GroupKind()) || walked.unresolved[m.id]) {
			continue
		}
		for _, hook := range walked.Resources {
			// A hook that is excluded while the resource is not has been switched off by its own includeWhen.
			if hook.Hook && (excluded || hook.State != api.ResourceExcluded) && p.reads(p.resource(hook.ID, walked.Variant), m.id) {
				return hook.ID, m
			}
		}
	}
	return "", member{}
}

// endedJob returns what a hook reads of a Job that has finished and cleared itself away, or nil. It will
// not run again, so unlike in clearedJob it does not matter how it renders now.
func (w *walker) endedJob(c *cluster, child graph.Child) map[string]any {
	job, memory := w.record.current().Jobs[c.key(child.Identity()).nameHash()], w.owner.Memory
	if last := locked(memory, func() *kube.Object { return memory.departedJobs[types.UID(job.UID)] }); last != nil && job.Status == nil {
		job.Status = finalStatus(last)
	}
	metadata, _ := child.Object["metadata"].(map[string]any)
	if child.Kind.GroupKind() != jobKind || job.Status == nil || metadata == nil {
		return nil
	}
	ended, metadata := maps.Clone(child.Object), maps.Clone(metadata)
	ended["metadata"], ended["status"], metadata["uid"] = metadata, job.Status, job.UID
	// Encoding gives the numbers of the status the types that a live object's have.
	object, err := kube.Encode(ended)
	if err != nil {
		return nil
	}
	view, _ := apply.View(object) // it has just been encoded
	return view
}

// underOldName returns the member that a child still is while its rename is held, and gives the
// child that name. It returns nil if there is none. The data that a hook is to back up is in that member.
func (w *walker) underOldName(c *cluster, child *graph.Child, v *visit) *kube.Object {
	earlier := slices.DeleteFunc(slices.Clone(w.before()), func(m member) bool {
		return !m.cluster.isSameAs(c) || m.id != child.ID || m.Variant() != child.Variant || m.Kind.GroupKind() != child.Kind.GroupKind() || m.Deleting
	})
	// A collection that keeps any of its items is growing and shrinking, and not renamed.
	isKept := func(m member) bool {
		return slices.ContainsFunc(child.Siblings, func(sibling graph.Identity) bool { return sibling.Name == m.Name && sibling.Namespace == m.Namespace })
	}
	if child.Hook || len(earlier) != max(child.Count, 1) || slices.ContainsFunc(earlier, isKept) {
		return nil
	}
	slices.SortStableFunc(earlier, func(a, b member) int { return a.number(api.LabelCollectionIndex) - b.number(api.LabelCollectionIndex) })
	old := earlier[child.Index]
	child.Namespace, child.Name, v.replaces = old.Namespace, old.Name, []member{old}
	return old.Object
}

// number returns the value of a label, or 0 if that is no number.
func (m member) number(label string) int {
	number, _ := strconv.Atoi(m.Label(label))
	return number
}

// checkHookIsNew refuses an object that an earlier owner of this name has released. Taken back, its old success would count as today's backup.
func (p *pass) checkHookIsNew(ctx context.Context, c *cluster, child graph.Child, live *kube.Object) error {
	if !child.Hook || live.Label(api.LabelInstanceID) == string(p.owner.Object.UID) ||
		gjson.Get(live.JSON(), "metadata.creationTimestamp").Time().After(gjson.Get(p.owner.Object.JSON(), "metadata.deletionTimestamp").Time()) {
		return nil
	}
	// The watch starts the next pass when the name is free.
	if _, err := c.watchObject(ctx, child.Kind, child.Namespace, child.Name); err != nil {
		return err
	}
	return &graph.Failure{Reason: api.ReasonResourceFailed, Message: fmt.Sprintf(
		"%s is from before this deletion; delete it, or have the definition put schema.metadata.uid into its name", apply.Describe(child.Kind, child.Name))}
}
