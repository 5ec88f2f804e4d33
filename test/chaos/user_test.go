package chaos

// The driver as the user of an App.

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/pkg/api"
	"example.com/weft/test/internal/harness"
)

func (d *driver) oneIn(n int) bool { return d.random.IntN(n) == 0 }

func (d *driver) newVersion(s *slot) {
	if s.spec.Version = d.next("v"); d.oneIn(2) {
		s.spec.Version += "+extra"
	}
}

func (d *driver) reshape(s *slot) {
	s.spec.Cache = d.oneIn(2) && (!s.squatted || !d.mended)
	s.spec.Shards = slices.DeleteFunc([]string{"a", "b", "c"}, func(string) bool { return !d.oneIn(3) })
	s.spec.Patch = d.oneIn(2)
	s.spec.Disk = d.oneIn(2) || s.hadDisk && d.mended
	s.hadDisk = s.hadDisk || s.spec.Disk
}

// manifest returns an App as its user's file has it.
func (d *driver) manifest(s *slot) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "App", "spec": s.spec}}
	if s.graph {
		object.Object = map[string]any{"apiVersion": api.GroupVersion.String(), "kind": "Graph", "spec": d.env.Objects(graphSpec(s.name, s.spec))[0].Object}
	}
	object.SetName(s.name)
	if s.canary {
		object.SetLabels(map[string]string{"tier": "canary"})
	}
	return object
}

// save also finds out that an App has expired.
func (d *driver) save(s *slot) {
	s.deleted = !d.patch(s.resource(), s.name, map[string]any{"spec": d.manifest(s).Object["spec"]})
}

func (d *driver) create(s *slot) {
	s.hadDisk, s.spec.Backup, s.spec.TTL = false, d.oneIn(2), forever
	if d.oneIn(5) && !s.graph {
		s.spec.TTL = fmt.Sprint(1+d.random.IntN(4), "s")
	}
	d.newVersion(s)
	d.reshape(s)
	d.putUpBoard(s)
	s.deleted = !d.post(s.resource(), d.manifest(s))
}

// createAndDelete makes an App under a name that is not used again, and deletes it while the controller first sees it.
func (d *driver) createAndDelete() (name string) {
	s := &slot{name: d.next("app"), graph: d.oneIn(4), spec: spec{Version: d.next("v"), Shards: []string{}, TTL: forever}}
	object := d.manifest(s)
	d.post(s.resource(), object)
	d.told.Dismissed[string(object.GetUID())] = true
	time.Sleep(time.Duration(d.random.IntN(30)) * time.Millisecond)
	d.remove(s.resource(), s.name, metav1.Preconditions{})
	return s.name
}

// isExposed reports whether an App has been served, and kubectl replace has then taken its finalizer.
// If it were deleted now while the controller is down, nothing could tell that its children are to go.
func isExposed(object *unstructured.Unstructured) bool {
	return object != nil && len(object.GetFinalizers()) == 0 && object.Object["status"] != nil
}

// delete names the version that it has read, so that no App vanishes whose name is used again.
func (d *driver) delete(s *slot) {
	for {
		object := d.get(s.resource(), s.name)
		if s.deleted = !isExposed(object); !s.deleted || object == nil || object.GetDeletionTimestamp() != nil {
			return
		}
		if d.remove(s.resource(), s.name, metav1.Preconditions{ResourceVersion: new(object.GetResourceVersion())}) {
			d.told.Dismissed[string(object.GetUID())] = true
			return
		}
	}
}

// spare deletes an App and keeps its children. Its name is not used again, so all that has it may stay.
func (d *driver) spare(s *slot) {
	if s.spec.TTL != forever || isExposed(d.get(s.resource(), s.name)) {
		return
	}
	d.patch(s.resource(), s.name, map[string]any{"metadata": map[string]any{"annotations": map[string]any{api.AnnotationDeletionPolicy: "Orphan"}}})
	d.delete(s)
	d.told.Spared[s.name] = true
	s.name, s.squatted, s.boardless = d.next("app"), false, true
}

// confirm lets the disk go that an App has now. The annotation only grows, as it does in Git.
func (d *driver) confirm(s *slot) {
	object, data := d.get(s.resource(), s.name), d.get(disks, s.name+"-"+disk)
	if object == nil || data == nil {
		return
	}
	entry := "Disk/" + data.GetName()
	if d.oneIn(2) {
		entry += "@" + string(data.GetUID())
	}
	// The new generation shows the checks when the controller has seen the annotation.
	d.newVersion(s)
	s.spec.Disk = s.spec.Disk && (d.mended || d.oneIn(3))
	d.patch(s.resource(), s.name, map[string]any{"spec": d.manifest(s).Object["spec"], "metadata": map[string]any{
		"annotations": map[string]any{api.AnnotationConfirmDelete: object.GetAnnotations()[api.AnnotationConfirmDelete] + "," + entry},
	}})
}

// replace is kubectl replace, which drops the finalizer and all the controller's labels and annotations.
func (d *driver) replace(s *slot) {
	live := d.get(s.resource(), s.name)
	if live == nil {
		return
	}
	// What a pass has only begun to do is not in the status yet.
	if a := decode(live, false).App; a.Observed == a.Generation && !a.Deleting {
		object := d.manifest(s)
		if a.Confirmed != "" {
			object.SetAnnotations(map[string]string{api.AnnotationConfirmDelete: a.Confirmed})
		}
		d.put(s.resource(), live, object)
	}
}

// planLastEdits picks an edit or a deletion for each App, and one of the writes that must follow from it.
// The edits also have Apps deleted as soon as they are made, of which no kill can now excuse a leak.
func (d *driver) planLastEdits() (writes []harness.Filter, edit func()) {
	var edits []func()
	for n, s := range d.slots {
		if !isReady(d.get(s.resource(), s.name)) {
			continue
		}
		toChild := harness.Named(s.name + "-" + []string{volume, database, config, server, password}[d.random.IntN(5)])
		switch n % 5 {
		case 0:
			writes = append(writes, func(r harness.Request) bool { return r.Name == s.name && r.Subresource == "" })
		case 1:
			writes = append(writes, func(r harness.Request) bool {
				return r.Name == s.name && gjson.GetBytes(r.Body, `status.conditions.#(type=="Ready").status`).Str == "True"
			})
		default:
			writes = append(writes, toChild)
		}
		if n%5 == 0 || n%5 == 2 {
			edits = append(edits, func() { d.delete(s) })
		} else {
			edits = append(edits, func() { d.newVersion(s); d.save(s) })
		}
	}
	return writes, func() {
		for _, edit := range edits {
			d.createAndDelete()
			edit()
		}
		d.counts.add(lastEdits, len(edits))
		d.counts.add("move: create and delete at once", len(edits))
	}
}

func hasExtra(version string) bool { return strings.HasSuffix(version, "+extra") }
