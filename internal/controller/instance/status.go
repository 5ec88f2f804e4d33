package instance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/pkg/api"
)

// A refused status is tried again after this long, and then twice as long each time.
// The schema or the policy that refused it can change without an event for the instance.
const (
	firstRefusalDelay = time.Second
	maxRefusalDelay   = 5 * time.Minute
)

// refusal is the server's answer to some of the author's status fields.
type refusal struct {
	fields owners.Hash
	err    error
	at     time.Time
	delay  time.Duration
}

// report writes the status. Where the server refuses one of the author's fields, it writes the rest.
func (p *pass) report(ctx context.Context, result engine.Result, failure error) error {
	found := result.Report()
	found.Generation, found.Revision, found.Now, found.Clean = p.Object().Generation, p.revision.Number, time.Now(), p.Clean(result)
	if p.revision.compiled != nil {
		found.DefinesStatus = p.revision.compiled.DefinesStatus
	}
	write := func(found report.Pass) error { return p.writeStatus(ctx, found, result, failure) }
	if found.Outcome == nil {
		return write(found)
	}

	earlier, delay := p.refusal, firstRefusalDelay
	if earlier != nil && earlier.fields == owners.HashOf(found.Outcome.Status) {
		if left := earlier.delay - time.Since(earlier.at); left > 0 {
			p.RequeueAfter(left)
			return write(withoutRefused(found, earlier.err))
		}
		delay = min(2*earlier.delay, maxRefusalDelay)
	}
	err := write(found)
	if p.refusal = nil; !apierrors.IsInvalid(err) && !apierrors.IsRequestEntityTooLargeError(err) && (err == nil || !strings.Contains(err.Error(), "too large")) {
		return err
	}
	p.refusal = &refusal{fields: owners.HashOf(found.Outcome.Status), err: err, at: time.Now(), delay: delay}
	p.RequeueAfter(delay)
	return write(withoutRefused(found, err))
}

// withoutRefused leaves out the author's fields that the server has named, or else all of them.
func withoutRefused(found report.Pass, refusal error) report.Pass {
	outcome := *found.Outcome
	outcome.Status = maps.Clone(outcome.Status)
	for _, cause := range apply.Causes(refusal) {
		field := strings.TrimPrefix(cause.Field, "status.")
		delete(outcome.Status, field[:strings.IndexAny(field+".", ".[")])
	}
	if len(outcome.Status) == len(found.Outcome.Status) {
		outcome.Status = nil
	}
	found.Outcome = &outcome
	found.Problem = report.Stuck(api.ConditionResourcesReady, api.ReasonNotReady,
		fmt.Errorf("the API server refused a status field that the definition computes: %s", apply.Reason(refusal)))
	return found
}

func (p *pass) writeStatus(ctx context.Context, found report.Pass, result engine.Result, failure error) error {
	previous := owners.StatusOf(p.Object())
	status := owners.Status{
		Verdict: found.Verdict(), Previous: previous, Next: report.Status(found, previous), Read: report.Read,
		IsKept: found.DefinesStatus != nil && !found.DefinesStatus("graph"),
	}
	if found.Outcome != nil || found.Resources != nil {
		status.Resources = found.Graph(report.GraphOf(p.Object()))
	}
	p.noteProgress(found.Revision, status.Verdict, result)
	return p.WriteStatus(ctx, status, result, failure)
}

// noteProgress tells the rollout, if there is one, where the instance stands.
func (p *pass) noteProgress(revision int64, verdict report.Problem, result engine.Result) {
	progress := &rollout.Progress{
		Revision: revision, Generation: p.Object().Generation,
		Ready: verdict.State == api.InstanceActive, Stale: result.Stale != "", Message: p.Clean(result)(cmp.Or(verdict.Message, result.Stale)),
		Failed:      verdict.State == api.InstanceError && (verdict.Reason == api.ReasonResourceFailed || verdict.Reason == api.ReasonReadyTimeout),
		Unconfirmed: verdict.Reason == api.ReasonDeletionUnconfirmed,
	}
	if r := p.revision; !progress.Ready && r.newest != nil {
		progress.Outgrown = p.misfit || r.compiled.LosesFieldsTo(r.newest)
	}
	last := p.progress.Load()
	if last != nil && last.Revision == progress.Revision {
		progress.LastReady = last.LastReady
		if last.Ready && !last.Stale && (!progress.Ready || progress.Stale) {
			progress.LastReady = time.Now()
		}
	}
	if last == nil || *last != *progress {
		p.progress.Store(progress)
		p.changed(false)
	}
}
