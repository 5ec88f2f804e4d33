package engine

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Targets are the clusters that one pass may read and write. All methods here
// and on what they return are called concurrently.
type Targets interface {
	// Home returns the cluster that the owner is in.
	Home() Target
	// Remote returns the cluster that a kubeconfig Secret leads to. secret is nil
	// if that does not exist. A *graph.Wait or a *graph.Failure says why there is none.
	// dynamiccontroller.ErrSyncing says that this is not known yet, and that another pass will follow.
	Remote(ctx context.Context, ref graph.ClusterRef, secret *kube.Object) (Target, error)
}

// Target is one cluster, as one owner sees it.
type Target interface {
	// UID returns the uid of the kube-system namespace, by which a cluster is known.
	UID(context.Context) (string, error)
	// Kind looks a kind up, in any version that is served if gvk has none.
	Kind(context.Context, schema.GroupVersionKind) (graph.Kind, error)
	// CRD returns the metadata of a CRD, or nil.
	CRD(name string) *kube.Object
	// Open returns the objects that a watch picks. With a set, its List has only
	// the objects of that ApplySet. Any change to them must start another pass.
	Open(watch Watch, set string) Cache
	// Opened returns the Cache of a watch if an earlier pass has left it open, or nil.
	Opened(Watch) Cache
	// Client returns what sends requests as a user, or with Weft's own rights if that is empty.
	Client(user string, dryRun bool) Client
}

// Watch picks the objects of one Cache.
type Watch = dynamiccontroller.Watch

// Cache holds objects, so that reading them costs no request.
type Cache interface {
	// Wait returns nil once the cache can be trusted. dynamiccontroller.ErrSyncing
	// says that it cannot be yet, and that another pass will follow.
	Wait(context.Context) error
	// Err is Wait without the waiting.
	Err() error
	Get(namespace, name string) *kube.Object
	List() []*kube.Object
	// Wrote and Deleted tell of an answer from the server, which reads must reflect from then on.
	Wrote(*kube.Object)
	Deleted(*kube.Object)
}

// Client sends single requests. Its methods are those of kube.Client.
type Client interface {
	Get(context.Context, kube.Ref) (*kube.Object, error)
	ManagedFields(context.Context, kube.Ref) (*kube.Object, []metav1.ManagedFieldsEntry, error)
	List(ctx context.Context, ref kube.Ref, selector string) ([]*kube.Object, error)
	Allowed(ctx context.Context, verb string, ref kube.Ref) (bool, error)

	Create(ctx context.Context, ref kube.Ref, body any) (*kube.Object, error)
	Apply(ctx context.Context, ref kube.Ref, manager string, body any) (*kube.Object, error)
	Contribute(context.Context, kube.Ref, kube.Contribution) (*kube.Object, error)
	PatchMetadata(ctx context.Context, resource schema.GroupVersionResource, seen *kube.Object, manager string, change kube.Metadata) (*kube.Object, error)
	PatchJSON(ctx context.Context, resource schema.GroupVersionResource, seen *kube.Object, manager string, operations []kube.Operation) (*kube.Object, error)
	Delete(ctx context.Context, resource schema.GroupVersionResource, seen *kube.Object) (lingering *kube.Object, err error)
}

// The built-in kinds that the engine reads for its own sake.
var (
	namespaceKind = graph.Kind{GroupVersionKind: apply.NamespaceKind.WithVersion("v1"), Plural: "namespaces"}
	secretKind    = graph.Kind{GroupVersionKind: apply.SecretKind.WithVersion("v1"), Plural: "secrets", Namespaced: true}
	crdKind       = graph.Kind{GroupVersionKind: apply.CRDKind.WithVersion("v1"), Plural: "customresourcedefinitions"}
	rgdKind       = graph.Kind{GroupVersionKind: api.GroupVersion.WithKind(api.DefinitionKind), Plural: api.Definitions.Resource}
	revisionKind  = graph.Kind{GroupVersionKind: api.Revisions.GroupVersion().WithKind(api.RevisionKind), Plural: api.Revisions.Resource}
)

// KindsRead lists them, for a Target that has no server to ask.
var KindsRead = []graph.Kind{namespaceKind, secretKind, crdKind, rgdKind, revisionKind}
