package versions

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/generate/sample"
	"example.com/weft/internal/tool/project"
)

const (
	codeRoundTrip = "round-trip"
	// samples is how many instances are made up for each version. The seed is fixed, so that a verdict never changes by itself.
	samples = 100
)

// roundTrips maps made-up instances to the other version and back, without the
// annotations that would hide a mistake in a cluster until somebody edits the field.
func roundTrips(p *project.Project, def *project.Definition) (problems []diagnostic.Diagnostic) {
	if def.Graph == nil || def.Graph.Converter() == nil {
		return nil
	}
	converter, current := def.Graph.Converter(), def.Kind.Version
	currentSamples := sample.Instances(p, def, current, samples, rand.New(rand.NewPCG(1, 1)))
	for i, previous := range def.RGD.Spec.Schema.PreviousVersions {
		old := previous.APIVersion
		if !slices.Contains(converter.Converted(), old) {
			continue
		}
		reported := map[string]bool{}
		report := func(rule string, field []string, message, hint string) {
			name := conversion.FieldName(field)
			if !reported[rule+name] {
				reported[rule+name] = true
				at := fieldpath.Of("spec", "schema", "previousVersions", i, rule, name[min(len("spec."), len(name)):])
				problems = append(problems, warning(def.Document.Problem(at, codeRoundTrip, name+" "+message, hint)))
			}
		}
		for _, object := range sample.Instances(p, def, old, samples, rand.New(rand.NewPCG(1, 2))) {
			changes, failures := converter.RoundTrip(object, current)
			for _, failure := range failures {
				report("toCurrent", failure.Field, fmt.Sprintf("cannot be computed for some instances of %s: %v", old, failure.Err),
					"such an instance is not served; handle the value in the expression")
			}
			for _, change := range changes {
				switch {
				case change.Dropped || len(failures) > 0:
				case change.After == nil:
					report("fromCurrent", change.Field, fmt.Sprintf("of %s is lost on the way to %s and back: %s comes back unset", old, current, show(change.Before)),
						"compute it in fromCurrent, or list it under dropped")
				default:
					report("fromCurrent", change.Field, fmt.Sprintf("of %s is changed on the way to %s and back: %s comes back as %s", old, current, show(change.Before), show(change.After)),
						"make fromCurrent undo what toCurrent does")
				}
			}
		}
		// An old version may well lack a field, or hold it only roughly. It must not fail on it.
		for _, object := range currentSamples {
			_, failures := converter.RoundTrip(object, old)
			for _, failure := range failures {
				report("fromCurrent", failure.Field, fmt.Sprintf("of %s cannot be computed for some instances of %s: %v", old, current, failure.Err),
					"its clients see the field unset; handle the value in the expression")
			}
		}
	}
	return problems
}
