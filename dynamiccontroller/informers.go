package dynamiccontroller

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

// Informers shares one informer among all who subscribe to the same Watch.
type Informers struct {
	ctx    context.Context
	client rest.Interface
	codec  Codec

	mu      sync.Mutex
	running map[Watch]*informer
}

// NewInformers returns informers that run at most until ctx ends. The client
// must ask for JSON, and have no timeout.
func NewInformers(ctx context.Context, client rest.Interface, codec Codec) *Informers {
	return &Informers{ctx: ctx, client: client, codec: codec, running: map[Watch]*informer{}}
}

// Len returns the number of informers that are running.
func (s *Informers) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.running)
}

// Relist makes the informers of a resource read all objects anew. Call it when
// the resource's CRD changes: for a few seconds more the server feeds open
// watches from the old schema, which drops the new fields, and it never sends those objects again.
func (s *Informers) Relist(resource schema.GroupResource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for watch, i := range s.running {
		if watch.Resource.GroupResource() == resource {
			i.relist()
		}
	}
}

// Subscribe starts the watch unless it is running. It calls notify for the
// objects whose topic label has the given value, or for all if that is empty.
// notify runs under the informer's lock, so it must do no more than queue work.
// Objects that the informer already holds cause no call.
func (s *Informers) Subscribe(watch Watch, topic string, notify func(Event)) *Subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, found := s.running[watch]
	if !found {
		i = newInformer(watch, s.codec.Label)
		s.running[watch] = i
	}
	subscription := &Subscription{informers: s, informer: i, topic: topic, notify: notify}
	i.mu.Lock()
	i.subscribers[topic] = append(i.subscribers[topic], subscription)
	i.mu.Unlock()
	if !found {
		s.start(watch, i)
	}
	return subscription
}

func (s *Informers) start(watch Watch, i *informer) {
	var ctx context.Context
	ctx, i.stop = context.WithCancel(s.ctx)
	source := &listWatch{client: s.client, codec: s.codec, informer: i, log: klog.FromContext(ctx)}
	lw := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: source.list, WatchFuncWithContext: source.startWatch}, source)
	reflector := cache.NewReflectorWithOptions(lw, item{}, i, cache.ReflectorOptions{
		Name:            watch.Resource.GroupResource().String(),
		TypeDescription: watch.Resource.String(),
		Backoff:         new(retries),
	})
	// The reflector's own Run would log each failed attempt, for as long as a kind is missing. The source logs each cause once.
	go func() {
		_ = retries.DelayWithReset(clock.RealClock{}, 2*time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
			_ = reflector.ListAndWatchWithContext(ctx)
			return false, nil
		})
	}()
}

// The server ends a kind's watches at each change of its CRD, and refuses
// new ones for a moment. client-go's own backoff starts at about a second.
var retries = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.5, Jitter: 0.5, Cap: 5 * time.Second, Steps: math.MaxInt32}

// Subscription is one user's share of an informer. It is safe for concurrent use.
type Subscription struct {
	informers *Informers
	informer  *informer
	topic     string
	notify    func(Event)
}

// Watch returns what the subscription was made for.
func (s *Subscription) Watch() Watch { return s.informer.watch }

// Close ends the subscription, and the informer with its last one.
func (s *Subscription) Close() {
	s.informers.mu.Lock()
	defer s.informers.mu.Unlock()
	i := s.informer
	i.mu.Lock()
	defer i.mu.Unlock()
	remove(i.subscribers, s.topic, s)
	if len(i.subscribers) == 0 && s.informers.running[i.watch] == i {
		i.stop()
		delete(s.informers.running, i.watch)
	}
}

// Wait returns nil once the cache can be trusted, or the reason that the kind
// cannot be listed. It waits only briefly, and then returns [ErrSyncing].
func (s *Subscription) Wait(ctx context.Context) error {
	select {
	case <-s.informer.settled:
	default:
		patience := time.NewTimer(time.Until(s.informer.started.Add(syncPatience)))
		defer patience.Stop()
		select {
		case <-s.informer.settled:
		case <-patience.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.Err()
}

// Err is Wait without the waiting.
func (s *Subscription) Err() error {
	i := s.informer
	i.mu.RLock()
	defer i.mu.RUnlock()
	if i.err == nil && !i.synced {
		return ErrSyncing
	}
	return i.err
}

// Sync is like Wait, but waits for as long as the first list takes.
func (s *Subscription) Sync(ctx context.Context) error {
	select {
	case <-s.informer.settled:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.Err(); err != nil {
		return fmt.Errorf("cannot list %s: %w", s.Watch().Resource.GroupResource(), err)
	}
	return nil
}

// Get returns an object of any topic, or nil.
func (s *Subscription) Get(namespace, name string) *Object {
	s.informer.mu.RLock()
	defer s.informer.mu.RUnlock()
	return s.informer.entries[types.NamespacedName{Namespace: namespace, Name: name}].visible()
}

// List returns the objects of the subscription's topic, in no order.
func (s *Subscription) List() []*Object {
	i := s.informer
	i.mu.RLock()
	defer i.mu.RUnlock()
	var objects []*Object
	if s.topic != "" {
		for _, name := range i.topics[s.topic] {
			objects = append(objects, i.entries[name].Object)
		}
		return objects
	}
	for _, entry := range i.entries {
		if object := entry.visible(); object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// Wrote lays the server's answer to a request over the cache, unless the cache
// knows better. Other subscribers hear of the change now; this one never does.
func (s *Subscription) Wrote(object *Object) { s.informer.wrote(object, s) }

// Deleted is like Wrote, for an object that the server has said is gone.
func (s *Subscription) Deleted(object *Object) { s.informer.deleted(object, s) }
