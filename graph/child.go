package graph

import (
	"cmp"

	"example.com/weft/pkg/api"
)

// renderChild renders one object of a template or a patch.
func (w *walk) renderChild(it *item, deletion api.DeletionPolicy) (stop *obstacle) {
	n := it.node
	if it.destination, stop = w.destination(n); stop != nil {
		return stop
	}
	value, stop := w.render(n.body, n)
	if stop != nil {
		return stop
	}
	object := value.(map[string]any)
	id, stop := w.identity(n, it.destination, object["metadata"].(map[string]any))
	if stop != nil {
		return stop
	}
	it.identity = id
	if object, stop = w.complete(it, object); stop != nil {
		return stop
	}
	if n.Role == RolePatch && n.body.child("status") != nil && object["status"] == nil {
		// The key picks the subresource, also when there is nothing to set but only something to take back.
		object["status"] = map[string]any{}
	}
	child := w.newChild(it, object)
	child.Passwords, child.Seeded, child.Ignore = n.passwords, n.seeded, n.ignore
	child.Deletion, child.Adoption = deletion, n.Adoption
	child.OwnerReference = w.graph.ownerReferences && deletion != api.DeletionOrphan && !n.Remote && n.Role == RoleTemplate
	if child.Sensitive {
		child.SensitiveFields = w.sensitiveFields(n, it.kind, object, taintSecret)
		child.MaskedFields = w.sensitiveFields(n, it.kind, object, taintSecret|taintFeeds)
	}
	it.child = child
	return nil
}

func (w *walk) newChild(it *item, object map[string]any) *Child {
	n := it.node
	return &Child{
		ID: n.ID, Variant: n.Variant, Kind: it.kind, Cluster: it.cluster, Namespace: it.identity.Namespace, Name: it.identity.Name,
		Object: object, Wave: n.Wave, Hold: w.state(n).heldBy != nil || w.isWindingDown(n),
		Patch: n.Role == RolePatch, Hook: n.Hook, Steered: w.steered(n, it.identity),
		Update: cmp.Or(n.Update, api.UpdateApply), Sensitive: w.isSensitive(n) || isSecret(it.kind),
	}
}

// observeOnly asks for an object by its name alone. A hook must be able to read
// it even if its template no longer renders, as when a reference was deleted first.
func (w *walk) observeOnly(it *item) {
	to, stop := w.destination(it.node)
	if stop != nil {
		return
	}
	metadata := map[string]any{"name": it.identity.Name}
	if it.identity.Namespace != "" {
		metadata["namespace"] = it.identity.Namespace
	}
	it.destination, it.obstacle = to, nil
	it.child = w.newChild(it, map[string]any{"apiVersion": to.kind.GroupVersion().String(), "kind": to.kind.Kind, "metadata": metadata})
}

// nameOnly names the object of a template that cannot be rendered whole. It may give no name.
func (w *walk) nameOnly(n *node) Identity {
	to, stop := w.destination(n)
	metadata := map[string]any{}
	for _, field := range []string{"name", "namespace"} {
		if t := n.metadata().child(field); t != nil && stop == nil {
			metadata[field], stop = w.render(t, n)
		}
	}
	if stop != nil {
		return Identity{}
	}
	if id, stop := w.identity(n, to, metadata); stop == nil {
		return id
	}
	return Identity{}
}

func (w *walk) prepareReference(n *node) item {
	to, stop := w.destination(n)
	if stop != nil {
		return item{node: n, obstacle: stop}
	}
	value, stop := w.render(n.body, n)
	if stop != nil {
		return item{node: n, obstacle: stop}
	}
	metadata := value.(map[string]any)
	id, stop := w.identity(n, to, metadata)
	if stop != nil {
		return item{node: n, obstacle: stop}
	}
	reference := &Reference{ID: n.ID, Kind: to.kind, Cluster: to.cluster, Namespace: id.Namespace, Name: id.Name, Steered: w.steered(n, id)}
	if n.Collection {
		var err error
		if reference.Selector, err = parseSelector(metadata["selector"]); err != nil && w.isSensitive(n) {
			stop = failure("the selector is not valid")
		} else if err != nil {
			stop = failure("the selector is not valid: %v", err)
		}
	}
	return item{node: n, destination: to, identity: id, reference: reference, obstacle: stop}
}
