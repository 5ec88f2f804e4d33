package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/weft/internal/source/findings"
)

// Past these, output is cut short unless all is asked for.
const shownPlaces, shownWidth = 5, 300

var headings = map[section]string{
	refusals: "Refused", breaking: "Breaking schema changes", deletions: "Deletions", replacements: "Replacements",
	failures: "Failures", releases: "Releases", definitions: "Definitions", instances: "Instances",
	creations: "Creations", updates: "Changes", unforeseen: "Cannot be foreseen", notes: "Notes",
}

// Result is all that would happen.
type Result struct {
	effects   []effect
	instances int
}

// Changes reports whether anything would change, fail or be refused.
func (r *Result) Changes() bool {
	return slices.ContainsFunc(r.effects, func(e effect) bool { return e.section < unforeseen })
}

// group is what would happen alike in some places.
type group struct {
	effect
	places []string
}

// groups first gathers the places of each effect, and then the effects that have the same title and places.
func (r *Result) groups() []*group {
	type key struct {
		section     section
		title, rest string
	}
	alike := map[key]*group{}
	var order []*group
	for _, e := range slices.SortedStableFunc(slices.Values(r.effects), func(a, b effect) int { return strings.Compare(a.place(), b.place()) }) {
		k := key{e.section, e.title, strings.Join(e.details, "\n")}
		if alike[k] == nil {
			alike[k] = &group{effect: e}
			order = append(order, alike[k])
		}
		if e.instance != "" {
			alike[k].places = append(alike[k].places, e.place())
		}
	}
	merged := map[key]*group{}
	for _, g := range order {
		k := key{g.section, g.title, strings.Join(g.places, "\n")}
		if first := merged[k]; first != nil {
			first.details = slices.Concat(first.details, g.details)
		} else {
			merged[k] = g
		}
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.section, b.section), strings.Compare(a.title, b.title), len(b.places)-len(a.places), slices.Compare(a.places, b.places))
	})
}

func (e effect) place() string {
	if e.child == "" {
		return e.instance
	}
	return e.instance + ": " + e.child
}

// Lines words the result, with identical changes once, and a summary last.
func (r *Result) Lines(all bool) (lines []string) {
	groups := r.groups()
	for n, g := range groups {
		if n == 0 || groups[n-1].section != g.section {
			if n > 0 {
				lines = append(lines, "")
			}
			lines = append(lines, headings[g.section])
		}
		lines = append(lines, g.lines(all)...)
	}
	if len(lines) > 0 {
		lines = append(lines, "")
	}
	return append(lines, r.summary())
}

func (g *group) lines(all bool) []string {
	lines := []string{"  " + g.title}
	switch {
	case g.section == instances && len(g.places) == 1:
		lines[0] += " " + g.places[0]
		g.places = nil
	case g.section == instances:
		lines[0] += " " + findings.Count(len(g.places), "instance")
	case len(g.places) > 1:
		lines[0] += fmt.Sprintf(" [%d times]", len(g.places))
	}
	for _, detail := range g.details {
		if runes := []rune(detail); !all && g.section > breaking && len(runes) > shownWidth {
			detail = string(runes[:shownWidth]) + "... (--all shows the rest)"
		}
		lines = append(lines, "      "+detail)
	}
	for n, place := range g.places {
		if !all && n == shownPlaces && len(g.places) > n+1 {
			return append(lines, fmt.Sprintf("    and %d more (--all lists them)", len(g.places)-n))
		}
		lines = append(lines, "    in "+place)
	}
	return lines
}

func (r *Result) summary() string {
	affected, objects := map[string]bool{}, map[section]map[string]bool{}
	uncertain, held := 0, map[string]bool{}
	for _, e := range r.effects {
		if e.instance != "" && e.section < unforeseen {
			affected[e.instance] = true
		}
		if e.uncertain && e.section == deletions {
			uncertain++
			continue
		}
		if e.held {
			if e.child != "" {
				held[e.title+" "+e.place()] = true
			}
			continue
		}
		if objects[e.section] == nil {
			objects[e.section] = map[string]bool{}
		}
		objects[e.section][e.title+" "+e.place()] = true
	}
	if !r.Changes() {
		return fmt.Sprintf("No changes, in %s.", findings.Count(r.instances, "instance"))
	}
	if refused := len(objects[refusals]); refused > 0 && r.instances == 0 {
		return fmt.Sprintf("%d refused.", refused)
	}
	summary, separator := fmt.Sprintf("%d of %s affected", len(affected), findings.Count(r.instances, "instance")), ": "
	for _, part := range []struct {
		section section
		words   string
	}{{refusals, "refused"}, {deletions, "to delete"}, {replacements, "to replace"}, {failures, "would fail"}, {releases, "to release"}, {creations, "to create"}, {updates, "to change"}} {
		if count := len(objects[part.section]); count > 0 {
			summary, separator = fmt.Sprintf("%s%s%d %s", summary, separator, count, part.words), ", "
		}
	}
	if len(held) > 0 {
		summary, separator = fmt.Sprintf("%s%s%d held", summary, separator, len(held)), ", "
	}
	if uncertain > 0 {
		summary += fmt.Sprintf("%s%d perhaps to delete", separator, uncertain)
	}
	return summary + "."
}
