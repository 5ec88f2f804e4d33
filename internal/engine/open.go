package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// templates returns the resources that make objects of an installed kind in the owner's own cluster.
func (p *pass) templates() iter.Seq[graph.Resource] {
	return func(yield func(graph.Resource) bool) {
		for _, resource := range p.resources {
			if resource.Role == graph.RoleTemplate && !resource.Remote && resource.Kind.Plural != "" && !yield(resource) {
				return
			}
		}
	}
}

// isCertain reports whether every owner gets an object of a resource, sooner or later.
func isCertain(resource graph.Resource) bool {
	return !resource.Conditional && !resource.Hook && resource.Variant == ""
}

// open opens a cache for each kind that the owner may have children of, in each
// cluster that it has used. It returns why some children cannot be seen, if so.
func (p *pass) open(ctx context.Context) (hidden error) {
	r := p.record.current()
	// An inventory that is not as it was written may have lost kinds.
	damaged := !r.Intact && !p.owner.isNew()
	listed := r.Inventory.Kinds()
	if damaged {
		listed = append(listed, p.known.kinds()...)
	}
	// Each kind is watched at the version that the program uses. Another version is needed only when that one is no longer served.
	var kinds []schema.GroupVersionKind
	for resource := range p.templates() {
		if damaged || isCertain(resource) && !p.owner.isDeleted() || slices.Contains(listed, resource.Kind.GroupKind()) {
			kinds = append(kinds, resource.Kind.GroupVersionKind)
		}
	}
	for _, groupKind := range listed {
		kinds = append(kinds, groupKind.WithVersion(""))
	}
	hidden = p.home.openKinds(ctx, kinds)
	for _, cache := range p.home.openCaches() {
		if err := p.home.await(ctx, cache.kind, cache); err != nil && (damaged || slices.Contains(listed, cache.kind.GroupKind())) {
			hidden = cmp.Or(hidden, err)
			// The repaired inventory must not hide for good what cannot be seen now.
			p.record.edit(func(r *record.Record) { r.Inventory, _ = r.Inventory.With(p.home.owner, cache.kind.GroupKind(), "") })
		}
	}
	return cmp.Or(hidden, p.openRemotes(ctx))
}

// openKinds opens all the caches before anybody waits for one.
func (c *cluster) openKinds(ctx context.Context, kinds []schema.GroupVersionKind) (hidden error) {
	for _, gvk := range kinds {
		if slices.ContainsFunc(c.openCaches(), func(open childCache) bool { return open.kind.GroupKind() == gvk.GroupKind() }) {
			continue
		}
		// The objects of a kind that is no longer installed went with it.
		if kind, err := c.target.Kind(ctx, gvk); err == nil {
			c.children(kind)
		} else if !errors.Is(err, graph.ErrUnknownKind) {
			c.journal.retry(err)
			hidden = cmp.Or(hidden, err)
		}
	}
	return hidden
}

// listMembers asks each cluster's server for what the caches may not show yet.
func (p *pass) listMembers(ctx context.Context) (members []member, err error) {
	r := p.record.current()
	for _, c := range p.clusters() {
		namespace := ""
		if c.isHome() && r.Intact && !r.Inventory.Spread() {
			namespace = p.owner.Object.Namespace
		}
		listed, err := c.list(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for _, m := range listed {
			members = append(members, p.member(c, m))
		}
	}
	return p.onceEach(members), nil
}

// confirmMembers makes sure that the caches show every child, after a write whose answer was lost.
func (p *pass) confirmMembers(ctx context.Context) error {
	if !p.owner.Memory.isUnsure() {
		return nil
	}
	_, err := p.listMembers(ctx)
	p.owner.Memory.SetUnsure(err != nil)
	return err
}

// moveToShard relabels the children, which our caches cannot see while they have another shard's label.
func (p *pass) moveToShard(ctx context.Context, allVisible bool) error {
	shard := p.owner.Shard
	if p.record.current().Shard == shard {
		return nil
	}
	if !p.owner.isNew() {
		members, err := p.listMembers(ctx)
		for _, m := range members {
			if err == nil && m.cluster.owner.Made(m.Member) && m.Label(api.LabelShard) != shard {
				_, err = p.patchMetadata(ctx, m, kube.Metadata{Labels: apply.Patch(map[string]string{api.LabelShard: shard})})
			}
		}
		if err != nil || !allVisible {
			return err
		}
	}
	p.record.edit(func(r *record.Record) { r.Shard = shard })
	return nil
}
