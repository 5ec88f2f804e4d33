package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/engine/stateful"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// desire decides what is written on a child beside its rendering. live may be nil.
func (w *walker) desire(c *cluster, child graph.Child, live *kube.Object, adopts bool) *apply.Desired {
	existing := apply.Member{Kind: child.Kind, Object: live}
	if live != nil && len(w.record.current().Awaited) > 0 && c.owner.Made(existing) {
		// It may have come back since the pass began, and is about to lose its old id.
		w.stopAwaiting([]member{w.member(c, existing)}, nil)
	}
	marks := apply.Marks{PasswordSource: w.owner.Passwords, Adopted: adopts || live != nil && w.wasAdopted(c, existing)}
	holdsData := c.holdsData(child.Kind, len(apply.GeneratedKeys(child)) > 0)
	// The data that a hook makes is a last backup, such as a snapshot. It outlives the owner, as adopted data does.
	isBackup := child.Hook && child.Kind.GroupKind() != apply.SecretKind
	marks.Policy = w.policyToRecord(c, child.Kind, child.Deletion, holdsData, marks.Adopted || isBackup)
	if apply.MarksOrphaned(child) || live != nil && existing.MarkedOrphaned() {
		marks.Policy = api.DeletionOrphan
	}
	child.OwnerReference = child.OwnerReference && !w.isGuarded(c, child, holdsData)
	if c.isOwnerKind(child.Kind) {
		marks.Nesting = w.nesting().below().String()
	}
	return c.owner.Desire(child, marks)
}

// isGuarded reports whether a child may have to outlast the start of its owner's deletion.
// The garbage collector would not wait for that, so such a child gets no owner reference.
func (w *walker) isGuarded(c *cluster, child graph.Child, holdsData bool) bool {
	holdsData = holdsData || stateful.WillTakeVolumesAlong(child.Kind, child.Object)
	if w.hasHooks() || (holdsData || c.isOwnerKind(child.Kind)) && w.mayBeRead() {
		return true
	}
	if !holdsData && child.Kind.GroupKind() != apply.SecretKind {
		return false
	}
	return holdsData && len(w.record.current().Adopted) > 0 || slices.ContainsFunc(w.resources, func(r graph.Resource) bool {
		// The way into another cluster may be a child. A nested owner may have a hook or a Protect child of its own.
		mayBeKept := r.Deletion != "" && r.Deletion != api.DeletionDelete && r.Deletion != api.DeletionConfirm
		return r.Remote || holdsData && r.Role == graph.RoleTemplate && r.ID != child.ID && (mayBeKept || c.isOwnerKind(r.Kind))
	})
}

func (p *pass) wasAdopted(c *cluster, m apply.Member) bool {
	adopted := p.record.current().Adopted
	return m.Annotation(apply.AnnotationAdopted) != "" || len(adopted) > 0 && apply.NeverApplied(m.Object) && slices.Contains(adopted, c.key(m.Identity()).nameHash())
}

func (c *cluster) isOwnerKind(kind graph.Kind) bool {
	return stateful.IsOwnerKind(kind, c.target.CRD(apply.CRDName(kind)))
}

// holdsData reports whether objects of a kind are stateful. An owner is not in itself: that depends on its children.
func (c *cluster) holdsData(kind graph.Kind, generated bool) bool {
	if kind.GroupKind() == apply.SecretKind {
		return generated
	}
	return stateful.Kind(kind, c.target.CRD(apply.CRDName(kind)))
}

// isStateful reports whether deleting a member would lose data.
func (p *pass) isStateful(ctx context.Context, m member) bool {
	c := m.cluster
	// Every Secret gets its policy recorded, so one without may well have generated values.
	if c.holdsData(m.Kind, len(m.Generated()) > 0 || m.RecordedPolicy() == "") || stateful.TakesVolumesAlong(m.Kind, m.Object) {
		return true
	}
	if !m.IsOwner() {
		return false
	}
	if len(record.StatefulIDs(m.Object)) > 0 {
		return true
	}
	if strings.HasSuffix(m.Annotation(api.AnnotationTooling), takeover.OwnTooling) {
		return false
	}
	// An instance that has not been served since an upgrade, a takeover or a kubectl replace has only kinds to tell.
	inventory, _ := record.ReadInventory(m.Object, m.SetID())
	return slices.ContainsFunc(append(inventory.Kinds(), readKnown(report.GraphOf(m.Object)).kinds()...), func(groupKind schema.GroupKind) bool {
		kind, err := c.target.Kind(ctx, groupKind.WithVersion(""))
		return err == nil && c.holdsData(kind, false)
	})
}

// orphansAll reports whether the owner's annotation, or the way in which it was deleted, spares every child.
func (p *pass) orphansAll() bool {
	return strings.EqualFold(p.owner.Object.Annotation(api.AnnotationDeletionPolicy), string(api.DeletionOrphan)) ||
		p.owner.Object.Deleting && p.record.current().Cascade == record.CascadeOrphan || isOrphaning(p.owner.Object)
}

// checkPolicyAnnotation refuses a value that was probably meant to spare the children, and would not.
func (p *pass) checkPolicyAnnotation() error {
	policy := p.owner.Object.Annotation(api.AnnotationDeletionPolicy)
	if policy == "" || p.orphansAll() || strings.EqualFold(policy, string(api.DeletionDelete)) {
		return nil
	}
	return fmt.Errorf("annotation %s is %q, so nothing is deleted; set it to Orphan or remove it", api.AnnotationDeletionPolicy, policy)
}

