package rgdtest

import (
	"fmt"

	"example.com/weft/internal/engine"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/target/memory"
	"example.com/weft/pkg/api"
)

// coverage records what tests have reached, by the place of each definition or
// Graph, since tests with different files compile one definition several times.
type coverage map[diagnostic.Position]*reached

type reached struct {
	document *source.Document
	events   map[event]bool
}

// event is something that happened to a resource under a variant: one of its states, a reason, or one of the constants below.
type event struct{ variant, id, what string }

const (
	chosen  = "chosen"
	existed = "existed"
	expired = "expired"
)

func (c *coverage) record(d *source.Document, result *memory.Result) {
	if *c == nil {
		*c = coverage{}
	}
	key := d.Position(nil)
	if (*c)[key] == nil {
		(*c)[key] = &reached{document: d, events: map[event]bool{}}
	}
	note := func(id, what string) {
		(*c)[key].events[event{result.Variant, id, what}] = true
		(*c)[key].events[event{"", id, what}] = true
	}
	if note("", chosen); result.Expired {
		note("", expired)
	}
	for _, child := range result.Children {
		note(child.ID, existed)
	}
	// A hook may come and go within one step.
	for _, change := range result.Changes {
		if change.Action == engine.Create {
			note(change.ID, existed)
		}
	}
	for _, resource := range result.Resources {
		note(resource.ID, string(resource.State))
		note(resource.ID, resource.Reason)
		if resource.External && resource.State == api.ResourceReady {
			note(resource.ID, existed)
		}
	}
}

func (c coverage) unreached() (problems []diagnostic.Diagnostic) {
	for _, r := range c {
		spec := fieldpath.Of("spec")
		problems = append(problems, r.resources("", "", spec.With("resources"))...)
		problems = append(problems, r.resources("", "", spec.With("nodes"))...)
		if r.count(spec.With("deleteWhen")) > 0 && !r.events[event{"", "", expired}] {
			problems = append(problems, r.warn(spec.With("deleteWhen"), "deleteWhen holds in no test"))
		}
		for i := range r.count(spec.With("variants")) {
			path := spec.With("variants", i)
			if name := r.document.Within(path).Text("name"); r.events[event{name, "", chosen}] {
				problems = append(problems, r.resources(name, "", path.With("resources"))...)
			} else {
				problems = append(problems, r.warn(path.With("name"), "no test chooses the variant %s", name))
			}
		}
	}
	return diagnostic.Sort(problems)
}

func (r *reached) count(list fieldpath.Path) int {
	items, _ := r.document.Value(list).([]any)
	return len(items)
}

// resources checks a list of resources, or of a Graph's nodes, whose ids start with prefix.
func (r *reached) resources(variant, prefix string, list fieldpath.Path) (problems []diagnostic.Diagnostic) {
	for i := range r.count(list) {
		path := list.With(i)
		id := prefix + r.document.Within(path).Text("id")
		has := func(key string) bool { return r.document.Value(path.With(key)) != nil }
		never := func(what string) bool { return !r.events[event{variant, id, what}] }
		switch {
		case has("def") || has("graph"):
			problems = append(problems, r.resources(variant, id+"/", path.With("graph", "nodes"))...)
			continue
		case never(existed):
			problems = append(problems, r.warn(path.With("id"), "%s exists in no test", id))
		case has("runOn"):
			continue // The status has no state of its own for a hook.
		case r.count(path.With("readyWhen")) > 0 && never(string(api.ResourceReady)):
			problems = append(problems, r.warn(path.With("readyWhen"), "%s is ready in no test", id))
		case r.count(path.With("failedWhen")) > 0 && never(api.ReasonResourceFailed):
			problems = append(problems, r.warn(path.With("failedWhen"), "%s fails in no test", id))
		}
		if r.count(path.With("includeWhen")) > 0 && never(string(api.ResourceExcluded)) {
			problems = append(problems, r.warn(path.With("includeWhen"), "%s is excluded in no test", id))
		}
	}
	return problems
}

func (r *reached) warn(path fieldpath.Path, format string, args ...any) diagnostic.Diagnostic {
	return diagnostic.Diagnostic{Position: r.document.Position(path), Warning: true, Code: "unreached", Message: fmt.Sprintf(format, args...)}
}
