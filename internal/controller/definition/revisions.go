package definition

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/internal/controller/instance"
	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// readRevisions returns all revisions under the definition's name, and decodes only those that are new.
func (s *state) readRevisions() ([]revision.Stored, error) {
	var revisions []revision.Stored
	read := map[types.UID]revision.Stored{}
	for _, object := range s.history.List() {
		if takeover.MayBeHashed(s.name) && revision.DefinitionName(object) != s.name {
			continue
		}
		r, known := s.revisions[object.UID]
		if !known {
			var err error
			if r, err = revision.Read(object); err != nil {
				return nil, err
			}
		}
		r.Object = object
		read[object.UID] = r
		revisions = append(revisions, r)
	}
	s.revisions = read
	return revisions, nil
}

func (c *Controller) patchRevision(ctx context.Context, r revision.Stored, change kube.Metadata) (revision.Stored, error) {
	object, err := c.Client.PatchMetadata(ctx, api.Revisions, r.Object, kube.Manager, change)
	if err == nil {
		c.revisions.Wrote(object)
		r.Object = object
	}
	return r, err
}

// tidyRevisions collects the revisions that are old and unused, and adopts and reports on the rest.
func (c *Controller) tidyRevisions(ctx context.Context, s *state, d snapshot, graphs compilers) (retry error) {
	for _, r := range d.strays {
		if r.Object.Deleting {
			retry = errors.Join(retry, c.dropRevision(ctx, r.Object))
		}
	}
	unused := unusedRevisions(d.history, c.MaxRevisions, func() map[int64]bool { return c.revisionsInUseAnywhere(s, d) })
	for _, r := range d.history {
		var err error
		if unused[r.Number] {
			if err = c.dropRevision(ctx, r.Object); err == nil {
				c.Metrics.RevisionsCollected.Inc()
			}
		} else if r, err = c.adoptRevision(ctx, d, r); err == nil {
			// An older revision is reported on once, so that a restart need not compile it.
			if r.Number == d.history.Newest().Number || !gjson.Get(r.Object.JSON(), "status.conditions.0").Exists() {
				err = c.reportRevision(ctx, r, graphs.of(r))
			}
		}
		retry = errors.Join(retry, err)
	}
	return retry
}

// oldRevisions picks the revisions that are beyond the limit or being deleted, and neither the newest nor the complete one.
func oldRevisions(history revision.History, limit int) map[int64]bool {
	old := map[int64]bool{}
	for n, r := range history {
		if (n < len(history)-limit || r.Object.Deleting) && r.Number != history.Newest().Number && r.Number != history.Complete() {
			old[r.Number] = true
		}
	}
	return old
}

// unusedRevisions picks the old revisions that no instance is on. inUse returns nil while the instances are not known.
func unusedRevisions(history revision.History, limit int, inUse func() map[int64]bool) map[int64]bool {
	unused := oldRevisions(history, limit)
	if len(unused) == 0 {
		return nil
	}
	used := inUse()
	if used == nil {
		return nil
	}
	for number := range used {
		delete(unused, number)
	}
	return unused
}

func revisionsInUse(served *instance.Served) map[int64]bool {
	if served == nil || served.Err() != nil || len(served.Definition().Revisions) == 0 {
		return nil
	}
	inUse := map[int64]bool{}
	for _, object := range served.Instances() {
		if r, err := served.Definition().RevisionOf(object); err == nil {
			inUse[r.Number] = true
		}
	}
	return inUse
}

// adoptRevision makes a restored revision the definition's own. That takes away
// the sign that it was restored, so an unfinished one is marked in the same write.
func (c *Controller) adoptRevision(ctx context.Context, d snapshot, r revision.Stored) (revision.Stored, error) {
	if d.object.Deleting || r.OwnedBy(d.rgd.UID) {
		return r, nil
	}
	change := kube.Metadata{OwnerReferences: new(revision.OwnedBy(d.rgd))}
	if r.Unfinished() {
		change.Annotations = map[string]*string{revision.AnnotationRestored: new("true")}
	}
	return c.patchRevision(ctx, r, change)
}

// reportRevision writes whether a revision compiles, unless its status says so already.
func (c *Controller) reportRevision(ctx context.Context, r revision.Stored, compiler *compiler) error {
	g, err := compiler.Graph(ctx)
	if errors.Is(err, owners.ErrLookup) {
		return err
	}
	var before revision.Status
	_ = json.Unmarshal([]byte(gjson.Get(r.Object.JSON(), "status").Raw), &before) // an absent status stays empty
	status := revisionStatus(err, c.MessageLength)
	if status.ObservedGeneration = r.Object.Generation; g != nil {
		status.TopologicalOrder, status.Resources = g.Order(), g.Dependents()
	}
	report.Stamp(status.Conditions, before.Conditions, r.Object.Generation, time.Now())
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	var body revision.GraphRevision
	if err := r.Object.Decode(&body); err != nil {
		return err
	}
	body.Status = status
	object, err := c.Client.UpdateStatus(ctx, kube.RefTo(api.Revisions, r.Object), body)
	if err == nil {
		c.revisions.Wrote(object)
	}
	return err
}

func revisionStatus(compileErr error, messageLength int) revision.Status {
	const verified = "GraphVerified"
	if compileErr == nil {
		return revision.Status{Conditions: []api.Condition{report.True(verified, "Verified", ""), report.Ready(nil)}}
	}
	message := report.Truncate(compileErr.Error(), messageLength)
	return revision.Status{Conditions: []api.Condition{
		report.False(verified, api.ReasonInvalidGraph, message),
		report.True(api.ConditionStalled, api.ReasonInvalidGraph, message),
		report.False(api.ConditionReady, api.ReasonInvalidGraph, message),
	}}
}

// dropRevision deletes a revision and lets it go.
func (c *Controller) dropRevision(ctx context.Context, object *kube.Object) error {
	var err error
	left := object
	if !left.Deleting {
		left, err = c.Client.Delete(ctx, api.Revisions, left)
	}
	if err == nil && left != nil && kube.HasFinalizer(left) {
		left, err = c.Client.RemoveFinalizer(ctx, api.Revisions, left)
	}
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return err
	case err == nil && left != nil:
		c.revisions.Wrote(left)
	default:
		c.revisions.Deleted(object)
	}
	return nil
}

// releaseRevisions lets the revisions of a definition that is gone be deleted.
func (c *Controller) releaseRevisions(ctx context.Context, s *state) error {
	var err error
	for _, object := range s.history.List() {
		if object.Deleting && c.leading.Load() && c.Shards.isPrimary() {
			err = errors.Join(err, c.dropRevision(ctx, object))
		}
	}
	return err
}
