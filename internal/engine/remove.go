package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

const parallelRemovals = 16

// removal says which members are to go. Whatever needs a confirmation has one by now.
type removal struct {
	going, staying []member
	// referenced has the objects that the owner now reads by name. They are released.
	referenced map[objectKey]bool
	variant    string
	// releaseAll spares every member.
	releaseAll bool
}

// leftover is an unwanted member that is still there.
type leftover struct {
	member
	// err is a failed request. Without one, why says what the member waits for, if that is worth showing.
	err error
	why string
}

// remove releases the members that must survive and deletes the others, wave by
// wave, as far as that needs no waiting. The leftovers that block the rest come first.
func (p *pass) remove(ctx context.Context, r removal) []leftover {
	var doomed, orphans []member
	for _, m := range r.going {
		if !m.Deleting && (r.releaseAll || r.referenced[m.key()] || p.policyOf(ctx, m, r.variant) == api.DeletionOrphan) {
			orphans = append(orphans, m)
		} else {
			doomed = append(doomed, m)
		}
	}
	// What a released child needs is released too, and first: its Namespace, its CRD and its passwords.
	// A nested instance stands in for the children that it will release.
	survivors := slices.Concat(orphans, slices.DeleteFunc(slices.Clone(doomed), func(m member) bool { return !m.keeps(api.DeletionOrphan) }))
	var needed []member
	doomed = slices.DeleteFunc(doomed, func(m member) bool {
		if !m.Deleting && (m.containsAny(orphans) || p.isPasswordOf(m, survivors)) && !p.isCarriedOver(m, r.staying) {
			needed = append(needed, m)
			return true
		}
		return m.containsAny(r.staying) || !p.owner.isDeleted() && p.isOwnNamespace(m)
	})
	if failed := p.markNeeded(ctx, orphans, survivors, r.staying); failed != nil {
		// The status is made from the leftovers, and is all that knows a child which has lost its labels.
		leftovers := []leftover{*failed}
		for _, m := range slices.Concat(needed, orphans, doomed) {
			if m.UID != failed.UID {
				leftovers = append(leftovers, leftover{member: m})
			}
		}
		return leftovers
	}

	steps := append([][]member{needed, orphans}, p.waves(doomed)...)
	for n, step := range steps {
		if leftovers := p.removeAll(ctx, step, n < 2, r.variant); len(leftovers) > 0 {
			for _, later := range slices.Concat(steps[n+1:]...) {
				leftovers = append(leftovers, leftover{member: later, why: "waiting for its dependents to be deleted"})
			}
			return leftovers
		}
	}
	return nil
}

// isPasswordOf reports whether a member is or makes a generated Secret that one of some others depends on.
func (p *pass) isPasswordOf(m member, others []member) bool {
	return len(others) > 0 && (len(m.Generated()) > 0 || m.makesPasswords()) && slices.ContainsFunc(others, func(other member) bool { return p.dependsOn(other, m) })
}

// makesPasswords reports whether a member is a nested owner with a generated Secret.
func (m member) makesPasswords() bool {
	return m.IsOwner() && slices.ContainsFunc(report.Resources(m.Object), func(entry api.ResourceStatus) bool {
		return kindOf(entry).GroupKind() == apply.SecretKind && slices.Contains(record.StatefulIDs(m.Object), entry.ID)
	})
}

// markNeeded marks what orphans need and what stays for now, so that it is not deleted later.
func (p *pass) markNeeded(ctx context.Context, orphans, survivors, staying []member) *leftover {
	if len(survivors) == 0 {
		return nil
	}
	for _, m := range staying {
		if m.containsAny(orphans) || p.isPasswordOf(m, survivors) {
			if err := p.annotate(ctx, m, apply.AnnotationHoldsOrphans, "true"); err != nil {
				return &leftover{member: m, err: err}
			}
		}
	}
	// A namespace may also be the child of another instance.
	mark := kube.Metadata{Annotations: apply.Patch(map[string]string{apply.AnnotationHoldsOrphans: "true"})}
	checked := map[[2]string]bool{}
	for _, orphan := range orphans {
		c, place := orphan.cluster, [2]string{orphan.cluster.uid, orphan.Namespace}
		if orphan.Namespace == "" || checked[place] {
			continue
		}
		checked[place] = true
		namespace, err := c.controller.Get(ctx, kube.Ref{Resource: namespaceKind.Resource(), Name: orphan.Namespace})
		if err == nil && !namespace.Deleting && namespace.Annotation(apply.AnnotationHoldsOrphans) == "" {
			if set := namespace.Label(api.LabelPartOf); set != "" && set != c.owner.ID && (namespace.Claimed || !apply.NeverApplied(namespace)) {
				_, err = c.controller.PatchMetadata(ctx, namespaceKind.Resource(), namespace, kube.Manager, mark)
			}
		}
		// A controller without rights to namespaces deletes none either.
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			return &leftover{member: orphan, err: fmt.Errorf("cannot protect namespace %s: %w", orphan.Namespace, apply.Plain(err))}
		}
	}
	return nil
}

