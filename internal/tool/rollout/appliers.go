package rollout

import (
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// An apply removes only the fields that it remembers having set. An undo brings
// back fields that the last apply had dropped, so it adds them to both kinds of that memory.

// lastAppliedWith returns what a client-side apply remembers, with another spec. It is empty if there has been none.
func lastAppliedWith(live *unstructured.Unstructured, spec map[string]any) string {
	var applied map[string]any
	if utiljson.Unmarshal([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied) != nil || applied == nil {
		return ""
	}
	// An undo leaves the rollout alone, and a pause in it must outlast the next apply.
	spec = maps.Clone(spec)
	delete(spec, "rollout")
	if rollout, set, _ := unstructured.NestedFieldNoCopy(applied, "spec", "rollout"); set {
		spec["rollout"] = rollout
	}
	applied["spec"] = spec
	data, _ := json.Marshal(applied) // It came from JSON.
	return string(data) + "\n"
}

// giveToAppliers adds the fields that an edit has written to the managers that apply the definition on the server's side.
func giveToAppliers(managers, afterEdit []metav1.ManagedFieldsEntry) {
	written := fieldpath.NewSet()
	for _, entry := range afterEdit {
		if entry.Manager == fieldManager {
			written = written.Union(fieldsIn(entry).RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"))))
		}
	}
	for i, entry := range managers {
		if fields := fieldsIn(entry); entry.Operation == metav1.ManagedFieldsOperationApply && fields.Has(fieldpath.MakePathOrDie("spec", "schema", "kind")) {
			data, _ := fields.Union(written).ToJSON() // Both sets came from JSON.
			managers[i].FieldsV1 = &metav1.FieldsV1{Raw: data}
		}
	}
}

func fieldsIn(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = set.FromJSON(entry.FieldsV1.GetRawReader()) // The API server wrote it.
	}
	return set
}
