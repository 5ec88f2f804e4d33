package convert

import (
	"slices"

	"example.com/weft/internal/tool/convert/expr"
)

// The labels and the annotation by which Crossplane and its providers know an object.
const (
	compositeLabel      = "crossplane.io/composite"
	claimNameLabel      = "crossplane.io/claim-name"
	claimNamespaceLabel = "crossplane.io/claim-namespace"
	externalName        = "crossplane.io/external-name"
)

// base returns a resource before its patches, with a name that never changes.
func (v *variant) base(r *resource) *expr.Tree {
	tree := expr.FromSource(r.base)
	if status := tree.Remove(expr.Keys("status")); status != nil && status.Value() != nil {
		status.Origin.Note("a resource's status is its controller's to write, and is left out")
	}
	if prefix := tree.Remove(expr.Keys("metadata", "generateName")); prefix != nil {
		prefix.Origin.Note("the object gets a stable name instead of a generated one")
	}
	name := r.base.Get("metadata", "name")
	if name.Text() != "" && !v.native {
		return tree
	}
	if name.Text() != "" {
		name.Note("Resources mode ignores the name in a base, so the object is named after the instance")
	}
	set(tree, r.base, expr.Concat(v.xrd.instance.Field("metadata", "name"), expr.Text("-"+r.suffix)), "metadata", "name")
	return tree
}

// template returns a resource with its patches applied.
func (v *variant) template(r *resource) *expr.Tree {
	tree := v.base(r)
	for _, p := range v.patches {
		switch {
		case p.owner != r || p.to != composed:
		case p.target.Under("status"):
			p.Note("a resource's status is its controller's to write, so the patch is left out")
		case p.target.Is("metadata", "generateName"):
			p.Note("the object gets a stable name instead of a generated one")
		default:
			v.apply(tree, p, reader{r, p.required})
		}
	}
	if v.xrd.namespaced {
		if namespace := tree.Remove(expr.Keys("metadata", "namespace")); namespace != nil {
			namespace.Origin.Note("a namespaced composite keeps its resources in its own namespace, so this is left out")
		}
	}
	if v.readsCompositeLabel {
		// Whatever reads this label is likely to select by it.
		set(tree, r.base, v.compositeName(), "metadata", "labels", compositeLabel)
	}
	tree.Lead(nil, "apiVersion", "kind", "metadata")
	tree.Lead(expr.Keys("metadata"), "name", "namespace")
	tree.Settle(harmlessWhenEmpty)
	return tree
}

// harmlessWhenEmpty says whether an empty mapping of this name means the same as none.
func harmlessWhenEmpty(key string) bool {
	return slices.Contains([]string{"metadata", "labels", "annotations", "spec", "forProvider", "tags", "data", "stringData", "matchLabels"}, key)
}

// compositeName returns the name of the outermost composite.
func (v *variant) compositeName() *expr.Value {
	metadata := v.xrd.instance.Field("metadata")
	return metadata.Field("labels", compositeLabel).Or(metadata.Field("name"))
}

// compositeFields returns the instance as a patch that reads the path finds it:
// with what Crossplane would have added, and without what Weft adds.
func (v *variant) compositeFields(path expr.Path) *expr.Tree {
	instance, tree := v.xrd.instance, &expr.Tree{}
	switch {
	case path.Is("metadata", "labels", compositeLabel):
		v.readsCompositeLabel = true
		set(tree, v.Node, v.compositeName(), "metadata", "labels", compositeLabel)
	case path.Is("metadata", "labels"), path.Is("metadata", "annotations"):
		set(tree, v.Node, without(instance.Get(path...), bookkeeping), "metadata", path[1].Name)
	case path.Under("spec", "compositionRef") && v.xrd.legacy:
		set(tree, v.Node, expr.Text(v.name), "spec", "compositionRef", "name")
	case path.Under("spec", secretRef) && v.xrd.legacy:
		name, namespace := v.secretPlace()
		set(tree, v.Node, name, "spec", secretRef, "name")
		set(tree, v.Node, namespace, "spec", secretRef, "namespace")
	default:
		return expr.Holding(instance)
	}
	return tree
}

// Keys that must not pass from an instance to its children. A composite's stay
// with Weft and kubectl, and Crossplane holds back more of a claim's.
const (
	bookkeeping      = `^([^/]*kro[.]run|(applyset|kubectl)[.]kubernetes[.]io)/`
	claimBookkeeping = `^[^/]*(kro[.]run|kubernetes[.]io|k8s[.]io)/`
)

// without returns a map without the keys that match the pattern.
func without(entries *expr.Value, pattern string) *expr.Value {
	return entries.Then(entries.Type, entries.Operand()+".transformMap(k, v, !k.matches("+expr.Quote(pattern)+"), v)")
}
