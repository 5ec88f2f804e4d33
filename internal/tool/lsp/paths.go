package lsp

import (
	"slices"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/fieldpath"
)

// Besides expressions, a definition's schema names the fields of its spec in paths and in validation rules.

var schemaPath = fieldpath.Of("spec", "schema")

// inSchema returns the part of a path that lies below a definition's schema, or nil.
func (v *view) inSchema(path fieldpath.Path) fieldpath.Path {
	if !isDefinition(v.document) || !hasPrefix(path, schemaPath) {
		return nil
	}
	return path[len(schemaPath):]
}

// startOfPath returns the field from which a key or a value leads on, if it is a path.
func (v *view) startOfPath(at source.Scalar) (field, bool) {
	within := v.inSchema(at.Path)
	switch {
	case len(within) == 2 && within[0].Name == "scale", len(within) == 3 && within[2].Name == "jsonPath" && within[0].Name == "additionalPrinterColumns":
		return field{kind: v.ownKind()}, !at.Key
	case len(within) < 4 || within[0].Name != "previousVersions":
		return field{}, false
	}
	start, rule := fieldpath.Of("spec"), within[2].Name
	if rule == "toCurrent" || rule == "fromCurrent" {
		// Their keys may be nested.
		for _, key := range within[3 : len(within)-1] {
			steps, _ := fieldpath.Parse(key.Name) // A wrong path leads to no field.
			start = slices.Concat(start, steps)
		}
	}
	switch {
	case rule == "renamed" && !at.Key, rule == "toCurrent" && at.Key:
		return field{v.ownKind(), start}, true
	case rule == "renamed", rule == "dropped", rule == "fromCurrent" && at.Key:
		return field{v.previousKind(at.Path[:len(previousVersionsPath)+1]), start}, true
	}
	return field{}, false
}

// meaningInPath explains the name with which a path ends.
func meaningInPath(start field, text, name string) meaning {
	steps, err := fieldpath.Parse(text)
	if err != nil || steps[len(steps)-1].Name != name {
		return meaning{}
	}
	return meaningOfField(field{start.kind, slices.Concat(start.path, steps)})
}

func (v *view) isValidationRule(path fieldpath.Path) bool {
	within := v.inSchema(path)
	return len(within) == 3 && within[0].Name == "validations" && within[2].Name == "rule"
}

// inValidation gives the surroundings of a rule, which is an expression as a whole and reads only the spec.
func (v *view) inValidation() (graph.Surroundings, bool) {
	spec := field{v.ownKind(), fieldpath.Of("spec")}.schema()
	around := graph.Surroundings{Scope: cel.NewScope("", cel.Limits{}), Variables: map[string]*cel.Schema{"self": spec, "oldSelf": spec}}
	for name, t := range around.Variables {
		around.Scope.Declare(name, t)
	}
	return around, spec != nil
}
