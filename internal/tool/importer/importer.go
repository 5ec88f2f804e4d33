// Package importer turns plain manifests into a definition and one instance of it.
//
// The promise is that the instance renders the same objects again, so it can
// take them over while they run. Each step therefore only replaces a value by
// an expression that gives that value for this instance: the instance's name
// and namespace, another object's name, a chosen spec field, or a Secret's
// value. What the steps guess matters only for a second instance.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/graph"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/convert/names"
	"example.com/weft/pkg/api"
)

const instanceVersion = "v1alpha1"

// Options are the user's choices. Each name that is empty is taken from the objects.
type Options struct {
	// Name and Namespace are the instance's.
	Name, Namespace string
	Kind, Group     string
	// Chart is the name of the Helm chart that made the objects, if that is known.
	Chart  string
	Fields []Field
	// Kinds says which kinds are namespaced.
	Kinds graph.Catalog
}

// Result is a definition, its instance, and what the user should know about them.
type Result struct {
	Definition, Instance map[string]any
	Notes                []string
}

// resource is one object on its way to being a template.
type resource struct {
	document *source.Document
	kind     schema.GroupKind
	// namespace is empty for an object of no namespace, and for one that names none.
	namespace, name string
	id              string
	// template starts as the object. The steps put values of type text in it.
	template map[string]any
	// settings are the resource's other fields, such as its policies.
	settings map[string]any
	reads    []*resource
}

func (r *resource) String() string { return r.kind.Kind + "/" + r.name }

// conversion holds one run.
type conversion struct {
	Options
	resources []*resource
	secrets   []secretValue
	// schema and values are the spec fields of the definition and of the instance.
	schema, values map[string]any
	notes          []string
}

func (c *conversion) notef(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// Import converts objects. Diagnostics are about the documents, and an error is about the options.
func Import(documents []*source.Document, options Options) (*Result, []diagnostic.Diagnostic, error) {
	c := &conversion{Options: options, schema: map[string]any{}, values: map[string]any{}}
	if problems := c.collect(documents); len(problems) > 0 {
		return nil, problems, nil
	}
	if len(c.resources) == 0 {
		return nil, nil, errors.New(strings.Join(append([]string{"the inputs have no object to import"}, c.notes...), "; "))
	}
	if err := c.chooseNames(); err != nil {
		return nil, nil, err
	}
	c.removeHelmLabels()
	c.removeSecretValues()
	if err := c.addFields(); err != nil {
		return nil, nil, err
	}
	// Secrets go first, since a reference that would close a cycle can give way and they cannot.
	for _, step := range []func(*resource){c.readSecretValues, c.linkNames, c.leaveReplicasToAutoscaler} {
		for _, r := range c.resources {
			step(r)
		}
	}
	return c.result(), nil, nil
}

func (c *conversion) chooseNames() error {
	c.Name = cmp.Or(c.Name, c.commonLabel("app.kubernetes.io/instance"), c.commonPrefix())
	if problems := validation.IsDNS1123Subdomain(c.Name); len(problems) > 0 {
		return fmt.Errorf("%q cannot be the name of an instance; give one in lower case with --name", c.Name)
	}
	c.Kind = cmp.Or(c.Kind, names.Pascal(cmp.Or(c.Chart, c.commonLabel("app.kubernetes.io/name"), c.Name)))
	c.Group = cmp.Or(c.Group, api.GroupVersion.Group)

	var ids names.Set
	for _, r := range c.resources {
		own := strings.Trim(strings.ReplaceAll("-"+r.name+"-", "-"+c.Name+"-", "-"), "-")
		if !slices.ContainsFunc(c.resources, func(other *resource) bool { return other != r && other.kind.Kind == r.kind.Kind }) {
			own = ""
		}
		r.id = ids.Take(names.ID(own+"-"+r.kind.Kind, "the"))
	}
	return nil
}

// commonLabel returns the value on which all the objects that have a label agree.
func (c *conversion) commonLabel(key string) (common string) {
	for _, r := range c.resources {
		value := r.document.Text("metadata", "labels", key)
		if common != "" && value != "" && value != common {
			return ""
		}
		common = cmp.Or(common, value)
	}
	return common
}

// commonPrefix returns the longest run of words that starts as many names as any does.
func (c *conversion) commonPrefix() (best string) {
	counts := map[string]int{}
	for _, r := range c.resources {
		words := strings.Split(r.name, "-")
		for n := range words {
			prefix := strings.Join(words[:n+1], "-")
			counts[prefix]++
			if counts[prefix] > counts[best] || counts[prefix] == counts[best] && strings.HasPrefix(prefix, best+"-") {
				best = prefix
			}
		}
	}
	return best
}

// leaveReplicasToAutoscaler keeps the instance from undoing what an autoscaler among the objects does.
func (c *conversion) leaveReplicasToAutoscaler(r *resource) {
	target := c.find(r.document.Text("spec", "scaleTargetRef", "kind"), r.namespace, r.document.Text("spec", "scaleTargetRef", "name"))
	if r.kind.Kind == "HorizontalPodAutoscaler" && target != nil && mapAt(target.template, "spec")["replicas"] != nil {
		target.settings["ignoreFields"] = []any{"spec.replicas"}
	}
}

func (c *conversion) result() *Result {
	delimiters := c.delimiters()
	var resources []any
	for _, r := range c.resources {
		r.settings["id"], r.settings["template"] = r.id, r.template
		resources = append(resources, spell(r.settings, delimiters))
	}
	instanceSchema := map[string]any{"apiVersion": instanceVersion, "kind": c.Kind, "spec": c.schema}
	if c.Group != api.GroupVersion.Group {
		instanceSchema["group"] = c.Group
	}
	spec := map[string]any{"schema": instanceSchema, "resources": resources}
	if delimiters != "" {
		spec["delimiters"] = string(delimiters)
	}
	metadata := map[string]any{"name": c.Name}
	if c.Namespace != "" {
		metadata["namespace"] = c.Namespace
	}
	return &Result{
		Definition: map[string]any{
			"apiVersion": api.GroupVersion.String(), "kind": api.DefinitionKind, "metadata": map[string]any{"name": names.Kebab(c.Kind)}, "spec": spec,
		},
		Instance: map[string]any{"apiVersion": c.Group + "/" + instanceVersion, "kind": c.Kind, "metadata": metadata, "spec": c.values},
		Notes:    c.notes,
	}
}

func mapAt(object map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		object, _ = object[key].(map[string]any)
	}
	return object
}
