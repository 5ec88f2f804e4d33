package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// withdrawPatches takes back the fields of the patches that are certainly no longer
// wanted, or of all if walked is nil, but not those with a spared id. It reports whether no unwanted one is left.
func (p *pass) withdrawPatches(ctx context.Context, walked *walked, spared ...string) (settled bool, failure error) {
	recorded := p.record.current().Patches
	if len(recorded) == 0 {
		return true, nil
	}
	settled = true
	var kept []record.Patch
	for _, patch := range recorded {
		c := p.clusterWithUID(patch.Cluster)
		// Whoever may edit the owner may edit its record, which must not be a way to strip others' fields.
		if c != nil && !c.owner.MayWithdraw(patch.Manager) {
			continue
		}
		if c != nil && slices.ContainsFunc(spared, func(id string) bool { return c.owner.PatchManager(id) == patch.Manager }) {
			kept = append(kept, patch)
			continue
		}
		id, wanted, decided := p.wantedTargets(walked, c, patch)
		lists := map[listed][]*kube.Object{}
		patch.Targets = slices.DeleteFunc(slices.Clone(patch.Targets), func(target string) bool {
			if wanted[target] {
				return false
			}
			through := p.through(patch.Cluster, p.patchRoute(patch.Manager, target))
			if !decided || through == nil || id == "" && p.isPatchDue(ctx, walked, c, patch, target) {
				settled = false
				return false
			}
			err := p.withdraw(ctx, through, id, patch, target, lists)
			settled, failure = settled && err == nil, cmp.Or(failure, err)
			return err == nil
		})
		if len(patch.Targets) > 0 {
			kept = append(kept, patch)
		}
	}
	p.record.edit(func(r *record.Record) { r.Patches = kept })
	return settled, failure
}

// wantedTargets returns the resource behind a recorded patch, the targets that it still wants, and whether all others may go.
func (p *pass) wantedTargets(walked *walked, c *cluster, patch record.Patch) (id string, wanted map[string]bool, decided bool) {
	if c == nil || walked == nil {
		return "", nil, c != nil
	}
	kind := schema.FromAPIVersionAndKind(patch.APIVersion, patch.Kind).GroupKind()
	for _, result := range walked.Resources {
		if !result.Patch || c.owner.PatchManager(result.ID) != patch.Manager {
			continue
		}
		wanted = map[string]bool{}
		for _, target := range result.Wanted {
			v, visited := walked.patches[c.key(target).withManager(patch.Manager)]
			if c.isSameAs(p.reached(target.Cluster)) && target.GroupKind == kind && (!visited || apply.IsStatusPatch(v.child) == patch.Status) {
				wanted[p.targetOnRecord(target, false)], wanted[p.targetOnRecord(target, true)] = true, true
			}
		}
		// One target that is missing or contested does not keep the fields on those that are no longer named.
		allNamed := len(result.Wanted) > 0 && (result.Count == nil || int(*result.Count) == len(result.Wanted)) && walked.visitedAll(result.ID, len(result.Wanted))
		return result.ID, wanted, (result.Prune || allNamed) && !walked.unresolved[result.ID]
	}
	// The id has left the program, or belongs to a variant that has not been chosen yet.
	return "", nil, len(p.program.Variants()) == 0 || walked.Variant != ""
}

// isPatchDue reports whether a patch has yet to reach the target of a recorded one. It may be
// the same patch under a new id, whose fields must not be missing in between. w may be nil.
func (p *pass) isPatchDue(ctx context.Context, w *walked, c *cluster, patch record.Patch, target string) bool {
	if w == nil {
		return false
	}
	kind := schema.FromAPIVersionAndKind(patch.APIVersion, patch.Kind).GroupKind()
	return slices.ContainsFunc(w.Resources, func(result graph.Result) bool {
		if !result.Patch {
			return false
		}
		return p.mayYetName(result, w.Variant, c, kind) || slices.ContainsFunc(result.Wanted, func(wanted graph.Identity) bool {
			// A Secret that has led nowhere in this pass may yet lead to the target's cluster.
			there := p.reached(wanted.Cluster)
			return (c.isSameAs(there) || there == nil && !c.isHome()) && wanted.GroupKind == kind && p.targetOnRecord(wanted, record.IsHashed(target)) == target &&
				p.mayTakeFieldsOf(ctx, there, w.patches[c.key(wanted).withManager(c.owner.PatchManager(result.ID))], patch.Manager)
		})
	})
}

