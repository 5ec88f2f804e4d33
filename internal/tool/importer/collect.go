package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/defaults"
	"example.com/weft/internal/tool/helm"
	"example.com/weft/pkg/api"
)

// collect makes a resource of each document that belongs in a definition.
func (c *conversion) collect(documents []*source.Document) (problems []diagnostic.Diagnostic) {
	c.Namespace = cmp.Or(c.Namespace, commonestNamespace(documents))
	for _, d := range documents {
		// A folder of manifests may hold other YAML, such as a kustomization or a chart's values.
		if d.Kind() == "Kustomization" && d.Name() == "" || d.InFolder() && d.Kind() == "" {
			c.notef("left out %s, which is not a Kubernetes object", d.File())
			continue
		}
		if why := c.whyLeftOut(d); why != "" {
			c.notef("left out %s/%s: %s", d.Kind(), d.Name(), why)
			continue
		}
		if wrong := c.checkIdentity(d); wrong != nil {
			problems = append(problems, *wrong)
			continue
		}
		r := &resource{
			document: d, kind: d.GroupVersionKind().GroupKind(), namespace: d.Text("metadata", "namespace"), name: d.Name(),
			template: runtime.DeepCopyJSON(d.Object), settings: map[string]any{},
		}
		defaults.Remove(r.template)
		// Charts often give a namespace to a cluster-scoped object too, and the API server ignores it.
		if kind, err := c.Kinds.Kind(d.GroupVersionKind()); r.namespace == c.Namespace || err == nil && !kind.Namespaced {
			r.namespace = ""
			delete(mapAt(r.template, "metadata"), "namespace")
		}
		if first := c.find(r.kind.Kind, r.namespace, r.name); first != nil && first.kind == r.kind && first.namespace == r.namespace {
			problems = append(problems, d.Problem(fieldpath.Of("metadata", "name"), "duplicate-object",
				fmt.Sprintf("%s is also at %s", r, first.document.Position(nil)), "give only one of them"))
		}
		if d.Text("metadata", "annotations", helm.AnnotationPolicy) == "keep" {
			r.settings["deletionPolicy"] = string(api.DeletionOrphan)
		}
		c.resources = append(c.resources, r)
	}
	return problems
}

func (c *conversion) checkIdentity(d *source.Document) *diagnostic.Diagnostic {
	for _, keys := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if path := fieldpath.Names(keys); d.Text(keys...) == "" {
			return new(d.Problem(path, "invalid-value", path.String()+" is required, as a string", "for a chart, import the output of helm template"))
		}
	}
	// A custom kind's group has a dot. Any other unknown kind is a mistake, and may be a Secret whose values must not be copied.
	gvk := d.GroupVersionKind()
	if _, err := c.Kinds.Kind(gvk); err != nil && !strings.Contains(gvk.Group, ".") {
		return new(d.Problem(fieldpath.Of("kind"), "unknown-kind", strings.TrimSuffix(err.Error(), "; give its CRD or its definition with --crds"), "correct apiVersion and kind"))
	}
	if strings.ContainsFunc(d.Name(), func(r rune) bool { return r <= ' ' || r > '~' }) && gvk.Group != rbacv1.GroupName {
		return new(d.Problem(fieldpath.Of("metadata", "name"), "invalid-value", fmt.Sprintf("%q cannot be the name of a %s", d.Name(), gvk.Kind), "use lower-case letters, digits, - and ."))
	}
	return nil
}

func commonestNamespace(documents []*source.Document) (best string) {
	counts := map[string]int{}
	for _, d := range documents {
		if namespace := d.Text("metadata", "namespace"); namespace != "" {
			if counts[namespace]++; counts[namespace] > counts[best] {
				best = namespace
			}
		}
	}
	return best
}

func (c *conversion) whyLeftOut(d *source.Document) string {
	object := &unstructured.Unstructured{Object: d.Object}
	kind := d.GroupVersionKind().GroupKind().String()
	switch owner := metav1.GetControllerOf(object); {
	case owner != nil:
		return fmt.Sprintf("%s/%s makes it", owner.Kind, owner.Name)
	case object.GetAnnotations()[helm.AnnotationHook] != "":
		return "it is a Helm hook, and Helm runs those only at times"
	case kind == "CustomResourceDefinition.apiextensions.k8s.io":
		return "all instances share it, so install it before the definition"
	case kind == "Namespace" && d.Name() == c.Namespace:
		return "the instance lives in it"
	case kind == "Secret" && d.Text("type") == "helm.sh/release.v1":
		return "it is Helm's own record"
	case kind == "ConfigMap" && d.Name() == "kube-root-ca.crt", kind == "Event",
		kind == "ServiceAccount" && d.Name() == "default" && object.GetUID() != "",
		kind == "Endpoints" && object.GetLabels()["endpoints.kubernetes.io/managed-by"] != "":
		return "Kubernetes makes it"
	}
	return ""
}

// removeHelmLabels also removes them from Pod templates. That restarts nothing
// that is adopted, since a field that Weft never applied stays where it is.
func (c *conversion) removeHelmLabels() {
	selected := map[string]bool{}
	for _, r := range c.resources {
		rewrite(r.template, nil, func(path fieldpath.Path, value string) any {
			if slices.ContainsFunc(path, func(step fieldpath.Step) bool { return strings.HasSuffix(strings.ToLower(step.Name), "selector") }) {
				// A key of matchLabels ends the path, and one of matchExpressions is the value.
				selected[path[len(path)-1].Name], selected[value] = true, true
			}
			return value
		})
	}
	for _, r := range c.resources {
		places := [][]string{nil}
		if path, isWorkload := defaults.PodTemplates[r.kind]; isWorkload {
			places = append(places, path)
		}
		for _, place := range places {
			labels := mapAt(mapAt(r.template, place...), "metadata", "labels")
			byHelm := labels["heritage"] == "Helm"
			maps.DeleteFunc(labels, func(key string, value any) bool {
				return !selected[key] && (key == helm.LabelChart || key == api.LabelManagedBy && value == "Helm" || byHelm && (key == "heritage" || key == "chart"))
			})
			defaults.RemoveKeys(r.template, place, "annotations", "meta.helm.sh/", helm.AnnotationPolicy)
		}
		// Weft writes these itself.
		defaults.RemoveKeys(r.template, nil, "labels", api.LabelManagedBy, "kro.run/", "weft.kro.run/", "applyset.kubernetes.io/")
		defaults.RemoveKeys(r.template, nil, "annotations", "internal.kro.run/", "internal.weft.kro.run/", "applyset.kubernetes.io/")
	}
}

// find returns the resource that a reference from a namespace means, or nil.
func (c *conversion) find(kind, namespace, name string) *resource {
	if namespace == c.Namespace {
		namespace = ""
	}
	for _, r := range c.resources {
		if r.name == name && r.kind.Kind == kind && r.namespace == namespace {
			return r
		}
	}
	return nil
}
