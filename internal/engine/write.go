package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// writer brings one child up to date, from one view of its live object.
type writer struct {
	*walker
	cluster *cluster
	want    *apply.Desired
	visit   *visit
}

// written is a child after a write, or after finding that it needs none.
type written struct {
	// object is nil unless the child exists, is the owner's, and is not being deleted.
	object *kube.Object
	// compared saves decoding the object again, if it is about the same one.
	compared apply.Comparison
	// behind says that the object is not as rendered, because a dependency is not ready.
	behind bool
}

// own brings a child up to date, and sends no request if it is.
func (w *walker) own(ctx context.Context, c *cluster, child graph.Child, v *visit) (graph.Observed, error) {
	if err := c.await(ctx, child.Kind, c.children(child.Kind)); err != nil {
		return graph.Observed{}, err
	}
	result, rendering, err := w.write(ctx, c, child, v)
	if err == nil && result.object != nil {
		result.object, err = w.endOffer(ctx, c, apply.Member{Kind: child.Kind, Object: result.object})
	}
	if err == nil && result.object != nil {
		err = w.awaitMove(ctx, c, child, v)
	}
	owned, isOwned := errors.AsType[*apply.OwnedError](err)
	if err != nil {
		w.retryUnlessWatched(ctx, c, child, err)
		// What is there still feeds the status.
		if live := c.find(child); live != nil && !live.Deleting && c.isLabelled(live) {
			result.object = live
		}
	}
	if _, isWait := errors.AsType[*graph.Wait](err); isOwned || isWait || result.object != nil {
		if denied := w.mayGet(ctx, c, child); denied != nil {
			if result = (written{}); isOwned || isWait || err == nil {
				return graph.Observed{}, denied
			}
		}
	}
	if isOwned {
		if v.takenBy = owned.Set(); owned.OfGraph() && c.owner.IsGraph() {
			err = &graph.Wait{Reason: api.ReasonFieldManagerConflict, Message: owned.Error()}
		}
	}

	observed := graph.Observed{Behind: result.behind, Rendering: rendering}
	if result.object == nil {
		return observed, err
	}
	v.version = result.object.ResourceVersion
	observed.Since, v.stale = result.object.AppliedAt(), err == nil && hasStaleStatus(result.object)
	if result.compared.Object == result.object {
		observed.Object = result.compared.View()
		return observed, err
	}
	view, undecodable := apply.View(result.object)
	observed.Object = view
	return observed, cmp.Or(err, undecodable)
}

// write tries again from a fresh read when the cache turns out to be behind somebody else's write. That is no failure yet.
func (w *walker) write(ctx context.Context, c *cluster, child graph.Child, v *visit) (result written, rendering string, err error) {
	const attempts = 3
	live := c.find(child)
	for attempt := 1; ; attempt++ {
		adopts, err := w.mayTake(ctx, c, child, live)
		if err != nil && child.Hold {
			return written{behind: true}, "", nil
		}
		if err != nil {
			return written{}, "", err
		}
		one := writer{walker: w, cluster: c, want: w.desire(c, child, live, adopts), visit: v}
		v.marks = &one.want.Marks
		if live == nil {
			result, err = one.create(ctx)
		} else {
			result, err = one.update(ctx, live)
		}
		if !apply.IsStale(err) || attempt == attempts {
			return result, one.want.Rendering, err
		}
		switch fresh, err := c.client.Get(ctx, one.want.Ref()); {
		case err == nil:
			c.saw(child.Kind, fresh)
			live = fresh
		case !apierrors.IsNotFound(err):
			return written{}, "", apply.Refusal("get", one.want.Ref(), child.Kind, err)
		case live != nil:
			c.sawGone(child.Kind, live)
			live = nil
		}
	}
}

