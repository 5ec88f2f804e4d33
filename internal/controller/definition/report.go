package definition

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A CRD is usually served within moments, so a wait is reported only after this long.
const pendingGrace = 5 * time.Second

// gather returns the findings that do not come from a phase.
func (c *Controller) gather(ctx context.Context, s *state, d snapshot, graphs compilers) findings {
	found := findings{
		compiled: graphs.current.compile(ctx), lastIssued: d.lastIssued(),
		newest: d.history.Newest().Number, current: d.current(), rollingOut: d.history.RollingOut(),
	}
	if len(d.history) > 0 {
		_, found.broken = graphs.of(d.history.Newest()).Graph(ctx)
	}
	if !d.object.Deleting {
		_, found.absent = c.Shards.followers(d.object)
	}
	if !d.crd.serves() {
		found.unservedCRD = d.crdRef().Name
	}
	if s.served != nil {
		found.serving, found.listErr = true, s.served.Err()
	}
	return found
}

// saveStatus writes the definition's status if it differs, and then tells of the change.
// retrying says that a request of this pass has failed.
func (c *Controller) saveStatus(ctx context.Context, s *state, d snapshot, found findings, retrying bool) error {
	now := time.Now()
	status, recheck := statusFor(d.rgd, found, c.MessageLength, now)
	if recheck > 0 {
		c.queue.AddAfter(keyOf(d.rgd.Name), recheck)
	}
	// Neither a wait nor a failed request should unsettle those who watch the state.
	ready := report.Find(status.Conditions, api.ConditionReady)
	if ready.Status == metav1.ConditionUnknown || ready.Status == metav1.ConditionFalse && retrying {
		s.pendingSince = cmp.Or(s.pendingSince, now)
		if left := pendingGrace - now.Sub(s.pendingSince); left > 0 {
			c.queue.AddAfter(keyOf(d.rgd.Name), left)
			return nil
		}
	} else {
		s.pendingSince = time.Time{}
	}
	c.measure(d.rgd.Name, status)
	if equality.Semantic.DeepEqual(d.rgd.Status, status) || ctx.Err() != nil {
		return nil
	}
	next := *d.rgd
	next.ResourceVersion, next.Status = d.object.ResourceVersion, status
	object, err := c.Client.UpdateStatus(ctx, kube.RefTo(api.Definitions, d.object), &next)
	if err != nil {
		return err
	}
	c.definitions.Wrote(object)
	c.announce(d.rgd, status)
	return nil
}

func (c *Controller) measure(name string, status api.DefinitionStatus) {
	c.Metrics.DefinitionActive.WithLabelValues(name).Set(oneIf(status.State == api.DefinitionActive))
	rollout := status.Rollout
	if rollout == nil {
		c.Metrics.ForgetRollout(name)
		return
	}
	for _, state := range []api.RolloutState{api.RolloutProgressing, api.RolloutWaiting, api.RolloutPaused, api.RolloutHalted, api.RolloutComplete} {
		c.Metrics.RolloutState.WithLabelValues(name, string(state)).Set(oneIf(state == rollout.State))
	}
	for count, value := range map[string]int32{"total": rollout.Total, "updated": rollout.Updated, "ready": rollout.Ready, "inFlight": rollout.InFlight, "pinned": rollout.Pinned} {
		c.Metrics.RolloutInstances.WithLabelValues(name, count).Set(float64(value))
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// announce tells of a status that has just been written.
func (c *Controller) announce(rgd *api.ResourceGraphDefinition, after api.DefinitionStatus) {
	if rgd.Status.State != after.State {
		c.Metrics.DefinitionTransitions.WithLabelValues(rgd.Name, string(rgd.Status.State), string(after.State)).Inc()
		c.Log.Info("a definition changed state", "definition", rgd.Name, "state", after.State)
	}
	if rolloutChanged(rgd.Status.Rollout, after.Rollout) {
		c.Log.Info("a rollout changed state", "definition", rgd.Name, "revision", after.Rollout.Revision, "state", after.Rollout.State)
	}
	subject := &corev1.ObjectReference{APIVersion: api.GroupVersion.String(), Kind: api.DefinitionKind, Name: rgd.Name, UID: rgd.UID}
	for _, e := range eventsFor(rgd.Status, after) {
		c.Events.Event(subject, e.typ, e.reason, report.Truncate(e.message, c.MessageLength))
	}
}

type event struct{ typ, reason, message string }

// eventsFor returns the Events that a change of status calls for.
func eventsFor(before, after api.DefinitionStatus) (events []event) {
	was := cmp.Or(report.Find(before.Conditions, api.ConditionReady), &api.Condition{})
	if ready := report.Find(after.Conditions, api.ConditionReady); after.State == api.DefinitionInactive && ready.Status == metav1.ConditionFalse && ready.Message != was.Message {
		events = append(events, event{corev1.EventTypeWarning, ready.Reason, ready.Message})
	}
	// There is one Event for all new warnings, since an object may have only a few Events in a row.
	if fresh := slices.DeleteFunc(slices.Clone(after.Warnings), func(w string) bool { return slices.Contains(before.Warnings, w) }); len(fresh) > 0 {
		message := fresh[0]
		if after.WarningCount > 1 {
			message += fmt.Sprintf(" (and %d more in status.warnings)", after.WarningCount-1)
		}
		events = append(events, event{corev1.EventTypeWarning, "LikelyMistake", message})
	}
	if rollout := after.Rollout; rolloutChanged(before.Rollout, rollout) {
		e := event{corev1.EventTypeNormal, "Rollout" + string(rollout.State), fmt.Sprintf("revision %d is on %d of %d instances", rollout.Revision, rollout.Updated, rollout.Total)}
		switch rollout.State {
		case api.RolloutHalted:
			e.typ, e.message = corev1.EventTypeWarning, rollout.Message
		case api.RolloutWaiting:
			e.message += "; " + rollout.Message
		default:
		}
		events = append(events, e)
	}
	return events
}

func rolloutChanged(before, after *api.RolloutStatus) bool {
	return after != nil && (before == nil || after.State != before.State || after.Revision != before.Revision)
}
