package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A patch puts fields on somebody else's object, under a field manager of its own.
// It never creates or deletes that object: every request carries the target's uid.

// patch brings a patch's fields on its target up to date.
func (w *walker) patch(ctx context.Context, c *cluster, child graph.Child, writes bool) (graph.Observed, error) {
	manager := c.owner.PatchManager(child.ID)
	target, watch, err := w.findTarget(ctx, c, child)
	if err != nil {
		return graph.Observed{}, err
	}
	if child.Steered && (target == nil || target.ContributedFields(manager) == "") {
		// A Namespace is in none, but patching it reaches into it all the same.
		if err := w.mayReach(ctx, cmp.Or(child.Namespace, child.Name)); err != nil {
			return graph.Observed{}, err
		}
	}
	name := apply.Describe(child.Kind, child.Name)
	if target == nil {
		return graph.Observed{}, &graph.Wait{Message: "waiting for " + name + " to exist"}
	}
	// Nothing can read a patch, so the walk needs only to know that there is an object.
	observed := graph.Observed{Object: map[string]any{"metadata": map[string]any{"name": child.Name, "namespace": child.Namespace}}}
	key := c.key(child.Identity()).withManager(manager)
	state, err := apply.ComparePatch(child, manager, target)
	if err != nil || !writes {
		return observed, err
	}
	harmless, _ := w.owner.Memory.recall(key, func() apply.Fingerprint { return state.Values })
	_, conflict := w.owner.Memory.recall(key, func() apply.Fingerprint { return state.Target })
	contested := func() error {
		// This very pass may end the conflict, by releasing the target.
		w.journal.read(clusterWatch{c.uid, watch}, w.now)
		return &graph.Wait{Reason: api.ReasonFieldManagerConflict, Message: conflict}
	}
	switch {
	case state.Current || harmless:
		// The record may have been lost, while the fields were not.
		w.recordPatch(c, child, manager)
		return observed, w.slowedPatch(w.owner.Memory.stillSlowed(key, name, w.now))
	case child.Hold:
		observed.Behind = true
		return observed, nil
	case conflict != "":
		return observed, contested()
	}
	if err := w.owner.Memory.countWrite(key, name, w.causeOfPatch(key, child), w.now); err != nil {
		return observed, w.slowedPatch(err)
	}
	if err := w.recordEarlierPatches(ctx, c, child, target); err != nil {
		return observed, err
	}
	w.recordPatch(c, child, manager)
	if err := w.saveIntent(ctx, child); err != nil {
		return observed, w.retryIfDenied(err)
	}

	ref := kube.RefTo(child.Kind.Resource(), target)
	contribution := apply.Contribution(child, manager, target)
	patched, err := c.client.Contribute(ctx, ref, contribution)
	rivals := conflictsOf(err)
	sibling := w.siblingAmong(c, rivals)
	w.owner.Memory.update(func() {
		if n := w.owner.Memory.noteOn(key); err == nil {
			n.patchedWith = renderingOf(child)
		} else {
			n.patchedWith = ""
		}
	})
	if len(rivals) > 0 {
		if conflict = w.yieldTo(c, key, child, target, rivals, sibling); conflict != "" {
			// If the target has changed meanwhile, its event starts a pass, which must try again.
			if err := w.giveUpShares(ctx, c, child, target, rivals); err == nil {
				w.owner.Memory.remember(key, state.Target, conflict, false)
			} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return observed, w.retryIfDenied(apply.Refusal("patch", ref, child.Kind, err))
			}
			return observed, contested()
		}
		contribution.Force = true
		patched, err = c.client.Contribute(ctx, ref, contribution)
	}
	if err != nil {
		return observed, w.retryIfDenied(apply.Refusal("patch", ref, child.Kind, err))
	}
	c.overlay(watch, patched, Cache.Wrote)
	w.journal.change(Change{Action: Patch, ID: child.ID, Sensitive: child.Sensitive, Kind: child.Kind, Cluster: c.ref, Before: target, After: patched})
	if state, err = apply.ComparePatch(child, manager, patched); err == nil && !state.Current {
		w.owner.Memory.remember(key, state.Values, "", false) // the server or a webhook wants it otherwise
	}
	if w.hasSiblingPatch(child) {
		// The write may have freed or taken one of that patch's fields, and our own write starts no pass.
		w.journal.requeueAt(w.now)
	}
	if sibling != "" {
		w.owner.Memory.noteOverride(key, child)
	}
	if sibling != "" && !w.owner.Eager {
		return observed, &graph.Wait{Message: "taking a field of " + name + " over from " + sibling}
	}
	return observed, err
}

