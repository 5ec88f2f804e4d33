package graph

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/cel"
)

// textFields describes a mapping whose values are all text.
var textFields = &cel.Schema{Type: "object", Values: textSchema}

func (c *compiler) compileCluster(d *draft, s site) {
	if d.source.Cluster == nil {
		return
	}
	secret, at := d.source.Cluster.KubeconfigSecret, d.at.Field("cluster", "kubeconfigSecret")
	c.noteRegion(at, s.scope, textFields)
	switch {
	case secret.Name == "":
		at.AsKey().Errorf(CodeMissing, "give the name of the Secret that holds the kubeconfig")
	case c.graph.kind.Namespaced && secret.Namespace != "":
		at.Field("namespace").AsKey().Errorf(CodeMisplaced, "the Secret is read in the %s's own namespace; remove this", c.graph.kind.Kind)
	case !c.graph.kind.Namespaced && secret.Namespace == "":
		at.AsKey().Errorf(CodeMissing, "give the Secret's namespace: a cluster-scoped instance has none to pass on")
	}
	d.cluster = c.tree(map[string]any{"name": secret.Name, "namespace": secret.Namespace, "key": secret.Key}, textFields, s, at)
	if name := d.cluster.child("name"); name.fixed && secret.Name != "" && len(validation.IsDNS1123Subdomain(secret.Name)) > 0 {
		at.Field("name").Errorf(CodeInvalid, "%q is not the name of a Secret", secret.Name)
	}
	// The name is stored in the inventory, and shown in status.
	d.cluster.visit(at, refuseSecretData)
}

// typeMetaOf picks apiVersion and kind from a compiled template.
func typeMetaOf(body *tree) *tree {
	t := &tree{form: formMapping}
	for _, f := range body.fields {
		if f.name == "apiVersion" || f.name == "kind" {
			t.fields = append(t.fields, f)
		}
	}
	return t
}

// looksUpKind reports whether only a walk can find the resource's kind.
func (n *node) looksUpKind() bool { return n.ComputedKind || n.Remote && n.NotInstalled }

// destination is the cluster and the kind of one item.
type destination struct {
	cluster ClusterRef
	kind    Kind
}

type kindKey struct {
	cluster ClusterRef
	kind    schema.GroupVersionKind
}

// destination renders where the current item goes. For a kind that has yet to be looked up,
// it queues that call and gives a wait. The resource is prepared again once the answers are in.
func (w *walk) destination(n *node) (destination, *obstacle) {
	to := destination{kind: n.Kind}
	if n.cluster != nil {
		var stop *obstacle
		if to.cluster, stop = w.clusterOf(n); stop != nil {
			return to, stop
		}
	}
	if n.typeMeta != nil {
		text, stop := w.renderText(n.typeMeta, n)
		if stop != nil {
			return to, stop
		}
		gv, err := schema.ParseGroupVersion(text("apiVersion"))
		if err != nil || gv.Version == "" || text("kind") == "" {
			return to, failure("the apiVersion %s and the kind %s do not name a kind", w.quote(n, text("apiVersion")), w.quote(n, text("kind")))
		}
		to.kind.GroupVersionKind = gv.WithKind(text("kind"))
	}
	if !n.looksUpKind() {
		return to, nil
	}

	p, key := &w.progress[n.index], kindKey{cluster: to.cluster, kind: to.kind.GroupVersionKind}
	lookup := p.kinds[key]
	if lookup == nil {
		if p.kinds == nil {
			p.kinds = map[kindKey]*item{}
		}
		lookup = &item{node: n, destination: to, lookup: true, obstacle: notInstalled(to)}
		p.kinds[key] = lookup
		if w.input.Kinds != nil {
			w.enqueue(lookup)
		}
	}
	return lookup.destination, lookup.obstacle
}

func notInstalled(to destination) *obstacle {
	return wait("the kind %s of %s to be installed%s", to.kind.Kind, to.kind.GroupVersion(), inCluster(to.cluster))
}

func inCluster(cluster ClusterRef) string {
	if cluster.Name == "" {
		return ""
	}
	return " in cluster " + cluster.Name
}

func (w *walk) clusterOf(n *node) (ClusterRef, *obstacle) {
	text, stop := w.renderText(n.cluster, n)
	if stop != nil {
		return ClusterRef{}, stop
	}
	// An empty name must never come to mean the owner's own cluster.
	ref := ClusterRef{Namespace: cmp.Or(w.namespace, text("namespace")), Name: text("name"), Key: text("key")}
	switch {
	case len(validation.IsDNS1123Subdomain(ref.Name)) > 0:
		return ClusterRef{}, failure("cluster.kubeconfigSecret.name: %s is not the name of a Secret", w.quote(n, ref.Name))
	case len(validation.IsDNS1123Label(ref.Namespace)) > 0:
		return ClusterRef{}, failure("cluster.kubeconfigSecret.namespace: %s is not a namespace", w.quote(n, ref.Namespace))
	case ref.Key != "" && len(validation.IsConfigMapKey(ref.Key)) > 0:
		return ClusterRef{}, failure("cluster.kubeconfigSecret.key: %s is not a key of a Secret", w.quote(n, ref.Key))
	}
	return ref, nil
}

// renderText renders a mapping, and returns a function that gives each field's text, or "".
func (w *walk) renderText(t *tree, n *node) (func(string) string, *obstacle) {
	value, stop := w.render(t, n)
	mapping, _ := value.(map[string]any)
	return func(field string) string {
		text, _ := mapping[field].(string)
		return text
	}, stop
}
