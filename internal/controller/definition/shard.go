package definition

import (
	"context"
	"time"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// annotationHolder names the shard that may write for a definition. The label
// only asks for a move: the holder stops first, and then names its successor.
// It is absent for the shard without a name.
const annotationHolder = kube.InternalPrefix + "held-by-shard"

// Shards says which shard a controller is, and how it tells that another is down.
type Shards struct {
	Own string
	// Partition is the share of each definition's instances that this process serves.
	Partition dynamiccontroller.Partition
	// Renewed returns a value that changes whenever a shard renews its Lease.
	Renewed func(ctx context.Context, shard string) (string, error)
	// Grace is how long a shard must have been silent before its definitions are taken from it.
	Grace time.Duration
}

// claim returns the definition if this shard serves it, and otherwise nil. If we lead, it then has our finalizer.
func (c *Controller) claim(ctx context.Context, s *state, object *kube.Object, leading bool) (*kube.Object, error) {
	own := c.Shards.Own
	asked, holder := ShardOf(object), object.Annotation(annotationHolder)
	// Nobody has served a definition without the finalizer.
	fresh := !kube.HasFinalizer(object)
	switch {
	case asked != own:
		c.forget(object.Name)
		if following, _ := c.Shards.followers(object); holder == own && !fresh && leading && len(following) == 0 {
			_, err := c.setHolder(ctx, object, asked)
			return nil, err
		}
		return nil, nil
	case !leading && !fresh && holder != own:
		s.stopServing()
		return nil, nil
	case !leading:
		return object, nil
	case fresh:
		return c.setHolder(ctx, object, own)
	case holder == own:
		s.strandedSince = time.Time{}
		return c.annotate(ctx, object, c.Shards.strangeSignatures(object))
	}

	s.stopServing()
	renewed, err := c.Shards.Renewed(ctx, holder)
	if err != nil {
		return nil, err
	}
	if s.strandedSince.IsZero() || renewed != s.holderRenewed {
		s.strandedSince, s.holderRenewed = time.Now(), renewed
	}
	if left := c.Shards.Grace - time.Since(s.strandedSince); left > 0 {
		c.queue.AddAfter(keyOf(object.Name), left)
		return nil, nil
	}
	c.Log.Info("taking a definition from a shard that is down", "definition", object.Name, "from", holder)
	return c.setHolder(ctx, object, own)
}

// setHolder returns the definition as it is after the write, or nil if that failed.
func (c *Controller) setHolder(ctx context.Context, object *kube.Object, shard string) (*kube.Object, error) {
	change := kube.Metadata{Annotations: c.Shards.strangeSignatures(object)}
	change.Annotations[annotationHolder] = nil
	if shard != "" {
		change.Annotations[annotationHolder] = &shard
	}
	if !kube.HasFinalizer(object) {
		change.Finalizers = new(append(kube.Finalizers(object), api.Finalizer))
	}
	return c.patchMetadata(ctx, object, change)
}
