package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const fieldManager = "weft-sandbox"

var (
	crds    = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	nodes   = schema.GroupVersionResource{Version: "v1", Resource: "nodes"}
	pods    = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	secrets = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
)

type client struct {
	dynamic.Interface
	discovery *discovery.DiscoveryClient
}

func connect(config *rest.Config) (*client, error) {
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	return &client{objects, kinds}, err
}

// servedKind is how the API server serves a kind.
type servedKind struct {
	resource  schema.GroupVersionResource
	hasStatus bool
}

// find reports whether kind is served now. Its callers ask again, so an error counts as no.
func (c *client) find(ctx context.Context, kind schema.GroupVersionKind) (served servedKind, found bool) {
	list, err := c.discovery.ServerResourcesForGroupVersionWithContext(ctx, kind.GroupVersion().String())
	if err != nil {
		return served, false
	}
	for _, r := range list.APIResources {
		switch _, sub, _ := strings.Cut(r.Name, "/"); {
		case r.Kind == kind.Kind && sub == "":
			served.resource, found = kind.GroupVersion().WithResource(r.Name), true
		case r.Kind == kind.Kind && sub == "status":
			served.hasStatus = true
		}
	}
	return served, found
}

func (c *client) create(ctx context.Context, resource schema.GroupVersionResource, obj *unstructured.Unstructured) error {
	_, err := c.Resource(resource).Namespace(obj.GetNamespace()).Create(ctx, obj, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return fmt.Errorf("creating %s %s: %w", obj.GetKind(), obj.GetName(), err)
	}
	return nil
}

// setStatus merges status into that of obj, unless obj has changed since it was read.
func (c *client) setStatus(ctx context.Context, kind servedKind, obj *unstructured.Unstructured, status any) (*unstructured.Unstructured, error) {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": obj.GetResourceVersion()}, "status": status})
	if err != nil {
		return nil, err
	}
	var subresource []string
	if kind.hasStatus {
		subresource = []string{"status"}
	}
	// Strict, or a misspelt field of a stand-in would be dropped without a word.
	options := metav1.PatchOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	return c.Resource(kind.resource).Namespace(obj.GetNamespace()).Patch(ctx, obj.GetName(), types.MergePatchType, patch, options, subresource...)
}

// reconciler acts on one object, and may ask to see it again after a while.
type reconciler func(context.Context, *unstructured.Unstructured) (again time.Duration, err error)

// follow calls reconcile for each object of a resource whenever it changes, one at a time, until ctx ends.
func follow(ctx context.Context, c *client, resource schema.GroupVersionResource, reconcile reconciler, log *slog.Logger) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, time.Minute))
	enqueue := func(obj any) { queue.Add(cache.MetaObjectToName(obj.(metav1.Object)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return c.Resource(resource).List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return c.Resource(resource).Watch(ctx, options)
			},
		},
		ObjectType: &unstructured.Unstructured{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) }},
	})
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		informer.RunWithContext(ctx)
		queue.ShutDown()
	})
	for key, over := queue.Get(); !over; key, over = queue.Get() {
		if obj, exists, _ := store.GetByKey(key); exists {
			again, err := reconcile(ctx, obj.(*unstructured.Unstructured).DeepCopy())
			// After a conflict, the newer object is on its way to the queue.
			if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
				if !apierrors.IsNotFound(err) {
					log.Warn("cannot simulate", "resource", resource.GroupResource(), "object", key, "error", err)
				}
				queue.AddRateLimited(key)
			} else if queue.Forget(key); again > 0 {
				queue.AddAfter(key, again)
			}
		}
		queue.Done(key)
	}
}
