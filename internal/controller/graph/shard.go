package graph

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A Graph changes shard as a definition does. Its label only asks for the move. The shard
// that holds it stops first and then names its successor, so it never has two writers.

const (
	// annotationHolder names the shard that may write for a Graph that has moved. Until
	// then the record tells, so that a new Graph costs no write for it.
	annotationHolder = kube.InternalPrefix + "held-by-shard"
	// holderPrefix tells the shard without a name from a missing annotation.
	holderPrefix = "shard/"
)

// holderOf returns the shard that may write for a Graph. One without a record is anybody's.
func holderOf(object *kube.Object) string {
	if object.Annotation(api.AnnotationTooling) == "" {
		return definition.ShardOf(object)
	}
	if holder, hasMoved := strings.CutPrefix(object.Annotation(annotationHolder), holderPrefix); hasMoved {
		return holder
	}
	return definition.ShardInLabel(record.ShardOf(object))
}

// silence says since when the Leases of a Graph's holder have been seen unchanged.
type silence struct {
	renewed string
	since   time.Time
}

// claim is the owners.Kind.Claim of Graphs.
func (c *controller) claim(ctx context.Context, name types.NamespacedName, object *kube.Object, leading bool) (bool, error) {
	earlier, _ := c.silences.LoadAndDelete(name)
	if object == nil {
		return true, nil
	}
	own, asked, holder := c.Shards.Own, definition.ShardOf(object), holderOf(object)
	switch {
	case !leading || asked == holder || asked != own && holder != own:
		return asked == own && holder == own, nil
	case holder == own:
		return false, c.setHolder(ctx, object, asked)
	}

	renewed, err := c.Shards.Renewed(ctx, holder)
	if err != nil {
		return false, err
	}
	silent, isKnown := earlier.(silence)
	if !isKnown || silent.renewed != renewed {
		silent = silence{renewed, time.Now()}
	}
	c.silences.Store(name, silent)
	if left := c.Shards.Grace - time.Since(silent.since); left > 0 {
		c.served.WakeAfter(object, left)
		return false, nil
	}
	c.Log.Info("taking a Graph from a shard that is down", "namespace", name.Namespace, "name", name.Name, "from", holder)
	return false, c.setHolder(ctx, object, own)
}

// setHolder names a shard, unless the Graph has changed since it was seen. Another pass follows.
func (c *controller) setHolder(ctx context.Context, object *kube.Object, shard string) error {
	change := kube.Metadata{Annotations: apply.Patch(map[string]string{annotationHolder: holderPrefix + shard})}
	object, err := c.Client.PatchMetadata(ctx, api.Graphs, object, kube.Manager, change)
	if err == nil {
		c.served.Wrote(object)
	}
	return err
}
