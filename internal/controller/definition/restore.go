package definition

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A backup tool brings back a definition, its revisions and its instances one at
// a time, in any order, with new uids and no status. Each step on the way looks
// like a state that means something else: a definition without revisions is new,
// and a rollout without instances is complete. So the definition records which
// revisions it needs, and an unfinished revision how many instances it has to reach.

// annotationHistory holds a definition's historyRecord, from its second revision or its first refused edit on.
const annotationHistory = kube.InternalPrefix + "history"

// historyRecord says which revisions a definition serves its instances from.
type historyRecord struct {
	// Name and UID are the definition's. Another uid shows that it has been restored.
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// Revisions run from the complete one to the newest.
	Revisions []int64 `json:"revisions"`
	// Hash is that of the newest.
	Hash string `json:"hash"`
	// Refused is the hash of the spec, if the CRD did not allow it.
	Refused string `json:"refused,omitempty"`
}

// storedRecord returns a definition's record, or the zero one. A copy under another name has none.
func storedRecord(rgd *api.ResourceGraphDefinition) historyRecord {
	var record historyRecord
	if json.Unmarshal([]byte(rgd.Annotations[annotationHistory]), &record) != nil || record.Name != rgd.Name {
		return historyRecord{}
	}
	return record
}

// restoredRecord returns a definition's record if it was written before a restore, and otherwise the zero one.
// Somebody who forces out the revision that a rollout started from has the same effect as a restore without it.
func restoredRecord(rgd *api.ResourceGraphDefinition, history revision.History) historyRecord {
	record := storedRecord(rgd)
	hasLostComplete := len(record.Revisions) > 1 && !slices.ContainsFunc(history, func(r revision.Stored) bool { return r.Number >= record.Revisions[0] && !r.Unfinished() })
	if record.UID == rgd.UID && !hasLostComplete {
		return historyRecord{}
	}
	return record
}

func (r historyRecord) newest() int64 {
	if len(r.Revisions) == 0 {
		return 0
	}
	return slices.Max(r.Revisions)
}

// missing lists the recorded revisions that are still to be restored. None is awaited once there is a later one.
func (r historyRecord) missing(history revision.History) []int64 {
	if history.Newest().Number > r.newest() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Revisions), func(number int64) bool {
		_, found := history.Find(number)
		return found
	})
}

// allowsIssue is false for a spec that was being rolled out, while its revisions
// are missing. Issued anew, it would reach every instance at once.
func (r historyRecord) allowsIssue(history revision.History, hash string) bool {
	return len(r.Revisions) < 2 || hash != r.Hash || len(r.missing(history)) == 0
}

// errAwaitingRevisions marks a wait for revisions that a backup should hold.
var errAwaitingRevisions = errors.New("the definition has lost, or was restored without, the revisions that its instances are on")

func awaitingRevisions(name string, kind graph.Kind, missing []int64) error {
	return fmt.Errorf("%w, so they are left as they are; restore the GraphRevisions numbered %v, or give every instance the current spec at once with: %s && kubectl annotate rgd %s %s-",
		errAwaitingRevisions, missing, rollout.UnspareCommand(kind), name, annotationHistory)
}

// wasRefused reports whether the current spec is an edit that the CRD did not allow in an earlier pass.
func (d snapshot) wasRefused() bool { return !d.current() && storedRecord(d.rgd).Refused == d.hash }

// checkRefusal keeps a refused edit refused while there is no CRD to compare it with.
// A CRD made from it would drop fields from the instances that a backup brings back.
func (d snapshot) checkRefusal() error {
	if !d.wasRefused() || d.crd != nil && d.crd.established {
		return nil
	}
	return fmt.Errorf("the current spec was refused before CRD %s was lost, and could take fields from restored instances; restore the CRD or the GraphRevisions, or accept the loss with: kubectl annotate rgd %s %s-",
		d.crdRef().Name, d.rgd.Name, annotationHistory)
}

