package engine

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
)

// cutOff is a hub that holds one namespace and nothing else, and reaches no other cluster.
type cutOff struct {
	Target
	namespace *kube.Object
}

func (c cutOff) Home() Target             { return c }
func (cutOff) Client(string, bool) Client { return nil }
func (cutOff) Opened(Watch) Cache         { return nil }

func (cutOff) Remote(context.Context, graph.ClusterRef, *kube.Object) (Target, error) {
	return nil, &graph.Wait{Message: "it is down"}
}

func (c cutOff) Open(watch Watch, _ string) Cache {
	if watch.Resource == namespaceKind.Resource() {
		return fixedCache{objects: []*kube.Object{c.namespace}}
	}
	return fixedCache{}
}

type fixedCache struct {
	Cache
	objects []*kube.Object
}

func (fixedCache) Wait(context.Context) error { return nil }
func (c fixedCache) List() []*kube.Object     { return c.objects }

// An API server sets a deletionTimestamp only to the present, so no test against one can see the time run out.
func TestOnlyADeletedNamespaceGivesUpOnACluster(t *testing.T) {
	asked := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	object := func(deleted bool) *kube.Object {
		metadata := map[string]any{"name": "a", "namespace": "team", "uid": "1"}
		if deleted {
			metadata["deletionTimestamp"] = asked.Format(time.RFC3339)
		}
		o, err := kube.Encode(map[string]any{"metadata": metadata})
		require.NoError(t, err)
		return o
	}
	for name, c := range map[string]struct {
		namespaceDeleted, givesUp bool
		after                     time.Duration
		requeue                   time.Time
	}{
		"a namespace that stays": {false, false, time.Hour, time.Time{}},
		"within the time":        {true, false, time.Minute, asked.Add(terminationPatience)},
		"at its end":             {true, true, terminationPatience, time.Time{}},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := newPass(nil, Owner{Object: object(true)}, cutOff{namespace: object(c.namespaceDeleted)}, asked.Add(c.after))
			require.NoError(t, err)
			p.record.edit(func(r *record.Record) {
				r.Clusters = []record.Cluster{{UID: "far", Secret: graph.ClusterRef{Name: "far"}}}
			})
			hidden := p.openRemotes(t.Context())
			assert.Equal(t, c.givesUp, hidden == nil, hidden)
			assert.Equal(t, c.givesUp, len(p.record.current().Clusters) == 0)
			assert.Equal(t, c.givesUp, len(p.journal.events) == 1)
			if !c.requeue.IsZero() {
				assert.ErrorContains(t, hidden, "given up at 2030-01-01T00:05:00Z")
			}
			assert.True(t, c.requeue.Equal(p.journal.requeue), p.journal.requeue)
		})
	}
}
