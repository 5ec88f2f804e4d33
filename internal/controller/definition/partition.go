package definition

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// With --shard-count, several processes divide the instances of each definition.
// The one with partition 0 is the primary, and runs every phase. The others are
// followers, which only serve and move their own instances.
//
// A follower signs the definition before it serves, and takes its signature away
// after it has stopped. The primary hands a definition to another shard, or lets it
// be deleted, only while it has none. Each of these writes names the version that
// it was decided on, so no two can cross.

// annotationFollower, followed by a partition, is a follower's signature. Its value is the shard's name.
const annotationFollower = kube.InternalPrefix + "served-by-"

func (s Shards) isPrimary() bool { return s.Partition.Index == 0 }

func (s Shards) isDivided() bool { return s.Partition.Count > 1 }

// others lists the partitions of the other processes.
func (s Shards) others() (others []dynamiccontroller.Partition) {
	for index := range s.Partition.Count {
		if index != s.Partition.Index {
			others = append(others, dynamiccontroller.Partition{Index: index, Count: s.Partition.Count})
		}
	}
	return others
}

// ChildLabel returns the value of api.LabelShard on the children that this process makes, by which it caches no others.
func (s Shards) ChildLabel() string {
	if !s.isDivided() {
		return s.Own
	}
	return strings.TrimSuffix(fmt.Sprintf("%d_of_%d.%s", s.Partition.Index, s.Partition.Count, s.Own), ".")
}

// ShardOf returns the shard that a definition or a Graph asks for. One that is itself a child has a ChildLabel.
func ShardOf(object *kube.Object) string { return ShardInLabel(object.Label(api.LabelShard)) }

// ShardInLabel returns the name of the shard in a ChildLabel.
func ShardInLabel(label string) string {
	// The name of a shard has no underscore.
	if partition, shard, _ := strings.Cut(label, "."); strings.Contains(partition, "_of_") {
		return shard
	}
	return label
}

func (s Shards) hasSigned(object *kube.Object, partition dynamiccontroller.Partition) bool {
	return object.Annotation(annotationFollower+partition.String()) == "shard/"+s.Own
}

// followers divides the other partitions into those that have signed a definition and those that have not.
func (s Shards) followers(object *kube.Object) (signed, absent []string) {
	for _, partition := range s.others() {
		if s.hasSigned(object, partition) {
			signed = append(signed, partition.String())
		} else {
			absent = append(absent, partition.String())
		}
	}
	return signed, absent
}

// removals returns a patch that removes the annotations with a prefix, unless keep says otherwise.
func removals(object *kube.Object, prefix string, keep func(key string) bool) map[string]*string {
	patch := map[string]*string{}
	for key := range gjson.Get(object.JSON(), "metadata.annotations").ForEach {
		if strings.HasPrefix(key.Str, prefix) && !keep(key.Str) {
			patch[key.Str] = nil
		}
	}
	return patch
}

// strangeSignatures returns a patch that removes the signatures of another shard or
// another count. The Leases have shown that those processes no longer run.
func (s Shards) strangeSignatures(object *kube.Object) map[string]*string {
	signed, _ := s.followers(object)
	return removals(object, annotationFollower, func(key string) bool { return slices.Contains(signed, strings.TrimPrefix(key, annotationFollower)) })
}

// follow is a follower's whole pass over a definition.
func (c *Controller) follow(ctx context.Context, s *state, object *kube.Object) error {
	if ShardOf(object) != c.Shards.Own || object.Annotation(annotationHolder) != c.Shards.Own {
		c.forget(object.Name)
		_, err := c.sign(ctx, object, false)
		return err
	}
	if !kube.HasFinalizer(object) {
		return nil // the primary is about to claim it
	}
	d, err := c.load(ctx, s, object)
	if err != nil {
		return err
	}
	if object.Deleting {
		if done, err := c.retire(ctx, s, d); done || err != nil {
			return err
		}
	}
	if d.object, err = c.sign(ctx, object, true); err != nil {
		return err
	}
	graphs, lookupErr := c.compilersFor(ctx, s, d)
	ready := report.Find(d.rgd.Status.Conditions, api.ConditionReady)
	c.serve(s, d, graphs, ready != nil && ready.Status == metav1.ConditionFalse)
	d, _, rollErr := c.roll(ctx, s, d, verdict{})
	_, useErr := c.shareUse(ctx, s, d)
	return errors.Join(lookupErr, rollErr, useErr)
}

// retire stops serving a deleted definition, and says so, while the partition has no instance of it.
func (c *Controller) retire(ctx context.Context, s *state, d snapshot) (done bool, err error) {
	if d.crd.serves() {
		if s.remaining == nil {
			// An instance may still be created, and must then be served, so this watch outlasts the serving.
			name, watch := d.rgd.Name, dynamiccontroller.Watch{Resource: d.crd.kind.Resource(), Partition: c.Shards.Partition, MetadataOnly: true}
			s.remaining = c.informers.Subscribe(watch, "", func(event dynamiccontroller.Event) {
				if event.Old == nil || event.New == nil {
					c.wake(name)
				}
			})
		}
		if errors.Is(s.remaining.Err(), dynamiccontroller.ErrSyncing) {
			return true, nil
		}
		if len(s.remaining.List()) > 0 {
			return false, nil
		}
	}
	s.stopServing()
	// Should the watch be behind, the primary's own list still finds the instance, and its event brings us back.
	_, err = c.sign(ctx, d.object, false)
	return true, err
}

// sign adds or removes the follower's signature, and returns the definition as it then is.
func (c *Controller) sign(ctx context.Context, object *kube.Object, serving bool) (*kube.Object, error) {
	if c.Shards.hasSigned(object, c.Shards.Partition) == serving {
		return object, nil
	}
	var signature *string
	if serving {
		signature = new("shard/" + c.Shards.Own)
	}
	object, err := c.annotate(ctx, object, map[string]*string{annotationFollower + c.Shards.Partition.String(): signature})
	if !serving && apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// annotate changes a definition's annotations, unless it has changed since it was seen. It returns nil with an error.
func (c *Controller) annotate(ctx context.Context, object *kube.Object, annotations map[string]*string) (*kube.Object, error) {
	if len(annotations) == 0 {
		return object, nil
	}
	return c.patchMetadata(ctx, object, kube.Metadata{Annotations: annotations})
}

// patchMetadata changes a definition's metadata in the same way, and tells the cache.
func (c *Controller) patchMetadata(ctx context.Context, object *kube.Object, change kube.Metadata) (*kube.Object, error) {
	object, err := c.Client.PatchMetadata(ctx, api.Definitions, object, kube.Manager, change)
	if err != nil {
		return nil, err
	}
	c.definitions.Wrote(object)
	return object, nil
}
