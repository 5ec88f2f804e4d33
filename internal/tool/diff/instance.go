package diff

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"

	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/source"
	"example.com/weft/internal/tool/delta"
	"example.com/weft/internal/tool/project"
)

const lastApplied = corev1.LastAppliedConfigAnnotation

// addInstance works out how an instance among the inputs would be stored. It returns nil if it would be refused.
func (d *differ) addInstance(ctx context.Context, input *project.Instance) (*subject, error) {
	def := input.Definition
	kind := d.kinds[def.Kind.GroupKind()]
	if kind == nil {
		var err error
		if kind, err = d.load(ctx, def.Kind, def.RGD.Name); err != nil {
			return nil, err
		}
	}
	if kind.refused {
		return nil, nil
	}
	return d.addOwner(ctx, kind, def, input.Document, input.Object)
}

// addGraph is addInstance for a Graph.
func (d *differ) addGraph(ctx context.Context, input *project.Graph) (*subject, error) {
	if _, err := d.Catalog.Kind(ctx, graphs.GroupVersionKind); err != nil {
		return nil, fmt.Errorf("%s: the cluster does not serve Graphs; start the controller, or see what this one makes with weft render: %w", input.Document.Position(nil), err)
	}
	return d.addOwner(ctx, graphs, nil, input.Document, input.Object)
}

// addOwner applies a file in the version that it is written in. def is nil for a Graph.
func (d *differ) addOwner(ctx context.Context, kind *servedKind, def *project.Definition, file *source.Document, admitted map[string]any) (*subject, error) {
	next := (&unstructured.Unstructured{Object: file.Object}).DeepCopy()
	next.SetName((&unstructured.Unstructured{Object: admitted}).GetName())
	if next.SetNamespace(cmp.Or(next.GetNamespace(), d.Namespace)); !kind.Namespaced {
		next.SetNamespace("")
	}
	s, version := &subject{kind: kind, given: true}, next.GroupVersionKind().Version
	resource := kind.Resource()
	resource.Version = cmp.Or(kind.stored, version)
	live, err := d.Dynamic.Resource(resource).Namespace(next.GetNamespace()).Get(ctx, next.GetName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		live, next = nil, applied(next, blank(next))
	case err != nil:
		return nil, err
	default:
		if s.live, err = delta.Object(live.Object); err != nil {
			return nil, err
		}
		if live.Object, err = inVersion(def, live.Object, version); err != nil {
			return nil, err
		}
		next = applied(next, live)
	}

	s.object, err = d.admit(ctx, kind, next, live)
	// Somebody who may only read the instance can still see what an edit would do.
	if err != nil && def != nil && deniedByRBAC.MatchString(err.Error()) {
		s.object, err = d.admitHere(def, next, live)
	}
	if err != nil {
		reason := apply.Reason(err)
		if object, err := delta.Object(next.Object); err == nil && def != nil {
			reason = engine.Owner{Object: object}.Clean(def.Graph.Program)(reason)
		}
		d.effects = append(d.effects, effect{section: refusals, title: next.GetKind() + " " + rollout.Name(next.GetNamespace(), next.GetName()), details: []string{reason}})
		return nil, nil
	}
	if live != nil {
		s.edits, err = editsOf(def, s.live, s.object)
	}
	return s, err
}

// inVersion converts an instance as the cluster will, once it serves a definition. That is nil for a Graph.
func inVersion(def *project.Definition, object map[string]any, version string) (map[string]any, error) {
	switch {
	case def == nil:
		return object, nil
	case def.Graph.Converter() == nil:
		return conversion.Relabel(object, def.Kind.Group+"/"+version), nil
	default:
		return def.Graph.Converter().Convert(object, version)
	}
}

// editsOf compares two states of an instance in its definition's own version, since only there is it known which fields are secrets.
func editsOf(def *project.Definition, before, after *kube.Object) ([]apply.Difference, error) {
	if def == nil {
		return graphEdits(before, after)
	}
	var sides [2]map[string]any
	for n, object := range []*kube.Object{before, after} {
		view, err := apply.View(object)
		if err == nil {
			sides[n], err = inVersion(def, view, def.Kind.Version)
		}
		if err != nil {
			return nil, err
		}
		// The server fills in the defaults of the stored version whenever it reads an instance.
		if converter := def.Graph.Converter(); converter != nil {
			sides[n] = converter.Default(sides[n])
		}
	}
	return delta.Between(sides[0], sides[1])
}

