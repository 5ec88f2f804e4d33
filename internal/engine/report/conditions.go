package report

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/pkg/api"
)

// True returns a condition that holds.
func True(typ, reason, message string) api.Condition {
	return api.Condition{Type: typ, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// False returns a condition that does not hold.
func False(typ, reason, message string) api.Condition {
	return api.Condition{Type: typ, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// Unknown returns a condition that cannot be decided yet.
func Unknown(typ, message string) api.Condition {
	return api.Condition{Type: typ, Status: metav1.ConditionUnknown, Reason: api.ReasonAwaiting, Message: message}
}

// Find returns the condition of a type, or nil.
func Find(conditions []api.Condition, typ string) *api.Condition {
	if at := slices.IndexFunc(conditions, func(c api.Condition) bool { return c.Type == typ }); at >= 0 {
		return &conditions[at]
	}
	return nil
}

// Ready sums conditions up: it copies the first False one, or else the first Unknown one.
func Ready(conditions []api.Condition) api.Condition {
	for _, status := range []metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown} {
		for _, condition := range conditions {
			if condition.Status == status {
				condition.Type = api.ConditionReady
				return condition
			}
		}
	}
	return True(api.ConditionReady, api.ReasonReady, "")
}

// Stamp gives new conditions their generation and time. The time moves only
// when the status does. A condition that is kept from an earlier pass keeps both.
func Stamp(conditions, before []api.Condition, generation int64, now time.Time) {
	for n := range conditions {
		condition := &conditions[n]
		if condition.ObservedGeneration == 0 {
			condition.ObservedGeneration = generation
		}
		if !condition.LastTransitionTime.IsZero() {
			continue
		}
		condition.LastTransitionTime = metav1.NewTime(now.Truncate(time.Second))
		if earlier := Find(before, condition.Type); earlier != nil && earlier.Status == condition.Status && !earlier.LastTransitionTime.IsZero() {
			condition.LastTransitionTime = earlier.LastTransitionTime
		}
	}
}

// Truncate cuts a message to a number of bytes. It takes out the middle, since
// a message starts with the place and often ends with the cause.
func Truncate(message string, limit int) string {
	const gap = " [cut at --max-message-length] "
	if len(message) <= limit {
		return message
	}
	keep := max(limit-len(gap), 0)
	return strings.ToValidUTF8(message[:keep*2/3], "") + gap + strings.ToValidUTF8(message[len(message)-keep/3:], "")
}

// Suspended reports whether a value of api.AnnotationReconcile tells the controller to leave an instance alone.
func Suspended(annotation string) bool {
	return strings.EqualFold(annotation, "suspended") || strings.EqualFold(annotation, "disabled")
}