// mayTake returns an error unless the owner may write under a child's name. live
// may be nil. adopts says that the object is nobody's, and is taken on request.
func (w *walker) mayTake(ctx context.Context, c *cluster, child graph.Child, live *kube.Object) (adopts bool, err error) {
	var obstacle *apply.OwnedError
	var isKnown bool
	if live != nil {
		if err := w.checkHookIsNew(ctx, c, child, live); err != nil {
			return false, err
		}
		existing := apply.Member{Kind: child.Kind, Object: live}
		obstacle = c.owner.Obstacle(child, live)
		if isKnown = obstacle == nil || w.known.has(c.owner, existing); obstacle == nil || isKnown && hasTrace(c.owner, existing) {
			return false, nil
		}
	}
	if child.Steered {
		if err := w.mayReach(ctx, child.Namespace); err != nil {
			return false, err
		}
	}
	switch {
	case live == nil, isKnown, c.owner.IsOffered(live), w.owner.Memory.inheritsFrom(obstacle.Set()):
		return false, nil
	case live.UID == w.owner.Object.UID:
		return false, &graph.Failure{Reason: api.ReasonNotReady, Message: apply.Describe(child.Kind, child.Name) + " cannot be its own child; give the template another name, or make it a patch"}
	case obstacle.Set() == "" && !obstacle.OfGraph() && (cmp.Or(child.Adoption, w.owner.Adoption) == api.AdoptIfUnowned || w.isAskedToAdopt(live)):
		return true, nil
	default:
		return false, obstacle
	}
}

// isAskedToAdopt reports whether the owner's annotation names this very object.
func (p *pass) isAskedToAdopt(live *kube.Object) bool {
	return slices.ContainsFunc(record.Split(p.owner.Object.Annotation(api.AnnotationAdopt)), func(entry string) bool {
		return strings.HasSuffix(entry, "@"+string(live.UID))
	})
}

// retryUnlessWatched arranges for the next pass after a write that did not happen.
func (w *walker) retryUnlessWatched(ctx context.Context, c *cluster, child graph.Child, err error) {
	_, isWait := errors.AsType[*graph.Wait](err)
	_, isFailure := errors.AsType[*graph.Failure](err)
	if slowed, isSlowed := errors.AsType[*slowedError](err); isSlowed {
		w.journal.requeueAt(w.now.Add(slowed.wait))
		return
	}
	// A taken name is watched, and costs nothing until it is free. A collection could need a thousand such watches, so it retries instead.
	if _, isOwned := errors.AsType[*apply.OwnedError](err); isOwned && child.Count == 0 {
		if watched := c.target.Open(watchOne(child.Kind, child.Namespace, child.Name), ""); watched.Wait(ctx) == nil && watched.Get(child.Namespace, child.Name) != nil {
			return
		}
	}
	if !isWait && !isFailure {
		w.journal.retry(err)
	}
}

