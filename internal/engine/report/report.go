// Package report turns what a pass found into an object's status. It does no I/O.
package report

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Pass is what one pass over an instance found.
type Pass struct {
	Generation, Revision int64
	Now                  time.Time
	// DefinesStatus reports whether the author defines a status field. It is nil if there is no program to tell.
	DefinesStatus func(field string) bool
	// Outcome is nil if the graph was not walked. The author's fields and
	// conditions then stay as they were.
	Outcome *graph.Outcome
	// Problem is anything that the walk could not see.
	Problem *Problem
	// Resources replace the entries of status.graph when there is no Outcome.
	Resources []api.ResourceStatus
	// Record is as in api.GraphStatus.
	Record string
	// Clean, if set, is applied to every message.
	Clean func(string) string
}

// Problem keeps an instance from being Ready.
type Problem struct {
	// Condition is the built-in condition that reports it, with Reason and Message.
	Condition, Reason, Message string
	// State is empty to leave the state as it was.
	State api.InstanceState
}

// Stuck returns a problem that needs somebody to act.
func Stuck(condition, reason string, err error) *Problem {
	return &Problem{Condition: condition, Reason: reason, Message: err.Error(), State: api.InstanceError}
}

// Waiting returns a problem that is no failure.
func Waiting(reason, message string) *Problem {
	return &Problem{Condition: api.ConditionResourcesReady, Reason: cmp.Or(reason, api.ReasonNotReady), Message: message, State: api.InstanceInProgress}
}

// graphPrefix starts the JSON of every Graph.
var graphPrefix = `{"apiVersion":"` + api.GroupVersion.String() + `","kind":"` + api.GraphKind + `",`

// GraphOf returns the field graph of an instance's status, or nil if it has none or
// the author has defined another. A Graph has the same under other names.
func GraphOf(instance *kube.Object) *api.GraphStatus {
	if strings.HasPrefix(instance.JSON(), graphPrefix) {
		if status := StatusOfGraph(instance); len(status.Nodes) > 0 || status.Record != "" {
			return &api.GraphStatus{Resources: status.Nodes, Record: status.Record}
		}
		return nil
	}
	status := &api.GraphStatus{}
	if raw := gjson.Get(instance.JSON(), "status.graph"); !raw.IsObject() || json.Unmarshal([]byte(raw.Raw), status) != nil {
		return nil
	}
	return status
}

// Resources returns what an instance's status says of each resource.
func Resources(instance *kube.Object) []api.ResourceStatus {
	return cmp.Or(GraphOf(instance), &api.GraphStatus{}).Resources
}

// Status returns the whole status of an instance whose status is now previous.
func Status(pass Pass, previous map[string]any) map[string]any {
	before := Read(previous)
	ours := api.InstanceStatus{ObservedGeneration: pass.Generation, Graph: pass.Graph(before.Graph)}
	verdict := pass.Verdict()
	ours.State = cmp.Or(verdict.State, before.State, api.InstanceInProgress)
	ours.Conditions = pass.conditions(verdict, before.Conditions)
	for n := range ours.Conditions {
		ours.Conditions[n].Message = pass.clean(ours.Conditions[n].Message)
	}
	Stamp(ours.Conditions, before.Conditions, pass.Generation, pass.Now)

	status := map[string]any{}
	if pass.Outcome != nil {
		maps.Copy(status, pass.Outcome.Status)
	} else {
		maps.Copy(status, previous)
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&ours) // a plain struct always converts
	for name, value := range fields {
		if pass.mayWrite(name, previous) {
			status[name] = value
		}
	}
	return status
}

// mayWrite keeps us from a field that the author has defined.
func (p Pass) mayWrite(field string, previous map[string]any) bool {
	switch {
	case field == "state" || field == "conditions":
		return true
	case p.DefinesStatus != nil:
		return !p.DefinesStatus(field)
	default:
		// Without the graph, only the type of what is there can tell.
		_, isNumber := previous[field].(int64)
		return field == "observedGeneration" && isNumber
	}
}

// Read returns Weft's part of an instance's status. It skips a field to which
// the author has given another type.
func Read(status map[string]any) api.InstanceStatus {
	state, _ := status["state"].(string)
	generation, _ := status["observedGeneration"].(int64)
	ours := api.InstanceStatus{State: api.InstanceState(state), ObservedGeneration: generation}
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		if condition := decode[api.Condition](item); condition != nil {
			ours.Conditions = append(ours.Conditions, *condition)
		}
	}
	ours.Graph = decode[api.GraphStatus](status["graph"])
	return ours
}

func decode[T any](value any) *T {
	object, isObject := value.(map[string]any)
	decoded := new(T)
	if !isObject || runtime.DefaultUnstructuredConverter.FromUnstructured(object, decoded) != nil {
		return nil
	}
	return decoded
}

// Verdict returns the state of the instance with its root cause. A failure goes before a wait.
func (p Pass) Verdict() Problem {
	switch {
	case p.Problem != nil && (p.Outcome == nil || p.Problem.State == api.InstanceError || p.Outcome.State != api.InstanceError):
		return *p.Problem
	case p.Outcome.State == api.InstanceActive:
		return Problem{State: api.InstanceActive}
	default:
		return Problem{Condition: api.ConditionResourcesReady, Reason: cmp.Or(p.Outcome.Reason, api.ReasonNotReady), Message: p.Outcome.Message, State: p.Outcome.State}
	}
}