// isOwnNamespace reports whether a member is the Namespace that the owner is in.
func (p *pass) isOwnNamespace(m member) bool {
	return m.cluster.isHome() && m.Kind.GroupKind() == apply.NamespaceKind && m.Name == p.owner.Object.Namespace
}

// waves sorts members by when they go: dependents first, and last whatever other members are in or are reached through.
func (p *pass) waves(members []member) [][]member {
	byWave := map[int][]member{}
	for _, m := range members {
		wave := p.wave(m)
		switch {
		case p.isOwnNamespace(m):
			wave = -3
		case m.containsAny(members):
			wave = -2
		case p.leadsToAny(m, members):
			wave = -1
		}
		byWave[wave] = append(byWave[wave], m)
	}
	var waves [][]member
	for _, wave := range slices.Backward(slices.Sorted(maps.Keys(byWave))) {
		waves = append(waves, byWave[wave])
	}
	return waves
}

func (p *pass) removeAll(ctx context.Context, members []member, release bool, variant string) []leftover {
	leftovers := make([]leftover, len(members))
	var group errgroup.Group
	group.SetLimit(parallelRemovals)
	for n, m := range members {
		group.Go(func() error {
			// The queue recovers only on its own goroutine.
			defer func() {
				if cause := recover(); cause != nil {
					leftovers[n] = leftover{member: m, err: fmt.Errorf("internal error (a panic of type %T)", cause)}
				}
			}()
			leftovers[n] = p.removeOne(ctx, m, release, variant)
			return nil
		})
	}
	_ = group.Wait()
	return slices.DeleteFunc(leftovers, func(l leftover) bool { return l.Object == nil })
}

// removeOne returns the zero leftover when the member is out of the way.
func (p *pass) removeOne(ctx context.Context, m member, release bool, variant string) leftover {
	c := m.cluster
	lingering, err := p.removeAsSeen(ctx, m, release)
	if apierrors.IsConflict(err) {
		// It has changed, perhaps in what decides its fate.
		var fresh *kube.Object
		if fresh, err = c.client.Get(ctx, m.ref()); err == nil {
			c.saw(m.Kind, fresh)
			now := p.member(c, apply.Member{Kind: m.Kind, Object: fresh})
			if !c.owner.Made(now.Member) && !p.known.has(c.owner, now.Member) {
				c.forget(m.Object)
				return leftover{}
			}
			was, is := p.policyOf(ctx, m, variant), p.policyOf(ctx, now, variant)
			if now.UID != m.UID || now.id != m.id || is != was && is != api.DeletionOrphan {
				return leftover{member: now, err: apply.Changed(m.Kind, fresh)}
			}
			lingering, err = p.removeAsSeen(ctx, now, !now.Deleting && (release || is == api.DeletionOrphan))
		}
	}
	switch {
	case apierrors.IsNotFound(err):
		c.sawGone(m.Kind, m.Object)
		return leftover{}
	case err != nil:
		return leftover{member: m, err: err}
	case lingering == nil || p.isOwnNamespace(m):
		// The owner's own Namespace is waiting for the owner.
		return leftover{}
	default:
		m.Object = lingering
		return leftover{member: m, why: "waiting for " + apply.Deleting(m.Kind, lingering)}
	}
}

func (p *pass) removeAsSeen(ctx context.Context, m member, release bool) (lingering *kube.Object, err error) {
	if m.Deleting && !release {
		return m.Object, nil
	}
	if !release && m.IsContainer() {
		if release, err = p.holdsKeptChildren(ctx, m); err != nil {
			return nil, err
		}
	}
	change, pruning := m.change(Delete, Done), !p.owner.isDeleted() && p.isStateful(ctx, m)
	if release {
		change.Action = Release
		if change.After, err = p.patchMetadata(ctx, m, m.cluster.owner.Release(m.Member)); err == nil {
			m.cluster.forget(m.Object)
		}
	} else {
		lingering, err = p.deleteMember(ctx, m)
	}
	if err != nil {
		return nil, err
	}
	p.journal.change(change)
	if pruning && release {
		p.journal.event(Event{Reason: "Released", Message: fmt.Sprintf("%s: %s is no longer wanted; it stays, and is no longer managed", m.subject(), m)})
	} else if pruning && m.Name != backupName(p.known.entry(m.id).Name) {
		p.journal.event(Event{Reason: "Pruned", Message: fmt.Sprintf("%s: deleted %s, which is no longer wanted", m.subject(), m)})
	}
	return lingering, nil
}

// deleteMember deletes a member as it was seen. It returns the object if that lingers.
func (p *pass) deleteMember(ctx context.Context, m member) (lingering *kube.Object, err error) {
	lingering, err = m.cluster.client.Delete(ctx, m.Kind.Resource(), m.Object)
	switch {
	case err != nil:
		return nil, apply.Refusal("delete", m.ref(), m.Kind, err)
	case lingering == nil:
		m.cluster.sawGone(m.Kind, m.Object)
	default:
		m.cluster.saw(m.Kind, lingering)
	}
	return lingering, nil
}
