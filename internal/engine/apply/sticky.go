package apply

import (
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"

	"example.com/weft/graph"
)

// The API server keeps a few fields as they were when an apply leaves them out, and reports success.
// Each would leave a Ready instance over a child that is not what it renders.

// podSpecPaths has the places at which a built-in kind may have a Pod's spec.
var podSpecPaths = [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}}

// withoutOldAccount blanks serviceAccount in a manifest that has lost serviceAccountName.
// The server stores the name under both, and fills each in from the other.
func withoutOldAccount(manifest map[string]any, c Comparison) map[string]any {
	for _, path := range podSpecPaths {
		value, _, _ := unstructured.NestedFieldNoCopy(manifest, path...)
		pod, isRendered := value.(map[string]any)
		if name, _ := pod["serviceAccountName"].(string); !isRendered || name != "" || pod["serviceAccount"] != nil || !c.wasApplied(append(slices.Clip(path), "serviceAccountName")) {
			continue
		}
		return withField(manifest, append(slices.Clip(path), "serviceAccount"), "")
	}
	return manifest
}

var networkPolicyKind = schema.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}

// withFreshPolicyTypes empties policyTypes in the manifest of a NetworkPolicy that gains or loses its egress rules, so
// that the server fills it in again. Otherwise new rules would have no effect, and removing them would deny all egress.
func (d *Desired) withFreshPolicyTypes(manifest map[string]any, c Comparison) map[string]any {
	if d.Kind.GroupKind() != networkPolicyKind {
		return manifest
	}
	spec, live := mapAt(manifest, "spec"), mapAt(c.live, "spec")
	types, _ := live["policyTypes"].([]any)
	// Types that are not the default were chosen by somebody, and stay.
	if spec == nil || spec["policyTypes"] != nil || !slices.Equal(types, defaultPolicyTypes(live)) || slices.Equal(types, defaultPolicyTypes(spec)) {
		return manifest
	}
	return withField(manifest, []string{"spec", "policyTypes"}, []any{})
}

func defaultPolicyTypes(spec map[string]any) []any {
	if rules, _ := spec["egress"].([]any); len(rules) > 0 {
		return []any{"Ingress", "Egress"}
	}
	return []any{"Ingress"}
}

// withField returns an object that has a field set. It shares what it did not change.
func withField(object map[string]any, path []string, value any) map[string]any {
	object = maps.Clone(object)
	if len(path) > 1 {
		value = withField(mapAt(object, path[0]), path[1:], value)
	}
	object[path[0]] = value
	return object
}

var clusterIPPath = graph.FieldPath{{Name: "spec"}, {Name: "clusterIP"}}

func (d *Desired) isService() bool { return d.Kind.GroupKind() == schema.GroupKind{Kind: "Service"} }

// staysHeadless reports whether a Service would keep the clusterIP None that has left its template.
func (d *Desired) staysHeadless(c Comparison) bool {
	if !d.isService() || mapAt(c.live, "spec")["clusterIP"] != "None" {
		return false
	}
	spec := mapAt(d.UpdateOf(c), "spec")
	address, _ := spec["clusterIP"].(string)
	return address == "" && spec["clusterIPs"] == nil && spec["type"] != "ExternalName" && c.wasApplied([]string{"spec", "clusterIP"})
}

// withServiceAddress adds to the changed fields of a Service what a comparison does not show of a change of its address.
func (d *Desired) withServiceAddress(changed []graph.FieldPath, c Comparison) []graph.FieldPath {
	if d.staysHeadless(c) {
		changed = append(changed, clusterIPPath)
	}
	if d.isService() && slices.ContainsFunc(changed, func(path graph.FieldPath) bool { return slices.Equal(path, clusterIPPath) }) {
		// The server copies the address into this list, and blames that.
		changed = append(changed, graph.FieldPath{{Name: "spec"}, {Name: "clusterIPs"}})
	}
	return changed
}

// SilentRefusal returns the refusal of an immutable change that the server would skip without a word, or nil.
func (d *Desired) SilentRefusal(c Comparison) error {
	if !d.staysHeadless(c) {
		return nil
	}
	return Refusal("update", d.Ref(), d.Kind, apierrors.NewInvalid(d.Kind.GroupKind(), d.Name, validation.ErrorList{
		validation.Forbidden(validation.NewPath("spec", "clusterIP"), "the field is immutable, so a headless Service stays one"),
	}))
}
