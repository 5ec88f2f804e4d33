// Package kinds knows kinds without a cluster: those of Kubernetes, and those of the CRDs it is given.
package kinds

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/kube/openapi"
)

// Builtin returns a kind of Kubernetes itself.
func Builtin(gvk schema.GroupVersionKind) (graph.Kind, bool) {
	kind, ok := openapi.Builtin(gvk)
	if !ok {
		return graph.Kind{}, false
	}
	return graph.Kind{GroupVersionKind: gvk, Plural: kind.Plural, Namespaced: kind.Namespaced, Schema: kind.Schema, Describer: embedded{}}, true
}

// embedded describes the built-in kinds.
type embedded struct{}

func (embedded) Describe(gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	return openapi.DescribeBuiltin(gvk)
}

// given describes the kind of a CRD that is at hand.
type given struct {
	crd *apiextensionsv1.CustomResourceDefinition
}

func (g given) Describe(gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	return openapi.RootOf(g.crd, gvk.Version), nil
}

// FromCRD returns the kind that a CRD defines, if it serves that version.
func FromCRD(crd *apiextensionsv1.CustomResourceDefinition, version string) (graph.Kind, bool) {
	for _, v := range crd.Spec.Versions {
		if v.Name != version || !v.Served {
			continue
		}
		return graph.Kind{
			GroupVersionKind: schema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind},
			Plural:           crd.Spec.Names.Plural,
			Namespaced:       crd.Spec.Scope != apiextensionsv1.ClusterScoped,
			Schema:           openapi.Object(openapi.RootOf(crd, version)),
			Describer:        given{crd},
		}, true
	}
	return graph.Kind{}, false
}
