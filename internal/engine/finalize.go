package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// finalize removes the children and patches of a deleted owner. It needs only the
// owner's metadata. The program, if there is one, adds its hooks and the last word on policies.
func (p *pass) finalize(ctx context.Context) Result {
	if err := cmp.Or(p.checkPolicyAnnotation(), p.open(ctx)); err != nil || p.journal.isIncomplete() {
		return deletionWaits(err)
	}
	memory := p.owner.Memory
	for {
		if err := cmp.Or(p.fetchIntoShard(ctx), p.confirmMembers(ctx), p.findStrays(ctx, nil)); err != nil {
			p.journal.retry(err)
			return deletionWaits(err)
		}
		members := p.members()
		p.hideMembers(members, nil)
		releaseAll, err := p.mayTakeDown(ctx, members)
		if err != nil {
			return deletionWaits(err)
		}
		var leftovers []leftover
		if !releaseAll && !p.orphansAll() {
			if leftovers, err = p.takeDownPatches(ctx); err != nil {
				return Result{Problem: p.withGraphReason(deletionWaits(p.retryIfDenied(err)).Problem, api.ReasonReleaseFailed)}
			}
		}
		if leftovers == nil {
			leftovers = p.removeAsAccount(ctx, removal{going: p.members(), variant: p.record.current().Variant, releaseAll: releaseAll})
		}
		if len(leftovers) > 0 {
			memory.update(func() { memory.waited = true })
			message := leftovers[0].message()
			if cause := leftovers[0].heldBecause(api.ReasonDeletionUnconfirmed, api.ReasonResourceFailed); cause != "" {
				message = leftovers[0].String() + " is not deleted yet: " + cause
			}
			result := deletionWaits(fmt.Errorf("%s: %s", leftovers[0].subject(), message))
			result.Resources = p.leftoverStatus(leftovers)
			return result
		}
		if !locked(memory, func() bool { return memory.waited }) {
			return Result{Finished: true, Resources: []api.ResourceStatus{}}
		}
		// Only a watch has said that the last children went, so the server is asked once more.
		memory.update(func() { memory.waited, memory.unsure = false, true })
	}
}

func deletionWaits(cause error) Result {
	if cause == nil {
		return Result{}
	}
	problem := &report.Problem{Condition: api.ConditionResourcesReady, Reason: api.ReasonUnderDeletion, Message: cause.Error(), State: api.InstanceDeleting}
	if wait, isWait := errors.AsType[*graph.Wait](cause); isWait {
		problem.Reason = cmp.Or(wait.Reason, problem.Reason)
	} else if failure, isFailure := errors.AsType[*graph.Failure](cause); isFailure {
		problem.Reason = failure.Reason
	}
	return Result{Problem: problem}
}

// mayTakeDown returns why nothing may be deleted yet, or else whether all is to be released instead.
func (p *pass) mayTakeDown(ctx context.Context, members []member) (releaseAll bool, err error) {
	variant := p.record.current().Variant
	hasData := slices.ContainsFunc(members, func(m member) bool {
		return !m.Deleting && p.isStateful(ctx, m) && p.policyOf(ctx, m, variant) != api.DeletionOrphan
	})
	if releaseAll, err = p.isKindDeleted(ctx, hasData); releaseAll || err != nil {
		return releaseAll, p.retryIfDenied(err)
	}
	if err := p.checkCascade(ctx, members); err != nil {
		return false, err
	}
	p.bindConfirmations()
	if err := p.checkProtected(ctx, slices.DeleteFunc(slices.Clone(members), p.isStartedHook), variant); err != nil {
		return false, err
	}
	if hasData && !p.orphansAll() && !p.owner.Vanished && !p.isConfirmed(p.owner.Object.UID) {
		if err := p.checkReaders(ctx); err != nil {
			return false, err
		}
	}
	if err := p.runHooks(ctx); err != nil {
		return false, err
	}
	// What the hooks have made may be protected too.
	return false, p.checkProtected(ctx, p.members(), variant)
}

// checkProtected returns a wait while the deletion of a descendant with the policy Protect is unconfirmed.
func (p *pass) checkProtected(ctx context.Context, members []member, variant string) error {
	if protected := p.protected(ctx, members, variant); len(protected) > 0 {
		return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: protected[0].subject() + ": " + p.unconfirmedMessage(protected)}
	}
	// A nested instance would guard its own children, but by then this one's other children would be gone.
	for _, m := range members {
		if p.owner.Vanished || !m.keeps(api.DeletionProtect) || p.isConfirmed(m.UID) || p.policyOf(ctx, m, variant) == api.DeletionOrphan {
			continue
		}
		cause := m.heldBecause(api.ReasonDeletionUnconfirmed)
		if !m.Deleting {
			cause = "it has a child with deletionPolicy: Protect, and " + p.unconfirmedMessage([]member{m})
		}
		if cause != "" {
			return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: m.subject() + ": " + cause}
		}
	}
	return nil
}

