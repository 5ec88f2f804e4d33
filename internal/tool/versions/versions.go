// Package versions does offline what an API that changes calls for. It tries
// a definition's conversions on made-up instances, compares a definition with
// an earlier one, and rewrites manifests in another version.
package versions

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/project"
	"example.com/weft/pkg/api"
)

const codeDeprecated = "deprecated"

// Check returns what is wrong with the conversions of a project's definitions, and with its instances' versions.
func Check(p *project.Project) (problems []diagnostic.Diagnostic) {
	for _, def := range p.Definitions {
		problems = append(problems, roundTrips(p, def)...)
	}
	for _, instance := range p.Instances {
		if instance.Object != nil && instance.Definition.Graph != nil {
			problems = append(problems, checkInstance(instance)...)
		}
	}
	return problems
}

func checkInstance(instance *project.Instance) (problems []diagnostic.Diagnostic) {
	d, def := instance.Document, instance.Definition
	version := d.GroupVersionKind().Version
	if _, err := def.Graph.Admit(instance.Object, def.Graph); err != nil {
		problems = append(problems, d.Problem(fieldpath.Of("spec"), conversion.CodeConversion, "the controller would not serve this instance: "+err.Error(), ""))
	}
	if slices.ContainsFunc(def.RGD.Spec.Schema.PreviousVersions, func(v api.PreviousVersion) bool { return v.APIVersion == version && v.Deprecated }) {
		problems = append(problems, warning(d.Problem(fieldpath.Of("apiVersion"), codeDeprecated,
			fmt.Sprintf("version %s of %s is deprecated", version, def.Kind.Kind), "weft convert instance --to "+def.Kind.Version+" rewrites it")))
	}
	deprecatedFields(d.Object["spec"], conversion.SpecOf(def.Graph.CRD(), version), fieldpath.Of("spec"), func(path fieldpath.Path, advice string) {
		problems = append(problems, warning(d.Locate(diagnostic.Diagnostic{
			Path: path, Key: true, Code: codeDeprecated, Message: path.String() + " is deprecated", NamesField: true, Hint: advice,
		})))
	})
	return problems
}

// deprecatedFields calls found for each outermost field that is set and marked deprecated.
func deprecatedFields(value any, schema *apiextensionsv1.JSONSchemaProps, at fieldpath.Path, found func(fieldpath.Path, string)) {
	if schema == nil {
		return
	}
	if advice := simpleschema.Deprecation(schema); advice != "" {
		found(at, advice)
		return
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			deprecatedFields(item, simpleschema.Element(schema), at.With(i), found)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			below := simpleschema.Element(schema)
			if property, declared := schema.Properties[name]; declared {
				below = &property
			}
			deprecatedFields(value[name], below, at.With(name), found)
		}
	}
}

func warning(problem diagnostic.Diagnostic) diagnostic.Diagnostic {
	problem.Warning = true
	return problem
}

// show writes a value into a message.
func show(value any) string {
	data, _ := json.Marshal(value) // It came from JSON.
	return fmt.Sprintf("%.80s", data)
}
