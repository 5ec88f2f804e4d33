package memory

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

// immutableFields has the fields of built-in kinds that people most often try to change, and cannot.
var immutableFields = map[string][]string{
	"v1 Secret":                {"type"},
	"v1 PersistentVolumeClaim": {"spec.accessModes", "spec.storageClassName"},
	"apps/v1 Deployment":       {"spec.selector"},
	"apps/v1 DaemonSet":        {"spec.selector"},
	"apps/v1 ReplicaSet":       {"spec.selector"},
	"apps/v1 StatefulSet":      {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"},
	"batch/v1 Job":             {"spec.template"},

	"rbac.authorization.k8s.io/v1 RoleBinding":        {"roleRef"},
	"rbac.authorization.k8s.io/v1 ClusterRoleBinding": {"roleRef"},
	"storage.k8s.io/v1 StorageClass":                  {"provisioner", "parameters"},
}

// immutableChanges returns what an API server would refuse of an update to a built-in kind.
func immutableChanges(before, after map[string]any) (refusals []diagnostic.Diagnostic) {
	before, after = runtime.DeepCopyJSON(before), runtime.DeepCopyJSON(after)
	builtinDefaults(before)
	builtinDefaults(after)
	at := func(object map[string]any, field string) any {
		value := pathOf(field).In(object)
		// A server stores no empty map.
		if entries, isMap := value.(map[string]any); isMap && len(entries) == 0 {
			return nil
		}
		return value
	}

	var fields []string
	for _, field := range immutableFields[typeOf(after)] {
		// A server may have filled in a field that was left out, perhaps with the very value that it gets now.
		if at(before, field) != nil {
			fields = append(fields, field)
		}
	}
	switch typeOf(after) {
	case "v1 ConfigMap", "v1 Secret":
		if before["immutable"] == true {
			fields = append(fields, "immutable", "data", "binaryData")
		}
	case "v1 Service":
		if at(after, "spec.clusterIP") == "None" && at(before, "spec.type") != "ExternalName" {
			fields = append(fields, "spec.clusterIP")
		}
	case "batch/v1 Job":
		// A suspended Job takes some changes.
		if at(before, "spec.suspend") == true {
			return nil
		}
	}
	for _, field := range fields {
		if !reflect.DeepEqual(at(before, field), at(after, field)) {
			refusals = append(refusals, diagnostic.Diagnostic{Path: pathOf(field), Message: "field is immutable"})
		}
	}
	return refusals
}

func pathOf(field string) (path fieldpath.Path) {
	for name := range strings.SplitSeq(field, ".") {
		path = append(path, fieldpath.Step{Name: name})
	}
	return path
}
