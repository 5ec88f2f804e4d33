package dynamiccontroller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// ErrSyncing says that an informer's first list is still under way. Its
// subscribers get an [Event] when that ends, either way.
var ErrSyncing = errors.New("the first list is still under way")

const (
	// syncPatience is how long after an informer's start a caller still waits
	// for it. A kind that hangs can thus hold workers only once, and briefly.
	syncPatience = time.Second
	// A list that keeps failing for this long is no passing fault.
	failurePatience = 3 * time.Second
	// The server may need longer to fill its own cache of a large kind.
	initializingPatience = time.Minute
)

// Event tells a subscriber of a change. Old is nil for a new object and New
// for one that is gone. Both are nil when the informer's health changed.
type Event struct {
	Old, New *Object
	// Initial marks the events of the informer's first list.
	Initial bool
	// Listed marks those of any list. Unlike a watch, a list may have skipped states between Old and New.
	Listed bool
}

// entry is the newest known state of one name.
type entry struct {
	*Object
	// left marks an object that we moved out of the watch, and deleted one that
	// we deleted. Both stay until the watch agrees, so that older events cannot
	// bring them back.
	left, deleted bool
	// list counts the lists that had started when we wrote this. It is 0 for
	// what the server sent.
	list int
}

// informer is the cache of one Watch, and the store of its reflector.
type informer struct {
	watch    Watch
	label    string
	selector labels.Selector
	started  time.Time
	stop     context.CancelFunc
	// settled is closed when the first list has ended or failed for good.
	settled chan struct{}

	mu          sync.RWMutex
	entries     map[types.NamespacedName]entry
	topics      map[string][]types.NamespacedName
	subscribers map[string][]*Subscription
	seen        string // the resourceVersion up to which the watch has reported
	lists       int
	packer      packer
	// endWatch ends the watch that is open. expired asks for a list before the
	// next, and redefined for one more when the server itself ends a watch.
	endWatch           func()
	expired, redefined bool
	synced             bool
	err                error
	failingSince       time.Time // when the first list since the last good one started
}

func newInformer(watch Watch, label string) *informer {
	selector, err := labels.Parse(watch.Labels)
	if err != nil {
		selector = labels.Nothing() // the server refuses it too, and Wait reports that
	}
	return &informer{
		watch: watch, label: label, selector: selector, started: time.Now(), settled: make(chan struct{}),
		entries:     map[types.NamespacedName]entry{},
		topics:      map[string][]types.NamespacedName{},
		subscribers: map[string][]*Subscription{},
	}
}

func nameOf(o *Object) types.NamespacedName {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}

// atMost reports whether version a is known to be no newer than b. Aggregated
// APIs may use versions that cannot be compared; there the last news wins.
func atMost(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order <= 0
}

func (e entry) visible() *Object {
	if e.left || e.deleted {
		return nil
	}
	return e.Object
}

// buries reports whether the entry knows that this very object is gone.
func (e entry) buries(o *Object) bool {
	return e.deleted && o != nil && o.UID == e.UID
}

func (i *informer) topic(o *Object) string {
	if o == nil {
		return ""
	}
	return o.Label(i.label)
}

// set stores an entry, or drops the name if the entry has no object. It
// returns the change as readers see it.
func (i *informer) set(name types.NamespacedName, next entry) Event {
	event := Event{Old: i.entries[name].visible(), New: next.visible()}
	if next.Object == nil {
		delete(i.entries, name)
	} else {
		i.entries[name] = next
		if len(i.entries) >= packFrom {
			i.packer.pack(next.text)
		}
	}
	before, after := i.topic(event.Old), i.topic(event.New)
	if before == after {
		return event
	}
	if before != "" {
		remove(i.topics, before, name)
	}
	if after != "" {
		topic := strings.Clone(after)
		i.topics[topic] = append(i.topics[topic], name)
	}
	return event
}

func remove[T comparable](index map[string][]T, key string, value T) {
	if rest := slices.DeleteFunc(index[key], func(other T) bool { return other == value }); len(rest) > 0 {
		index[strings.Clone(key)] = rest
	} else {
		delete(index, key)
	}
}

// publish tells all concerned, except the subscriber that caused the event.
func (i *informer) publish(event Event, cause *Subscription) {
	if event.Old == nil && event.New == nil {
		return
	}
	topics := [...]string{"", i.topic(event.Old), i.topic(event.New)}
	for n, topic := range topics {
		if slices.Contains(topics[:n], topic) {
			continue
		}
		for _, subscriber := range i.subscribers[topic] {
			if subscriber != cause {
				subscriber.notify(event)
			}
		}
	}
}

