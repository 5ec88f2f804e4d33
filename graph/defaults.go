package graph

import (
	"maps"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// writtenValues keeps only the defaults and enums of a schema. It gives nil for one without any.
func writtenValues(props *apiextensionsv1.JSONSchemaProps) *structuralschema.Structural {
	if props == nil {
		return nil
	}
	s := &structuralschema.Structural{}
	if props.Default != nil && utiljson.Unmarshal(props.Default.Raw, &s.Default.Object) != nil {
		// The front end reports a default that is not JSON.
		return nil
	}
	if len(props.Enum) > 0 {
		s.ValueValidation = &structuralschema.ValueValidation{Enum: make([]structuralschema.JSON, len(props.Enum))}
		for i, member := range props.Enum {
			// A member that is not JSON stays nil, and the front end reports it.
			_ = utiljson.Unmarshal(member.Raw, &s.ValueValidation.Enum[i].Object)
		}
	}
	for name, property := range props.Properties {
		if below := writtenValues(&property); below != nil {
			if s.Properties == nil {
				s.Properties = map[string]structuralschema.Structural{}
			}
			s.Properties[name] = *below
		}
	}
	if props.Items != nil {
		s.Items = writtenValues(props.Items.Schema)
	}
	if props.AdditionalProperties != nil {
		if values := writtenValues(props.AdditionalProperties.Schema); values != nil {
			s.AdditionalProperties = &structuralschema.StructuralOrBool{Structural: values}
		}
	}
	if s.Default.Object == nil && s.ValueValidation == nil && s.Properties == nil && s.Items == nil && s.AdditionalProperties == nil {
		return nil
	}
	return s
}

// withDefaults returns what expressions see of an instance. One from a cache
// may have been read before the CRD had a default.
func (g *Program) withDefaults(instance map[string]any) map[string]any {
	out := make(map[string]any, len(instance)+1)
	maps.Copy(out, instance)
	delete(out, "status")
	spec, _ := instance["spec"].(map[string]any)
	switch {
	case spec == nil:
		spec = map[string]any{}
	case g.written != nil:
		spec = runtime.DeepCopyJSON(spec)
	}
	defaulting.Default(spec, g.written)
	out["spec"], out["metadata"] = spec, withKeys(instance["metadata"])
	return out
}

// withKeys gives metadata labels and annotations. An instance in a cluster always
// has both, so expressions read them unguarded, but a new one or one from a file may not.
func withKeys(value any) map[string]any {
	metadata, _ := value.(map[string]any)
	if metadata["labels"] != nil && metadata["annotations"] != nil {
		return metadata
	}
	out := make(map[string]any, len(metadata)+2)
	maps.Copy(out, metadata)
	for _, field := range []string{"labels", "annotations"} {
		if out[field] == nil {
			out[field] = map[string]any{}
		}
	}
	return out
}
