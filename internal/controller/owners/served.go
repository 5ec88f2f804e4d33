package owners

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
)

// Served is the owners of one kind.
type Served struct {
	reconciler *Reconciler
	kind       Kind
	// label is the kind in metrics.
	label    string
	objects  *dynamiccontroller.Subscription
	crdReads engine.CRDReads

	// Each pass holds passes for reading, so that Stop can wait for all.
	passes  sync.RWMutex
	stopped context.Context
	stop    context.CancelFunc

	mu       sync.Mutex
	memories map[types.NamespacedName]*memory
	gates    map[string]*gate
}

// Stop returns when no pass is writing any more, and none will.
func (s *Served) Stop() {
	r := s.reconciler
	r.mu.Lock()
	delete(r.kinds, s.kind.Name)
	r.mu.Unlock()
	s.stop()
	s.passes.Lock()
	defer s.passes.Unlock()
	for _, object := range s.objects.List() {
		r.config.Settings.Nesting.Saw(s.kind.GroupKind(), object, false)
	}
	s.objects.Close()
	for _, memory := range s.memories {
		memory.close()
	}
	r.config.Metrics.ForgetKind(s.label)
}

// Err says why List cannot be trusted. It is dynamiccontroller.ErrSyncing at first.
func (s *Served) Err() error { return s.objects.Err() }

// List returns all owners, in no order.
func (s *Served) List() []*kube.Object { return s.objects.List() }

// Wrote tells of an owner that is newer than the cache may be.
func (s *Served) Wrote(object *kube.Object) {
	s.objects.Wrote(object)
	s.wake(object, dynamiccontroller.Change)
}

// Handler returns that of an owner, or nil if there has been no pass over it.
func (s *Served) Handler(object *kube.Object) Handler {
	if memory := s.existingMemory(object); memory != nil {
		return memory.handler
	}
	return nil
}

// WakeIf starts a pass over each owner whose Handler is picked.
func (s *Served) WakeIf(picks func(Handler) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, memory := range s.memories {
		if picks(memory.handler) {
			s.reconciler.queue.Add(dynamiccontroller.Key{Kind: s.kind.Name, Namespace: name.Namespace, Name: name.Name}, dynamiccontroller.Backlog)
		}
	}
}

func (s *Served) log(key dynamiccontroller.Key) *slog.Logger {
	if s.kind.isGraph() {
		return s.reconciler.config.Log.With("kind", s.kind.Name, "namespace", key.Namespace, "name", key.Name)
	}
	return s.reconciler.config.Log.With("definition", s.kind.Name, "namespace", key.Namespace, "name", key.Name)
}

func (s *Served) existingMemory(object *kube.Object) *memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	if memory := s.memories[types.NamespacedName{Namespace: object.Namespace, Name: object.Name}]; memory != nil && memory.uid == object.UID {
		return memory
	}
	return nil
}

func (s *Served) wake(object *kube.Object, priority dynamiccontroller.Priority) {
	s.reconciler.queue.Add(dynamiccontroller.Key{Kind: s.kind.Name, Namespace: object.Namespace, Name: object.Name}, priority)
}

// WakeAfter starts a pass over an owner after a delay.
func (s *Served) WakeAfter(object *kube.Object, delay time.Duration) {
	s.reconciler.queue.AddAfter(dynamiccontroller.Key{Kind: s.kind.Name, Namespace: object.Namespace, Name: object.Name}, delay)
}

// WakeAll starts a pass over each owner.
func (s *Served) WakeAll(priority func(*kube.Object) dynamiccontroller.Priority) {
	for _, object := range s.objects.List() {
		s.wake(object, priority(object))
	}
}

func (s *Served) notify(event dynamiccontroller.Event) {
	if (event.Old == nil) != (event.New == nil) {
		s.reconciler.config.Settings.Nesting.Saw(s.kind.GroupKind(), cmp.Or(event.New, event.Old), event.New != nil)
	}
	object := cmp.Or(event.New, event.Old)
	if object != nil && object.Deleting {
		s.noteDeletion(object, event)
	}
	switch {
	case object == nil:
		s.kind.Changed(true)
	case event.Initial:
		s.wake(object, PriorityOf(object))
	default:
		s.wake(object, dynamiccontroller.Change)
		s.kind.Changed(false)
	}
}

// noteDeletion tells the memory of a deleted owner what only the watch can see, since a pass may come much later.
func (s *Served) noteDeletion(object *kube.Object, event dynamiccontroller.Event) {
	memory := s.existingMemory(object)
	if memory == nil {
		return
	}
	if event.New == nil {
		memory.deleting.Store(true)
		return
	}
	s.crdReads.SawDeletion(&memory.engine)
	if event.Old != nil && !event.Old.Deleting && !event.Listed {
		memory.engine.SawDeletionBegin(object)
	}
}

func (s *Served) reconcile(ctx context.Context, key dynamiccontroller.Key) error {
	s.passes.RLock()
	defer s.passes.RUnlock()
	if s.stopped.Err() != nil {
		return nil
	}
	object := s.objects.Get(key.Namespace, key.Name)
	if s.kind.Claim != nil {
		if claimed, err := s.kind.Claim(ctx, types.NamespacedName{Namespace: key.Namespace, Name: key.Name}, object, s.reconciler.leading.Load()); !claimed {
			s.memoryOf(key, nil, false)
			return err
		}
	}
	memory := s.memoryOf(key, object, true)
	if memory == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopped, cancel)()
	gate := s.enter(key.Namespace)
	defer s.leave(key.Namespace)

	cluster := s.reconciler.config.Cluster
	p := &Pass{
		Client: cluster.Client.Behind(gate), Targets: memory.subscriptions.Targets(cluster, gate),
		served: s, key: key, memory: memory, vanished: object == nil,
	}
	p.object.Store(cmp.Or(object, memory.last))
	err := p.run(ctx)
	if object == nil && memory.last == nil {
		s.memoryOf(key, nil, false)
	}
	return err
}

// memoryOf returns the memory of an owner. It drops that of one that is gone, unless
// that has left children behind and the caller cleans up.
func (s *Served) memoryOf(key dynamiccontroller.Key, object *kube.Object, cleansUp bool) *memory {
	name := types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
	s.mu.Lock()
	known := s.memories[name]
	if known != nil && (object != nil && known.uid == object.UID || object == nil && cleansUp && known.hasVanished() && s.reconciler.leading.Load()) {
		s.mu.Unlock()
		return known
	}
	delete(s.memories, name)
	var fresh *memory
	if object != nil {
		fresh = newMemory(object.UID, s.kind.NewHandler(), s.reconciler.queue, key)
		// Another process has served it, and our cache may lack the last writes of that one.
		fresh.engine.SetUnsure(s.reconciler.config.Standby && kube.HasOwnerFinalizer(object))
		s.memories[name] = fresh
	}
	s.mu.Unlock()
	// Informers call notify under their own lock, so ours is not held while a subscription ends.
	if known != nil {
		known.close()
		s.count(known, "")
		s.kind.Changed(false)
	}
	return fresh
}

// gate keeps the owners of one namespace, if their requests hang, from using up all that may be in flight.
type gate struct {
	kube.Gate
	users int
}

func (s *Served) enter(namespace string) kube.Gate {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gates[namespace] == nil {
		s.gates[namespace] = &gate{Gate: make(kube.Gate, s.reconciler.config.RequestsPerNamespace)}
	}
	s.gates[namespace].users++
	return s.gates[namespace].Gate
}

func (s *Served) leave(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gates[namespace].users--; s.gates[namespace].users == 0 {
		delete(s.gates, namespace)
	}
}