func (p Pass) clean(message string) string {
	if p.Clean == nil {
		return message
	}
	return p.Clean(message)
}

// graphMessageBytes bounds the messages of all resources together, so that the instance still fits into etcd.
const graphMessageBytes = 256 << 10

// Graph returns the field graph of the status. before is what that was, or nil.
func (p Pass) Graph(before *api.GraphStatus) *api.GraphStatus {
	if p.Outcome == nil && p.Resources == nil {
		return cmp.Or(before, &api.GraphStatus{Revision: p.Revision})
	}
	status := &api.GraphStatus{Revision: p.Revision, Record: p.Record, Resources: slices.Clone(p.Resources)}
	if p.Outcome != nil {
		status.Variant = p.Outcome.Variant
		for _, result := range p.Outcome.Resources {
			status.Resources = append(status.Resources, result.ResourceStatus)
		}
	} else if before != nil {
		status.Revision, status.Variant = before.Revision, before.Variant
	}
	for n := range status.Resources {
		status.Resources[n].Message = Truncate(p.clean(status.Resources[n].Message), graphMessageBytes/len(status.Resources))
	}
	return status
}

var builtInTypes = []string{api.ConditionInstanceManaged, api.ConditionGraphResolved, api.ConditionResourcesReady, api.ConditionStalled, api.ConditionReconciling, api.ConditionReady}

func isBuiltIn(condition api.Condition) bool { return slices.Contains(builtInTypes, condition.Type) }

func (p Pass) conditions(verdict Problem, before []api.Condition) []api.Condition {
	wereAuthors := len(before) > 0 && Find(before, api.ConditionInstanceManaged) == nil
	switch {
	case p.Outcome != nil && p.Outcome.OwnConditions:
		return p.authors(verdict, before, wereAuthors)
	case p.Outcome != nil:
		return append(slices.DeleteFunc(slices.Clone(p.Outcome.Conditions), isBuiltIn), builtIn(verdict)...)
	case wereAuthors && verdict.Condition == api.ConditionResourcesReady && verdict.State != api.InstanceError:
		kept := slices.DeleteFunc(slices.Clone(before), func(c api.Condition) bool { return c.Type == verdict.Condition })
		return append(kept, verdict.condition())
	default:
		return append(slices.DeleteFunc(slices.Clone(before), isBuiltIn), builtIn(verdict)...)
	}
}

// authors returns the conditions that the author built. A problem that their
// expressions cannot see is put beside them.
func (p Pass) authors(verdict Problem, before []api.Condition, wereAuthors bool) []api.Condition {
	conditions := slices.Clone(p.Outcome.Conditions)
	for n := range conditions {
		conditions[n].Reason = p.clean(conditions[n].Reason)
	}
	if p.Problem != nil && Find(conditions, verdict.Condition) == nil {
		conditions = append(conditions, verdict.condition())
	}
	for _, earlier := range before {
		ours := isBuiltIn(earlier) && (earlier.Type != api.ConditionReady || !wereAuthors)
		if p.Outcome.ConditionsIncomplete && !ours && Find(conditions, earlier.Type) == nil && !slices.Contains(p.Outcome.ClashingConditions, earlier.Type) {
			conditions = append(conditions, earlier)
		}
	}
	return withVerdict(conditions, verdict)
}

// withVerdict adds the condition by which kstatus, Flux and Argo CD know that an instance is
// failed or unfinished. An author's conditions may say nothing of that, or say the opposite.
func withVerdict(conditions []api.Condition, verdict Problem) []api.Condition {
	abnormal := map[api.InstanceState]string{api.InstanceError: api.ConditionStalled, api.InstanceInProgress: api.ConditionReconciling}[verdict.State]
	if ready := Find(conditions, api.ConditionReady); abnormal == "" || abnormal == api.ConditionReconciling && ready != nil && ready.Status == metav1.ConditionFalse {
		return conditions
	}
	// kstatus goes by the first of the two that is True.
	conditions = slices.DeleteFunc(conditions, func(c api.Condition) bool {
		return c.Type == abnormal || c.Type == api.ConditionReconciling && c.Status == metav1.ConditionTrue
	})
	return append(conditions, True(abnormal, verdict.Reason, verdict.Message))
}

func (p Problem) condition() api.Condition {
	condition := False(p.Condition, p.Reason, p.Message)
	if p.Reason == api.ReasonUnderDeletion {
		condition.Status = metav1.ConditionUnknown
	}
	return condition
}

func builtIn(verdict Problem) []api.Condition {
	conditions := []api.Condition{
		True(api.ConditionInstanceManaged, api.ReasonManaged, ""),
		True(api.ConditionGraphResolved, api.ReasonResolved, ""),
		True(api.ConditionResourcesReady, api.ReasonAllResourcesReady, ""),
	}
	if at := slices.Index(builtInTypes, verdict.Condition); at >= 0 {
		conditions[at] = verdict.condition()
		for later := at + 1; later < len(conditions); later++ {
			conditions[later] = Unknown(conditions[later].Type, "")
		}
	}
	ready := Ready(conditions)
	if verdict.State == api.InstanceError {
		conditions = append(conditions, True(api.ConditionStalled, verdict.Reason, verdict.Message))
	}
	return append(conditions, ready)
}
