package diff

import (
	"cmp"
	"context"
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

// A preview waits for no dependency, because nothing becomes ready in a dry run. That shows
// where the controller will end up, except behind a failure, which it will not get past.

// findWaiting runs the pass again as the controller would, and notes which resources then wait for which.
func (d *differ) findWaiting(ctx context.Context, compiled *frontend.Definition, owner engine.Owner, p *preview) error {
	if p.Outcome == nil || p.Outcome.State != api.InstanceError || len(p.Changes) == 0 {
		return nil
	}
	owner.Eager, owner.Memory = false, nil
	actual, err := d.run(ctx, engine.Reconcile, compiled, owner)
	p.waitsFor = map[string][]graph.Dependency{}
	for _, r := range compiled.Resources() {
		waits := slices.ContainsFunc(actual.Unapplied, func(result graph.Result) bool { return result.ID == r.ID })
		// A def or a reference is never applied, but passes a wait on to its readers.
		if (waits || r.Role == graph.RoleDef || r.Role == graph.RoleReference) && (r.Variant == "" || r.Variant == p.Outcome.Variant) {
			p.waitsFor[r.ID] = r.Dependencies
		}
	}
	return err
}

// failuresAhead returns, for each resource that a failure holds back, the id of the one that fails.
func (d *differ) failuresAhead(s *subject) map[string]string {
	p, ahead := s.preview, map[string]string{}
	var spread func(cause, id string)
	spread = func(cause, id string) {
		for dependent, dependencies := range p.waitsFor {
			if ahead[dependent] == "" && slices.ContainsFunc(dependencies, func(on graph.Dependency) bool { return on.ID == id }) {
				ahead[dependent] = cause
				spread(cause, dependent)
			}
		}
	}
	if len(p.waitsFor) > 0 {
		for _, result := range p.Outcome.Resources {
			// A dry run is also refused for the lack of what the same apply would make or move.
			if result.State == api.ResourceFailed && d.missingFor(s, result) == "" && !slices.Contains(p.taking, result.ID) {
				spread(result.ID, result.ID)
			}
		}
	}
	return ahead
}

// failureAbove returns the failure that keeps a change from reaching a nested instance, or "".
func (d *differ) failureAbove(s *subject) string {
	if s.parent == nil {
		return ""
	}
	if cause := d.failuresAhead(s.parent)[s.id]; cause != "" {
		return cause + " of " + s.parent.String()
	}
	return d.failureAbove(s.parent)
}

// changeEffects words the changes of a preview, and marks those that a failure holds back.
func (d *differ) changeEffects(s *subject) (effects []effect, err error) {
	above, ahead := d.failureAbove(s), d.failuresAhead(s)
	for _, change := range s.preview.Changes {
		more, err := s.effectsOf(change)
		if err != nil {
			return nil, err
		}
		if cause := cmp.Or(above, ahead[change.ID]); cause != "" && change.When == engine.Done {
			for n := range more {
				more[n].held, more[n].title = true, "held: "+more[n].title+", which waits while "+cause+" fails"
			}
		}
		effects = append(effects, more...)
	}
	return effects, nil
}
