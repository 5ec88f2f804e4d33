package dryrun

import (
	"context"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// snapshot is the answer to one request, with the dry runs since laid over it.
type snapshot struct {
	target *Target
	watch  engine.Watch
	set    string

	once sync.Once
	mu   sync.Mutex
	// objects has nil for a name that is known to be free.
	objects map[types.NamespacedName]*kube.Object
	err     error
	// fetch reads one object. It is set once an ApplySet has been listed.
	fetch func(types.NamespacedName) *kube.Object
}

func nameOf(object *kube.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
}

func (s *snapshot) Wait(ctx context.Context) error {
	s.once.Do(func() {
		objects, err := s.read(ctx)
		for _, object := range objects {
			s.keep(nameOf(object), object, false)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.err = err; err == nil && s.set != "" && s.watch.Name == "" {
			s.fetch = func(key types.NamespacedName) *kube.Object {
				// If this fails, the dry run that creates the child still finds the name taken.
				object, _ := s.target.client.Get(ctx, kube.Ref{Resource: s.watch.Resource, Namespace: key.Namespace, Name: key.Name})
				return object
			}
		}
	})
	return s.Err()
}

func (s *snapshot) read(ctx context.Context) ([]*kube.Object, error) {
	client, ref := s.target.client, kube.Ref{Resource: s.watch.Resource, Namespace: s.watch.Namespace}
	switch {
	case s.watch.Name != "":
		ref.Name = s.watch.Name
		object, err := client.Get(ctx, ref)
		if err == nil {
			return []*kube.Object{object}, nil
		}
		if !apierrors.IsNotFound(err) || ref.Namespace != "" {
			return nil, ignoreNotFound(err)
		}
		// Without a namespace, the name may be that of an object in each.
		ref.Name = ""
		objects, _ := client.List(ctx, ref, s.watch.Labels)
		return slices.DeleteFunc(objects, func(object *kube.Object) bool { return object.Name != s.watch.Name }), nil
	case s.set == "":
		return client.List(ctx, ref, s.watch.Labels)
	default:
		selector := api.LabelPartOf + "=" + s.set
		objects, err := client.List(ctx, kube.Ref{Resource: ref.Resource, Namespace: s.target.namespace}, selector)
		if apierrors.IsNotFound(err) {
			return client.List(ctx, ref, selector) // the kind is cluster-scoped
		}
		return objects, err
	}
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (s *snapshot) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Get also finds the children of other owners, as the controller's shared caches do. Listing
// them all for each owner would be too much, so it asks for each name that the list lacks.
func (s *snapshot) Get(namespace, name string) *kube.Object {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	s.mu.Lock()
	object, known := s.objects[key]
	fetch := s.fetch
	s.mu.Unlock()
	if known || fetch == nil {
		return object
	}
	return s.keep(key, fetch(key), false)
}

func (s *snapshot) List() []*kube.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.objects)), func(object *kube.Object) bool {
		return object == nil || s.set != "" && object.Label(api.LabelPartOf) != s.set
	})
}

func (s *snapshot) Wrote(object *kube.Object)   { s.keep(nameOf(object), object, true) }
func (s *snapshot) Deleted(object *kube.Object) { s.keep(nameOf(object), nil, true) }

// keep notes what is under a name, and returns that. What was read gives way to what a dry run has done.
func (s *snapshot) keep(key types.NamespacedName, object *kube.Object, written bool) *kube.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if object != nil && s.set != "" && object.Label(api.LabelPartOf) == "" {
		object = nil
	}
	if _, known := s.objects[key]; written || !known {
		s.objects[key] = object
	}
	return s.objects[key]
}