// update brings a live object that the owner may write to its rendering.
func (w writer) update(ctx context.Context, live *kube.Object) (written, error) {
	want, memory := w.want, w.owner.Memory
	labelled := w.cluster.isLabelled(live)
	if w.noteJob(live) {
		return written{object: live}, nil
	}
	if !labelled && !want.Adopted && (w.cluster.owner.Applied(want.Identity(), live) && w.known.idOf(live.UID) != "" || memory.isRewritten(w.key())) {
		w.cluster.keepStray(want.Kind, live)
	}
	switch {
	case want.Hold && live.Label(api.LabelPartOf) != w.cluster.owner.ID && !memory.isRewritten(w.key()):
		return written{behind: true}, nil
	case live.Deleting:
		return written{}, &graph.Wait{Reason: api.ReasonResourceDeleting, Message: fmt.Sprintf("waiting for %s, to create it again", apply.Deleting(want.Kind, live))}
	case want.Update == api.UpdateCreateOnly:
		object, err := w.claim(ctx, live)
		return written{object: object}, err
	}

	state, err := want.Compare(live)
	if err != nil {
		return written{}, err
	}
	harmless, heldFields := memory.recall(w.key(), func() apply.Fingerprint { return want.Fingerprint(state) })
	switch {
	case w.owner.KroVersion != "" && apply.NeverApplied(live) && (labelled || w.cluster.owner.IsGraph() && live.Applier() == w.cluster.owner.Manager()):
		// kro labels an instance's children, but a Graph's have only its field manager.
		return w.takeOver(ctx, state, heldFields)
	case state.Current() || harmless:
		return written{object: live, compared: state}, memory.stillSlowed(w.key(), want.String(), w.now)
	case want.Hold && (!state.SameRendering || state.OtherValues):
		return written{object: live, compared: state, behind: true}, nil
	}
	if err := cmp.Or(w.checkPasswords(ctx, state), memory.countWrite(w.key(), want.String(), w.causeOf(state), w.now)); err != nil {
		return written{}, err
	}

	if state, err = w.leaveFormerOwner(ctx, state); err != nil {
		return written{}, err
	}
	updated, err := w.applyClearing(ctx, state)
	if err != nil {
		return w.refused(ctx, state, err)
	}
	w.journal.change(w.change(Update, live, updated.object))
	return updated, memory.stillSlowed(w.key(), want.String(), w.now)
}

// causeOf says why a child has to be written again.
func (w writer) causeOf(state apply.Comparison) writeCause {
	if state.SameRendering && !state.Intact || state.Tampered {
		return writeCause{repair: true, rival: state.Object.LastWriter()}
	}
	return writeCause{edition: w.edition()}
}

// claim keeps our marks on a CreateOnly child, and changes nothing else.
func (w writer) claim(ctx context.Context, live *kube.Object) (claimed *kube.Object, err error) {
	change, needed := w.want.Claim(live)
	switch {
	case live.Claimed && !needed:
		return live, nil
	case live.AppliedFields() == "" && change.OwnerReferences == nil:
		// Only an apply gains a label that is already there, as after a restore.
		// With nothing applied before, leaving the content out removes none of it.
		var sent written
		sent, err = w.send(ctx, apply.AtVersion(w.want.MarksOnly(), live.ResourceVersion), "update")
		claimed = sent.object
	case !needed:
		return live, nil
	default:
		if err = w.recordChild(ctx); err == nil {
			claimed, err = w.patchMetadata(ctx, w.member(w.cluster, apply.Member{Kind: w.want.Kind, Object: live}), change)
		}
	}
	if err == nil {
		w.journal.change(w.change(Update, live, claimed))
	}
	return claimed, err
}

// send applies a manifest, once the child is on record.
func (w writer) send(ctx context.Context, manifest map[string]any, verb string) (written, error) {
	want, c := w.want, w.cluster
	if err := w.recordChild(ctx); err != nil {
		return written{}, err
	}
	if len(want.Passwords) > 0 {
		w.redactor.Add(manifest)
	}
	object, err := c.client.Apply(ctx, want.Ref(), c.owner.Manager(), manifest)
	if err != nil {
		w.owner.Memory.noteFailedWrite(err)
		return written{}, apply.Refusal(verb, want.Ref(), want.Kind, err)
	}
	if c.saw(want.Kind, object); !c.isLabelled(object) {
		c.keepStray(want.Kind, object)
	}
	w.noteJob(object)
	state, err := want.Compare(object)
	if err == nil && !state.Current() {
		// A webhook has rewritten a Secret or stripped a label. Applying again would never end.
		w.owner.Memory.remember(w.key(), want.Fingerprint(state), "", !c.isLabelled(object))
	}
	return written{object: object, compared: state}, err
}

func (w writer) key() objectKey { return w.cluster.key(w.want.Identity()) }

func (w writer) change(action Action, before, after *kube.Object) Change {
	return Change{Action: action, ID: w.want.ID, Sensitive: w.want.Sensitive, Kind: w.want.Kind, Cluster: w.cluster.ref, Before: before, After: after}
}
