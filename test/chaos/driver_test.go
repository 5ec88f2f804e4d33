package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/pkg/api"
	"example.com/weft/test/internal/harness"
)

// driver plays the users: those of instances, the definition's author, and some who meddle with children.
type driver struct {
	env    *harness.Env
	random *rand.Rand
	counts counts
	focus  []string

	slots      []*slot
	definition definition
	serial     int
	// told is what the checks need to know of the driver's doings.
	told history
	// backups has the objects that are lost, and still to be restored.
	backups []saved
	// mended says that nothing may be done any more that would keep an instance from being Ready.
	mended bool
}

func newDriver(t *trial) *driver {
	return &driver{env: t.env, random: t.stream(2), counts: t.counts, focus: t.focus, told: history{
		Sabotaged: map[string]bool{}, Dismissed: map[string]bool{}, Hasty: map[string]bool{}, Spared: map[string]bool{},
	}}
}

// slot is an App that exists, or will again.
type slot struct {
	name    string
	spec    spec
	deleted bool
	// squatted says that a foreign Secret has the name of its cache.
	squatted, canary, graph bool
	// hadDisk says that it may have a disk, whatever its spec says now.
	hadDisk, boardless bool
	// restoring says that it is left alone until it is Ready again.
	restoring bool
}

func (s *slot) resource() schema.GroupVersionResource {
	if s.graph {
		return api.Graphs
	}
	return apps
}

// move is something to do, and how often.
type move struct {
	name   string
	weight int
	do     func()
}

func (d *driver) pick(moves []move) move {
	var deck []move
	for _, m := range moves {
		if slices.Contains(d.focus, m.name) {
			m.weight = 30
		}
		deck = append(deck, slices.Repeat([]move{m}, m.weight)...)
	}
	return deck[d.random.IntN(len(deck))]
}

func (d *driver) next(prefix string) string {
	d.serial++
	return fmt.Sprint(prefix, d.serial)
}

func (d *driver) populate(instances int) {
	d.definition = definition{release: release(d.next("r")), staged: true}
	d.env.Active(d.env.Apply(d.definition.String()))
	for n := range instances {
		s := &slot{name: d.next("app"), squatted: n%10 == 0, canary: n%15 == 1, graph: n%4 == 2, boardless: true}
		if s.squatted {
			d.env.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s-cache, annotations: {%s: "true"}}}`, s.name, markForeign))
		}
		d.slots = append(d.slots, s)
		d.create(s)
	}
}

// step does one thing to one App.
func (d *driver) step() {
	d.restoreSome()
	s := d.slots[d.random.IntN(len(d.slots))]
	moves := []move{
		{"new version", 5, func() { d.newVersion(s); d.save(s) }},
		{"new shape", 6, func() { d.reshape(s); d.save(s) }},
		{"confirm", 4, func() { d.confirm(s) }},
		{"delete", 3, func() { d.delete(s) }},
		{"delete and spare", 1, func() { d.spare(s) }},
		{"create and delete at once", 2, func() { d.told.Hasty[d.createAndDelete()] = true }},
		{"replace", 2, func() { d.replace(s) }},
		{"edit a child", 2, func() { d.drift(s) }},
		{"share a field", 2, func() { d.share(s) }},
		{"replace a child", 2, func() { d.replaceChild(s) }},
		{"delete a child", 2, func() { d.sabotage(s) }},
		{"copy a child", 1, func() { d.copy(s) }},
		{"delete a patch's target", 1, func() { d.removeBoard(s) }},
	}
	m := d.pick(moves)
	// Most come back soon, some while their namesake's children are only just going.
	if at := slices.IndexFunc(d.slots, func(s *slot) bool { return s.deleted }); s.deleted || at >= 0 && d.random.IntN(3) == 0 {
		if !s.deleted {
			s = d.slots[at]
		}
		m = move{name: "create", do: func() { d.create(s) }}
	}
	if s.restoring = s.restoring && (d.isInBackup(s) || !isReady(d.get(s.resource(), s.name))); !s.restoring {
		d.counts.add("move: "+m.name, 1)
		m.do()
	}
}

// try repeats a request until the server answers it. To come too late is no failure.
func (d *driver) try(request func(context.Context) error) (done bool) {
	d.env.Until("the API server", func() error {
		err := request(context.Background())
		if done = err == nil; apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
			return nil
		}
		return err
	})
	return done
}

// get returns an object, or nil.
func (d *driver) get(resource schema.GroupVersionResource, name string) (object *unstructured.Unstructured) {
	d.try(func(ctx context.Context) (err error) {
		object, err = client(d.env, resource).Get(ctx, name, metav1.GetOptions{})
		return err
	})
	return object
}

func (d *driver) patch(resource schema.GroupVersionResource, name string, patch map[string]any) bool {
	body, err := json.Marshal(patch)
	d.env.Must(err)
	return d.try(func(ctx context.Context) error {
		_, err := client(d.env, resource).Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{})
		return err
	})
}

func (d *driver) post(resource schema.GroupVersionResource, object *unstructured.Unstructured) bool {
	return d.try(func(ctx context.Context) error {
		created, err := client(d.env, resource).Create(ctx, object, metav1.CreateOptions{})
		if err == nil {
			object.SetUID(created.GetUID())
		}
		return err
	})
}

// put is kubectl replace, unless the object has changed since it was read.
func (d *driver) put(resource schema.GroupVersionResource, read, object *unstructured.Unstructured) {
	object.SetResourceVersion(read.GetResourceVersion())
	d.try(func(ctx context.Context) error {
		_, err := client(d.env, resource).Update(ctx, object, metav1.UpdateOptions{})
		return err
	})
}

func (d *driver) remove(resource schema.GroupVersionResource, name string, only metav1.Preconditions) bool {
	return d.try(func(ctx context.Context) error {
		return client(d.env, resource).Delete(ctx, name, metav1.DeleteOptions{Preconditions: &only})
	})
}

func isReady(object *unstructured.Unstructured) bool {
	if object == nil {
		return false
	}
	a := decode(object, false).App
	return a.ReadyFor == a.Generation && !a.Deleting && a.Revision >= a.Assigned
}

// mend takes away what would rightly keep the cluster from converging. It comes
// well before the end, since it wakes instances that a bug may have left asleep.
func (d *driver) mend() {
	d.mended = true
	if d.definition.release.broken() {
		d.definition.release = release(d.next("r"))
	}
	d.definition.paused, d.definition.invalid = false, false
	d.apply()
	for _, s := range d.slots {
		d.putUpBoard(s)
		if !s.deleted && !s.restoring && (s.squatted && s.spec.Cache || s.hadDisk && !s.spec.Disk) {
			s.spec.Cache, s.spec.Disk = s.spec.Cache && !s.squatted, s.hadDisk
			d.save(s)
		}
	}
}
