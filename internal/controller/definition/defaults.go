package definition

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/frontend/simpleschema"
)

// All revisions share one CRD, and the API server fills in its defaults whenever it reads an
// instance. A default that an edit gives to an existing field would so pass the rollout, and
// be stored with each instance's next write, where no undo reaches it. The CRD therefore gets
// it last. A moved instance has it meanwhile, since a pass applies its own revision's defaults.

// isGradual reports whether the current spec is being rolled out, or is about to be.
func (d snapshot) isGradual() bool {
	return d.history.RollingOut() || d.rgd.Spec.Rollout != nil && !d.current()
}

// withholdDefaults takes out of want the defaults of the fields that live has without one, and reports whether there were any.
func withholdDefaults(live, want *apiextensionsv1.CustomResourceDefinition) (withheld bool) {
	for _, version := range want.Spec.Versions {
		withheld = withholdBelow(conversion.SpecOf(live, version.Name), conversion.SpecOf(want, version.Name)) || withheld
	}
	return withheld
}

func withholdBelow(was, now *apiextensionsv1.JSONSchemaProps) (withheld bool) {
	if was == nil || now == nil {
		return false
	}
	// A rule that comes with the default may count on it, as required does.
	if slices.ContainsFunc(now.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
		return !slices.ContainsFunc(was.XValidations, func(old apiextensionsv1.ValidationRule) bool { return old.Rule == rule.Rule })
	}) {
		return false
	}
	for name, before := range was.Properties {
		field, kept := now.Properties[name]
		if !kept {
			continue
		}
		withheld = withholdBelow(&before, &field) || withheld
		if before.Default == nil && field.Default != nil && !slices.Contains(now.Required, name) {
			field.Default, withheld = nil, true
			now.Properties[name] = field
		}
	}
	return withholdBelow(simpleschema.Element(was), simpleschema.Element(now)) || withheld
}
