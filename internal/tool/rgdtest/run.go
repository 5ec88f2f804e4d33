package rgdtest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/target/memory"
	"example.com/weft/internal/target/standin"
)

// testRun is one test under way.
type testRun struct {
	*runner
	subject subject
	world   *memory.World
	// played has the ids whose status the test gives. A nested instance among them is not served.
	played map[string]bool
	// ids are those that a step may name, which include those of definitions that were replaced.
	ids []string
	// last is nil until the instance has been created.
	last *memory.Result
}

func (r *runner) start(d *source.Document, files []string, steps []placedStep) (*testRun, []diagnostic.Diagnostic) {
	p := r.project(d, files)
	if p.Failed() {
		return nil, p.Problems
	}
	subject, problems := findSubject(p, d)
	if diagnostic.Err(problems) != nil {
		return nil, problems
	}
	run := &testRun{runner: r, subject: subject, world: p.World(subject.served), played: map[string]bool{}}
	run.world.Invent, run.world.Lifelong, run.world.Defaults, run.world.Now = true, true, r.Defaults, cmp.Or(r.Now, memory.Epoch)
	for _, step := range steps {
		for id := range step.Report {
			run.played[id] = true
		}
	}
	return run, nil
}

func (r *testRun) step(ctx context.Context, step placedStep) []Failure {
	c := &check{placedStep: step, goneBefore: r.last != nil && r.last.State == memory.Gone}
	now, wait, problems := r.times(step)
	if len(problems) == 0 && r.last != nil && now.After(r.world.Now) {
		r.note(r.world.WaitUntil(ctx, now))
	}
	r.world.Now = now
	if failed := failures(append(problems, r.prepare(step)...)); len(failed) > 0 {
		return failed
	}
	refusals := r.subject.patch(step.Patch)
	if c.refusals(refusals); r.subject.stored == nil {
		c.nothingExists()
		return c.failed
	}
	r.serve()
	if r.note(r.world.Settle(ctx, r.subject.stored)); step.Delete {
		r.note(r.world.Delete(ctx))
	}
	if wait > 0 {
		r.note(r.world.WaitUntil(ctx, now.Add(wait)))
	}
	c.result(r.last, len(refusals) > 0)
	return c.failed
}

func (r *testRun) note(result *memory.Result) {
	r.last = result
	r.coverage.record(r.subject.definedBy, result)
}

// serve gives the world the definitions as they are now.
func (r *testRun) serve() {
	r.subject.project.Serve(r.world, r.subject.served)
	nested := r.world.Nested
	r.world.Nested = func(id string, object map[string]any) (*memory.Definition, error) {
		if r.played[id] {
			return nil, nil
		}
		return nested(id, object)
	}
}

// times returns when a step starts, and how long it waits at its end.
func (r *testRun) times(step placedStep) (now time.Time, wait time.Duration, problems []diagnostic.Diagnostic) {
	refuse := func(key, message, hint string) {
		problems = append(problems, step.at.Problem(fieldpath.Of(key), codeInvalid, message, hint))
	}
	var err error
	if now = r.world.Now; step.Now != "" {
		if now, err = time.Parse(time.RFC3339, step.Now); err != nil {
			refuse("now", "now is not a time", "write it as in 2030-01-31T12:00:00Z")
		} else if r.last != nil && now.Before(r.world.Now) {
			refuse("now", "the clock cannot go back from "+r.world.Now.Format(time.RFC3339), "give a later time, or set now in the first step")
		}
	}
	if step.Wait != "" {
		if wait, err = time.ParseDuration(step.Wait); err != nil || wait < 0 {
			refuse("wait", "wait is not a length of time", "write it as in 90s, 20m or 72h")
		}
	}
	return now, wait, problems
}