func (i *informer) publishHealth() {
	event := Event{}
	select {
	case <-i.settled:
	default:
		event.Initial = true
		close(i.settled)
	}
	for _, subscribers := range i.subscribers {
		for _, subscriber := range subscribers {
			subscriber.notify(event)
		}
	}
}

// observed takes one event of the watch.
func (i *informer) observed(object *Object, gone bool) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.seen = object.ResourceVersion
	known := i.entries[nameOf(object)]
	next := entry{Object: object}
	switch {
	case known.Object == nil:
		if gone || !i.watch.Partition.Has(object.Namespace, object.Name) {
			return nil
		}
	case gone && known.ResourceVersion == object.ResourceVersion:
	case atMost(object.ResourceVersion, known.ResourceVersion):
		return nil
	default:
		next.deleted = known.buries(object)
	}
	if gone {
		next = entry{}
	}
	i.publish(i.set(nameOf(object), next), nil)
	return nil
}

func (i *informer) Add(obj any) error    { return i.observed(obj.(item).Object, false) }
func (i *informer) Update(obj any) error { return i.observed(obj.(item).Object, false) }
func (i *informer) Delete(obj any) error { return i.observed(obj.(item).Object, true) }
func (i *informer) Resync() error        { return nil }

// Replace takes a whole list. Only our writes since the list started can be newer than it.
func (i *informer) Replace(items []any, version string) error {
	listed := make(map[types.NamespacedName]*Object, len(items))
	for _, obj := range items {
		listed[nameOf(obj.(item).Object)] = obj.(item).Object
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	for name := range i.entries {
		if listed[name] == nil {
			listed[name] = nil
		}
	}
	for name, object := range listed {
		known := i.entries[name]
		if known.list == i.lists && !atMost(known.ResourceVersion, version) || known.buries(object) {
			continue
		}
		// Versions do not tell: a CRD's new default changes objects that nobody wrote.
		if event := i.set(name, entry{Object: object}); event.Old == nil || event.New == nil || event.Old.JSON() != event.New.JSON() {
			event.Initial, event.Listed = !i.synced, true
			i.publish(event, nil)
		}
	}
	changed := !i.synced || i.err != nil
	i.seen, i.synced, i.err, i.failingSince = version, true, nil, time.Time{}
	if changed {
		i.publishHealth()
	}
	return nil
}

func (i *informer) listStarted() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.lists++
	i.expired = false
	if i.failingSince.IsZero() {
		i.failingSince = time.Now()
	}
}

// relist drops the watch, which may still decode objects by a CRD's old schema.
func (i *informer) relist() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.expired, i.redefined = true, true
	if i.endWatch != nil {
		i.endWatch()
	}
}

// watchStarts reports whether the cache is fit to be continued by a watch.
func (i *informer) watchStarts(end func()) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.endWatch = end
	return !i.expired
}

// watchEnded notes that the server has ended a watch, as it does a few seconds after a CRD changes.
func (i *informer) watchEnded() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.redefined && !i.expired {
		i.expired, i.redefined = true, false
	}
}

// failed takes the error of a list. Once there is a cache, an outage of the
// server is not reported: nothing could be done or said about it anyway.
func (i *informer) failed(err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	refused := apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)
	lasting := time.Since(i.failingSince) >= failurePatience
	switch {
	case throttled(err):
		i.failingSince = time.Time{} // the wait that was asked for does not count as failing
		return
	case initializing(err):
		lasting = time.Since(i.failingSince) >= initializingPatience
	}
	// A server that is starting refuses what it will soon allow.
	if i.err == nil && (lasting && (refused || !i.synced) || !i.synced && apierrors.IsForbidden(err)) {
		i.err = err
		i.publishHealth()
	}
}

func (i *informer) wrote(object *Object, cause *Subscription) {
	i.mu.Lock()
	defer i.mu.Unlock()
	known := i.entries[nameOf(object)]
	if atMost(object.ResourceVersion, i.seen) ||
		known.Object != nil && (atMost(object.ResourceVersion, known.ResourceVersion) || known.buries(object)) {
		return
	}
	left := !i.selector.Empty() && !i.selector.Matches(labels.Set(object.Labels()))
	if known.Object == nil && (left || !i.watch.Partition.Has(object.Namespace, object.Name)) {
		return
	}
	i.publish(i.set(nameOf(object), entry{Object: object, left: left, list: max(i.lists, 1)}), cause)
}

func (i *informer) deleted(object *Object, cause *Subscription) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if known := i.entries[nameOf(object)]; known.Object != nil && known.UID == object.UID {
		i.publish(i.set(nameOf(object), entry{Object: known.Object, deleted: true, list: known.list}), cause)
	}
}