// takeDownPatches takes each patch back as soon as the members that depend on it are gone, and deletes those.
// The other members are left for later, since a patch may depend on them. Without a program, all patches go at once.
func (p *pass) takeDownPatches(ctx context.Context) ([]leftover, error) {
	variant, gone := p.record.current().Variant, map[objectKey]bool{}
	dependsOn := func(m member, patch string) bool {
		r := p.resource(m.id, m.Variant())
		return r != nil && p.reads(r, patch)
	}
	for len(p.record.current().Patches) > 0 {
		members := slices.DeleteFunc(p.members(), func(m member) bool { return gone[m.key()] })
		// What other members are in, or are reached through, goes last in any case.
		early := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.IsContainer() || p.leadsToAny(m, members) })
		var needed []string
		for _, r := range p.resources {
			if r.Role == graph.RolePatch && (r.Variant == "" || r.Variant == variant) && slices.ContainsFunc(early, func(m member) bool { return dependsOn(m, r.ID) }) {
				needed = append(needed, r.ID)
			}
		}
		if _, err := p.withdrawPatches(ctx, nil, needed...); err != nil || len(needed) == 0 {
			return nil, err
		}
		for _, m := range early {
			isAbove := slices.ContainsFunc(needed, func(patch string) bool { return dependsOn(m, patch) })
			isBelow := slices.ContainsFunc(needed, func(patch string) bool { return p.reads(p.resource(patch, variant), m.id) })
			gone[m.key()] = isAbove && !isBelow
		}
		step := removal{variant: variant}
		for _, m := range members {
			// Orphans are released first, along with what they need.
			if gone[m.key()] = gone[m.key()] || !m.Deleting && p.policyOf(ctx, m, variant) == api.DeletionOrphan; gone[m.key()] {
				step.going = append(step.going, m)
			} else {
				step.staying = append(step.staying, m)
			}
		}
		if len(step.going) == 0 {
			// Members of two variants can wait for each other's patches.
			_, err := p.withdrawPatches(ctx, nil)
			return nil, err
		}
		if leftovers := p.removeAsAccount(ctx, step); len(leftovers) > 0 {
			for _, m := range step.staying {
				if !slices.ContainsFunc(leftovers, func(l leftover) bool { return l.UID == m.UID }) {
					leftovers = append(leftovers, leftover{member: m, why: "waiting for its dependents to be deleted"})
				}
			}
			return leftovers, nil
		}
	}
	return nil, nil
}

// removeAsAccount is remove, with a way out when the account's rights are deleted along with a namespace.
func (p *pass) removeAsAccount(ctx context.Context, r removal) []leftover {
	leftovers := p.remove(ctx, r)
	isForbidden := func(l leftover) bool { return l.cluster.isHome() && apierrors.IsForbidden(l.err) }
	if slices.ContainsFunc(leftovers, isForbidden) && p.isAccountGoing(ctx) {
		// This removes only what the account itself once made. A Graph's writer could forge
		// that, so for a Graph it is done only where the namespace's deletion would do it too.
		defer p.actAsController()()
		r.going = p.members()
		if p.home.owner.IsGraph() {
			r.going = slices.DeleteFunc(r.going, func(m member) bool {
				if m.cluster.isHome() && m.Namespace != p.owner.Object.Namespace {
					p.journal.event(Event{Warning: true, Reason: "Abandoned", Message: fmt.Sprintf("%s: %s is left behind, because the service account went first", m.subject(), m)})
					return true
				}
				return false
			})
		}
		leftovers = p.remove(ctx, r)
	}
	for _, l := range leftovers {
		if l.err != nil {
			p.journal.retry(l.err)
		}
	}
	return leftovers
}

// fetchIntoShard is moveToShard, with the same way out. The label that it writes is only for our caches.
func (p *pass) fetchIntoShard(ctx context.Context) error {
	err := p.moveToShard(ctx, true)
	if apierrors.IsForbidden(err) && p.isAccountGoing(ctx) {
		defer p.actAsController()()
		return p.moveToShard(ctx, true)
	}
	return err
}

// actAsController has the pass write with Weft's own rights, until end is called.
func (p *pass) actAsController() (end func()) {
	account := p.home.client
	p.home.client = p.home.controller
	return func() { p.home.client = account }
}

// isAccountGoing reports whether the account's rights are being deleted with a namespace.
func (p *pass) isAccountGoing(ctx context.Context) bool {
	own, _ := p.owner.account()
	for _, name := range slices.Compact([]string{own, p.owner.Object.Namespace}) {
		if name == "" || p.owner.Account == "" {
			continue
		}
		namespace, err := p.home.controller.Get(ctx, kube.Ref{Resource: namespaceKind.Resource(), Name: name})
		if apierrors.IsNotFound(err) || err == nil && namespace.Deleting {
			return true
		}
	}
	return false
}
