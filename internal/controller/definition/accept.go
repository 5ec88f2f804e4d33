package definition

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// verdict says what became of the current spec.
type verdict struct {
	// invalid says why it does not compile.
	invalid error
	// refused says why its CRD cannot be had.
	refused error
	// unissued says why it has no revision, although it is neither invalid nor refused.
	unissued error
	// passing says that the cause is a failed request, which is tried again.
	passing bool
}

func (v verdict) accepted() bool { return v.invalid == nil && v.refused == nil && v.unissued == nil }

// accept brings the CRD up to the current spec, and only then issues its
// revision. A spec that fails either step changes nothing for instances.
func (c *Controller) accept(ctx context.Context, d snapshot, graphs compilers) (_ snapshot, v verdict, retry error) {
	result := graphs.current.compile(ctx)
	if v.invalid = errors.Join(result.err, rollout.Validate(d.rgd.Spec.Rollout)); v.invalid == nil {
		d, v, retry = c.install(ctx, d, result.graph)
	} else if errors.Is(result.err, owners.ErrLookup) {
		retry = result.err
	}
	// The API server will refuse an invalid CRD every time.
	v.passing = retry != nil && !apierrors.IsInvalid(retry)
	if missing := d.backup.missing(d.history); len(missing) > 0 && v.unissued == nil {
		v.unissued = awaitingRevisions(d.rgd.Name, d.kind(), missing)
	} else if len(d.history) > 0 && (v.invalid != nil || v.refused != nil) {
		if g, err := graphs.of(d.history.Newest()).Graph(ctx); err == nil {
			kept := c.keepCRD(ctx, d, g)
			d.crd, retry = kept.crd, errors.Join(retry, kept.retry)
		}
	}
	return d, v, retry
}

// install stores the CRD and the revision of a spec that compiles.
func (c *Controller) install(ctx context.Context, d snapshot, g *frontend.Definition) (_ snapshot, v verdict, retry error) {
	d.rgd = revision.WithImports(d.rgd, g.ImportedTypes())
	tolerance := ToleranceFor(d.rgd, d.history, d.servedByKro())
	// What kro served is stored first, and whatever becomes of its CRD. Writing
	// the CRD takes away the only sign that the spec has been accepted before.
	if d.servedByKro() && d.crd.serves() {
		if d, v.unissued = c.issue(ctx, d); v.unissued != nil {
			return d, v, v.unissued
		}
	}
	if v.refused = cmp.Or(CheckKind(d.rgd, d.kind()), d.checkRefusal()); v.refused != nil {
		return d, v, nil
	}
	result := c.installCRD(ctx, d, g, tolerance)
	d.crd, v.refused = result.crd, result.refused
	if v.refused == nil && d.crd.serves() && !d.current() && d.backup.allowsIssue(d.history, d.hash) {
		d, v.unissued = c.issue(ctx, d)
	}
	return d, v, errors.Join(result.retry, v.unissued)
}

// lastIssued returns the highest revision number that has been used under the definition's name.
func (d snapshot) lastIssued() int64 {
	number := max(d.rgd.Status.LastIssuedRevision, d.history.Newest().Number)
	for _, r := range d.strays {
		number = max(number, r.Number)
	}
	return number
}

// nextRevision returns the revision of the current spec.
func nextRevision(d snapshot) *revision.GraphRevision {
	number := d.lastIssued() + 1
	if d.backup.Hash == d.hash && d.backup.newest() >= number {
		// This is the backup's own newest revision over again, and that had reached every instance.
		return revision.New(d.rgd, d.backup.newest())
	}
	next := revision.New(d.rgd, max(number, d.backup.newest()+1))
	// A rollout needs a revision that instances can safely stay on meanwhile.
	if complete, found := d.history.Find(d.history.Complete()); d.rgd.Spec.Rollout != nil && found && !complete.Unfinished() {
		next.Annotations = map[string]string{revision.AnnotationUnfinished: "true"}
	}
	return next
}

func (c *Controller) issue(ctx context.Context, d snapshot) (snapshot, error) {
	next := nextRevision(d)
	object, err := c.Client.Create(ctx, kube.Ref{Resource: api.Revisions}, next)
	if err != nil {
		return d, fmt.Errorf("cannot store revision %d: %w", next.Spec.Revision, err)
	}
	c.revisions.Wrote(object)
	r, err := revision.Read(object)
	if err != nil {
		return d, err
	}
	d.history, d.crd = d.history.With(r), d.crd.readAs(r.Kind.Version)
	c.Metrics.RevisionsIssued.Inc()
	c.Log.Info("issued a revision", "definition", d.rgd.Name, "revision", r.Number)
	return d, nil
}
