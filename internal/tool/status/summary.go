// Package status tells where an instance stands and why, from its status alone.
package status

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Report is one look at something that may still be on its way.
type Report struct {
	Lines   []string
	Verdict Verdict
}

// Verdict says whether looking again is of any use.
type Verdict int

// The verdicts.
const (
	Open Verdict = iota
	Good
	Bad
)

// Pending is the state of an instance whose status is not about its current spec.
const Pending api.ResourceState = "Pending"

// Summary sums up an instance.
type Summary struct {
	State api.ResourceState
	// Cause is empty for an instance that is Ready.
	Cause string
	// Graph is empty if the status has none.
	Graph api.GraphStatus
}

// Summarize reads an instance's status.
func Summarize(instance *kube.Object) Summary {
	var body struct {
		Status map[string]any `json:"status"`
	}
	_ = instance.Decode(&body) // a status that is no object says nothing
	status := report.Read(body.Status)
	s := Summary{Graph: *cmp.Or(status.Graph, &api.GraphStatus{}), Cause: causeOf(status)}
	if ready := report.Find(status.Conditions, api.ConditionReady); status.State == "" && ready != nil {
		// A Graph has no state, and lists its resources under another name.
		_ = json.Unmarshal([]byte(gjson.Get(instance.JSON(), "status.nodes").Raw), &s.Graph.Resources)
		status.State = stateFrom(ready, status.Conditions, instance.Deleting)
	}
	// Conditions that are forwarded from a child carry the child's generation.
	seen := status.ObservedGeneration
	if ready := report.Find(status.Conditions, api.ConditionReady); ready != nil && ready.ObservedGeneration != 0 {
		seen = ready.ObservedGeneration
	}
	switch {
	case instance.Deleting:
		s.State = api.ResourceDeleting
		if status.State != api.InstanceDeleting || !kube.HasOwnerFinalizer(instance) {
			s.Cause = "it is held by finalizer " + strings.Join(kube.Finalizers(instance), ", ")
		}
	case status.State == "" && isGraph(instance):
		s.State, s.Cause = Pending, "the controller has not reported on it yet; if this lasts, check that it runs, serves Graphs, and has this one's shard"
	case status.State == "":
		s.State, s.Cause = Pending, "the controller has not reported on it yet; if this lasts, check that it runs and that the definition is Active"
	case seen != 0 && seen < instance.Generation:
		s.State, s.Cause = Pending, fmt.Sprintf("the controller has not reported on generation %d yet; what follows is about generation %d", instance.Generation, seen)
	case status.State == api.InstanceError:
		s.State = api.ResourceFailed
	case status.State == api.InstanceActive && s.Cause == "":
		s.State = api.ResourceReady
	default:
		s.State = api.ResourceWaiting
	}
	if s.State != api.ResourceReady {
		s.Cause = cmp.Or(s.Cause, "its status gives no cause")
	}
	return s
}

func stateFrom(ready *api.Condition, conditions []api.Condition, deleting bool) api.InstanceState {
	switch stalled := report.Find(conditions, api.ConditionStalled); {
	case deleting:
		return api.InstanceDeleting
	case ready.Status == metav1.ConditionTrue:
		return api.InstanceActive
	case stalled != nil && stalled.Status == metav1.ConditionTrue:
		return api.InstanceError
	}
	return api.InstanceInProgress
}

// verdict is Bad for an instance that is Stalled, since that seldom ends by itself.
func (s Summary) verdict() Verdict {
	switch s.State {
	case api.ResourceReady:
		return Good
	case api.ResourceFailed:
		return Bad
	}
	return Open
}

// causeOf prefers Weft's own words. An author's conditions replace them, and then the graph knows more.
func causeOf(status api.InstanceStatus) string {
	for _, conditionType := range []string{api.ConditionInstanceManaged, api.ConditionGraphResolved, api.ConditionResourcesReady} {
		if c := report.Find(status.Conditions, conditionType); c != nil && c.Status != metav1.ConditionTrue && c.Message != "" {
			return c.Message
		}
	}
	for _, state := range []api.ResourceState{api.ResourceFailed, api.ResourceWaiting} {
		for _, resource := range cmp.Or(status.Graph, &api.GraphStatus{}).Resources {
			if resource.State == state {
				return resource.ID + ": " + resource.Message
			}
		}
	}
	if ready := report.Find(status.Conditions, api.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
		return cmp.Or(ready.Message, ready.Reason, "its Ready condition is "+string(ready.Status))
	}
	return ""
}
