// Package defaults removes from an object what the cluster filled in, which
// leaves what somebody chose to write.
//
// Kubernetes keeps its defaulting code in a module that cannot be imported, so
// this package has a table of the common built-in kinds. A default that the
// table lacks stays in the object, which is untidy but never wrong.
package defaults

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// PodTemplates has the path of the Pod template in each built-in kind that has one.
var PodTemplates = map[schema.GroupKind][]string{
	{Group: "apps", Kind: "Deployment"}:  {"spec", "template"},
	{Group: "apps", Kind: "StatefulSet"}: {"spec", "template"},
	{Group: "apps", Kind: "DaemonSet"}:   {"spec", "template"},
	{Group: "apps", Kind: "ReplicaSet"}:  {"spec", "template"},
	{Group: "batch", Kind: "Job"}:        {"spec", "template"},
	{Group: "batch", Kind: "CronJob"}:    {"spec", "jobTemplate", "spec", "template"},
	{Kind: "Pod"}:                        {},
}

// rule removes the field at a path if it has a value, which is written in JSON.
// In a path, * is each item of a list. The empty value stands for any.
type rule struct {
	path, value string
	// storedOnly spares the field in a manifest, where people like to write it out.
	storedOnly bool
}

func under(prefix string, rules ...rule) []rule {
	out := slices.Clone(rules)
	for i := range out {
		out[i].path = prefix + "." + out[i].path
	}
	return out
}

var probeRules = []rule{
	{"failureThreshold", `3`, true}, {"periodSeconds", `10`, true}, {"successThreshold", `1`, true}, {"timeoutSeconds", `1`, true},
	{"httpGet.scheme", `"HTTP"`, true},
}

var containerRules = slices.Concat([]rule{
	{"terminationMessagePath", `"/dev/termination-log"`, false},
	{"terminationMessagePolicy", `"File"`, false},
	{"resources", `{}`, true},
	{"ports.*.protocol", `"TCP"`, true},
	{"env.*.valueFrom.fieldRef.apiVersion", `"v1"`, true},
}, under("livenessProbe", probeRules...), under("readinessProbe", probeRules...), under("startupProbe", probeRules...))

var podRules = slices.Concat([]rule{
	{"dnsPolicy", `"ClusterFirst"`, false},
	{"schedulerName", `"default-scheduler"`, false},
	{"restartPolicy", `"Always"`, true},
	{"terminationGracePeriodSeconds", `30`, true},
	{"securityContext", `{}`, true},
	{"serviceAccount", ``, true},
	{"volumes.*.configMap.defaultMode", `420`, true},
	{"volumes.*.secret.defaultMode", `420`, true},
	{"volumes.*.projected.defaultMode", `420`, true},
	{"volumes.*.downwardAPI.defaultMode", `420`, true},
}, under("containers.*", containerRules...), under("initContainers.*", containerRules...))

var jobRules = []rule{
	{"backoffLimit", `6`, true}, {"completionMode", `"NonIndexed"`, true}, {"manualSelector", `false`, true}, {"suspend", `false`, true},
	{"podReplacementPolicy", `"TerminatingOrFailed"`, true},
}

var historyRule = rule{"spec.revisionHistoryLimit", `10`, true}

var kindRules = map[string][]rule{
	"Deployment.apps": {
		historyRule, {"spec.progressDeadlineSeconds", `600`, false},
		{"spec.strategy", `{"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}`, true},
	},
	"StatefulSet.apps": {
		historyRule, {"spec.podManagementPolicy", `"OrderedReady"`, true},
		{"spec.updateStrategy", `{"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}`, true},
		{"spec.updateStrategy", `{"type": "RollingUpdate", "rollingUpdate": {"partition": 0, "maxUnavailable": 1}}`, true},
		{"spec.persistentVolumeClaimRetentionPolicy", `{"whenDeleted": "Retain", "whenScaled": "Retain"}`, true},
		{"spec.volumeClaimTemplates.*.status", ``, false}, {"spec.volumeClaimTemplates.*.spec.volumeMode", `"Filesystem"`, true},
	},
	"DaemonSet.apps": {historyRule, {"spec.updateStrategy", `{"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}`, true}},
	"Job.batch":      under("spec", jobRules...),
	"CronJob.batch": {
		{"spec.concurrencyPolicy", `"Allow"`, true}, {"spec.suspend", `false`, true}, {"spec.jobTemplate.metadata", `{}`, true},
		{"spec.successfulJobsHistoryLimit", `3`, true}, {"spec.failedJobsHistoryLimit", `1`, true},
	},
	"Service": {
		{"spec.type", `"ClusterIP"`, true}, {"spec.ports.*.protocol", `"TCP"`, true}, {"spec.sessionAffinity", `"None"`, false},
		{"spec.internalTrafficPolicy", `"Cluster"`, false}, {"spec.externalTrafficPolicy", `"Cluster"`, true},
		{"spec.allocateLoadBalancerNodePorts", `true`, true}, {"spec.healthCheckNodePort", ``, true},
		{"spec.clusterIPs", ``, true}, {"spec.ipFamilies", `["IPv4"]`, true}, {"spec.ipFamilyPolicy", `"SingleStack"`, true},
	},
	"PersistentVolumeClaim": {{"spec.volumeMode", `"Filesystem"`, true}},
	"PersistentVolume":      {{"spec.volumeMode", `"Filesystem"`, true}, {"spec.claimRef.uid", ``, false}, {"spec.claimRef.resourceVersion", ``, false}},
	"Namespace":             {{"spec", `{"finalizers": ["kubernetes"]}`, false}},
	"Secret":                {{"type", `"Opaque"`, true}},
}