// prepare makes the step's changes to the world.
func (r *testRun) prepare(step placedStep) (problems []diagnostic.Diagnostic) {
	if step.Patch != nil && r.last != nil && r.last.State == memory.Gone {
		return []diagnostic.Diagnostic{step.at.Problem(fieldpath.Of("patch"), codeInvalid, "the instance is gone, so it cannot be patched", "start another test")}
	}
	if len(step.Definitions) > 0 {
		if problems = r.subject.redefine(r.project(step.at, step.Definitions), step.at); diagnostic.Err(problems) != nil {
			return problems
		}
	}
	resources := r.resources(r.subject.programWith(step.Patch), "", engine.DefaultMaxDepth, step.namedIDs())
	for _, resource := range resources {
		if !slices.Contains(r.ids, resource.ID) {
			r.ids = append(r.ids, resource.ID)
		}
	}
	problems = step.checkIDs(r.ids)
	for i, id := range step.Healthy {
		known := slices.ContainsFunc(resources, func(r graph.Resource) bool {
			return r.ID == id && (r.ComputedKind || memory.CanBeHealthy(r.Kind.GroupVersionKind))
		})
		if r.world.Healthy[id] = true; !known && slices.Contains(r.ids, id) {
			problems = append(problems, step.at.Problem(fieldpath.Of("healthy", i), codeInvalid,
				id+" is not a workload of Kubernetes itself", "give its status under report or standIns"))
		}
	}
	for id, status := range step.Report {
		r.world.Reports[id] = addReport(r.world.Reports[id], status)
	}
	if step.Unreachable != nil {
		r.world.Unreachable = step.Unreachable
	}
	for i := range step.Objects {
		documents, found := documentsAt(step.at, fieldpath.Of("objects", i))
		problems = append(append(problems, found...), r.world.Observe(documents)...)
	}
	for i := range step.StandIns {
		problems = append(problems, r.addStandIns(step.at, fieldpath.Of("standIns", i))...)
	}
	return problems
}

// resources lists those of a program, and those of the nested owners that one of the named ids leads into.
func (r *testRun) resources(program *graph.Program, prefix string, depth int, named []string) (all []graph.Resource) {
	for _, resource := range program.Resources() {
		if resource.ID = prefix + resource.ID; resource.Role == graph.RoleDef {
			continue
		}
		all = append(all, resource)
		within := slices.DeleteFunc(slices.Clone(named), func(id string) bool { return !strings.HasPrefix(id, resource.ID+"/") })
		if depth == 0 || r.played[resource.ID] || resource.Role != graph.RoleTemplate || len(within) == 0 {
			continue
		}
		if inner := r.subject.project.Defining(resource.Kind.GroupKind()); inner != nil {
			all = append(all, r.resources(inner.Graph.Program, resource.ID+"/", depth-1, named)...)
		} else if resource.Kind.GroupKind() == frontend.GraphKind.GroupKind() {
			// The nodes of a Graph that is a child are not known before it is rendered.
			for _, id := range within {
				all = append(all, graph.Resource{ID: id, ComputedKind: true})
			}
		}
	}
	return all
}

// addReport joins two merge patches. A null stays, so that it also hides what a stand-in reports.
func addReport(earlier, later map[string]any) map[string]any {
	out := map[string]any{}
	maps.Copy(out, earlier)
	for key, value := range later {
		before, wasObject := out[key].(map[string]any)
		if inner, isObject := value.(map[string]any); isObject && wasObject {
			value = addReport(before, inner)
		}
		out[key] = value
	}
	return out
}

func (r *testRun) addStandIns(d *source.Document, path fieldpath.Path) []diagnostic.Diagnostic {
	documents, problems := documentsAt(d, path)
	if spec, inline := d.Value(path).(map[string]any); inline && spec["kind"] == nil {
		documents[0].Object = map[string]any{"apiVersion": standin.APIVersion, "kind": standin.Kind, "spec": spec}
	}
	documents = slices.DeleteFunc(documents, func(d *source.Document) bool { return !standin.Is(d.APIVersion(), d.Kind()) })
	if len(documents) == 0 && len(problems) == 0 {
		return []diagnostic.Diagnostic{d.Problem(path, codeInvalid, "there is no stand-in here", "a stand-in has apiVersion "+standin.APIVersion+" and kind "+standin.Kind)}
	}
	return append(problems, r.world.Observe(documents)...)
}
