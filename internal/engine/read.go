package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
)

// Read implements graph.Cluster.
func (w *walker) Read(ctx context.Context, reference graph.Reference) ([]map[string]any, error) {
	c, err := w.connectFor(ctx, reference.Cluster, &reference.Kind)
	if err != nil {
		return nil, err
	}
	if reference.Steered {
		if err := w.mayReach(ctx, reference.Namespace); err != nil {
			return nil, err
		}
	}
	watch := watchOne(reference.Kind, reference.Namespace, reference.Name)
	if reference.Selector != nil {
		watch.Labels = reference.Selector.String()
	}
	w.journal.read(clusterWatch{c.uid, watch}, w.now)
	objects, err := w.readAsAccount(ctx, c, reference.Kind, watch)
	if err != nil {
		return nil, err
	}
	views := make([]map[string]any, len(objects))
	for n, object := range objects {
		if views[n], err = apply.View(object); err != nil {
			return nil, err
		}
		if reference.Kind.GroupKind() == apply.SecretKind {
			w.redactor.Add(views[n])
		}
	}
	return views, nil
}

// readAsAccount reads through a shared cache what the owner's account may read, sorted by namespace and name.
func (p *pass) readAsAccount(ctx context.Context, c *cluster, kind graph.Kind, watch Watch) ([]*kube.Object, error) {
	// An account that may not read must not make the controller start watches either.
	if c.target.Opened(watch) == nil {
		if err := p.mayRead(ctx, c, watch, nil); err != nil {
			return nil, err
		}
	}
	objects, err := c.read(ctx, kind, watch)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(objects, func(a, b *kube.Object) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	if err := p.mayRead(ctx, c, watch, objects); err != nil {
		return nil, err
	}
	return objects, nil
}