// These start the labels and annotations that Kubernetes' own controllers and kubectl write.
var (
	systemLabels      = []string{"kubernetes.io/metadata.name", "batch.kubernetes.io/", "controller-uid", "job-name"}
	systemAnnotations = []string{
		"kubectl.kubernetes.io/last-applied-configuration", "kubectl.kubernetes.io/restartedAt", "deployment.kubernetes.io/", "deprecated.daemonset.template.generation",
		"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner",
	}
)

// Remove changes object in place. It removes more from one that was read from a cluster than from a manifest.
func Remove(object map[string]any) {
	u := unstructured.Unstructured{Object: object}
	kind := u.GroupVersionKind().GroupKind()
	stored := u.GetUID() != "" || u.GetResourceVersion() != "" || !u.GetCreationTimestamp().Time.IsZero()
	removeNulls(object)
	delete(object, "status")
	rules := kindRules[kind.String()]
	if stored {
		removeAssigned(u, kind)
	}
	if path, isWorkload := PodTemplates[kind]; isWorkload {
		rules = slices.Concat(rules, under(strings.Join(append(slices.Clip(path), "spec"), "."), podRules...))
		RemoveKeys(object, path, "annotations", systemAnnotations...)
		if stored {
			visit(object, append(slices.Clip(path), "spec", "containers", "*"), removePullPolicy)
			visit(object, append(slices.Clip(path), "spec", "initContainers", "*"), removePullPolicy)
		}
	}
	for _, r := range rules {
		if stored || !r.storedOnly {
			r.apply(object)
		}
	}
	RemoveKeys(object, nil, "annotations", systemAnnotations...)
	visit(object, []string{"metadata"}, func(metadata map[string]any) {
		maps.DeleteFunc(metadata, func(key string, _ any) bool {
			return !slices.Contains([]string{"name", "namespace", "labels", "annotations"}, key) && (stored || key != "finalizers")
		})
	})
}

// removeAssigned removes what the cluster chose for this one object, and a copy of it must not have.
func removeAssigned(u unstructured.Unstructured, kind schema.GroupKind) {
	spec, _ := u.Object["spec"].(map[string]any)
	switch kind.String() {
	case "Service":
		if spec["clusterIP"] != "None" {
			delete(spec, "clusterIP")
		}
	case "PersistentVolumeClaim":
		if u.GetAnnotations()["pv.kubernetes.io/bound-by-controller"] != "" {
			delete(spec, "volumeName")
		}
	case "Pod":
		delete(spec, "nodeName")
	case "Namespace":
		RemoveKeys(u.Object, nil, "labels", systemLabels...)
	case "Job.batch":
		if spec["manualSelector"] != true {
			delete(spec, "selector")
			RemoveKeys(u.Object, nil, "labels", systemLabels...)
			RemoveKeys(u.Object, PodTemplates[kind], "labels", systemLabels...)
		}
	case "ClusterRole.rbac.authorization.k8s.io":
		if u.Object["aggregationRule"] != nil {
			delete(u.Object, "rules")
		}
	}
}

// removePullPolicy knows that the default depends on the image's tag.
func removePullPolicy(container map[string]any) {
	image, _ := container["image"].(string)
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	policy := "IfNotPresent"
	if tag == "" || tag == "latest" || strings.HasPrefix(tag, "latest@") {
		policy = "Always"
	}
	if container["imagePullPolicy"] == policy {
		delete(container, "imagePullPolicy")
	}
}

// RemoveKeys removes, from the labels or annotations in the metadata below a path, each key that starts with one of prefixes.
func RemoveKeys(object map[string]any, path []string, field string, prefixes ...string) {
	visit(object, append(slices.Clip(path), "metadata"), func(metadata map[string]any) {
		values, _ := metadata[field].(map[string]any)
		maps.DeleteFunc(values, func(key string, _ any) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		})
		if values != nil && len(values) == 0 {
			delete(metadata, field)
		}
	})
}

func (r rule) apply(object map[string]any) {
	var want any
	_ = json.Unmarshal([]byte(r.value), &want) // The empty value is not looked at.
	path := strings.Split(r.path, ".")
	field := path[len(path)-1]
	visit(object, path[:len(path)-1], func(parent map[string]any) {
		if r.value == "" || reflect.DeepEqual(parent[field], want) {
			delete(parent, field)
		}
	})
}

// visit calls do for each object that a path leads to.
func visit(value any, path []string, do func(map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		if len(path) == 0 {
			do(value)
		} else {
			visit(value[path[0]], path[1:], do)
		}
	case []any:
		for i := 0; len(path) > 0 && path[0] == "*" && i < len(value); i++ {
			visit(value[i], path[1:], do)
		}
	}
}

// removeNulls does what the API server does with a field that a chart left empty.
func removeNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if removeNulls(field); field == nil {
				delete(value, key)
			}
		}
	case []any:
		for _, item := range value {
			removeNulls(item)
		}
	}
}
