package catalog

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
	"example.com/weft/graph"
)

// Uses has the schema of each kind that a compilation asked for, and nil for those that were not installed.
type Uses map[schema.GroupVersionKind]*cel.Schema

// Lookups is the catalog as one compilation sees it. It notes what the result depends on.
type Lookups struct {
	Uses Uses
	// Failed says that the cluster did not answer, so that the result must not be kept.
	Failed bool

	catalog graph.Catalog
	watch   func(group string)
}

// Lookups returns the catalog for one compilation. It calls watch before each
// look-up, or else a CRD that arrives in between would wake nobody.
func (c *Catalog) Lookups(ctx context.Context, watch func(group string)) *Lookups {
	return &Lookups{Uses: Uses{}, catalog: c.With(ctx), watch: watch}
}

// Kind implements graph.Catalog.
func (l *Lookups) Kind(gvk schema.GroupVersionKind) (graph.Kind, error) {
	l.watch(gvk.Group)
	kind, err := l.catalog.Kind(gvk)
	l.Uses[gvk] = kind.Schema
	l.Failed = l.Failed || err != nil && !errors.Is(err, graph.ErrUnknownKind)
	return kind, err
}

// HasChanged reports whether a kind has come, changed or gone since it was used.
func (c *Catalog) HasChanged(ctx context.Context, uses Uses) (bool, error) {
	for gvk, used := range uses {
		kind, err := c.Kind(ctx, gvk)
		if err != nil && !errors.Is(err, graph.ErrUnknownKind) {
			return false, err
		}
		if kind.Schema != used {
			return true, nil
		}
	}
	return false, nil
}
