package catalog

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/openapi"
)

// Whole schemas are large and seldom needed, so they are read anew each time.
// A kind outlives the look-up that found it, and cannot use that one's context.

// storedCRD describes a kind by its CRD.
type storedCRD struct {
	catalog *Catalog
	name    string
}

func (s storedCRD) Describe(gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	object, err := s.catalog.client.Get(context.Background(), kube.Ref{Resource: CRDs, Name: s.name})
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := object.Decode(&crd); err != nil {
		return nil, err
	}
	return openapi.RootOf(&crd, gvk.Version), nil
}

// published describes a built-in or aggregated kind.
type published struct{ catalog *Catalog }

func (p published) Describe(gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	// The embedded schema makes a definition's CRD the same offline and in every cluster.
	if _, builtin := openapi.Builtin(gvk); builtin {
		return openapi.DescribeBuiltin(gvk)
	}
	ctx, cancel := context.WithTimeout(context.Background(), discoveryTimeout)
	defer cancel()
	document, err := p.catalog.discovery.RESTClient().Get().AbsPath("/openapi/v3/apis", gvk.Group, gvk.Version).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	return openapi.Describe(document, gvk)
}
