package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// pruned is what the prune phase found.
type pruned struct {
	// settled says that no child or patch is left that is no longer wanted.
	settled      bool
	problem      *report.Problem
	takeoverHeld string
	// leftovers has the unwanted members that are still there.
	leftovers []leftover
}

// plan divides the members by what is to become of them.
type plan struct {
	// going are let go in this pass, and all others are staying.
	going, staying []member
	// waiting are among the staying, and are no longer wanted or may not be.
	waiting []leftover
	// unconfirmed and takeoverHeld are among the staying, and would go but for that.
	unconfirmed, takeoverHeld []member
}

// prune lets go of the members and patches that are certainly no longer wanted.
func (p *pass) prune(ctx context.Context, walked *walked) pruned {
	members := p.members()
	p.hideMembers(members, walked)
	p.owner.Memory.forgetAllBut(func(key objectKey) bool { return walked.wanted[key] != "" || walked.patches[key].child.Patch }, p.edition(), p.now)

	plan := p.planPrune(ctx, walked, members)
	result := pruned{leftovers: plan.waiting}
	fail := func(graphReason string, err error) {
		if err != nil {
			result.problem = cmp.Or(result.problem, p.withGraphReason(p.failed(err), graphReason))
		}
	}
	fail(api.ReasonApplyFailed, p.recordPolicies(ctx, walked, plan.staying))
	if err := p.checkPolicyAnnotation(); err != nil {
		result.problem = report.Stuck(api.ConditionResourcesReady, api.ReasonNotReady, err)
		return result
	}
	withdrawn, err := p.withdrawPatches(ctx, walked)
	fail(api.ReasonReleaseFailed, err)

	left := p.remove(ctx, removal{going: plan.going, staying: p.refreshed(plan.staying), referenced: p.referenced(walked), variant: walked.Variant})
	for _, l := range left {
		if l.err != nil {
			fail(api.ReasonPruneFailed, fmt.Errorf("%s: %w", l.subject(), l.err))
		}
	}
	result.leftovers = append(result.leftovers, left...)
	result.settled = withdrawn && len(result.leftovers) == 0
	if len(plan.unconfirmed) > 0 {
		result.problem = cmp.Or(result.problem, report.Waiting(api.ReasonDeletionUnconfirmed, plan.unconfirmed[0].subject()+": "+p.unconfirmedMessage(plan.unconfirmed)))
	}
	for _, m := range plan.takeoverHeld {
		result.takeoverHeld = max(result.takeoverHeld, m.subject()+": "+takeover.HeldMessage("delete "+m.String()))
	}
	return result
}

// withGraphReason gives the problem of a Graph the reason that names the step which failed. An instance has one reason for all.
func (p *pass) withGraphReason(problem *report.Problem, reason string) *report.Problem {
	if p.home.owner.IsGraph() {
		problem.Reason = reason
	}
	return problem
}

