package definition

import (
	"context"
	"errors"
	"time"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// snapshot is a definition and what belongs to it, as the cluster has them. It
// is a value: a phase that writes any of them returns the snapshot that follows.
type snapshot struct {
	object *kube.Object
	rgd    *api.ResourceGraphDefinition
	// hash is that of the current spec.
	hash    string
	history revision.History
	// strays are the revisions under the definition's name that are not in its history.
	strays []revision.Stored
	// crd is nil if the cluster has none.
	crd *installed
	// backup is what the definition recorded of its history in the cluster that it was restored from.
	backup historyRecord
}

// current reports whether the current spec is the newest revision.
func (d snapshot) current() bool { return d.history.Newest().Hash == d.hash }

// servedByKro reports whether kro served the current spec without storing it, as it did before v0.9.
func (d snapshot) servedByKro() bool {
	return len(d.history) == 0 && d.crd != nil && d.crd.servedByKroFor == d.rgd.UID
}

// kind returns the kind that the definition has been accepted for, or else asks for.
func (d snapshot) kind() graph.Kind {
	if len(d.history) > 0 {
		return d.history.Newest().Kind
	}
	return frontend.InstanceKind(d.rgd)
}

// reconcile runs the phases over one definition. A phase that fails does not
// stop the later ones, so that instances are served and the status says what is wrong.
func (c *Controller) reconcile(ctx context.Context, name string) error {
	s := c.stateOf(name)
	object := c.definitions.Get("", name)
	if object == nil || object.Deleting && !kube.HasFinalizer(object) {
		defer c.forget(name)
		return c.releaseRevisions(ctx, s)
	}
	if !c.Shards.isPrimary() {
		return c.follow(ctx, s, object)
	}
	// A process that starts to lead is woken again, so one answer holds for the whole pass.
	leading := c.leading.Load()
	object, err := c.claim(ctx, s, object, leading)
	if object == nil {
		return err
	}
	d, err := c.load(ctx, s, object)
	if err != nil {
		return err
	}
	graphs, lookupErr := c.compilersFor(ctx, s, d)
	if !leading {
		c.serve(s, d, graphs, false)
		return lookupErr
	}

	d, holdErr := c.holdForLostInstances(ctx, d)
	d, disownErr := c.disownCRD(ctx, d)
	d, webhookErr := c.pointAtWebhook(ctx, d)
	d, verdict, acceptErr := c.accept(ctx, d, graphs)
	s.crd = d.crd
	c.serve(s, d, graphs, !verdict.accepted())
	d, shareErr := c.dropStrangeShares(ctx, d)
	d, progress, rollErr := c.roll(ctx, s, d, verdict)
	c.serve(s, d, graphs, !verdict.accepted())
	migration, migrateErr := c.migrate(ctx, s, d)
	d, recordErr := c.recordHistory(ctx, d, verdict)
	tidyErr := c.tidyRevisions(ctx, s, d, graphs)
	retry := errors.Join(lookupErr, holdErr, disownErr, webhookErr, acceptErr, shareErr, rollErr, migrateErr, recordErr, tidyErr)

	var blockers string
	if d.object.Deleting {
		if disownErr != nil {
			return retry // the garbage collector would take the CRD with the definition
		}
		if blockers, err = c.finalize(ctx, s, d); blockers == "" {
			return errors.Join(err, retry)
		}
		c.serve(s, d, graphs, !verdict.accepted())
	}
	found := c.gather(ctx, s, d, graphs)
	found.verdict, found.rollout, found.migration, found.blockers = verdict, progress, migration, blockers
	return errors.Join(c.saveStatus(ctx, s, d, found, retry != nil), retry)
}

// load decodes the definition and its revisions, and finds its CRD.
func (c *Controller) load(ctx context.Context, s *state, object *kube.Object) (snapshot, error) {
	d := snapshot{object: object, rgd: &api.ResourceGraphDefinition{}}
	if err := object.Decode(d.rgd); err != nil {
		return d, err
	}
	revisions, err := s.readRevisions()
	if err != nil {
		return d, err
	}
	d.history = revision.HistoryOf(d.rgd, revisions)
	d.hash, d.backup = revision.Hash(d.rgd.Spec), restoredRecord(d.rgd, d.history)
	for _, r := range revisions {
		if own, _ := d.history.Find(r.Number); own.Object != r.Object {
			d.strays = append(d.strays, r)
		}
	}
	s.interests.add(d.crdRef().Name)
	if d.crd, err = c.observeCRD(ctx, d, s.crd); err == nil {
		s.crd = d.crd
	}
	return d, err
}

// serve hands the revisions to the instances' reconciler. refused says that the
// current spec is not accepted, so that it is no use to wait for a first revision.
func (c *Controller) serve(s *state, d snapshot, graphs compilers, refused bool) {
	if s.served != nil && (!d.crd.serves() || s.served.Definition().Kind != d.crd.kind) {
		s.stopServing()
	}
	if !d.crd.serves() {
		return
	}
	history := d.history
	if len(d.backup.missing(history)) > 0 {
		history = nil // a part of a history would put instances on the wrong revision
	}
	definition := Serving(d.rgd, history)
	definition.Kind = d.crd.kind
	for _, r := range history {
		served := definition.Revisions[r.Number]
		served.Compiler = graphs.of(r)
		definition.Revisions[r.Number] = served
	}
	s.attention.Store(int64(attention(d, c.MaxRevisions)))
	switch {
	case s.served != nil:
		s.served.Update(definition)
	case len(history) > 0 || refused:
		// Without a revision, instances can still say why nothing happens, and be deleted.
		key := keyOf(d.rgd.Name)
		s.served = c.Instances.Serve(definition, func(urgent bool) {
			if urgent {
				c.wake(key.Kind)
			} else if delay := s.attention.Load(); delay != 0 {
				c.queue.AddAfter(key, time.Duration(delay))
			}
		})
	}
}

// attention returns how soon a definition looks again when one of its instances
// changes, or 0 for never. The delay gathers many changes into one write of the status.
func attention(d snapshot, maxRevisions int) time.Duration {
	switch {
	case d.object.Deleting || d.history.RollingOut():
		return 100 * time.Millisecond
	case d.rgd.Spec.Rollout != nil || len(d.history) > maxRevisions:
		return 2 * time.Second
	default:
		return 0
	}
}
