package definition

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// roll takes the next step towards the newest revision, and returns the status of the rollout.
func (c *Controller) roll(ctx context.Context, s *state, d snapshot, v verdict) (snapshot, *api.RolloutStatus, error) {
	spec, said := d.rgd.Spec.Rollout, d.rgd.Status.Rollout
	switch {
	case len(d.history) == 0 || len(d.backup.missing(d.history)) > 0:
		return d, nil, nil
	case spec == nil && v.accepted() && d.current() && c.Shards.isPrimary():
		d, err := c.finish(ctx, d)
		return d, nil, err
	case spec == nil || s.served == nil || s.served.Err() != nil:
		// What was said last stands until there is more to say. That holds for a
		// refused edit that drops the rollout too: it must not let a halted revision loose.
		return d, said, nil
	}
	if err := c.confirmMoves(ctx, s, d); err != nil {
		return d, said, err
	}
	now := time.Now()
	if err := c.repairAssignments(ctx, s, d, now); err != nil {
		return d, said, err
	}

	objects, instances := fleet(s)
	others, silent := sharedByOthers[rollout.Tally](c.Shards, d, sharedTally)
	target := targetOf(d, int(rollout.Staying(instances)), others, silent)
	plan := rollout.Next(spec, target, instances, now)
	d, err := c.shareTally(ctx, d, plan.Tally)
	if err == nil && c.Shards.isPrimary() {
		d, err = c.recordFleet(ctx, d, target, plan.Status.Total)
	}
	if err != nil {
		return d, said, err
	}
	if !plan.Deadline.IsZero() {
		c.queue.AddAfter(keyOf(d.rgd.Name), time.Until(plan.Deadline))
	}
	for _, move := range plan.Moves {
		move.Assignment.Hash = d.history.Newest().Hash
		if err = c.assign(ctx, s, d, objects[move.Index], move.Assignment); err != nil {
			break
		}
	}
	if state := plan.Status.State; state == api.RolloutHalted || state == api.RolloutPaused || state == api.RolloutWaiting {
		err = c.markSpared(ctx, s, d)
	}
	if plan.Status.State == api.RolloutComplete && c.Shards.isPrimary() {
		if d, err = c.finish(ctx, d); err != nil {
			return d, said, err
		}
	}
	return d, rolloutStatus(said, plan), err
}

// targetOf returns the circumstances of the newest revision's rollout.
func targetOf(d snapshot, instances int, others []rollout.Tally, silent string) rollout.Target {
	newest := d.history.Newest()
	for _, other := range others {
		instances += int(other.Total)
	}
	return rollout.Target{
		Revision: newest.Number, Complete: d.history.Complete(), Others: others, Silent: silent,
		IgnoreWindows: strings.TrimSpace(d.rgd.Annotations[api.AnnotationRolloutNow]) == strconv.FormatInt(newest.Number, 10),
		Restored:      Restored(newest, d.rgd.UID), Held: AwaitedInstances(d.rgd, newest, instances),
	}
}

// rolloutStatus keeps what was said of the same rollout until every instance has
// had a pass. Right after a start, a halt would otherwise look like progress.
func rolloutStatus(said *api.RolloutStatus, plan rollout.Plan) *api.RolloutStatus {
	if plan.Early && said != nil && said.Revision == plan.Status.Revision && said.CompleteRevision == plan.Status.CompleteRevision {
		return said
	}
	return &plan.Status
}

// fleet returns the instances, as objects and as the planner sees them.
func fleet(s *state) ([]*kube.Object, []rollout.Instance) {
	objects := s.served.Instances()
	instances := make([]rollout.Instance, len(objects))
	for n, object := range objects {
		_, pinned := rollout.Pin(object)
		instances[n] = rollout.Instance{
			Namespace: object.Namespace, Name: object.Name, Labels: object.Labels(), Generation: object.Generation,
			Pinned: pinned, Deleting: object.Deleting, Assignment: s.served.Definition().AssignmentOf(object), Progress: s.served.Progress(object),
		}
	}
	return objects, instances
}

