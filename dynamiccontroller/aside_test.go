package dynamiccontroller

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestWorkThatStepsAsideFreesItsWorkerOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(QueueOptions{Workers: 1})
		ctx, stop := context.WithCancel(t.Context())
		var mu sync.Mutex
		var started []string
		finish := map[string]chan struct{}{"slow": make(chan struct{}), "b": make(chan struct{}), "c": make(chan struct{})}
		go q.Run(ctx, func(key Key) error {
			mu.Lock()
			started = append(started, key.Name)
			mu.Unlock()
			<-finish[key.Name]
			return ctx.Err()
		})
		expect := func(names ...string) {
			t.Helper()
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			assert.Equal(t, names, started)
		}
		// Each has a kind of its own, so that only the number of workers holds it back.
		key := func(name string) Key { return Key{Kind: name, Name: name} }

		q.Add(key("slow"), Change)
		q.Add(key("b"), Change)
		q.Add(key("c"), Change)
		expect("slow")
		q.StepAside(key("slow"))
		q.StepAside(key("slow"))
		expect("slow", "b")
		close(finish["slow"])
		expect("slow", "b")
		close(finish["b"])
		expect("slow", "b", "c")
		close(finish["c"])
		stop()
	})
}
