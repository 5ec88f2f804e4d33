package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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

	walked := p.walk(ctx, writeHooks)
	p.hideSecretNames(walked.Outcome)
	p.journal.requeueAt(walked.RequeueAt)
	if hook, m := p.hookWithoutItsData(ctx, walked); hook != "" {
		return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: fmt.Sprintf("%s cannot run, because an edit has excluded %s; %s is still there, so undo that edit%s", hook, m.id, m, wayOut)}
	}
	if walked.State == api.InstanceActive {
		p.record.edit(func(r *record.Record) { r.HooksDone = true })
	}
	p.record.edit(func(r *record.Record) { p.useRegenerate(r, walked.unfinished()) })
	if err := p.record.save(ctx); err != nil {
		return p.retryIfDenied(err)
	}
	switch {
	case walked.State == api.InstanceActive:
		return nil
	case len(p.members()) == 0 && walked.Reason != api.ReasonResourceFailed && !p.journal.hasFailure() && !p.journal.isIncomplete():
		// No hook could be rendered, and there is no child that might yet give it the data.
		return nil
	case walked.State == api.InstanceError:
		return &graph.Failure{Reason: api.ReasonResourceFailed, Message: walked.Message + p.retryAdvice(walked) + wayOut}
	default:
		return &graph.Wait{Message: walked.Message + wayOut}
	}
}

// hookWithoutItsData returns a hook that is excluded along with a member whose deletion nobody has confirmed, or "".
func (p *pass) hookWithoutItsData(ctx context.Context, walked *walked) (string, member) {
	isExcluded := func(id string) bool {
		result := walked.result(id)
		return result != nil && result.State == api.ResourceExcluded
	}
	for _, r := range p.resources {
		if !r.Hook || !isExcluded(r.ID) {
			continue
		}
		for _, m := range p.members() {
			if isExcluded(m.id) && p.reads(&r, m.id) && p.needsConfirmation(ctx, m, walked.Variant) {
				return r.ID, m
			}
		}
	}
	return "", member{}
}

// underOldName returns the member that a single child still is while its rename is held, and gives
// the child that name. It returns nil if there is none. The data that a hook is to back up is in that member.
func (w *walker) underOldName(c *cluster, child *graph.Child) *kube.Object {
	earlier := slices.DeleteFunc(slices.Clone(w.before()), func(m member) bool {
		return m.cluster != c || m.id != child.ID || m.Variant() != child.Variant || m.Kind.GroupKind() != child.Kind.GroupKind() || m.Deleting
	})
	if child.Count > 0 || len(earlier) != 1 {
		return nil
	}
	child.Namespace, child.Name = earlier[0].Namespace, earlier[0].Name
	return earlier[0].Object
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
