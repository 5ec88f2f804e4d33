package dynamiccontroller

import (
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// version returns an object of a topic, or without one an object outside the watch.
func version(t require.TestingT, name string, uid, resourceVersion int, topic string) *Object {
	labels := ""
	if topic != "" {
		labels = fmt.Sprintf("%q:%q", codec.Label, topic)
	}
	return parse(t, fmt.Sprintf(`{"metadata":{"name":%q,"uid":"%d","resourceVersion":"%d","labels":{%s}}}`, name, uid, resourceVersion, labels))
}

// unstarted is an informer without a reflector, so that a test can play that part.
func unstarted() *informer { return newInformer(Watch{Labels: codec.Label}, codec.Label) }

func listen(i *informer, topic string, notify func(Event)) *Subscription {
	informers := &Informers{running: map[Watch]*informer{i.watch: i}}
	return informers.Subscribe(i.watch, topic, notify)
}

func record(i *informer, topic string) (*Subscription, *[]Event) {
	events := &[]Event{}
	return listen(i, topic, func(event Event) { *events = append(*events, event) }), events
}

func endList(t require.TestingT, i *informer, resourceVersion int, objects ...*Object) {
	var items []any
	for _, object := range objects {
		items = append(items, item{object})
	}
	require.NoError(t, i.Replace(items, strconv.Itoa(resourceVersion)))
}

func synced(t require.TestingT, objects ...*Object) *informer {
	i := unstarted()
	i.listStarted()
	endList(t, i, 1, objects...)
	return i
}

func TestEventsGoToTheTopicsConcerned(t *testing.T) {
	before, after := version(t, "a", 1, 1, "x"), version(t, "a", 1, 2, "y")
	i := synced(t, before)
	_, left := record(i, "x")
	_, entered := record(i, "y")
	_, bystander := record(i, "z")
	_, all := record(i, "")
	require.NoError(t, i.Update(item{after}))
	for _, events := range []*[]Event{left, entered, all} {
		assert.Equal(t, []Event{{Old: before, New: after}}, *events)
	}
	assert.Empty(t, *bystander)
}

func TestOwnWriteWakesOnlyOthersAndOnlyOnce(t *testing.T) {
	i, written := synced(t), version(t, "a", 1, 2, "x")
	writer, own := record(i, "x")
	_, others := record(i, "x")
	writer.Wrote(written)
	require.NoError(t, i.Add(item{version(t, "a", 1, 2, "x")}))
	assert.Empty(t, *own)
	assert.Equal(t, []Event{{New: written}}, *others)
}

func TestLateAnswerDoesNotBringBackADeletedObject(t *testing.T) {
	i := synced(t)
	writer, _ := record(i, "x")
	require.NoError(t, i.Add(item{version(t, "a", 1, 2, "x")}))
	require.NoError(t, i.Delete(item{version(t, "a", 1, 3, "x")}))
	writer.Wrote(version(t, "a", 1, 2, "x"))
	assert.Nil(t, writer.Get("", "a"))
}

func TestListsReportOnlyChanges(t *testing.T) {
	i, same, gone := unstarted(), version(t, "same", 1, 1, "x"), version(t, "gone", 2, 2, "x")
	_, events := record(i, "")
	i.listStarted()
	endList(t, i, 2, same, gone)
	assert.ElementsMatch(t, []Event{{New: same, Initial: true, Listed: true}, {New: gone, Initial: true, Listed: true}, {Initial: true}}, *events)

	*events = nil
	i.listStarted()
	endList(t, i, 3, version(t, "same", 1, 1, "x"))
	assert.Equal(t, []Event{{Old: gone, Listed: true}}, *events)
}

func TestLastCloseStopsTheInformer(t *testing.T) {
	i, stopped := synced(t), false
	i.stop = func() { stopped = true }
	first, events := record(i, "x")
	second := first.informers.Subscribe(i.watch, "y", func(Event) {})
	first.Close()
	require.NoError(t, i.Add(item{version(t, "a", 1, 2, "x")}))
	assert.Empty(t, *events)
	assert.False(t, stopped)
	second.Close()
	assert.True(t, stopped)
	assert.Zero(t, first.informers.Len())
}

func TestFailedLists(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errBroken)
	for name, c := range map[string]struct {
		hasCache     bool
		err          error
		first, later error
	}{
		"a missing right shows at once":                {err: forbidden, first: forbidden, later: forbidden},
		"any other fault shows when it lasts":          {err: errBroken, first: ErrSyncing, later: errBroken},
		"a cache outlives an outage":                   {hasCache: true, err: errBroken},
		"a restarting server may refuse, for a moment": {hasCache: true, err: forbidden, later: forbidden},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				i := unstarted()
				if c.hasCache {
					i = synced(t)
				}
				subscription, events := record(i, "x")
				i.listStarted()
				i.failed(c.err)
				assert.Equal(t, c.first, subscription.Err())
				time.Sleep(failurePatience)
				i.listStarted()
				i.failed(c.err)
				assert.Equal(t, c.later, subscription.Err())

				i.listStarted()
				endList(t, i, 2)
				assert.NoError(t, subscription.Err())
				if c.later == nil {
					assert.Empty(t, *events)
				} else {
					assert.Len(t, *events, 2, "one for the failure and one for the recovery")
				}
			})
		})
	}
}

func TestAKindThatHangsHoldsCallersOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		subscription, _ := record(unstarted(), "x")
		start := time.Now()
		for range 3 {
			assert.ErrorIs(t, subscription.Wait(t.Context()), ErrSyncing)
		}
		assert.Equal(t, syncPatience, time.Since(start))
	})
}

func TestPartitionsHoldEachObjectOnce(t *testing.T) {
	held := map[string]int{}
	for index := range 3 {
		i := newInformer(Watch{Partition: Partition{Index: index, Count: 3}}, codec.Label)
		subscription, _ := record(i, "")
		for n := range 30 {
			require.NoError(t, i.Add(item{version(t, fmt.Sprint("seen-", n), n, n+1, "x")}))
			subscription.Wrote(version(t, fmt.Sprint("written-", n), n, 100+n, "x"))
		}
		assert.NotEmpty(t, subscription.List())
		for _, object := range subscription.List() {
			held[object.Name]++
		}
	}
	assert.Len(t, held, 60)
	for name, count := range held {
		assert.Equal(t, 1, count, name)
	}
}
