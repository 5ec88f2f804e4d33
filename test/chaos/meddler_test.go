package chaos

// The driver as somebody who meddles with children, and who loses and restores whole Apps.

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/engine/record"
	"example.com/weft/pkg/api"
)

// child returns one of an App's children, or nil if that is not there now.
func (d *driver) child(s *slot) (resource schema.GroupVersionResource, object *unstructured.Unstructured) {
	role := []string{volume, database, config, server}[d.random.IntN(4)]
	if resource = configMaps; role == database || role == server {
		resource = parts
	}
	return resource, d.get(resource, s.name+"-"+role)
}

// bare returns a manifest that names an object, and has some data.
func bare(object *unstructured.Unstructured, data any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(), "metadata": map[string]any{"name": object.GetName()}, "data": data,
	}}
}

// drift changes or removes a field of a child.
func (d *driver) drift(s *slot) {
	value := []any{"edited", nil}[d.random.IntN(2)]
	if resource, object := d.child(s); object != nil {
		d.patch(resource, object.GetName(), map[string]any{"data": map[string]any{"payload": value}})
	}
}

// share makes somebody else a second owner of a child's field, or by an edit its only one. The App then stops rendering that field.
func (d *driver) share(s *slot) {
	resource, object := d.child(s)
	// A replaced child has lost its list of fields. With the field's manager changed too, nothing would tell that Weft had applied it.
	if object == nil || !hasExtra(decode(object, false).Child.Stamp.Version) || object.GetLabels()[api.LabelInstanceID] == "" {
		return
	}
	shared := bare(object, map[string]any{"extra": []string{payload, "edited"}[d.random.IntN(2)]})
	shared.SetUID(object.GetUID())
	shared.SetResourceVersion(object.GetResourceVersion())
	d.try(func(ctx context.Context) error {
		_, err := client(d.env, resource).Apply(ctx, object.GetName(), shared, metav1.ApplyOptions{FieldManager: "hand", Force: true})
		return err
	})
	s.spec.Version = d.next("v")
	d.save(s)
}

// replaceChild is kubectl replace, which leaves a child nothing but its uid to be known by.
func (d *driver) replaceChild(s *slot) {
	resource, live := d.child(s)
	owner := d.get(s.resource(), s.name)
	if live == nil || owner == nil || live.GetDeletionTimestamp() != nil || live.GetLabels()[api.LabelInstanceID] != string(owner.GetUID()) {
		return
	}
	// This is the case that share leaves out, in the other order.
	if slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "hand" }) {
		return
	}
	// Until the status has that uid, nothing tells a replaced child from a foreign object.
	if status, _ := json.Marshal(owner.Object["status"]); strings.Contains(string(status), record.UIDHash(live.GetUID())) {
		object := bare(live, live.Object["data"])
		object.SetAnnotations(map[string]string{markReplaced: string(owner.GetUID())})
		d.env.Must(unstructured.SetNestedField(object.Object, "edited", "data", "payload"))
		d.put(resource, live, object)
	}
}

func (d *driver) sabotage(s *slot) {
	if resource, object := d.child(s); object != nil && object.GetDeletionTimestamp() == nil {
		d.destroy(resource, object)
	}
}

func (d *driver) destroy(resource schema.GroupVersionResource, object *unstructured.Unstructured) {
	d.told.Sabotaged[string(object.GetUID())] = true
	d.remove(resource, object.GetName(), metav1.Preconditions{UID: new(object.GetUID())})
}

// copy saves a child under another name, with all its labels, annotations and managed fields.
func (d *driver) copy(s *slot) {
	suffix := d.next("-copy")
	resource, object := d.child(s)
	if object == nil {
		return
	}
	object.SetName(s.name + suffix)
	object.SetResourceVersion("")
	object.SetFinalizers(nil)
	d.env.Must(unstructured.SetNestedField(object.Object, "true", "metadata", "annotations", markForeign))
	d.post(resource, object)
}

func (d *driver) putUpBoard(s *slot) {
	if s.boardless {
		d.post(configMaps, d.env.Objects(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s-board}\ndata: {payload: %s}", s.name, payload))[0])
	}
	s.boardless = false
}

// removeBoard deletes the target of an App's patch, just as the patch changes.
func (d *driver) removeBoard(s *slot) {
	if object := d.get(configMaps, s.name+"-"+board); object != nil {
		d.destroy(configMaps, object)
	}
	d.newVersion(s)
	d.save(s)
	if s.boardless = true; d.mended || d.oneIn(2) {
		d.putUpBoard(s)
	}
}

// saved is an object in a backup.
type saved struct {
	resource schema.GroupVersionResource
	object   *unstructured.Unstructured
}

// loseSome backs up an App with its children, and removes them all. The controller must be down, as it would be with its cluster lost.
func (d *driver) loseSome() {
	for range 3 {
		s := d.slots[d.random.IntN(len(d.slots))]
		owner := d.get(s.resource(), s.name)
		// A Graph's patches are written under its uid, so a restored Graph would meet them as a stranger's.
		if s.deleted || s.restoring || !isReady(owner) || isExposed(owner) || s.spec.TTL != forever || s.graph && s.spec.Patch {
			continue
		}
		var lost []saved
		missing := wanted(s.name, s.spec, "")
		for _, resource := range []schema.GroupVersionResource{parts, disks, configMaps, secrets} {
			for _, object := range list(d.env, resource, api.LabelInstanceID+"="+string(owner.GetUID())) {
				if c := decode(&object, false).Child; !c.Foreign && !c.Deleting {
					lost, missing = append(lost, saved{resource, &object}), slices.DeleteFunc(missing, func(name string) bool { return name == c.Name })
				}
			}
		}
		if len(missing) > 0 {
			continue
		}
		uid := string(owner.GetUID())
		for _, l := range append(lost, saved{s.resource(), owner}) {
			d.patch(l.resource, l.object.GetName(), map[string]any{"metadata": map[string]any{"finalizers": nil}})
			d.destroy(l.resource, l.object)
			l.object.SetUID("")
			l.object.SetResourceVersion("")
			l.object.SetManagedFields(nil)
			d.env.Must(unstructured.SetNestedField(l.object.Object, uid, "metadata", "annotations", markRestored))
			d.backups = append(d.backups, l)
		}
		s.restoring = true
		d.counts.add("move: lose and restore", 1)
		return
	}
}

// restoreSome brings back one lost object. Like a backup tool, it keeps no order, and skips what exists.
func (d *driver) restoreSome() {
	if len(d.backups) > 0 {
		at := d.random.IntN(len(d.backups))
		d.post(d.backups[at].resource, d.backups[at].object)
		d.backups = slices.Delete(d.backups, at, at+1)
	}
}

func (d *driver) restoreAll() {
	for len(d.backups) > 0 {
		d.restoreSome()
	}
}

func (d *driver) isInBackup(s *slot) bool {
	return slices.ContainsFunc(d.backups, func(b saved) bool { return strings.HasPrefix(b.object.GetName()+"-", s.name+"-") })
}
