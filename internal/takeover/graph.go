package takeover

import (
	"slices"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// graphVersion stands for whichever kro served a Graph. It leaves no version on one, and v0.10 is the first that has them.
const graphVersion = "v0.10.0"

// IsKrosInventory reports whether kro wrote the lists in a Graph's status. Weft
// writes its record before any list, and the state of the nodes with any uid.
func IsKrosInventory(object *kube.Object, status api.GraphObjectStatus) bool {
	if len(status.Nodes) > 0 || len(status.ManagedResources)+len(status.Contributions) == 0 {
		return false
	}
	return !hasRecord(object) || KroVersion(object) != "" || slices.ContainsFunc(status.ManagedResources, func(entry api.ManagedResource) bool { return entry.UID != "" })
}

func hasRecord(object *kube.Object) bool { return object.Annotation(api.AnnotationTooling) != "" }

// PendingGraph is Pending for a Graph.
func PendingGraph(object *kube.Object, status api.GraphObjectStatus) string {
	if !hasRecord(object) && IsKrosInventory(object, status) {
		return unlessAskedFor(object, graphVersion)
	}
	return Pending(object, true)
}
