package memory

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/graph"
)

// overlay lays top over base, which it changes. Lists of one length are laid
// item over item, which keeps what a server has added to their items.
func overlay(base, top any) any {
	switch top := top.(type) {
	case map[string]any:
		if base, ok := base.(map[string]any); ok && base != nil {
			for key, value := range top {
				base[key] = overlay(base[key], value)
			}
			return base
		}
	case []any:
		if base, ok := base.([]any); ok && len(base) == len(top) {
			for i, value := range top {
				base[i] = overlay(base[i], value)
			}
			return base
		}
	}
	return top
}

// MergePatch returns a copy of object with a JSON merge patch applied.
func MergePatch(object map[string]any, patch any) (merged map[string]any) {
	if object == nil {
		object = map[string]any{}
	}
	// Both sides are JSON objects, so no step can fail.
	original, _ := json.Marshal(object)
	change, _ := json.Marshal(patch)
	if string(change) != "null" {
		original, _ = jsonpatch.MergePatch(original, change)
	}
	_ = utiljson.Unmarshal(original, &merged)
	return merged
}

// foldStringData moves a Secret's stringData into its data.
func foldStringData(secret map[string]any) {
	texts, _ := secret["stringData"].(map[string]any)
	for key, value := range texts {
		// This fails only if data is not a map, and then it is better left to be seen.
		_ = unstructured.SetNestedField(secret, base64.StdEncoding.EncodeToString(fmt.Append(nil, value)), "data", key)
	}
	delete(secret, "stringData")
}

func setDefault(object map[string]any, value any, keys ...string) {
	if _, found, err := unstructured.NestedFieldNoCopy(object, keys...); err == nil && !found {
		_ = unstructured.SetNestedField(object, value, keys...) // The look-up has shown the way to be clear.
	}
}

// uidOf makes up a uid, the same each time for the same object.
func uidOf(id graph.Identity, incarnation int) types.UID {
	sum := sha256.Sum256(fmt.Appendln(nil, id.Cluster, id.Group, id.Kind, id.Namespace, id.Name, incarnation))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

// invent makes up what a cluster would choose at random.
func invent(object map[string]any, uid types.UID, created time.Time) {
	setDefault(object, string(uid), "metadata", "uid")
	setDefault(object, created.UTC().Format(time.RFC3339), "metadata", "creationTimestamp")
	setDefault(object, "1", "metadata", "resourceVersion")
	if sum := sha256.Sum256([]byte(uid)); typeOf(object) == "v1 Service" {
		setDefault(object, fmt.Sprintf("10.96.%d.%d", sum[0], sum[1]%254+1), "spec", "clusterIP")
	}
}

func typeOf(object map[string]any) string {
	return fmt.Sprint(object["apiVersion"], " ", object["kind"])
}

// builtinDefaults has the few defaults of built-in kinds that definitions tend to read.
func builtinDefaults(object map[string]any) {
	switch typeOf(object) {
	case "apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 ReplicaSet":
		setDefault(object, int64(1), "spec", "replicas")
	case "v1 Service":
		setDefault(object, "ClusterIP", "spec", "type")
	case "v1 Secret":
		setDefault(object, "Opaque", "type")
	case "v1 Namespace":
		setDefault(object, "Active", "status", "phase")
	}
}
