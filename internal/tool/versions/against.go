package versions

import (
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/crdcompat"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/project"
)

const codeBreaking = "breaking-change"

// Against returns the breaking changes from the definitions of old to their
// namesakes in p, as errors if a controller that serves old would refuse them.
func Against(p, old *project.Project) (problems []diagnostic.Diagnostic) {
	for _, def := range p.Definitions {
		at := slices.IndexFunc(old.Definitions, func(was *project.Definition) bool { return was.RGD.Name == def.RGD.Name })
		if at >= 0 && def.Graph != nil {
			problems = append(problems, compare(def, old.Definitions[at], p.Kinds())...)
		}
	}
	return problems
}

func compare(def, old *project.Definition, kinds graph.Catalog) (problems []diagnostic.Diagnostic) {
	schema := fieldpath.Of("spec", "schema")
	if err := definition.CheckKind(def.RGD, old.Kind); err != nil {
		return []diagnostic.Diagnostic{def.Document.Problem(schema.With("kind"), codeBreaking, err.Error(), "")}
	}
	was := old.Graph
	if was == nil {
		// The old file often comes without the CRDs that it needs, and need not meet today's stricter rules.
		var mistakes []diagnostic.Diagnostic
		if was, mistakes = frontend.CompileRevision(old.RGD, kinds, graph.Limits{}); was == nil {
			return []diagnostic.Diagnostic{old.Document.Problem(nil, codeBreaking,
				"nothing can be compared with this definition, since it has an error: "+mistakes[0].String(), "compare with one that a cluster has accepted")}
		}
	}
	before, after := was.CRD(), def.Graph.CRD()
	if !slices.Contains(def.Graph.Versions(), old.Kind.Version) {
		return []diagnostic.Diagnostic{def.Document.Problem(schema.With("apiVersion"), codeBreaking,
			"instances are stored as "+old.Kind.Version+", which is no longer served", "list it under previousVersions, and remove it in a later change")}
	}
	changes := definition.Breaking(before, after)
	permission := definition.PermissionAfter(old.RGD, def.RGD)
	for _, change := range changes {
		problem := def.Document.Problem(placeOf(def, old.Kind.Version, change), codeBreaking, "this breaks the API: "+change.String(),
			"undo it, make it in a new apiVersion, or accept the loss with the annotation "+permission.Remedy(changes))
		if permission.Allows(changes) {
			problem.Warning, problem.Hint = true, "the definition's annotation allows it"
		}
		problems = append(problems, problem)
	}
	return problems
}

// placeOf finds the declaration of a changed field, as far as the definition still has it.
func placeOf(def *project.Definition, version string, change crdcompat.Change) fieldpath.Path {
	at := fieldpath.Of("spec", "schema")
	for i, previous := range def.RGD.Spec.Schema.PreviousVersions {
		if previous.APIVersion == version && previous.Spec.Raw != nil && !change.InStatus() {
			at = at.With("previousVersions", i)
		}
	}
	field, _, _ := strings.Cut(change.Path, "[")
	for name := range strings.SplitSeq(field, ".") {
		if def.Document.Value(at.With(name)) == nil {
			break
		}
		at = at.With(name)
	}
	return at
}
