package graph

import (
	"maps"
	"slices"

	"example.com/weft/cel"
)

// Analysis is all that Compile found out, also about a source with mistakes. It
// is large, so keep only its Program for long.
type Analysis struct {
	compiler *compiler
}

// Program returns the compiled source, or nil if any mistake has been reported.
// owner is the schema of a whole owner, status included.
func (a *Analysis) Program(owner *cel.Schema) *Program {
	if a.compiler.source.At.report.Failed() {
		return nil
	}
	a.compiler.graph.kind.Schema = owner
	return a.compiler.graph
}

// StatusSchema returns the types of the author's status fields, in all variants.
func (a *Analysis) StatusSchema() *cel.Schema { return a.compiler.status }

// Usage returns the paths that expressions read from the owner. The caller may add to it.
func (a *Analysis) Usage() *Usage { return &a.compiler.used }

// Declaration is one id, and where it stands.
type Declaration struct {
	// Resource is without Dependencies. Its Role is empty if that is unclear.
	Resource
	// Path leads to the mapping that has the id.
	Path FieldPath
	// Type is the id's type in expressions. Nil allows any value.
	Type *cel.Schema
}

// Declarations returns the ids in the order in which they are written.
func (a *Analysis) Declarations() []Declaration {
	var all []Declaration
	for _, d := range a.compiler.drafts {
		all = append(all, Declaration{Resource: d.Resource, Path: d.at.path, Type: d.level.scope.types[d.source.ID]})
	}
	return all
}

// Surroundings are what holds for a value at one path of the document.
type Surroundings struct {
	// Scope compiles an expression as if it stood there.
	Scope *cel.Scope
	// Variables has the type of each name in Scope. Nil allows any value.
	Variables map[string]*cel.Schema
	// Target is the schema of the field in the object that is written, or nil.
	Target *cel.Schema
}

// At returns the surroundings of a path, which need not exist in the document.
// It reports false where no expression can stand.
func (a *Analysis) At(path FieldPath) (Surroundings, bool) {
	var nearest *region
	for i, r := range a.compiler.regions {
		if hasPrefix(path, r.path) && (nearest == nil || len(r.path) >= len(nearest.path)) {
			nearest = &a.compiler.regions[i]
		}
	}
	if nearest == nil {
		return Surroundings{}, false
	}
	target := nearest.target
	for _, step := range path[len(nearest.path):] {
		if step.Name != "" {
			target, _ = fieldSchema(target, step.Name)
		} else if target != nil {
			target = target.Items
		}
	}
	return Surroundings{Scope: nearest.scope.Scope, Variables: nearest.scope.variables(), Target: target}, true
}

func hasPrefix[S ~[]E, E comparable](path, prefix S) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}

// region is a part of the document in which one scope holds.
type region struct {
	path   FieldPath
	scope  *scope
	target *cel.Schema
}

func (c *compiler) noteRegion(at Place, s *scope, target *cel.Schema) {
	c.regions = append(c.regions, region{path: at.path, scope: s, target: target})
}

// scope is a cel.Scope that can list its variables.
type scope struct {
	*cel.Scope
	parent *scope
	types  map[string]*cel.Schema
}

func (s *scope) Child() *scope { return &scope{Scope: s.Scope.Child(), parent: s} }

func (s *scope) Declare(name string, schema *cel.Schema) {
	if s.types == nil {
		s.types = map[string]*cel.Schema{}
	}
	s.types[name] = schema
	s.Scope.Declare(name, schema)
}

func (s *scope) variables() map[string]*cel.Schema {
	if s == nil {
		return map[string]*cel.Schema{}
	}
	all := s.parent.variables()
	maps.Copy(all, s.types)
	return all
}

// Usage is a tree of the paths that are read from an object.
type Usage struct {
	// Whole says that all below may be read.
	Whole  bool
	Fields map[string]*Usage
}

// Add records that all at and below a path may be read.
func (u *Usage) Add(path []string) {
	for _, name := range path {
		if u.Fields == nil {
			u.Fields = map[string]*Usage{}
		}
		if u.Fields[name] == nil {
			u.Fields[name] = &Usage{}
		}
		u = u.Fields[name]
	}
	u.Whole = true
}
