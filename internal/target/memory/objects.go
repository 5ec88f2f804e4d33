package memory

import (
	"cmp"
	"reflect"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// An object is put together each time it is read, from layers: what was assumed, what
// was given, what the engine applied, patches, and the status that a controller would report.

// applied is an object that the engine has made, or the outermost owner.
type applied struct {
	kind graph.Kind
	// manifest is what was last sent, and admitted that after the server's defaults and later changes of metadata.
	manifest, admitted map[string]any
	// initial is the status that it has until a controller reports one.
	initial map[string]any
	entry   metav1.ManagedFieldsEntry
	uid     types.UID
	// deleted is zero unless the object waits for its finalizer.
	created, deleted time.Time
	generation       int64
	version          int
	// set and node are the ApplySet and the resource id that its labels name.
	set, node string
	// owner is set if the world serves it as one.
	owner *owner
}

func (c *cluster) add(object map[string]any) {
	u := unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
	id := graph.Identity{GroupKind: u.GroupVersionKind().GroupKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
	if id.GroupKind == apply.SecretKind {
		foldStringData(u.Object)
	}
	if !reflect.DeepEqual(c.given[id], u.Object) {
		c.given[id], c.world.changed = u.Object, true
	}
}

func (c *cluster) store(id graph.Identity, object *applied) {
	if earlier := c.applied[id]; earlier == nil {
		c.creations[id]++
	} else {
		delete(c.sets[earlier.set], id)
	}
	u := unstructured.Unstructured{Object: object.admitted}
	object.set, object.node = u.GetLabels()[api.LabelPartOf], cmp.Or(u.GetAnnotations()["internal.kro.run/node-path"], u.GetLabels()[api.LabelNodeID])
	if c.sets[object.set] == nil {
		c.sets[object.set] = map[graph.Identity]bool{}
	}
	c.version++
	object.version = c.version + 1
	c.applied[id], c.sets[object.set][id], c.world.changed = object, true, true
}

// delete takes it that all finalizers but Weft's own finish at once.
func (c *cluster) delete(id graph.Identity) {
	switch object := c.applied[id]; {
	case object == nil:
	case object.owner == nil || object.owner.record == nil:
		c.remove(id)
	case object.deleted.IsZero():
		object.deleted, c.world.changed = c.world.now(), true
	}
}

func (c *cluster) remove(id graph.Identity) {
	object := c.applied[id]
	if object.owner != nil {
		object.owner.gone = true
		delete(c.world.references, object.owner)
	}
	delete(c.sets[object.set], id)
	delete(c.applied, id)
	delete(c.patches, id)
	delete(c.assumed, id)
	c.world.changed = true
}

// givenAs returns a copy of the given object with a name, or nil. One without a namespace is in the outermost owner's.
func (c *cluster) givenAs(id graph.Identity) map[string]any {
	object := c.given[id]
	if object == nil && id.Namespace == c.world.namespace() {
		object = c.given[graph.Identity{GroupKind: id.GroupKind, Name: id.Name}]
	}
	if object = runtime.DeepCopyJSON(object); object != nil && id.Namespace != "" {
		setDefault(object, id.Namespace, "metadata", "namespace")
	}
	return object
}

// asWritten returns an object before any controller has reported on it, or nil if there is none.
func (c *cluster) asWritten(id graph.Identity) map[string]any {
	object, child := runtime.DeepCopyJSON(c.assumed[id]), c.applied[id]
	if given := c.givenAs(id); given != nil && (child == nil || child.owner == nil) {
		object, _ = overlay(object, given).(map[string]any)
	}
	if child != nil {
		object, _ = overlay(object, runtime.DeepCopyJSON(child.admitted)).(map[string]any)
		if c.world.invents() {
			invent(object, child.uid, child.created)
		}
		builtinDefaults(object)
		u := unstructured.Unstructured{Object: object}
		if u.SetGeneration(max(u.GetGeneration(), 1) + child.generation); !child.deleted.IsZero() {
			u.SetDeletionTimestamp(new(metav1.NewTime(child.deleted)))
		}
	}
	if object != nil {
		c.addPatches(id, object, false)
	}
	return object
}

// fields returns an object as a server would hold it, with the status that its controller would report. It is nil if there is none.
func (c *cluster) fields(id graph.Identity) (object map[string]any, err error) {
	switch object = c.asWritten(id); {
	case object == nil:
		return nil, nil
	case c.applied[id] == nil:
		err = c.report(c.world.readAs(c.ref, id), object)
	case c.applied[id].owner == nil:
		err = c.report(c.world.resourceOf(c.applied[id]), object)
		addInitialStatus(object, c.applied[id].initial)
	default:
		if c.applied[id].owner.addTo(object); c.assumed[id] != nil {
			object = MergePatch(c.assumed[id], object)
		}
	}
	if err != nil {
		return nil, err
	}
	c.addPatches(id, object, true)
	return object, nil
}

// addInitialStatus lays the defaults of a kind's status under what has been reported. Some kinds
// default observedGeneration to say that nobody has reported yet, and any report ends that.
func addInitialStatus(object, initial map[string]any) {
	if initial == nil {
		return
	}
	status := runtime.DeepCopyJSON(initial)
	if reported := object["status"]; reported != nil {
		delete(status, "observedGeneration")
		overlay(status, reported)
	}
	object["status"] = status
}

// object is fields as the engine takes it. The uid and the version are there for
// the engine even where the world does not invent them, and so hides them from expressions.
func (c *cluster) object(id graph.Identity) (*kube.Object, error) {
	fields, err := c.fields(id)
	if fields == nil {
		return nil, err
	}
	uid, version := uidOf(id, 0), 1
	var entries []metav1.ManagedFieldsEntry
	if child := c.applied[id]; child != nil {
		if uid, version = child.uid, child.version; child.manifest != nil {
			entries = append(entries, child.entry)
		}
	}
	for manager, patch := range c.patches[id] {
		entry, err := apply.EntryFor(manager, patch.Body)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	object, err := kube.Encode(apply.WithManagedFields(fields, entries))
	if err == nil {
		object.UID, object.ResourceVersion = uid, strconv.Itoa(version)
	}
	return object, err
}
