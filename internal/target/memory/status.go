package memory

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// report gives an object the status that other controllers would.
func (c *cluster) report(id string, object map[string]any) error {
	w := c.world
	var layers []map[string]any
	if w.Healthy[id] || w.AssumeReady {
		layers = append(layers, healthyStatus(object))
	}
	if standIn := w.StandIns.For(object); standIn != nil {
		status, err := standIn.StatusFor(object)
		if err != nil {
			return fmt.Errorf("its stand-in: %w", err)
		}
		secret, err := standIn.SecretFor(object)
		if err != nil {
			return fmt.Errorf("its stand-in: %w", err)
		}
		if layers = append(layers, status); secret != nil {
			texts := map[string]any{}
			for key, value := range secret.StringData {
				texts[key] = value
			}
			c.add(map[string]any{
				"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "stringData": texts,
				"metadata": map[string]any{"name": secret.Name, "namespace": secret.Namespace},
			})
		}
	}
	for _, layer := range append(layers, w.Reports[id]) {
		if layer != nil {
			status, _ := object["status"].(map[string]any)
			object["status"] = MergePatch(status, layer)
		}
	}
	return nil
}

// CanBeHealthy says whether World.Healthy knows a kind.
func CanBeHealthy(kind schema.GroupVersionKind) bool {
	return healthyStatus(map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind}) != nil
}

// healthyStatus is what Kubernetes reports of a workload that is up.
func healthyStatus(object map[string]any) map[string]any {
	type fields = map[string]any
	generation := (&unstructured.Unstructured{Object: object}).GetGeneration()
	replicas, _, _ := unstructured.NestedInt64(object, "spec", "replicas")
	condition := func(name, reason string) any { return fields{"type": name, "status": "True", "reason": reason} }
	counted := func(status fields, names ...string) fields {
		status["observedGeneration"] = generation
		// A server leaves out a count of zero, and expressions must cope with that.
		for _, name := range names {
			if replicas > 0 {
				status[name] = replicas
			}
		}
		return status
	}
	switch typeOf(object) {
	case "apps/v1 Deployment":
		conditions := []any{condition("Available", "MinimumReplicasAvailable"), condition("Progressing", "NewReplicaSetAvailable")}
		return counted(fields{"conditions": conditions}, "replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
	case "apps/v1 StatefulSet":
		return counted(fields{"replicas": replicas, "availableReplicas": replicas, "currentRevision": "1", "updateRevision": "1"},
			"currentReplicas", "updatedReplicas", "readyReplicas")
	case "apps/v1 ReplicaSet":
		return counted(fields{"replicas": replicas}, "fullyLabeledReplicas", "readyReplicas", "availableReplicas")
	case "apps/v1 DaemonSet":
		replicas = 1
		return counted(fields{}, "desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable")
	case "batch/v1 Job":
		completions, _, _ := unstructured.NestedInt64(object, "spec", "completions")
		done := "2000-01-01T00:00:00Z"
		return fields{"succeeded": cmp.Or(completions, 1), "startTime": done, "completionTime": done, "conditions": []any{condition("Complete", "CompletionsReached")}}
	case "v1 Pod":
		return fields{"phase": "Running", "podIP": "10.244.0.2", "conditions": []any{condition("Ready", "")}}
	case "v1 PersistentVolumeClaim":
		return fields{"phase": "Bound"}
	case "v1 Service":
		if kind, _, _ := unstructured.NestedString(object, "spec", "type"); kind == "LoadBalancer" {
			return fields{"loadBalancer": fields{"ingress": []any{fields{"ip": "192.0.2.1"}}}}
		}
		return fields{"loadBalancer": fields{}}
	}
	return nil
}
