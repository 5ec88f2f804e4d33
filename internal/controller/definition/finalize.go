package definition

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// disownCRD takes from a generated CRD an owner reference to its definition.
func (c *Controller) disownCRD(ctx context.Context, d snapshot) (snapshot, error) {
	if d.crd == nil || d.crd.foreign != nil {
		return d, nil
	}
	owners, found := takeover.WithoutDefinitionOwner(kube.OwnerReferences(d.crd.object))
	if !found {
		return d, nil
	}
	object, err := c.Client.PatchMetadata(ctx, catalog.CRDs, d.crd.object, kube.Manager, kube.Metadata{OwnerReferences: &owners})
	if err != nil {
		return d, fmt.Errorf("cannot take the owner reference from CRD %s: %w", d.crd.object.Name, err)
	}
	crd, err := readCRD(d, object)
	if err == nil {
		d.crd = crd
	}
	return d, err
}

// finalize lets a deleted definition go once its last instance has. Until then
// it returns what it waits for, and the caller must go on serving the instances.
func (c *Controller) finalize(ctx context.Context, s *state, d snapshot) (blockers string, err error) {
	if s.served != nil {
		if blockers = waitingFor(d.kind().Kind, s.served.Instances()); blockers != "" {
			return blockers, nil
		}
	}
	if following, _ := c.Shards.followers(d.object); len(following) > 0 {
		return fmt.Sprintf("deletion is waiting until all instances of %s are deleted, and the controllers of partitions %s have said so", d.kind().Kind, strings.Join(following, ", ")), nil
	}
	if d.crd.serves() {
		// With nothing served, no instance can gain a finalizer after the list.
		s.stopServing()
		instances, err := c.Client.List(ctx, kube.Ref{Resource: d.crd.kind.Resource()}, "")
		if err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
		if blockers = waitingFor(d.kind().Kind, instances); blockers != "" {
			if c.Shards.isDivided() {
				c.queue.AddAfter(keyOf(d.rgd.Name), pendingGrace) // we do not watch the instances of other partitions
			}
			return blockers, nil
		}
	}
	if c.DeleteCRDs && d.crd != nil && d.crd.foreign == nil {
		if _, err := c.Client.Delete(ctx, catalog.CRDs, d.crd.object); err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
	}
	// The revisions go after the definition. Until then, a restart would issue one anew.
	if _, err := c.Client.RemoveFinalizer(ctx, api.Definitions, d.object); err != nil && !apierrors.IsNotFound(err) {
		return "", err
	}
	c.definitions.Deleted(d.object)
	c.Metrics.DefinitionDeletions.Inc()
	c.Log.Info("a definition is gone", "definition", d.rgd.Name)
	defer c.forget(d.rgd.Name)
	revisions, err := s.readRevisions()
	for _, r := range revisions {
		if r.OwnedBy(d.rgd.UID) && !slices.Contains(d.rgd.Finalizers, metav1.FinalizerOrphanDependents) {
			err = errors.Join(err, c.dropRevision(ctx, r.Object))
		}
	}
	return "", err
}

// waitingFor words the wait for instances. It is empty if there are none.
func waitingFor(kind string, instances []*kube.Object) string {
	const listed = 5
	if len(instances) == 0 {
		return ""
	}
	names := make([]string, len(instances))
	for n, object := range instances {
		names[n] = rollout.Name(object.Namespace, object.Name)
	}
	slices.Sort(names)
	if len(names) > listed {
		names = append(names[:listed], fmt.Sprintf("and %d more", len(names)-listed))
	}
	return fmt.Sprintf("deletion is waiting until all instances of %s are deleted, and serves them meanwhile: %s", kind, strings.Join(names, ", "))
}
