package report

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// GraphPass is what one pass over a Graph found.
type GraphPass struct {
	Pass
	// Unaccepted has the mistakes in the spec, if there are any. With Undecided, it says why the spec could not be checked.
	Unaccepted, Warnings string
	Undecided            bool
	// Failed says that a request has failed.
	Failed bool
}

// Verdict is that of Pass, in a Graph's reasons.
func (p GraphPass) Verdict() Problem {
	verdict := p.Pass.Verdict()
	verdict.Condition = api.ConditionResourcesConverged
	switch {
	case verdict.Reason == api.ReasonResolutionFailed && p.Undecided:
		verdict.Reason, verdict.State = api.ReasonDataPending, api.InstanceInProgress
	case verdict.Reason == api.ReasonResolutionFailed:
		verdict.Condition, verdict.Reason = api.ConditionAccepted, api.ReasonGraphInvalid
	case verdict.Reason == api.ReasonUnderDeletion && p.Failed:
		verdict.Reason = api.ReasonDeleteFailed
	case verdict.Reason == api.ReasonManagementFailed, verdict.Reason == api.ReasonNotReady && verdict.State == api.InstanceError:
		verdict.Reason = api.ReasonApplyFailed
	case verdict.Reason == api.ReasonNotReady:
		verdict.Reason = api.ReasonWaitingForReadiness
	}
	return verdict
}

// Conditions returns those of a Graph whose conditions are now before.
func (p GraphPass) Conditions(before []api.Condition) []api.Condition {
	verdict := p.Verdict()
	accepted := True(api.ConditionAccepted, api.ReasonCompiled, p.Warnings)
	converged := False(api.ConditionResourcesConverged, verdict.Reason, p.clean(verdict.Message))
	switch {
	case p.Undecided:
		// An earlier verdict stays with its generation, which is how a spec is known to have been accepted.
		accepted = *cmp.Or(Find(before, api.ConditionAccepted), new(Unknown(api.ConditionAccepted, p.Unaccepted)))
	case p.Unaccepted != "":
		accepted = False(api.ConditionAccepted, api.ReasonGraphInvalid, p.Unaccepted)
	}
	cause := converged
	switch {
	case verdict.State == api.InstanceActive:
		converged, cause = True(converged.Type, api.ReasonApplied, ""), True("", api.ReasonReady, "")
	case verdict.Condition == api.ConditionAccepted:
		converged, cause = Unknown(converged.Type, "nothing is applied or removed until the Graph is accepted"), accepted
	}
	conditions := []api.Condition{accepted, converged}
	if verdict.State == api.InstanceError {
		conditions = append(conditions, True(api.ConditionStalled, cause.Reason, cause.Message))
	}
	cause.Type = api.ConditionReady
	conditions = append(conditions, cause)
	Stamp(conditions, before, p.Generation, p.Now)
	return conditions
}

// StatusOfGraph returns the status of a Graph.
func StatusOfGraph(object *kube.Object) (status api.GraphObjectStatus) {
	if raw := gjson.Get(object.JSON(), "status"); raw.IsObject() {
		_ = json.Unmarshal([]byte(raw.Raw), &status) // the CRD's schema has the same types
	}
	return status
}

// ReadGraph is Read for a Graph. That stores no state, so its conditions have to tell.
func ReadGraph(status map[string]any) api.InstanceStatus {
	read := Read(status)
	switch ready := Find(read.Conditions, api.ConditionReady); {
	case ready == nil:
	case ready.Status == metav1.ConditionTrue:
		read.State = api.InstanceActive
	case ready.Reason == api.ReasonUnderDeletion || ready.Reason == api.ReasonDeleteFailed:
		read.State = api.InstanceDeleting
	case Find(read.Conditions, api.ConditionStalled) != nil:
		read.State = api.InstanceError
	default:
		read.State = api.InstanceInProgress
	}
	return read
}
