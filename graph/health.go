package graph

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

var workloads = []string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "Job.batch", "Pod"}

// reportsOnItself reports whether an object's health counts under the readiness Reported. Many
// custom resources never report anything, so one counts only once it says that all is not well.
func reportsOnItself(o subject) bool {
	kind := o.item.kind.GroupKind()
	if slices.Contains(workloads, kind.String()) || isInstance(o) {
		return true
	}
	if !strings.Contains(kind.Group, ".") || kind.Group == "apiextensions.k8s.io" {
		return false
	}
	ready := o.condition(api.ConditionReady)
	return ready["status"] == "False" || o.condition(api.ConditionStalled)["status"] == "True" || o.isOld(o.status()) || o.isOld(ready)
}

// isInstance recognises an instance of a definition by its finalizer, or before it has one, by the status of its kind.
func isInstance(o subject) bool {
	if status, _ := fieldSchema(o.item.kind.Schema, "status"); status != nil && status.Properties["state"] != nil {
		if graph := status.Properties["graph"]; graph != nil && graph.Properties["revision"] != nil {
			return true
		}
	}
	finalizers, _, _ := unstructured.NestedStringSlice(o.object, "metadata", "finalizers")
	return slices.Contains(finalizers, api.Finalizer)
}

func (o subject) status() map[string]any {
	status, _ := o.object["status"].(map[string]any)
	return status
}

func (o subject) condition(conditionType string) map[string]any {
	conditions, _ := o.status()["conditions"].([]any)
	for _, entry := range conditions {
		if condition, _ := entry.(map[string]any); condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

// isOld reports whether a status or a condition speaks of an earlier generation of the object.
func (o subject) isOld(report map[string]any) bool {
	seen, stated := report["observedGeneration"].(int64)
	generation, _, _ := unstructured.NestedInt64(o.object, "metadata", "generation")
	return stated && seen < generation
}

// health gives nil for a healthy object, and a failure for one that will not heal by itself.
func (w *walk) health(o subject) *obstacle {
	state := cel.HealthOf(o.object).State
	// An instance's author may have replaced its conditions, but its state is always Weft's.
	if own, _ := o.status()["state"].(string); own != "" && isInstance(o) && !o.isOld(o.status()) {
		if api.InstanceState(own) == api.InstanceError {
			state = cel.HealthFailed
		} else if api.InstanceState(own) == api.InstanceInProgress && o.condition(api.ConditionReady) == nil {
			state = cel.HealthProgressing
		}
	}
	switch state {
	case cel.HealthReady:
		return nil
	case cel.HealthFailed:
		return resourceFailure(w.describeObject(o), healthCause(o))
	}
	return wait("%s to become healthy%s", w.describeObject(o), after(healthCause(o)))
}

func healthCause(o subject) string {
	return cmp.Or(complaint(o), o.item.scrub(cel.HealthOf(o.object).Cause))
}

func resourceFailure(name, cause string) *obstacle {
	return &obstacle{failed: true, reason: api.ReasonResourceFailed, message: name + " has failed" + after(cause)}
}

// complaint is what an object says of why it is not ready. For a nested instance that is its own
// root cause. A managed resource says it in Synced, and a Deployment over its quota in ReplicaFailure.
func complaint(o subject) string {
	for _, bad := range [][2]string{{api.ConditionReady, "False"}, {"Synced", "False"}, {api.ConditionStalled, "True"}, {"ReplicaFailure", "True"}} {
		condition := o.condition(bad[0])
		if message, _ := condition["message"].(string); message != "" && condition["status"] == bad[1] {
			return o.item.scrub(message)
		}
	}
	return ""
}

func (w *walk) awaitField(o subject, field string) *obstacle {
	return wait("%s to %s%s", w.describeObject(o), reportField(field), after(complaint(o)))
}

// sourceOf gives a standalone expression without its delimiters.
func sourceOf(e *expression) string { return shorten(e.inside()) }

func (e *expression) inside() string {
	source := e.String()
	return strings.TrimSpace(source[2 : len(source)-1])
}

// brief bounds a message that the author computes.
func brief(text string) string {
	const most = 1024
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return strings.TrimSpace(text)
}

func after(text string) string {
	if text == "" {
		return ""
	}
	return ": " + text
}

func (w *walk) describeObject(o subject) string {
	if o.item.node.Role == RoleDef {
		return "its value"
	}
	return w.describe(Identity{Cluster: o.item.cluster, GroupKind: o.item.kind.GroupKind(), Namespace: o.metadata("namespace"), Name: o.metadata("name")})
}

// describe names an object, with its namespace and its cluster if those are not the owner's.
func (w *walk) describe(id Identity) string {
	name := id.Name
	if id.Namespace != "" && id.Namespace != w.namespace {
		name = id.Namespace + "/" + name
	}
	return id.Kind + " " + name + inCluster(id.Cluster)
}
