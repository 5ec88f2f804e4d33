package project

import (
	"slices"

	"example.com/weft/internal/engine/redact"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/pkg/api"
)

// explainInstance is explainRetyped for an instance. It keeps the values of sensitive fields
// out of the problems, since those end up in the logs of CI and in comments on pull requests.
func explainInstance(d *source.Document, def *Definition, problems []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	if def.Graph == nil || len(def.Graph.SensitiveFields()) == 0 {
		return explainRetyped(d, problems)
	}
	isSensitive := func(path fieldpath.Path) bool {
		// Only the definition's own version says which fields are.
		return d.GroupVersionKind().Version != def.Kind.Version || slices.ContainsFunc(def.Graph.SensitiveFields(), func(field fieldpath.Path) bool {
			shared := min(len(path), len(field))
			return slices.Equal(path[:shared], field[:shared])
		})
	}
	var masked, plain []diagnostic.Diagnostic
	for _, problem := range problems {
		if isSensitive(problem.Path) {
			problem.Message = redact.QuotedValues(problem.Message)
			masked = append(masked, problem)
		} else {
			plain = append(plain, problem)
		}
	}
	problems = slices.Concat(masked, explainRetyped(d, plain))
	// Any line may hold such a value: beside another field, or under a misspelt key.
	return diagnostic.DropSource(problems)
}

// parseProblems returns a chunk's mistakes in YAML, without their lines if it may be an instance with sensitive fields.
func (p *Project) parseProblems(chunk *source.Chunk) []diagnostic.Diagnostic {
	_, problems := chunk.Parse()
	if len(problems) == 0 || chunk.Peek("kind") == api.DefinitionKind {
		return problems
	}
	p.addLiveDefinitions()
	for kind := range p.byKind {
		if !chunk.MayHold(kind.Kind) {
			continue
		}
		if def := p.Defining(kind); def != nil && len(def.Graph.SensitiveFields()) > 0 {
			return diagnostic.DropSource(problems)
		}
	}
	return problems
}