// blank returns an object with nothing but another's identity. A file from kubectl get has more, which is the server's to set.
func blank(object *unstructured.Unstructured) *unstructured.Unstructured {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(object.GroupVersionKind())
	empty.SetNamespace(object.GetNamespace())
	empty.SetName(object.GetName())
	return empty
}

// applied returns live with the spec of a file. It has the file's labels and
// annotations in place of those from earlier applies, and keeps all others.
func applied(file, live *unstructured.Unstructured) *unstructured.Unstructured {
	next := live.DeepCopy()
	if next.Object["spec"] = file.Object["spec"]; file.Object["spec"] == nil {
		delete(next.Object, "spec")
	}
	for _, field := range []string{"labels", "annotations"} {
		values, _, _ := unstructured.NestedStringMap(next.Object, "metadata", field)
		given, _, _ := unstructured.NestedStringMap(file.Object, "metadata", field)
		merged := map[string]string{}
		maps.Copy(merged, values)
		for _, key := range appliedKeys(live, field) {
			delete(merged, key)
		}
		delete(given, lastApplied)
		if maps.Copy(merged, given); len(merged)+len(values) > 0 {
			_ = unstructured.SetNestedStringMap(next.Object, merged, "metadata", field) // metadata is a map
		}
	}
	return next
}

// appliedKeys lists the labels or annotations that came with the spec, by a client-side or a server-side apply.
func appliedKeys(live *unstructured.Unstructured, field string) (keys []string) {
	for key := range gjson.Get(live.GetAnnotations()[lastApplied], "metadata."+field).Map() {
		keys = append(keys, key)
	}
	for _, entry := range live.GetManagedFields() {
		fields, _ := json.Marshal(entry.FieldsV1) // it is JSON already
		if entry.Operation == metav1.ManagedFieldsOperationApply && gjson.GetBytes(fields, "f:spec").Exists() {
			for key := range gjson.GetBytes(fields, "f:metadata.f:"+field).Map() {
				keys = append(keys, strings.TrimPrefix(key, "f:"))
			}
		}
	}
	return keys
}

// admit asks the server with a dry run, or if that lacks the schema, runs the server's code here.
func (d *differ) admit(ctx context.Context, kind *servedKind, next, live *unstructured.Unstructured) (*kube.Object, error) {
	ref := kube.Ref{Resource: kind.Resource(), Namespace: next.GetNamespace(), Name: next.GetName()}
	ref.Resource.Version = next.GroupVersionKind().Version
	switch {
	case kind.newSchema:
		return d.admitHere(kind.input, next, live)
	case live == nil:
		return d.Client.DryRun().Create(ctx, ref, next.Object)
	}
	// The controller may write the status at any moment, which an update must not be refused for.
	for {
		object, err := d.Client.DryRun().Update(ctx, ref, next.Object)
		if !apierrors.IsConflict(err) {
			return object, err
		}
		fresh, getErr := d.Client.Get(ctx, ref)
		if getErr != nil || fresh.ResourceVersion == next.GetResourceVersion() {
			return nil, err
		}
		next.SetResourceVersion(fresh.ResourceVersion)
	}
}

func (d *differ) admitHere(def *project.Definition, next, live *unstructured.Unstructured) (*kube.Object, error) {
	var old map[string]any
	if live != nil {
		old = live.Object
	}
	admitted, refusals := d.project.Admit(def, next.Object, old)
	if len(refusals) > 0 {
		var err error
		for _, refusal := range refusals {
			err = errors.Join(err, refusal)
		}
		return nil, err
	}
	stored := unstructured.Unstructured{Object: admitted}
	if live == nil {
		stored.SetUID(uuid.NewUUID())
		stored.SetCreationTimestamp(metav1.Now())
	} else if status, found := old["status"]; found {
		admitted["status"] = status
	}
	if !reflect.DeepEqual(admitted["spec"], old["spec"]) {
		stored.SetGeneration(stored.GetGeneration() + 1)
	}
	return delta.Object(admitted)
}
