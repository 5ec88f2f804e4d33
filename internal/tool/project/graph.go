package project

import (
	"slices"
	"sync"

	"example.com/weft/crds"
	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube/admission"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/pkg/api"
)

// Graph is one object of the kind Graph, which is its own definition and its only instance.
type Graph struct {
	Document *source.Document
	// Object is as an API server would store it.
	Object map[string]any
	// Program is nil if a cluster would refuse the Graph.
	Program *graph.Program
}

var graphValidator = sync.OnceValues(func() (*admission.Validator, error) {
	return admission.New(crds.Graph(), api.GroupVersion.Version)
})

// isGraph leaves room for a definition that makes a kind of that name, as one could before Graphs existed.
func (p *Project) isGraph(d *source.Document) bool {
	kind := api.GroupVersion.WithKind(api.GraphKind).GroupKind()
	return d.GroupVersionKind().GroupKind() == kind && len(p.byKind[kind]) == 0
}

func (p *Project) addGraph(d *source.Document) {
	g, problems := p.compileGraph(d)
	p.Graphs, p.Problems = append(p.Graphs, g), append(p.Problems, problems...)
}

func (p *Project) compileGraph(d *source.Document) (*Graph, []diagnostic.Diagnostic) {
	g, typed := &Graph{Document: d}, &api.Graph{}
	var refusals []diagnostic.Diagnostic
	g.Object, refusals = admitOwn(d, asSent(d.Object, true), graphValidator, typed)
	program, found := frontend.CompileGraph(typed, p.Kinds(), p.options.Limits)
	if len(refusals) == 0 {
		g.Program = program
	}
	return g, combine(d, refusals, found)
}

// admitOwn does what an API server does with an object of one of Weft's own kinds, and decodes all of it that it can.
func admitOwn(d *source.Document, object map[string]any, validator func() (*admission.Validator, error), into any) (map[string]any, []diagnostic.Diagnostic) {
	var refusals []diagnostic.Diagnostic
	if want := api.GroupVersion.String(); d.APIVersion() != want {
		refusals = append(refusals, wrongAPIVersion(d, want))
	}
	admitted := *d
	if v, err := validator(); err != nil {
		refusals = append(refusals, d.Problem(nil, "invalid-value", err.Error(), ""))
	} else {
		var found []diagnostic.Diagnostic
		admitted.Object, found = v.Admit(object, nil)
		for _, refusal := range found {
			refusals = append(refusals, d.Locate(refusal))
		}
	}
	// What does not decode has mostly been refused already, in better words.
	if problems := admitted.Decode(into); len(refusals) == 0 {
		refusals = problems
	}
	return admitted.Object, refusals
}

// combine adds the compiler's findings to the API server's, with one for each place.
func combine(d *source.Document, refusals, compiled []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	problems := slices.Clone(refusals)
	for _, found := range compiled {
		problem := d.Locate(found)
		if !slices.ContainsFunc(refusals, func(refusal diagnostic.Diagnostic) bool { return refusal.Compare(problem.Position) == 0 }) {
			problems = append(problems, problem)
		}
	}
	return diagnostic.Sort(explainRetyped(d, problems))
}
