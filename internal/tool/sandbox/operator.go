package sandbox

import (
	"context"
	"log/slog"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"example.com/weft/internal/target/standin"
)

// operator plays the stand-ins of one kind.
type operator struct {
	client   *client
	kind     servedKind
	standIns standin.Set
	tasks    map[types.UID]*task
}

// task is one generation of an object, or its deletion. Each is answered once,
// so a status that the user sets by hand afterwards stays.
type task struct {
	generation int64
	deleting   bool
	since      time.Time
	done       bool
}

// playOperator waits for kind to be installed, and answers for it until ctx ends.
func playOperator(ctx context.Context, c *client, kind schema.GroupVersionKind, standIns standin.Set, log *slog.Logger) {
	o := &operator{client: c, standIns: standIns, tasks: map[types.UID]*task{}}
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (found bool, _ error) {
		o.kind, found = c.find(ctx, kind)
		return found, nil
	})
	if err == nil {
		follow(ctx, c, o.kind.resource, o.reconcile, log)
	}
}

func (o *operator) reconcile(ctx context.Context, obj *unstructured.Unstructured) (time.Duration, error) {
	s := o.standIns.For(obj.Object)
	if s == nil {
		return 0, nil
	}
	t, deleting := o.tasks[obj.GetUID()], obj.GetDeletionTimestamp() != nil
	if t == nil || obj.GetGeneration() > t.generation || deleting != t.deleting {
		t = &task{generation: obj.GetGeneration(), deleting: deleting, since: time.Now()}
		o.tasks[obj.GetUID()] = t
	}
	finalizer := s.Spec.Finalizer
	held := finalizer != nil && slices.Contains(obj.GetFinalizers(), finalizer.Name)
	switch {
	case deleting && held:
		if left := finalizer.Hold.Duration - time.Since(t.since); left > 0 {
			return left, nil
		}
		return 0, o.setFinalizers(ctx, obj, slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return name == finalizer.Name }))
	case deleting, t.done:
		return 0, nil
	case finalizer != nil && !held:
		return 0, o.setFinalizers(ctx, obj, append(obj.GetFinalizers(), finalizer.Name))
	}
	if left := s.Spec.Delay.Duration - time.Since(t.since); left > 0 {
		return left, nil
	}
	return 0, o.answer(ctx, s, obj, t)
}

func (o *operator) setFinalizers(ctx context.Context, obj *unstructured.Unstructured, finalizers []string) error {
	obj.SetFinalizers(finalizers)
	_, err := o.client.Resource(o.kind.resource).Namespace(obj.GetNamespace()).Update(ctx, obj, metav1.UpdateOptions{FieldManager: fieldManager})
	return err
}

// answer writes the Secret first, so that it is there when the status says ready.
func (o *operator) answer(ctx context.Context, s *standin.StandIn, obj *unstructured.Unstructured, t *task) error {
	if err := o.writeSecret(ctx, s, obj); err != nil {
		return err
	}
	status, err := s.StatusFor(obj.Object)
	if err != nil {
		return err
	}
	if status != nil {
		if obj, err = o.client.setStatus(ctx, o.kind, obj, status); err != nil {
			return err
		}
	}
	// Without a status subresource, our own write has made a new generation.
	t.generation, t.done = obj.GetGeneration(), true
	return nil
}

func (o *operator) writeSecret(ctx context.Context, s *standin.StandIn, owner *unstructured.Unstructured) error {
	wanted, err := s.SecretFor(owner.Object)
	if wanted == nil {
		return err
	}
	secret := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": wanted.StringData}}
	secret.SetName(wanted.Name)
	// The garbage collector takes an owner in another namespace for a deleted one.
	if namespace := owner.GetNamespace(); namespace == "" || namespace == wanted.Namespace {
		secret.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID()}})
	}
	if wanted.Namespace == "" {
		wanted.Namespace = metav1.NamespaceDefault
	}
	_, err = o.client.Resource(secrets).Namespace(wanted.Namespace).Apply(ctx, wanted.Name, secret, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	return err
}
