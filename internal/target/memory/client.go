package memory

import (
	"context"
	"errors"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/admission"
	"example.com/weft/internal/source/diagnostic"
)

// client answers requests as an API server would. Every account may do everything.
type client struct {
	*cluster
	dryRun bool
}

func (c client) lock() func() {
	c.world.mu.Lock()
	return c.world.mu.Unlock
}

func (c client) identify(ref kube.Ref) (graph.Kind, graph.Identity) {
	kind := c.world.kinds[ref.Resource.GroupResource()]
	kind.Version = ref.Resource.Version
	return kind, graph.Identity{GroupKind: kind.GroupKind(), Namespace: ref.Namespace, Name: ref.Name}
}

func (c client) get(ref kube.Ref) (*kube.Object, error) {
	_, id := c.identify(ref)
	object, err := c.object(id)
	if object == nil && err == nil && id.GroupKind == apply.CRDKind {
		object, err = c.fullCRD(id.Name)
	}
	if object == nil && err == nil {
		return nil, apierrors.NewNotFound(ref.Resource.GroupResource(), ref.Name)
	}
	return object, err
}

// fullCRD returns a CRD with its rules, which tell the engine whether a refused field is immutable. It is nil for one that is not known.
func (c client) fullCRD(name string) (*kube.Object, error) {
	kind, known := c.world.kinds[schema.ParseGroupResource(name)]
	if !known || c.world.Validator == nil {
		return nil, nil
	}
	validator, err := c.world.Validator(kind.GroupVersionKind)
	if validator == nil {
		return nil, err
	}
	return kube.Encode(map[string]any{"metadata": validator.CRD.ObjectMeta, "spec": validator.CRD.Spec})
}

func (c client) Get(_ context.Context, ref kube.Ref) (*kube.Object, error) {
	defer c.lock()()
	return c.get(ref)
}

// ManagedFields has no entries to give, since nobody shares a field here.
func (c client) ManagedFields(ctx context.Context, ref kube.Ref) (*kube.Object, []metav1.ManagedFieldsEntry, error) {
	object, err := c.Get(ctx, ref)
	return object, nil, err
}

func (c client) List(_ context.Context, ref kube.Ref, selector string) ([]*kube.Object, error) {
	defer c.lock()()
	return c.list(engine.Watch{Resource: ref.Resource, Namespace: ref.Namespace, Labels: selector}, "")
}

func (c client) Allowed(context.Context, string, kube.Ref) (bool, error) { return true, nil }

// Create only checks. The engine makes objects by applying them.
func (c client) Create(_ context.Context, ref kube.Ref, body any) (*kube.Object, error) {
	defer c.lock()()
	kind, _ := c.identify(ref)
	if _, err := c.admit(kind, MergePatch(nil, body), nil); err != nil {
		return nil, err
	}
	return nil, apierrors.NewAlreadyExists(ref.Resource.GroupResource(), ref.Name)
}

func (c client) Apply(_ context.Context, ref kube.Ref, manager string, body any) (*kube.Object, error) {
	defer c.lock()()
	kind, id := c.identify(ref)
	manifest := unstructured.Unstructured{Object: runtime.DeepCopyJSON(body.(map[string]any))}
	earlier := c.applied[id]
	if earlier != nil && manifest.GetUID() == "" && manifest.GetResourceVersion() == "1" {
		return nil, apply.Changed(kind, &kube.Object{Name: ref.Name})
	}
	manifest.SetUID("")
	manifest.SetResourceVersion("")

	if c.ref == (graph.ClusterRef{}) {
		c.world.written = append(c.world.written, id)
	}
	next := applied{uid: uidOf(id, c.creations[id]), created: c.world.now()}
	var before map[string]any
	if earlier != nil {
		next, before = *earlier, earlier.admitted
	}
	var err error
	if next.admitted, err = c.admit(kind, manifest.Object, before); err != nil {
		return nil, err
	}
	next.initial, _ = next.admitted["status"].(map[string]any)
	delete(next.admitted, "status")
	if next.entry, err = apply.EntryFor(manager, manifest.Object); err != nil {
		return nil, err
	}
	next.kind, next.manifest, next.entry.Time = kind, manifest.Object, new(metav1.NewTime(c.world.now()))
	given := c.givenAs(id)
	// What a server has added to a given object stays, so the lack of it in a manifest is no change.
	heldSpec := func(object map[string]any) any {
		return overlay(runtime.DeepCopyJSONValue(given["spec"]), runtime.DeepCopyJSONValue(object["spec"]))
	}
	if earlier != nil && !reflect.DeepEqual(heldSpec(before), heldSpec(next.admitted)) {
		next.generation++
	}
	if earlier == nil && given != nil {
		// The object is taken to be there already, as its owner's. So the engine is sent round again, to
		// update it and keep what it keeps of a live one: passwords, ignored fields, or all of it.
		metadata := next.admitted["metadata"]
		next.admitted, _ = overlay(next.admitted, given).(map[string]any)
		next.admitted["metadata"] = metadata
		delete(next.admitted, "status")
		next.entry.FieldsV1 = nil
	}
	c.store(id, &next)
	if earlier == nil && given != nil {
		return nil, apply.Changed(kind, &kube.Object{Name: ref.Name})
	}
	return c.get(ref)
}

