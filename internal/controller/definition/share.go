package definition

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
)

// Processes that divide a definition's instances tell each other of them in
// annotations on its newest revision, one of each sort for each partition.
//
// A process writes a tally that counts its moves as made before it makes them. The
// write fails if the revision has changed since the plan read the others' tallies
// from it, so two processes never take the same free place.
const (
	annotationShared = kube.InternalPrefix + "partition-"
	sharedTally      = ".tally"
	sharedUse        = ".use"

	// All annotations of an object have to fit into 256 kB.
	sharedMessageLength = 1024
)

// shared is the value of one such annotation.
type shared[T any] struct {
	// By tells it from one that a restore, or another shard, has left.
	By string `json:"by"`
	// Generation is that of the definition which it was worked out from.
	Generation int64 `json:"generation"`
	Value      T     `json:"value"`
}

func (s Shards) author(d snapshot) string { return s.Own + "/" + string(d.rgd.UID) }

func readShared[T any](s Shards, d snapshot, key string) (read shared[T], found bool) {
	err := json.Unmarshal([]byte(d.history.Newest().Object.Annotation(key)), &read)
	return read, err == nil && read.By == s.author(d)
}

// sharedByOthers returns what the other partitions have said, and names one that has not spoken of the current spec.
func sharedByOthers[T any](s Shards, d snapshot, sort string) (values []T, silent string) {
	for _, partition := range s.others() {
		read, found := readShared[T](s, d, sharedKey(partition, sort))
		if found {
			values = append(values, read.Value)
		}
		if !found || read.Generation != d.rgd.Generation {
			silent = partition.String()
		}
	}
	return values, silent
}

func sharedKey(partition dynamiccontroller.Partition, sort string) string {
	return annotationShared + partition.String() + sort
}

// share tells the other partitions a value, if there are any and it is news to them.
func (c *Controller) share(ctx context.Context, d snapshot, sort string, value any) (snapshot, error) {
	if !c.Shards.isDivided() {
		return d, nil
	}
	newest, key := d.history.Newest(), sharedKey(c.Shards.Partition, sort)
	data, err := json.Marshal(shared[any]{By: c.Shards.author(d), Generation: d.rgd.Generation, Value: value})
	if err != nil || newest.Object.Annotation(key) == string(data) {
		return d, err
	}
	newest, err = c.patchRevision(ctx, newest, kube.Metadata{Annotations: map[string]*string{key: new(string(data))}})
	d.history = d.history.With(newest)
	return d, err
}

func (c *Controller) shareTally(ctx context.Context, d snapshot, tally rollout.Tally) (snapshot, error) {
	return c.share(ctx, d, sharedTally, tally.Brief(func(message string) string { return report.Truncate(message, sharedMessageLength) }))
}

// shareUse tells the primary which revisions a follower's instances are on, while there are any to collect.
func (c *Controller) shareUse(ctx context.Context, s *state, d snapshot) (snapshot, error) {
	if len(oldRevisions(d.history, c.MaxRevisions)) == 0 {
		return d, nil
	}
	inUse := revisionsInUse(s.served)
	if inUse == nil {
		return d, nil
	}
	return c.share(ctx, d, sharedUse, slices.Sorted(maps.Keys(inUse)))
}

// revisionsInUseAnywhere is revisionsInUse over all partitions.
func (c *Controller) revisionsInUseAnywhere(s *state, d snapshot) map[int64]bool {
	inUse := revisionsInUse(s.served)
	others, silent := sharedByOthers[[]int64](c.Shards, d, sharedUse)
	if inUse == nil || silent != "" {
		return nil
	}
	for _, number := range slices.Concat(others...) {
		inUse[number] = true
	}
	return inUse
}

// dropStrangeShares removes what was said under another count, shard or uid. It would be out of date if that came back.
func (c *Controller) dropStrangeShares(ctx context.Context, d snapshot) (snapshot, error) {
	if len(d.history) == 0 {
		return d, nil
	}
	var current []string
	for _, partition := range append(c.Shards.others(), c.Shards.Partition) {
		current = append(current, sharedKey(partition, sharedTally), sharedKey(partition, sharedUse))
	}
	strange := removals(d.history.Newest().Object, annotationShared, func(key string) bool {
		_, ours := readShared[json.RawMessage](c.Shards, d, key)
		return ours && slices.Contains(current, key)
	})
	if len(strange) == 0 {
		return d, nil
	}
	newest, err := c.patchRevision(ctx, d.history.Newest(), kube.Metadata{Annotations: strange})
	d.history = d.history.With(newest)
	return d, err
}
