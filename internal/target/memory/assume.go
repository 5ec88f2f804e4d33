package memory

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/pkg/api"
)

// assumedDepth bounds a made-up object, since a schema may contain itself.
const assumedDepth = 5

// assume makes up what the innermost owners that wait would need. What an outer
// one waits for may follow from that. It reports whether there was anything.
func (w *World) assume() bool {
	w.changed = false
	for depth := engine.DefaultMaxDepth; depth >= 0 && !w.changed; depth-- {
		for _, o := range w.owners {
			if o.depth == depth && o.last.Outcome != nil {
				w.assumeFor(o)
			}
		}
	}
	return w.changed
}

// assumeFor makes up the objects that an owner's waiting resources refer to, and the missing fields that they read.
func (w *World) assumeFor(o *owner) {
	results, resources := map[string]graph.Result{}, map[string]graph.Resource{}
	for _, result := range o.walked.Resources {
		results[result.ID] = result
	}
	for _, resource := range o.Program.Resources() {
		if resource.Variant == "" || resource.Variant == o.walked.Variant {
			resources[resource.ID] = resource
		}
	}
	var pending []string
	for _, result := range o.walked.Resources {
		if result.State != api.ResourceWaiting {
			continue
		}
		if result.External || result.Patch {
			w.assumeExists(o, result, o.objectsOf(result, resources[result.ID]))
		}
		if result.External || slices.ContainsFunc(o.last.Unapplied, func(other graph.Result) bool { return other.ID == result.ID }) {
			pending = append(pending, result.ID)
		}
	}
	for i := 0; i < len(pending); i++ {
		for _, dependency := range resources[pending[i]].Dependencies {
			read := resources[dependency.ID]
			if read.Role == graph.RoleDef && !slices.Contains(pending, read.ID) {
				pending = append(pending, read.ID)
			}
			fields := dependency.Fields
			// The items of a collection are read in a loop, so it is not known which of their fields.
			if len(fields) == 0 && read.Collection {
				fields = []string{"status"}
			}
			for _, id := range o.objectsOf(results[read.ID], read) {
				for _, field := range fields {
					w.assumeField(o, read, id, field)
				}
			}
		}
	}
}

// objectsOf names the objects that a resource stands for. A reference by selector names none.
func (o *owner) objectsOf(result graph.Result, resource graph.Resource) []graph.Identity {
	if !result.External || result.Name == "" {
		return result.Wanted
	}
	id := graph.Identity{GroupKind: resource.Kind.GroupKind(), Name: result.Name}
	if resource.Kind.Namespaced {
		id.Namespace = cmp.Or(result.Namespace, o.id.Namespace)
	}
	if result.Cluster != "" {
		id.Cluster = graph.ClusterRef{Namespace: o.id.Namespace, Name: result.Cluster}
	}
	return []graph.Identity{id}
}

func (w *World) lookUp(id graph.Identity) map[string]any {
	c, id := w.locate(id)
	object, _ := c.fields(id) // A pass reports a stand-in that fails.
	return object
}

func (w *World) addAssumed(id graph.Identity, fields any, name string) {
	c, id := w.locate(id)
	if merged := MergePatch(c.assumed[id], fields); !reflect.DeepEqual(merged, c.assumed[id]) {
		c.assumed[id], w.assumed, w.changed = merged, append(w.assumed, name), true
	}
}

func (w *World) assumeExists(o *owner, result graph.Result, ids []graph.Identity) {
	for _, id := range ids {
		if id.Name == "" || w.lookUp(id) != nil {
			continue
		}
		metadata := map[string]any{"name": id.Name}
		if id.Namespace != "" {
			metadata["namespace"] = id.Namespace
		}
		w.addAssumed(id, map[string]any{"apiVersion": result.APIVersion, "kind": result.Kind, "metadata": metadata}, o.prefix+result.ID)
	}
}

func (w *World) assumeField(o *owner, resource graph.Resource, id graph.Identity, field string) {
	path, err := fieldpath.Parse(field)
	object := w.lookUp(id)
	if err != nil || object == nil || path.In(object) != nil || slices.ContainsFunc(path, func(step fieldpath.Step) bool { return step.Name == "" }) {
		return
	}
	schema := resource.Kind.Schema
	for _, step := range path {
		schema = fieldOf(schema, step.Name)
	}
	value := placeholder(schema, resource.ID, path[len(path)-1].Name, assumedDepth)
	for _, step := range slices.Backward(path) {
		value = map[string]any{step.Name: value}
	}
	w.addAssumed(id, value, o.prefix+resource.ID+"."+field)
}

func fieldOf(schema *cel.Schema, name string) *cel.Schema {
	switch {
	case schema == nil:
		return nil
	case schema.Properties[name] != nil:
		return schema.Properties[name]
	}
	return schema.Values
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// placeholder returns a value of a field's type. A text says where it comes from, and can be part of a name.
func placeholder(schema *cel.Schema, id, field string, depth int) any {
	text := kube.Shorten(strings.Trim(notInName.ReplaceAllString(strings.ToLower("assumed-"+id+"-"+field), "-"), "-"), validation.DNS1123LabelMaxLength)
	switch {
	case schema == nil:
		return text
	case field == "conditions" && schema.Type == "array":
		return []any{map[string]any{"type": api.ConditionReady, "status": "True", "reason": "Assumed", "message": text}}
	case schema.Type == "array":
		return []any{placeholder(schema.Items, id, field, depth-1)}
	case schema.Type == "object":
		object := map[string]any{}
		for name, property := range schema.Properties {
			if depth > 0 {
				object[name] = placeholder(property, id, name, depth-1)
			}
		}
		return object
	case schema.Type == "boolean":
		return true
	case schema.Type == "integer" || schema.Type == "number":
		return int64(1)
	case schema.Format == "byte":
		return base64.StdEncoding.EncodeToString([]byte(text))
	case schema.Format == "date-time":
		return Epoch.Format(time.RFC3339)
	case schema.Format == "duration":
		return "1m"
	}
	return text
}
