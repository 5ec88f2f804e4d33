package graph

import (
	"slices"

	"example.com/weft/pkg/api"
)

// chooseVariant returns the variant to walk, if any, and what is wrong with the choice.
// A choice sticks, because another would delete what the first one made.
func (w *walk) chooseVariant(earlier string) (*part, *obstacle) {
	g := w.graph
	if len(g.variants) == 0 {
		return nil, nil
	}
	current := g.variant(earlier)
	annotations, _ := w.metadata["annotations"].(map[string]any)
	if name, _ := annotations[api.AnnotationVariant].(string); name != "" {
		if asked := g.variant(name); asked != nil {
			return asked, nil
		}
		return current, failure("the annotation %s asks for %q, but the variants are %s", api.AnnotationVariant, shorten(name), Listed(g.Variants()))
	}
	if earlier != "" && current == nil {
		return nil, failure("%s is no longer defined; to move, set the annotation %s to one of %s", earlier, api.AnnotationVariant, Listed(g.Variants()))
	}

	match, stop := w.firstMatch()
	switch {
	case stop != nil:
		return current, stop
	case match == nil && current == nil:
		return nil, failure("none of %s fits this %s: %s", Listed(g.Variants()), g.kind.Kind, w.requirements())
	case match == nil:
		return current, failure("staying on %s, though no variant fits this %s now: %s", earlier, g.kind.Kind, w.requirements())
	case current != nil && match != current:
		return current, failure("staying on %s, though %s fits now; to move, which deletes what %[1]s made, set the annotation %[3]s to %[2]s",
			earlier, match.name, api.AnnotationVariant)
	}
	return match, nil
}

// firstMatch stops at a condition that cannot be decided, since a later match might be the wrong one.
func (w *walk) firstMatch() (*part, *obstacle) {
	for _, variant := range w.graph.variants {
		if variant.when == nil {
			return variant, nil
		}
		if w.readsExcluded(variant.when) {
			continue
		}
		if unready := w.unreadyNeed(variant.when, nil); unready != nil {
			return nil, waitOn(unready)
		}
		holds, stop := w.holds(variant.when, nil)
		if stop != nil && !stop.excluded {
			return nil, stop
		}
		if holds {
			return variant, nil
		}
	}
	return nil, nil
}

// readsExcluded is false for present(a) ? a.x : b.x, where an excluded b matters only if it comes to be read.
func (w *walk) readsExcluded(e *expression) bool {
	return !e.probes() && slices.ContainsFunc(e.needs, func(n need) bool { return w.state(n.node).excluded })
}

// requirements says what each variant needs. It is for when none fits, so each has a condition.
func (w *walk) requirements() string {
	var needs []string
	for _, variant := range w.graph.variants {
		needs = append(needs, variant.name+" needs "+sourceOf(variant.when))
	}
	return Listed(needs)
}