// mayTakeFieldsOf reports whether a patch has yet to be written, and may set a field that a manager has on its target.
func (p *pass) mayTakeFieldsOf(ctx context.Context, c *cluster, v visit, manager string) bool {
	if isRendered := v.child.Patch; v.current || !isRendered || c == nil {
		return !v.current
	}
	target, _, err := p.findTarget(ctx, c, v.child)
	return err != nil || target == nil || apply.SetsAnyOf(v.child, target.ContributedFields(manager))
}

// mayYetName reports whether a patch lacks the data to name all its targets, and those may be of a kind and in a cluster.
func (p *pass) mayYetName(result graph.Result, variant string, c *cluster, kind schema.GroupKind) bool {
	resource := p.resource(result.ID, variant)
	if resource == nil || resource.Remote == c.isHome() || !resource.ComputedKind && resource.Kind.GroupKind() != kind {
		return false
	}
	isUnfinished := result.State == api.ResourceWaiting || result.State == api.ResourceFailed
	return isUnfinished && (len(result.Wanted) == 0 || result.Count != nil && int(*result.Count) > len(result.Wanted))
}

func (w *walked) visitedAll(id string, count int) bool {
	for _, v := range w.patches {
		count -= oneIf(v.child.ID == id && !v.child.Hold)
	}
	return count <= 0
}

type listed struct {
	cluster *cluster
	ref     kube.Ref
}

// findHashed returns the object that a hashed target stands for, or nil. lists keeps the answers, so that a collection needs one.
func (p *pass) findHashed(ctx context.Context, c *cluster, ref kube.Ref, target string, lists map[listed][]*kube.Object) (*kube.Object, error) {
	if _, isListed := lists[listed{c, ref}]; !isListed {
		objects, err := c.controller.List(ctx, ref, "")
		if err != nil {
			return nil, err
		}
		lists[listed{c, ref}] = slices.DeleteFunc(objects, func(object *kube.Object) bool { return len(object.Contributors()) == 0 })
	}
	for _, object := range lists[listed{c, ref}] {
		if p.hashedTarget(object.Namespace+"/"+object.Name) == target {
			p.redactor.Hide(object.Name)
			p.redactor.Hide(object.Namespace)
			return object, nil
		}
	}
	return nil, nil
}

func (p *pass) withdraw(ctx context.Context, c *cluster, id string, patch record.Patch, target string, lists map[listed][]*kube.Object) error {
	kind, err := c.target.Kind(ctx, schema.FromAPIVersionAndKind(patch.APIVersion, patch.Kind).GroupKind().WithVersion(""))
	if errors.Is(err, graph.ErrUnknownKind) {
		return nil
	}
	if err != nil {
		return err
	}
	ref := kube.Ref{Resource: kind.Resource()}
	if ref.Namespace, ref.Name, _ = strings.Cut(target, "/"); ref.Name == "" {
		return nil
	}
	var live *kube.Object
	if record.IsHashed(target) {
		ref.Name = ""
		if live, err = p.findHashed(ctx, c, ref, target, lists); live != nil {
			ref = kube.RefTo(ref.Resource, live)
		}
	} else {
		live, err = c.controller.Get(ctx, ref)
	}
	if err == nil && live != nil && live.ContributedFields(patch.Manager) != "" {
		withdrawal := apply.Withdrawal(kind, patch.Manager, patch.Status, live)
		var after *kube.Object
		// Where the manager is this owner's alone, taking its fields back is safe even when the account has gone.
		isOwn := strings.HasPrefix(patch.Manager, c.owner.PatchPrefix())
		if after, err = c.client.Contribute(ctx, ref, withdrawal); apierrors.IsForbidden(err) && isOwn && p.owner.isDeleted() && p.isAccountGoing(ctx) {
			after, err = c.controller.Contribute(ctx, ref, withdrawal)
		}
		if apierrors.IsForbidden(err) && !isOwn && p.owner.isDeleted() && p.isAccountGoing(ctx) {
			return nil // nobody is left who may, and the namespace must not hang on it
		}
		if err == nil {
			p.journal.change(Change{Action: Withdraw, ID: id, Sensitive: true, Kind: kind, Cluster: c.ref, Before: live, After: after})
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return apply.Refusal("take a patch's fields off", ref, kind, err)
	}
	return nil
}