// causeOfPatch says why a patch has to be written again. If it renders as it did, somebody else has undone it.
func (w *walker) causeOfPatch(key objectKey, child graph.Child) writeCause {
	memory := w.owner.Memory
	if locked(memory, func() string { return memory.noteOn(key).patchedWith }) == renderingOf(child) {
		return writeCause{repair: true, ofPatch: true}
	}
	return writeCause{edition: w.edition()}
}

func (w *walker) slowedPatch(err error) error {
	if slowed, isSlowed := errors.AsType[*slowedError](err); isSlowed {
		w.journal.requeueAt(w.now.Add(slowed.wait))
	}
	return err
}

// findTarget returns a patch's target, or nil, and the watch that shows it.
func (p *pass) findTarget(ctx context.Context, c *cluster, child graph.Child) (*kube.Object, Watch, error) {
	if err := p.mayGet(ctx, c, child); err != nil {
		return nil, Watch{}, err
	}
	watch := watchOne(child.Kind, child.Namespace, child.Name)
	// One watch for each item of a large collection would cost the server more than one for them all.
	const mostWatches = 8
	if child.Count > mostWatches {
		if !slices.ContainsFunc(child.Siblings, func(sibling graph.Identity) bool { return sibling.Name != child.Name }) {
			watch.Namespace = ""
		} else if watch.Name = ""; slices.ContainsFunc(child.Siblings, func(sibling graph.Identity) bool { return sibling.Namespace != child.Namespace }) {
			watch.Namespace = ""
		}
	}
	cache := c.target.Open(watch, "")
	if err := c.await(ctx, child.Kind, cache); err != nil {
		return nil, Watch{}, err
	}
	return cache.Get(child.Namespace, child.Name), watch, nil
}

// recordPatch notes that a patch may have fields on its target. It notes all items of a collection at once, so that they cost one write.
func (w *walker) recordPatch(c *cluster, child graph.Child, manager string) {
	patch := record.Patch{Manager: manager, APIVersion: child.Kind.GroupVersion().String(), Kind: child.Kind.Kind, Cluster: c.uid, Status: apply.IsStatusPatch(child)}
	find := func(patches []record.Patch) int { return slices.IndexFunc(patches, patch.IsLike) }
	recorded, isSecret := w.record.current().Patches, w.hasSecretName(child.ID)
	if at := find(recorded); at >= 0 {
		if _, found := slices.BinarySearch(recorded[at].Targets, w.targetOnRecord(child.Identity(), isSecret)); found {
			return
		}
	}
	w.record.edit(func(r *record.Record) {
		if find(r.Patches) < 0 {
			r.Patches = append(r.Patches, patch)
			slices.SortStableFunc(r.Patches, func(a, b record.Patch) int {
				return cmp.Or(strings.Compare(a.Manager, b.Manager), strings.Compare(a.Cluster, b.Cluster))
			})
		}
		entry := &r.Patches[find(r.Patches)]
		var routes []string
		for _, target := range append(slices.Clip(child.Siblings), child.Identity()) {
			if target.Cluster == child.Cluster && target.GroupKind == child.Kind.GroupKind() {
				entry.Targets = record.With(entry.Targets, w.targetOnRecord(target, isSecret))
				routes = append(routes, w.patchRoute(manager, target.Namespace+"/"+target.Name))
			}
		}
		if isSecret {
			// They are written out if the names came from elsewhere before an edit.
			entry.Targets = slices.Clone(entry.Targets)
			for n, target := range entry.Targets {
				entry.Targets[n] = w.hashedTarget(target)
			}
			slices.Sort(entry.Targets)
			entry.Targets = slices.Compact(entry.Targets)
		}
		if !c.isHome() {
			c.addTo(r, "", routes...)
		}
	})
}

// targetOnRecord returns a target as record.Patch lists it.
func (p *pass) targetOnRecord(target graph.Identity, isSecret bool) string {
	if isSecret {
		return p.hashedTarget(target.Namespace + "/" + target.Name)
	}
	return target.Namespace + "/" + target.Name
}

// hashedTarget hides a recorded target, since more people may read an owner than its Secrets. The owner's
// own namespace is no secret, and stays to narrow the search. A target that is hashed already stays as it is.
func (p *pass) hashedTarget(target string) string {
	if record.IsHashed(target) {
		return target
	}
	namespace, _, _ := strings.Cut(target, "/")
	if namespace != p.owner.Object.Namespace {
		namespace = ""
	}
	return namespace + record.HashedName + apply.Digest(p.home.owner.ID + "/" + target)[:16]
}
