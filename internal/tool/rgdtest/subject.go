package rgdtest

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/graph"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/target/memory"
	"example.com/weft/internal/tool/project"
)

// subject is the instance or the Graph that a test is about.
type subject struct {
	project *project.Project
	// definition is nil for a Graph, which is its own.
	definition *project.Definition
	served     memory.Definition
	// definedBy is the definition's document, or the Graph's as it was before any patch.
	definedBy *source.Document
	// written is as its author last wrote it, and stored as the server last took it.
	written *source.Document
	stored  map[string]any
}

func findSubject(p *project.Project, test *source.Document) (subject, []diagnostic.Diagnostic) {
	path := fieldpath.Of("instance")
	documents, problems := documentsAt(test, path)
	var found []subject
	for _, d := range documents {
		if g, mistakes := p.CheckGraph(d); g != nil {
			problems, found = append(problems, mistakes...), append(found, subject{project: p, served: g.InMemory(), definedBy: d, written: d})
			continue
		}
		def, mistakes := p.DefinitionOf(d)
		if problems = append(problems, mistakes...); def != nil && def.Graph != nil {
			found = append(found, subject{project: p, definition: def, served: def.InMemory(), definedBy: def.Document, written: d})
		}
	}
	switch {
	case diagnostic.Err(problems) != nil:
		return subject{}, problems
	case len(found) == 0:
		return subject{}, []diagnostic.Diagnostic{test.Problem(path, codeInvalid, "no definition makes this instance's kind", "put the definition beside the test, or name it under files")}
	case len(found) > 1:
		return subject{}, []diagnostic.Diagnostic{test.Problem(path, codeInvalid, fmt.Sprintf("the file has %d instances", len(found)), "a test takes one")}
	}
	return found[0], nil
}

// redefine moves the subject to other definitions, as the end of a rollout does.
func (s *subject) redefine(p *project.Project, step *source.Document) []diagnostic.Diagnostic {
	if p.Failed() {
		return p.Problems
	}
	if s.project = p; s.definition == nil {
		return nil
	}
	def, problems := p.DefinitionOf(s.written)
	if def == nil || def.Graph == nil {
		return append(problems, step.Problem(fieldpath.Of("definitions"), codeInvalid, "none of these files defines the instance's kind", "name all the files that the test needs from now on"))
	}
	s.definition, s.served, s.definedBy = def, def.InMemory(), def.Document
	return problems
}

func (s *subject) patched(patch map[string]any) *source.Document {
	next := *s.written
	next.Object = memory.MergePatch(next.Object, patch)
	return &next
}

// programWith returns the program that would serve the subject after a patch.
func (s *subject) programWith(patch map[string]any) *graph.Program {
	if s.definition == nil && patch != nil {
		if g, _ := s.project.CheckGraph(s.patched(patch)); g != nil && g.Program != nil {
			return g.Program
		}
	}
	return s.served.Program
}

// patch stores the subject with a patch, which may be nil, unless it is refused.
func (s *subject) patch(patch map[string]any) (refusals []diagnostic.Diagnostic) {
	next, served := s.patched(patch), s.served
	var object map[string]any
	if s.definition != nil {
		object, refusals = s.project.Admit(s.definition, next.Object, s.stored)
	} else if g, problems := s.project.CheckGraph(next); g == nil {
		refusals = append(refusals, next.Problem(nil, codeInvalid, "the kind cannot change", ""))
	} else if object, served = g.Object, g.InMemory(); g.Program == nil {
		refusals = problems
	}
	if len(refusals) > 0 {
		return refusals
	}
	u, before := unstructured.Unstructured{Object: object}, unstructured.Unstructured{Object: s.stored}
	if s.stored != nil && (u.GetName() != before.GetName() || u.GetNamespace() != before.GetNamespace()) {
		return []diagnostic.Diagnostic{{Code: codeInvalid, Message: "its name and namespace cannot change"}}
	}
	if u.SetGeneration(before.GetGeneration()); s.stored == nil || !reflect.DeepEqual(s.stored["spec"], object["spec"]) {
		u.SetGeneration(u.GetGeneration() + 1)
	}
	s.written, s.stored, s.served = next, object, served
	return nil
}