// historyAnnotation returns the value that annotationHistory should have. A first
// revision needs none: issuing it anew gives the same revision under the same name.
func historyAnnotation(rgd *api.ResourceGraphDefinition, history revision.History, refused string) string {
	if len(history) == 0 || history.Newest().Number < 2 && refused == "" && storedRecord(rgd).Refused == "" {
		return ""
	}
	record := historyRecord{Name: rgd.Name, UID: rgd.UID, Hash: history.Newest().Hash, Refused: refused}
	for _, r := range history {
		if r.Number >= history.Complete() {
			record.Revisions = append(record.Revisions, r.Number)
		}
	}
	data, _ := json.Marshal(record) // it holds nothing that can fail
	return string(data)
}

// recordHistory keeps annotationHistory up to date.
func (c *Controller) recordHistory(ctx context.Context, d snapshot, v verdict) (snapshot, error) {
	var refused string
	if d.wasRefused() || !d.current() && v.refused != nil && !v.passing && d.crd.serves() && d.crd.unusable == nil {
		refused = d.hash
	}
	want := historyAnnotation(d.rgd, d.history, refused)
	if want == "" || want == d.object.Annotation(annotationHistory) || d.object.Deleting || len(d.backup.missing(d.history)) > 0 {
		return d, nil
	}
	object, err := c.annotate(ctx, d.object, map[string]*string{annotationHistory: &want})
	if err == nil {
		d.object = object
	}
	return d, err
}

// markSpared notes on each instance that a stopped rollout has not reached which revision it is kept from.
func (c *Controller) markSpared(ctx context.Context, s *state, d snapshot) error {
	// A large fleet takes several passes, so that the halt is reported and an undo is heard meanwhile.
	const batch = 50
	newest, written := d.history.Newest(), 0
	spared := rollout.Spared{Revision: newest.Number, Hash: newest.Hash}
	for _, object := range s.served.Instances() {
		_, pinned := rollout.Pin(object)
		// One that has no revision is waiting by an earlier mark, and must keep that.
		on, err := s.served.Definition().RevisionOf(object)
		if err != nil || pinned || object.Deleting || on.Hash == newest.Hash || rollout.SparedFrom(object) == spared {
			continue
		}
		if written++; written > batch {
			c.wake(d.rgd.Name)
			return nil
		}
		marked, err := c.Client.PatchMetadata(ctx, d.crd.kind.Resource(), object, kube.Manager, kube.Metadata{Annotations: map[string]*string{rollout.AnnotationSpared: new(spared.String())}})
		// After a conflict, the change that caused it starts another pass.
		if err == nil {
			s.served.Wrote(marked)
		} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// holdForLostInstances takes the deletion of the CRD in mid-rollout for the start of a restore.
// The rollout would otherwise end for want of instances, and all would come back on the new revision.
func (c *Controller) holdForLostInstances(ctx context.Context, d snapshot) (snapshot, error) {
	if !d.history.RollingOut() || d.crd != nil && !d.crd.object.Deleting || Restored(d.history.Newest(), d.rgd.UID) {
		return d, nil
	}
	newest, err := c.patchRevision(ctx, d.history.Newest(), kube.Metadata{Annotations: map[string]*string{revision.AnnotationRestored: new("true")}})
	d.history = d.history.With(newest)
	return d, err
}

// Restored reports whether a revision's rollout began under an earlier definition of the same name, or an earlier CRD.
func Restored(r revision.Stored, definition types.UID) bool {
	return r.Unfinished() && (!r.OwnedBy(definition) || r.Object.Annotation(revision.AnnotationRestored) != "")
}

// AwaitedInstances words why the rollout of a restored revision is held with so
// many instances present. It is empty once all are back.
func AwaitedInstances(rgd *api.ResourceGraphDefinition, r revision.Stored, present int) string {
	expected, err := strconv.Atoi(r.Object.Annotation(revision.AnnotationInstances))
	switch {
	case !Restored(r, rgd.UID):
		return ""
	case err != nil:
		return fmt.Sprintf("the instances were lost before revision %d had reached them all; when the restore has ended, run: weft rollout resume %s", r.Number, rgd.Name)
	case present < expected:
		return fmt.Sprintf("the instances were lost before revision %d had reached them all, and only %d of %d are back; if the rest are gone for good, run: weft rollout resume %s", r.Number, present, expected, rgd.Name)
	default:
		return ""
	}
}
