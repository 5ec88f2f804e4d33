package owners

import (
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/target/live"
	"example.com/weft/pkg/api"
)

// memory is what lasts from one pass over an owner to the next. Only the
// worker that has the owner touches it, but for the atomic fields.
type memory struct {
	uid  types.UID
	seen time.Time
	// last is the owner as the last pass left it.
	last *kube.Object

	handler       Handler
	engine        engine.Memory
	subscriptions live.Subscriptions
	status        statusMemory
	// counted is the state under which the metrics have the owner.
	counted api.InstanceState
	// failures counts the passes in a row that ended in an error.
	failures int

	// urgent says that a change to the owner waits for an informer.
	urgent atomic.Bool
	// deleting says that a watch has shown the owner with a deletionTimestamp.
	deleting atomic.Bool
}

func newMemory(uid types.UID, handler Handler, queue *dynamiccontroller.Queue, key dynamiccontroller.Key) *memory {
	m := &memory{uid: types.UID(strings.Clone(string(uid))), seen: time.Now(), handler: handler}
	m.subscriptions.StepAside = func() { queue.StepAside(key) }
	m.subscriptions.Notify = func(event dynamiccontroller.Event) {
		if event.Old != nil && event.New == nil {
			m.engine.Departed(event.Old)
		}
		priority := dynamiccontroller.Change
		if event.Initial && !m.urgent.Load() {
			priority = dynamiccontroller.Backlog
		}
		queue.Add(key, priority)
	}
	return m
}

func (m *memory) close() {
	m.subscriptions.Close()
	m.handler.Close()
}

// hasVanished reports, of an owner that is gone, whether it went without waiting for us. The API
// server looks for finalizers and then deletes, so one that arrives in between is confirmed and ignored.
func (m *memory) hasVanished() bool {
	return m.last != nil && !m.last.Deleting && !m.deleting.Load() && kube.HasOwnerFinalizer(m.last)
}
