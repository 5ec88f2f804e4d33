package sandbox

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/target/standin"
)

// Operators are those that a sandbox simulates: stand-ins, and the CRDs of their kinds.
type Operators struct {
	standIns standin.Set
	crds     []*unstructured.Unstructured
}

// Add takes a stand-in or a CRD, and passes over any other document.
func (o *Operators) Add(doc map[string]any) error {
	obj := &unstructured.Unstructured{Object: doc}
	switch {
	case standin.Is(obj.GetAPIVersion(), obj.GetKind()):
		s, err := standin.Decode(doc)
		o.standIns = append(o.standIns, s)
		return err
	case obj.GroupVersionKind() == crds.GroupVersion().WithKind("CustomResourceDefinition"):
		// It may have been saved from another cluster.
		obj.SetResourceVersion("")
		o.crds = slices.DeleteFunc(o.crds, func(earlier *unstructured.Unstructured) bool { return earlier.GetName() == obj.GetName() })
		o.crds = append(o.crds, obj)
	}
	return nil
}

// Empty reports whether there is no stand-in.
func (o *Operators) Empty() bool { return len(o.standIns) == 0 }

func (o *Operators) kinds() []schema.GroupVersionKind {
	var kinds []schema.GroupVersionKind
	for _, s := range o.standIns {
		if kind := s.Spec.Match.GroupVersionKind(); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// crdsInUse are the CRDs whose kind has a stand-in.
func (o *Operators) crdsInUse() []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(o.crds), func(crd *unstructured.Unstructured) bool {
		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		name, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		return !slices.ContainsFunc(o.kinds(), func(kind schema.GroupVersionKind) bool { return kind.Group == group && kind.Kind == name })
	})
}

// encode gives documents from which Add makes the same operators.
func (o *Operators) encode() ([]byte, error) {
	var items []any
	for _, s := range o.standIns {
		items = append(items, s)
	}
	for _, crd := range o.crdsInUse() {
		items = append(items, crd)
	}
	return json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}
