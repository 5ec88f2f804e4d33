package revision

import (
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/pkg/api"
)

// WithImports returns a definition whose imports are frozen as these types. A
// revision keeps them, so that a change to the kind they came from changes no API.
func WithImports(rgd *api.ResourceGraphDefinition, types map[string][]byte) *api.ResourceGraphDefinition {
	if len(types) == 0 {
		return rgd
	}
	frozen := *rgd
	frozen.Spec.Schema.Imports = map[string]api.Import{}
	for name, from := range rgd.Spec.Schema.Imports {
		from.Frozen = types[name]
		frozen.Spec.Schema.Imports[name] = from
	}
	return &frozen
}

func frozenImports(spec api.DefinitionSpec) map[string]runtime.RawExtension {
	types := map[string]runtime.RawExtension{}
	for name, from := range spec.Schema.Imports {
		if from.Frozen != nil {
			types[name] = runtime.RawExtension{Raw: from.Frozen}
		}
	}
	return types
}
