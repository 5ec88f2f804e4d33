package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/pkg/api"
)

// shownItems bounds the nested instances that are shown for one collection.
const shownItems = 10

// Reader reads instances. It needs no right but to get the one that it is asked about.
type Reader struct {
	Client kube.Client
	// Dynamic returns objects with their managedFields, which Client drops.
	Dynamic dynamic.Interface
	Mapper  meta.RESTMapper
}

// Tree is an instance and its resources.
type Tree struct {
	Kind   string
	Object *kube.Object
	Summary
	Resources []Resource
}

// Resource is one resource id.
type Resource struct {
	api.ResourceStatus
	// Nested has the objects that are instances themselves, those that are not Ready first.
	Nested []*Tree
	// Omitted counts those that Nested leaves out.
	Omitted int
	// Unreadable says why its objects, which may be instances, could not be looked at.
	Unreadable string
}

// Resolve finds the kind that a user means by a name, a plural or a short name, with or without its group.
func (r Reader) Resolve(name string) (*meta.RESTMapping, error) {
	qualified, resource := schema.ParseResourceArg(strings.ToLower(name))
	gvk, err := r.Mapper.KindFor(resource.WithVersion(""))
	if meta.IsNoMatchError(err) && qualified != nil {
		gvk, err = r.Mapper.KindFor(*qualified)
	}
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster serves no kind %q; give KIND or KIND/NAME, and kubectl get rgd lists the kinds that definitions make", name)
	}
	if err != nil {
		return nil, err
	}
	return r.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
}

// Read returns the tree of one instance.
func (r Reader) Read(ctx context.Context, kind *meta.RESTMapping, namespace, name string) (*Tree, error) {
	gvk := kind.GroupVersionKind
	if gvk.GroupKind() == api.GroupVersion.WithKind(api.DefinitionKind).GroupKind() {
		return nil, fmt.Errorf("this command takes an instance; for a definition, run: weft rollout status %s", name)
	}
	ref := refTo(kind, namespace, name)
	object, err := r.Client.Get(ctx, ref)
	if apierrors.IsNotFound(err) && ref.Namespace != "" {
		return nil, fmt.Errorf("%w in namespace %s; -n names another", err, ref.Namespace)
	}
	if err != nil {
		return nil, err
	}
	if r.isForeign(ctx, kind, object) {
		return nil, fmt.Errorf("%s %s is not an instance of a definition%s", gvk.Kind, name, ownerHint(object))
	}
	return r.expand(ctx, gvk.Kind, object, nil), nil
}

// isForeign reports whether no definition makes a kind. An instance that the controller has not seen
// yet looks like any other object, so then the CRD decides, for a user who may read it.
func (r Reader) isForeign(ctx context.Context, kind *meta.RESTMapping, objects ...*kube.Object) bool {
	if _, builtin := kinds.Builtin(kind.GroupVersionKind); builtin || kind.GroupVersionKind.Kind == api.DefinitionKind {
		return true
	}
	if len(objects) == 0 || slices.ContainsFunc(objects, isInstance) {
		return false
	}
	crd, err := r.Client.Get(ctx, kube.Ref{Resource: catalog.CRDs, Name: kind.Resource.GroupResource().String()})
	return err == nil && crd.Label(api.LabelDefinitionName) == ""
}

func ownerHint(child *kube.Object) string {
	kind, name := child.Label(api.LabelInstanceKind), child.Label(api.LabelInstanceName)
	if kind == "" || name == "" {
		return ""
	}
	hint := fmt.Sprintf("; it belongs to one: weft status %s/%s", strings.ToLower(kind), name)
	if namespace := child.Label(api.LabelInstanceNamespace); namespace != "" {
		hint += " -n " + namespace
	}
	return hint
}

func refTo(kind *meta.RESTMapping, namespace, name string) kube.Ref {
	if kind.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return kube.Ref{Resource: kind.Resource, Namespace: namespace, Name: name}
}

// expand does not enter an instance that is above it already, since references can form a cycle.
func (r Reader) expand(ctx context.Context, kind string, object *kube.Object, above []types.UID) *Tree {
	tree := &Tree{Kind: kind, Object: object, Summary: Summarize(object)}
	above = append(slices.Clip(above), object.UID)
	for _, resource := range tree.Graph.Resources {
		node := Resource{ResourceStatus: resource}
		objects, err := r.objectsOf(ctx, object, resource)
		switch {
		case apierrors.IsForbidden(err):
			node.Unreadable = "you may not read it"
		case err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
			node.Unreadable = err.Error()
		}
		var ready, others []*kube.Object
		for _, nested := range objects {
			switch {
			case !isInstance(nested) || slices.Contains(above, nested.UID):
			case Summarize(nested).State == api.ResourceReady:
				ready = append(ready, nested)
			default:
				others = append(others, nested)
			}
		}
		all := slices.Concat(others, ready)
		for _, nested := range all[:min(len(all), shownItems)] {
			node.Nested = append(node.Nested, r.expand(ctx, resource.Kind, nested, above))
		}
		node.Omitted = len(all) - len(node.Nested)
		tree.Resources = append(tree.Resources, node)
	}
	return tree
}

// objectsOf reads the objects of a resource, unless their kind shows that they are no instances.
func (r Reader) objectsOf(ctx context.Context, owner *kube.Object, resource api.ResourceStatus) ([]*kube.Object, error) {
	gvk := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)
	if _, builtin := kinds.Builtin(gvk); builtin || resource.Cluster != "" || resource.State == api.ResourceExcluded || resource.Name == "" && resource.Count == nil {
		return nil, nil
	}
	kind, err := r.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return nil, err
	}
	ref := refTo(kind, namespaceOf(owner, resource), resource.Name)
	if resource.Name != "" {
		object, err := r.Client.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		return []*kube.Object{object}, nil
	}
	// The items of a collection may be in any namespace.
	selector := itemSelector(owner, resource)
	objects, err := r.Client.List(ctx, kube.Ref{Resource: ref.Resource}, selector)
	if apierrors.IsForbidden(err) && ref.Namespace != "" {
		return r.Client.List(ctx, ref, selector)
	}
	return objects, err
}

func namespaceOf(owner *kube.Object, resource api.ResourceStatus) string {
	return cmp.Or(resource.Namespace, owner.Namespace)
}

func itemSelector(owner *kube.Object, resource api.ResourceStatus) string {
	node := apply.Owner{GroupVersionKind: kindOf(owner)}.NodeLabel(resource.ID)
	return fmt.Sprintf("%s=%s,%s=%s", api.LabelInstanceID, owner.UID, api.LabelNodeID, node)
}

func kindOf(object *kube.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(gjson.Get(object.JSON(), "apiVersion").Str, gjson.Get(object.JSON(), "kind").Str)
}

func isGraph(object *kube.Object) bool { return kindOf(object).GroupKind() == apply.GraphKind }

// isInstance counts a Graph as one. It also knows one that has failed before the controller could label it.
func isInstance(object *kube.Object) bool {
	return isGraph(object) || object.Label(api.LabelApplySetID) != "" && object.Label(api.LabelDefinitionName) != "" || Summarize(object).Graph.Revision != 0
}
