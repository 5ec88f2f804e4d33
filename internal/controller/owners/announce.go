package owners

import (
	"cmp"
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

func (p *Pass) event(kind, reason, message string) { p.eventIn(p.key.Namespace, kind, reason, message) }

// eventIn sends an Event about the owner. Without a namespace it is stored in the namespace default.
func (p *Pass) eventIn(namespace, kind, reason, message string) {
	served := p.served.kind
	subject := &corev1.ObjectReference{APIVersion: served.GroupVersion().String(), Kind: served.Kind.Kind, Namespace: namespace, Name: p.key.Name, UID: p.memory.uid}
	p.served.reconciler.config.Events.Event(subject, kind, reason, message)
}

// announce counts the writes of a pass, and sends its Events.
func (p *Pass) announce(ctx context.Context, result engine.Result) {
	for _, change := range result.Changes {
		if change.When == engine.Done {
			p.served.reconciler.config.Metrics.ChildWrites.WithLabelValues(p.served.label, string(change.Action)).Inc()
		}
	}
	isNamespaceGoing := sync.OnceValue(func() bool { return p.isNamespaceGoing(ctx) })
	for _, event := range result.Events {
		switch message := p.Clean(result)(event.Message); {
		case !event.Warning:
			p.event(corev1.EventTypeNormal, event.Reason, message)
		case p.IsDeleted() && isNamespaceGoing():
			// The server refuses new Events there, and this may be the only word of what was left behind.
			p.eventIn("", corev1.EventTypeWarning, event.Reason, "in namespace "+p.key.Namespace+": "+message)
			p.served.log(p.key).Warn("a namespace's deletion has cut a cleanup short", "reason", event.Reason, "message", message)
		default:
			p.event(corev1.EventTypeWarning, event.Reason, message)
		}
	}
}

// isNamespaceGoing reports whether the owner's namespace is being deleted, or is gone.
func (p *Pass) isNamespaceGoing(ctx context.Context) bool {
	if p.key.Namespace == "" {
		return false
	}
	namespace, err := p.Client.Get(ctx, kube.Ref{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: p.key.Namespace})
	return apierrors.IsNotFound(err) || err == nil && namespace.Deleting
}

// announceProblem sends an Event and logs a line for a problem that somebody has to act on, once.
func (p *Pass) announceProblem(verdict report.Problem, result engine.Result, failure error) {
	reason, message := api.ReasonFailed, ""
	if verdict.Reason == api.ReasonDeletionUnconfirmed || verdict.Reason == api.ReasonAwaitingRestore {
		reason = verdict.Reason
	}
	stuckDeletion := verdict.State == api.InstanceDeleting && (failure != nil || verdict.Reason != api.ReasonUnderDeletion)
	if reason != api.ReasonFailed || verdict.State == api.InstanceError || result.TakeoverHeld || stuckDeletion {
		message = p.Clean(result)(verdict.Message)
	}
	if message != "" && message != p.memory.status.announced {
		p.event(corev1.EventTypeWarning, reason, message)
		line := "an instance is stuck"
		if p.served.kind.isGraph() {
			line = "a Graph is stuck"
		}
		p.served.log(p.key).Warn(line, "cause", message)
	}
	p.memory.status.announced = message
}

// announceTransitions tells how a status that has just been written differs from the one before.
func (p *Pass) announceTransitions(before, after api.InstanceStatus) {
	config := p.served.reconciler.config
	if before.State != after.State {
		config.Metrics.InstanceTransitions.WithLabelValues(p.served.label, string(before.State), string(after.State)).Inc()
	}
	if !config.ConditionEvents {
		return
	}
	for _, condition := range after.Conditions {
		was := cmp.Or(report.Find(before.Conditions, condition.Type), &api.Condition{Status: "none"}).Status
		kind := corev1.EventTypeWarning
		if condition.Status == metav1.ConditionTrue && condition.Type != api.ConditionStalled {
			kind = corev1.EventTypeNormal
		}
		if was != condition.Status {
			p.event(kind, condition.Type, string(was)+" -> "+string(condition.Status)+": "+condition.Reason)
		}
	}
}

// count keeps the gauge of owners by state. An empty state takes the owner out.
func (s *Served) count(memory *memory, state api.InstanceState) {
	gauge := s.reconciler.config.Metrics.Instances
	if memory.counted == state {
		return
	}
	if memory.counted != "" {
		gauge.WithLabelValues(s.label, string(memory.counted)).Dec()
	}
	if memory.counted = state; state != "" {
		gauge.WithLabelValues(s.label, string(state)).Inc()
	}
}