// defaultPolicy is the policy of a child for which the author has stated none.
func (p *pass) defaultPolicy(stateful, adopted bool) api.DeletionPolicy {
	switch policy := cmp.Or(p.owner.Deletion, api.DeletionConfirm); {
	case !stateful || policy == api.DeletionDelete:
		return api.DeletionDelete
	case adopted:
		return api.DeletionOrphan
	default:
		return policy
	}
}

// policyToRecord returns the policy that is written on a child, so that it outlives
// the definition. It is empty where the child's kind, or its own children, will tell the same.
func (p *pass) policyToRecord(c *cluster, kind graph.Kind, stated api.DeletionPolicy, holdsData, adopted bool) api.DeletionPolicy {
	switch {
	case p.orphansAll():
		return api.DeletionOrphan
	case holdsData || kind.GroupKind() == apply.SecretKind:
		return cmp.Or(stated, p.defaultPolicy(holdsData, adopted))
	case stated == api.DeletionDelete && !c.isOwnerKind(kind):
		return ""
	default:
		return stated
	}
}

// statedPolicy returns what the author states for a member's resource now. known is false if
// the program does not have that resource, or its policy cannot be evaluated.
func (p *pass) statedPolicy(m member, variant string) (policy api.DeletionPolicy, known bool) {
	if own := m.Variant(); own != "" {
		variant = own
	}
	if r := p.resource(m.id, variant); r == nil || r.Kind.Kind != "" && r.Kind.GroupKind() != m.Kind.GroupKind() {
		return "", false
	}
	policy, known = p.policies.of(p.program, p.owner.View, variant)[m.id]
	return policy, known
}

// policyOf returns the policy by which a member is let go. Orphan and Protect hold
// if either the member's record or the program says so: an edit that drops a
// resource cannot also take its protection away.
func (p *pass) policyOf(ctx context.Context, m member, variant string) api.DeletionPolicy {
	recorded := m.RecordedPolicy()
	stated, known := p.statedPolicy(m, variant)
	switch strongest := strongest(recorded, stated); {
	case p.orphansAll() || m.MarkedOrphaned() || m.Annotation(apply.AnnotationHoldsOrphans) != "":
		return api.DeletionOrphan
	case apply.MustOutlastCollector(strongest):
		return strongest
	case stated != "":
		return stated
	case recorded == api.DeletionDelete, recorded == api.DeletionConfirm && !known:
		return recorded
	default:
		return p.defaultPolicy(p.isStateful(ctx, m), p.wasAdopted(m.cluster, m.Member))
	}
}

var policiesByStrength = []api.DeletionPolicy{api.DeletionDelete, api.DeletionConfirm, api.DeletionProtect, api.DeletionOrphan}

func strongest(a, b api.DeletionPolicy) api.DeletionPolicy {
	if slices.Index(policiesByStrength, b) > slices.Index(policiesByStrength, a) {
		return b
	}
	return a
}

// recordPolicies writes its policy on each member that stays and was not applied, as
// when it waits, fails or is no longer wanted. It also takes such a member from the garbage collector.
func (p *pass) recordPolicies(ctx context.Context, walked *walked, staying []member) (failure error) {
	for _, m := range staying {
		policy, known := p.policyWhileStaying(ctx, walked, m)
		change := kube.Metadata{Annotations: apply.Patch(map[string]string{apply.AnnotationPolicy: string(policy)})}
		if apply.MustOutlastCollector(policy) {
			change.OwnerReferences = m.cluster.owner.OtherOwners(m.Object)
		}
		if !known || m.Deleting || !m.cluster.isLabelled(m.Object) || m.RecordedPolicy() == policy && change.OwnerReferences == nil {
			continue
		}
		updated := m.change(Update, Done)
		var err error
		if updated.After, err = p.patchMetadata(ctx, m, change); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s: %w", m.subject(), err))
		} else {
			p.journal.change(updated)
		}
	}
	return failure
}

func (p *pass) policyWhileStaying(ctx context.Context, walked *walked, m member) (policy api.DeletionPolicy, known bool) {
	if marks := walked.visits[m.key()].marks; marks != nil {
		return marks.Policy, true
	}
	id, wanted := walked.wanted[m.key()]
	if !wanted {
		policy = p.policyOf(ctx, m, walked.Variant)
		return policy, apply.MustOutlastCollector(policy) && m.Annotation(apply.AnnotationHoldsOrphans) == ""
	}
	stated, known := p.policies.of(p.program, p.owner.View, walked.Variant)[id]
	if m.MarkedOrphaned() {
		return api.DeletionOrphan, true
	}
	// Whether a Secret has generated values is known only once it has been rendered.
	if m.Kind.GroupKind() == apply.SecretKind && m.RecordedPolicy() == "" && len(m.Generated()) == 0 && !apply.MustOutlastCollector(stated) && !p.orphansAll() {
		return "", false
	}
	policy = p.policyToRecord(m.cluster, m.Kind, stated, m.cluster.holdsData(m.Kind, len(m.Generated()) > 0), p.wasAdopted(m.cluster, m.Member))
	return policy, known || p.orphansAll()
}

// policies keeps the stated policies of each variant, since they may be expressions.
type policies struct {
	mu        sync.Mutex
	byVariant map[string]map[string]api.DeletionPolicy
}

func (s *policies) of(program *graph.Program, owner map[string]any, variant string) map[string]api.DeletionPolicy {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byVariant[variant] == nil {
		if s.byVariant == nil {
			s.byVariant = map[string]map[string]api.DeletionPolicy{}
		}
		s.byVariant[variant] = program.DeletionPolicies(owner, variant)
	}
	return s.byVariant[variant]
}
