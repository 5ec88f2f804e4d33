package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// ErrSomeHidden comes with a list of definitions that has only those that the user may read.
var ErrSomeHidden = errors.New("you may not list the cluster's definitions")

// ReadableDefinitions returns the cluster's definitions as a List. A developer
// may not list them, but may have the right to get some by name, as `weft
// generate rbac --for users` grants it. Those are returned with ErrSomeHidden.
func ReadableDefinitions(ctx context.Context, client kube.Client) ([]byte, error) {
	objects, err := client.List(ctx, kube.Ref{Resource: api.Definitions}, "")
	switch {
	case apierrors.IsForbidden(err):
		objects, err = grantedByName(ctx, client), ErrSomeHidden
	case apierrors.IsNotFound(err):
		err = nil
	case err != nil:
		return nil, fmt.Errorf("listing definitions: %w", err)
	}
	items := []json.RawMessage{}
	for _, object := range objects {
		// The items of a list may come without a kind.
		var item map[string]any
		if err := object.Decode(&item); err != nil {
			return nil, err
		}
		item["apiVersion"], item["kind"] = api.GroupVersion.String(), api.DefinitionKind
		data, _ := json.Marshal(item) // It came from JSON.
		items = append(items, data)
	}
	data, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	return data, err
}

// grantedByName asks the server which definitions the user's roles name. Any failure means that there are none.
func grantedByName(ctx context.Context, client kube.Client) (objects []*kube.Object) {
	var review authorizationv1.SelfSubjectRulesReview
	// A review needs a namespace, and then includes the rights that hold everywhere.
	review.APIVersion, review.Kind, review.Spec.Namespace = authorizationv1.SchemeGroupVersion.String(), "SelfSubjectRulesReview", "default"
	answer, err := client.Create(ctx, kube.Ref{Resource: authorizationv1.SchemeGroupVersion.WithResource("selfsubjectrulesreviews")}, review)
	if err != nil || answer.Decode(&review) != nil {
		return nil
	}
	var names []string
	for _, rule := range review.Status.ResourceRules {
		if slices.Contains(rule.Resources, api.Definitions.Resource) {
			names = append(names, rule.ResourceNames...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if object, err := client.Get(ctx, kube.Ref{Resource: api.Definitions, Name: name}); err == nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// PublishedSchema returns a custom kind's schema from the server's OpenAPI
// document, which every user may read. It is nil if the document lacks the kind.
func PublishedSchema(ctx context.Context, client discovery.DiscoveryInterface, gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	data, err := client.RESTClient().Get().AbsPath("/openapi/v3/apis", gvk.Group, gvk.Version).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var document struct {
		Components struct{ Schemas map[string]json.RawMessage }
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	for _, raw := range document.Components.Schemas {
		var header struct {
			Kinds []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
		}
		if json.Unmarshal(raw, &header) != nil || !slices.Contains(header.Kinds, gvk) {
			continue
		}
		props := &apiextensionsv1.JSONSchemaProps{}
		if err := json.Unmarshal(raw, props); err != nil {
			return nil, err
		}
		// The document refers to a shared schema here, which a CRD's must not do.
		delete(props.Properties, "metadata")
		return props, nil
	}
	return nil, nil
}