func (c client) admit(kind graph.Kind, manifest, before map[string]any) (map[string]any, error) {
	var validator *admission.Validator
	if c.world.Validator != nil {
		var err error
		if validator, err = c.world.Validator(kind.GroupVersionKind); err != nil {
			return nil, err
		}
	}
	var object map[string]any
	var refusals []diagnostic.Diagnostic
	if validator != nil {
		object, refusals = validator.Admit(manifest, before)
	} else {
		checkName := validation.NameIsDNSSubdomain
		if strings.HasSuffix(kind.Group, ".k8s.io") {
			// Roles, and some others, may have a colon.
			checkName = func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
		}
		object = runtime.DeepCopyJSON(manifest)
		refusals = admission.Metadata(object, kind.Namespaced, checkName)
		// What the engine keeps of a given object differs from the first manifest, and is no edit.
		if u := (unstructured.Unstructured{Object: object}); before != nil && c.givenAs(graph.Identity{GroupKind: kind.GroupKind(), Namespace: u.GetNamespace(), Name: u.GetName()}) == nil {
			refusals = append(refusals, immutableChanges(before, object)...)
		}
	}
	if len(refusals) == 0 {
		return object, nil
	}
	refusal := apierrors.NewInvalid(kind.GroupKind(), (&unstructured.Unstructured{Object: manifest}).GetName(), nil)
	for _, r := range refusals {
		field := r.Path.String()
		refusal.ErrStatus.Details.Causes = append(refusal.ErrStatus.Details.Causes, metav1.StatusCause{Field: field, Message: strings.TrimPrefix(r.Message, field+": ")})
	}
	return nil, refusal
}

func (c client) PatchMetadata(_ context.Context, resource schema.GroupVersionResource, seen *kube.Object, _ string, change kube.Metadata) (*kube.Object, error) {
	defer c.lock()()
	ref := kube.RefTo(resource, seen)
	_, id := c.identify(ref)
	change.ManagedFields = nil
	switch patch := map[string]any{"metadata": change}; {
	case c.dryRun:
	case c.applied[id] != nil:
		next := *c.applied[id]
		next.admitted = MergePatch(next.admitted, patch)
		c.store(id, &next)
	case c.given[id] != nil:
		c.given[id] = MergePatch(c.given[id], patch)
	}
	return c.get(ref)
}

// PatchJSON serves only to get round a fault of the real server's, which this one does not have.
func (c client) PatchJSON(context.Context, schema.GroupVersionResource, *kube.Object, string, []kube.Operation) (*kube.Object, error) {
	return nil, errors.ErrUnsupported
}

func (c client) Delete(_ context.Context, resource schema.GroupVersionResource, seen *kube.Object) (lingering *kube.Object, err error) {
	defer c.lock()()
	_, id := c.identify(kube.RefTo(resource, seen))
	if c.delete(id); c.applied[id] == nil {
		return nil, nil
	}
	return c.object(id)
}