// planPrune decides which members go now. It writes nothing but offers to other owners.
func (p *pass) planPrune(ctx context.Context, walked *walked, members []member) plan {
	var result plan
	var unwanted []member
	// A child that has not caught up may still use what its earlier rendering depended on.
	laggingWave := 0
	for _, m := range members {
		if walked.wanted[m.key()] == "" {
			unwanted = append(unwanted, m)
			continue
		}
		result.staying = append(result.staying, m)
		if !walked.visits[m.key()].current {
			laggingWave = max(laggingWave, m.Wave())
		}
	}
	wanted := slices.Clip(result.staying)
	moves := p.planMoves(ctx, walked, wanted, unwanted)
	renamed, referenced := p.heldRenames(walked), p.referenced(walked)

	wait := func(m member, when When, why string) {
		action := Delete
		if referenced[m.key()] || p.policyOf(ctx, m, walked.Variant) == api.DeletionOrphan {
			action = Release
		}
		if !m.Deleting && when != Done {
			p.journal.change(m.change(action, when))
		}
		result.staying, result.waiting = append(result.staying, m), append(result.waiting, leftover{member: m, why: why})
	}
	var due []member
	for _, m := range unwanted {
		when := p.whenToPrune(walked, m, laggingWave)
		if when == Later && blocksSuccessor(m, wanted) {
			when = Done
		}
		needsConsent := !referenced[m.key()] && p.needsConfirmation(ctx, m, walked.Variant) && !p.isCarriedOver(m, wanted)
		switch {
		case m.Variant() != "" && m.Variant() != walked.Variant && p.owner.Object.Annotation(api.AnnotationVariant) == "":
			wait(m, Done, "")
		case moves[m.key()] != "":
			wait(m, Done, moves[m.key()])
		case when == Done && p.isHeldByTakeover(m):
			result.takeoverHeld = append(result.takeoverHeld, m)
			wait(m, Later, "")
		case needsConsent && (when == Done || renamed[m.key()]):
			result.unconfirmed = append(result.unconfirmed, m)
			// The owner's conditions may speak of a failure elsewhere, so the command is given here too.
			wait(m, OnceConfirmed, "waiting for its deletion to be confirmed: "+p.unconfirmedMessage([]member{m}))
		case needsConsent && when == Later:
			wait(m, OnceConfirmed, "")
		case when != Done:
			wait(m, when, "")
		default:
			due = append(due, m)
		}
	}
	for _, m := range due {
		// A database that is kept must not lose its credentials or its network meanwhile.
		if at := slices.IndexFunc(result.unconfirmed, func(kept member) bool { return p.dependsOn(kept, m) }); at >= 0 && !m.Deleting {
			wait(m, Later, "kept for "+result.unconfirmed[at].String())
		} else {
			result.going = append(result.going, m)
		}
	}
	return result
}

// whenToPrune returns Done for an unwanted member that nothing can still be using.
func (p *pass) whenToPrune(walked *walked, m member, laggingWave int) When {
	result := walked.result(m.id)
	if result != nil && result.Patch {
		result = nil
	}
	var ready bool
	switch {
	case walked.isUndecided(m.Kind.GroupKind()), !m.cluster.isHome() && len(walked.unresolved) > 0:
		return Perhaps
	case p.mayServeUnreached(m):
		return Later
	case m.Variant() != "" && m.Variant() != walked.Variant:
		// The old implementation goes only when asked for, and not for one that has failed.
		ready = walked.Variant != "" && p.owner.Object.Annotation(api.AnnotationVariant) == walked.Variant && walked.State != api.InstanceError && !p.journal.hasFailure()
	case result == nil:
		ready = m.Wave() >= laggingWave
	case !result.Prune && len(result.Wanted) == 0 && result.State != api.ResourceExcluded:
		return Perhaps
	default:
		ready = result.Prune
	}
	if ready {
		return Done
	}
	return Later
}

// heldRenames returns the members for whose sake a new child was not made.
func (p *pass) heldRenames(walked *walked) map[objectKey]bool {
	renamed := map[objectKey]bool{}
	for _, v := range walked.visits {
		for _, m := range v.replaces {
			renamed[m.key()] = true
			if id := walked.wanted[m.key()]; id != "" && walked.visits[m.key()].current {
				// Another resource has just taken it, so this was no rename. Our own write starts no pass.
				p.journal.requeueAt(p.now)
			}
		}
	}
	return renamed
}

// referenced names the objects of the references and patches by name. A template
// that has become one of those hands its object over, and must not delete it.
func (p *pass) referenced(walked *walked) map[objectKey]bool {
	referenced := map[objectKey]bool{}
	for key := range walked.patches {
		referenced[key.withManager("")] = true
	}
	for _, result := range walked.Resources {
		if !result.External && !result.Patch || result.Name == "" {
			continue
		}
		for _, c := range p.clusters() {
			// The result does not say whether its kind has namespaces.
			for _, namespace := range []string{"", cmp.Or(result.Namespace, p.owner.Object.Namespace)} {
				if p.isReachedThrough(c, result.Cluster) {
					referenced[c.key(graph.Identity{GroupKind: kindOf(result.ResourceStatus).GroupKind(), Namespace: namespace, Name: result.Name})] = true
				}
			}
		}
	}
	return referenced
}

// refreshed returns members as the caches have them now, after our own writes.
func (p *pass) refreshed(members []member) []member {
	fresh := slices.Clone(members)
	for n, m := range fresh {
		if object := m.cluster.children(m.Kind).Get(m.Namespace, m.Name); object != nil && object.UID == m.UID {
			fresh[n].Object = object
		}
	}
	return fresh
}
