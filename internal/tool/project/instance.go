package project

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/suggest"
	"example.com/weft/pkg/api"
)

// Instance is an object of a kind that a definition makes.
type Instance struct {
	Document   *source.Document
	Definition *Definition
	// Object is as an API server would store it, in the namespace default if it
	// names none. It is nil if the server would refuse it.
	Object map[string]any
}

// classify checks a document if it is an instance, or was probably meant to be one.
func (p *Project) classify(d *source.Document) {
	if p.isGraph(d) {
		p.addGraph(d)
		return
	}
	def, problems := p.DefinitionOf(d)
	if def == nil {
		if len(problems) == 0 && !p.options.SkipOthers {
			problems = p.checkOther(d)
		}
		p.Others, p.Problems = append(p.Others, d), append(p.Problems, problems...)
		return
	}
	object, refusals := p.Admit(def, d.Object, nil)
	for _, refusal := range refusals {
		problems = append(problems, d.Locate(refusal))
	}
	problems = explainInstance(d, def, problems)
	if failed(problems) {
		object = nil
	}
	p.Instances = append(p.Instances, &Instance{Document: d, Definition: def, Object: object})
	p.Problems = append(p.Problems, problems...)
}

// DefinitionOf finds the definition of a document's kind, if there is one, and
// reports an apiVersion or a kind that looks mistaken.
func (p *Project) DefinitionOf(d *source.Document) (*Definition, []diagnostic.Diagnostic) {
	gvk := d.GroupVersionKind()
	if _, builtin := kinds.Builtin(gvk); builtin || d.APIVersion() == "" && d.Kind() == "" {
		return nil, nil
	}
	if len(p.byKind[gvk.GroupKind()]) == 0 {
		p.addLiveDefinitions()
	}
	if defs := p.byKind[gvk.GroupKind()]; len(defs) > 0 {
		def := nearest(defs, d.File())
		problems := p.needs(def)
		if !def.serves(gvk.Version) {
			problems = append(problems, wrongAPIVersion(d, def.Kind.GroupVersion().String()))
		}
		return def, problems
	}
	if _, err := p.installed(gvk); err == nil {
		return nil, nil
	}
	if def := p.namesake(d.Kind()); def != nil {
		problem := wrongAPIVersion(d, def.Kind.GroupVersion().String())
		if gvk.Group == "" || gvk.Group == api.GroupVersion.Group || suggest.Closest(gvk.Group, []string{def.Kind.Group}) != "" {
			return def, append(p.needs(def), problem)
		}
		// Another group may well have a kind of this name.
		return nil, []diagnostic.Diagnostic{warning(problem)}
	}
	return nil, p.strangeKind(d, gvk)
}

// nearest prefers a definition in the same file, and then one in the same folder.
func nearest(defs []*Definition, file string) *Definition {
	distance := func(def *Definition) int {
		switch other := def.Document.File(); {
		case other == file:
			return 0
		case filepath.Dir(other) == filepath.Dir(file):
			return 1
		}
		return 2
	}
	return slices.MinFunc(defs, func(a, b *Definition) int { return cmp.Compare(distance(a), distance(b)) })
}

// needs compiles a definition, and returns its errors unless they are reported anyway.
func (p *Project) needs(def *Definition) []diagnostic.Diagnostic {
	if p.compile(def); slices.Contains(p.Definitions, def) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(def.Problems), func(problem diagnostic.Diagnostic) bool { return problem.Warning })
}

// Defining returns the definition that makes a kind, or nil if none is at hand or it has errors.
func (p *Project) Defining(kind schema.GroupKind) *Definition {
	// Only a custom kind's group has a dot, and asking the cluster is slow.
	if len(p.byKind[kind]) == 0 && strings.Contains(kind.Group, ".") {
		p.addLiveDefinitions()
	}
	for _, def := range p.byKind[kind] {
		if p.compile(def); def.Graph != nil {
			return def
		}
	}
	return nil
}

// ClusterDefinitions compiles and returns those of options.LiveDefinitions.
func (p *Project) ClusterDefinitions() ([]*Definition, error) {
	p.addLiveDefinitions()
	for _, def := range p.live {
		p.compile(def)
	}
	return p.live, p.liveErr
}

func (p *Project) addLiveDefinitions() {
	list := p.options.LiveDefinitions
	if list == nil {
		return
	}
	p.options.LiveDefinitions = nil
	const origin = "<cluster>"
	var data []byte
	if data, p.liveErr = list(); p.liveErr != nil && !errors.Is(p.liveErr, ErrSomeHidden) {
		p.Problems = append(p.Problems, diagnostic.Diagnostic{Position: diagnostic.Position{File: origin}, Warning: true, Code: "unreadable", Message: p.liveErr.Error()})
		return
	}
	documents, problems := source.Parse(origin, data)
	p.Problems = append(p.Problems, problems...)
	for _, d := range documents {
		def := p.addDefinition(d)
		def.accepted, p.live = true, append(p.live, def)
	}
}

// strangeKind reports a kind that nothing defines, in a group where something should.
func (p *Project) strangeKind(d *source.Document, gvk schema.GroupVersionKind) []diagnostic.Diagnostic {
	known := p.kindNames(gvk.Group)
	if gvk.Group == api.GroupVersion.Group {
		known = append(known, api.DefinitionKind, api.GraphKind)
	}
	if len(known) == 0 {
		return nil
	}
	problem := d.Problem(fieldpath.Of("kind"), "unknown-kind", fmt.Sprintf("no definition makes kind %q in group %s", d.Kind(), gvk.Group), "")
	near := suggest.Closest(d.Kind(), known)
	if near == "" && d.Value(fieldpath.Of("spec", "schema", "kind")) != nil {
		near = api.DefinitionKind
	}
	switch {
	case near != "":
		problem.Hint, problem.Suggestion = fmt.Sprintf("did you mean %q?", near), near
	case d.Kind() == "":
		problem.Message = "kind is required"
	default:
		problem.Warning, problem.Hint = true, "it is not checked; give its definition with --crds"
	}
	return []diagnostic.Diagnostic{problem}
}

// Admit defaults and validates an instance of def. old is the stored object for an update, or nil.
func (p *Project) Admit(def *Definition, object, old map[string]any) (map[string]any, []diagnostic.Diagnostic) {
	u := unstructured.Unstructured{Object: asSent(object, def.Kind.Namespaced)}
	gvk := def.Kind.GroupVersionKind
	if version := u.GroupVersionKind().Version; def.serves(version) {
		gvk.Version = version
	}
	validator, err := p.validator(def, gvk)
	if err != nil {
		return u.Object, []diagnostic.Diagnostic{{Code: "invalid-value", Message: err.Error()}}
	}
	return validator.Admit(u.Object, old)
}
