package diff

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/tool/project"
)

// Passes runs the engine over instances as they are in a cluster, for the commands that
// look at more than differences. It is not safe for concurrent use.
type Passes struct{ d *differ }

// NewPasses takes a project that knows the cluster's definitions.
func NewPasses(cluster Cluster, p *project.Project) Passes {
	return Passes{&differ{Cluster: cluster, project: p, kinds: map[schema.GroupKind]*servedKind{}}}
}

// Kind returns a kind in the version that its definition reads.
func (p Passes) Kind(ctx context.Context, gvk schema.GroupVersionKind) (graph.Kind, error) {
	if def := p.d.project.Defining(gvk.GroupKind()); def != nil {
		return def.Kind, nil
	}
	return p.d.Catalog.Kind(ctx, gvk)
}

func (p Passes) subject(ctx context.Context, kind graph.Kind, object *kube.Object) (*subject, error) {
	served, err := p.d.kindOf(ctx, kind)
	if err == nil && served == nil {
		err = cmp.Or(p.d.project.HiddenKind(kind.GroupKind()), fmt.Errorf("no definition makes the kind %s", kind.Kind))
	}
	return &subject{kind: served, object: object, live: object, given: true}, err
}

// DryRun returns what the next pass over an instance would do.
func (p Passes) DryRun(ctx context.Context, kind graph.Kind, object *kube.Object) (engine.Result, error) {
	s, err := p.subject(ctx, kind, object)
	if err != nil {
		return engine.Result{}, err
	}
	t, untried := p.d.trialOf(s)
	if t.compiled == nil {
		return engine.Result{}, fmt.Errorf("%s: %s", s, untried.title)
	}
	found, err := p.d.preview(ctx, t, s)
	if err != nil {
		return engine.Result{}, err
	}
	return found.Result, nil
}

// Observe walks an instance's revision over its children under some defaults. It needs only the right to read.
func (p Passes) Observe(ctx context.Context, kind graph.Kind, object *kube.Object, defaults engine.Defaults) (engine.Result, error) {
	s, err := p.subject(ctx, kind, object)
	if err != nil {
		return engine.Result{}, err
	}
	t, err := s.kind.servingTrial(object, p.d.project.Kinds())
	if err != nil {
		return engine.Result{}, err
	}
	owner, unready := p.d.owner(s.kind, t, t.compiled, object)
	if owner.View == nil {
		return engine.Result{}, unready
	}
	owner.Defaults = defaults
	return p.d.run(ctx, engine.Observe, t.compiled, owner)
}