// confirmMoves asks the server after a move whose answer was lost, or a change
// of leader. A move that the cache hides would let one too many through.
func (c *Controller) confirmMoves(ctx context.Context, s *state, d snapshot) error {
	if !s.unsure || !d.history.RollingOut() {
		return nil
	}
	objects, err := c.Client.List(ctx, kube.Ref{Resource: d.crd.kind.Resource()}, "")
	for _, object := range objects {
		s.served.Wrote(object)
	}
	s.unsure = err != nil
	return err
}

// repairAssignments writes back the assignments that kubectl replace has dropped, and notes pins.
func (c *Controller) repairAssignments(ctx context.Context, s *state, d snapshot, now time.Time) (retry error) {
	if !d.history.RollingOut() {
		s.assignments = nil
		return nil
	}
	halted := d.rgd.Status.Rollout != nil && d.rgd.Status.Rollout.State == api.RolloutHalted
	seen := map[types.UID]rollout.Assignment{}
	for _, object := range s.served.Instances() {
		have := s.served.Definition().AssignmentOf(object)
		pin, _ := rollout.Pin(object)
		if pin <= d.history.Complete() {
			pin = 0
		}
		want := repaired(have, s.assignments[object.UID], pin, halted, now)
		if want.Revision != 0 {
			seen[types.UID(strings.Clone(string(object.UID)))] = want
		}
		if !object.Deleting && (have.Lost() || pin != 0 && pin != rollout.Recorded(object).Pin) {
			retry = errors.Join(retry, c.assign(ctx, s, d, object, want))
		}
	}
	s.assignments = seen
	return retry
}

// repaired returns the assignment that an instance should carry, given the one
// that it has, the one last seen on it, and its pin to an unfinished revision, if any.
func repaired(have, last rollout.Assignment, pin int64, halted bool, now time.Time) rollout.Assignment {
	switch {
	case !have.Lost():
	case last.Revision == have.Revision:
		have = last
	case halted:
		// It may be the cause of the halt, which a new deadline would lift.
		have.Since = time.Unix(0, 0).UTC()
	default:
		have.Since = now.UTC().Truncate(time.Millisecond)
	}
	if pin != 0 {
		have.Pin = pin
	}
	return have
}

func (c *Controller) assign(ctx context.Context, s *state, d snapshot, object *kube.Object, assignment rollout.Assignment) error {
	change := kube.Metadata{Annotations: map[string]*string{rollout.Annotation: new(assignment.String())}}
	if assignment.Revision != 0 {
		change.Annotations[rollout.AnnotationSpared] = nil
	}
	moved, err := c.Client.PatchMetadata(ctx, d.crd.kind.Resource(), object, kube.Manager, change)
	if err != nil {
		// The client sends some requests twice, so a conflict may be with our own first try.
		s.unsure = s.unsure || apply.MayHaveHappened(err) || apierrors.IsConflict(err)
		return err
	}
	s.served.Wrote(moved)
	return nil
}

// recordFleet keeps the count of instances on an unfinished revision, unless a restore is still bringing them back.
func (c *Controller) recordFleet(ctx context.Context, d snapshot, target rollout.Target, instances int32) (snapshot, error) {
	newest, count := d.history.Newest(), strconv.Itoa(int(instances))
	if !newest.Unfinished() || target.Held != "" || target.Silent != "" || newest.Object.Annotation(revision.AnnotationInstances) == count {
		return d, nil
	}
	newest, err := c.patchRevision(ctx, newest, kube.Metadata{Annotations: map[string]*string{revision.AnnotationInstances: &count}})
	d.history = d.history.With(newest)
	return d, err
}

// finish makes the newest revision the one that all instances follow.
func (c *Controller) finish(ctx context.Context, d snapshot) (snapshot, error) {
	if !d.history.Newest().Unfinished() {
		return d, nil
	}
	newest, err := c.patchRevision(ctx, d.history.Newest(), kube.Metadata{Annotations: map[string]*string{
		revision.AnnotationUnfinished: nil, revision.AnnotationInstances: nil, revision.AnnotationRestored: nil,
	}})
	// The CRD may have waited for this, and our own write starts no pass.
	c.wake(d.rgd.Name)
	d.history = d.history.With(newest)
	return d, err
}
