package rollout

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/tool/delta"
	"example.com/weft/pkg/api"
)

// Changes words the differences between two specs. A resource or a variant that
// comes or goes is only named, and what a template or a patch puts into a Secret is masked.
func Changes(before, after api.DefinitionSpec) ([]string, error) {
	differences, err := compareSpecs(before, after)
	secrets := append(secretIDs(before), secretIDs(after)...)
	var lines []string
	for _, d := range differences {
		inside, id := withinResource(d.Path)
		switch whole := len(inside) == 0; {
		case whole && d.Before == nil:
			lines = append(lines, "+ "+d.Path.String())
		case whole && d.After == nil:
			lines = append(lines, "- "+d.Path.String())
		case slices.Contains(secrets, id) && (inside[0].Name == "template" || inside[0].Name == "patch"):
			lines = append(lines, delta.Masked(d))
		default:
			lines = append(lines, delta.Lines(d, func(text string) string { return text })...)
		}
	}
	return lines, err
}

// withinResource strips the variant and the resource from a path.
func withinResource(path graph.FieldPath) (inside graph.FieldPath, id string) {
	if path[0].Name == "variants" && len(path) > 1 {
		path = path[2:]
	}
	if len(path) > 1 && path[0].Name == "resources" {
		return path[2:], path[1].Name
	}
	return path, ""
}

func allResources(spec api.DefinitionSpec) []api.Resource {
	resources := slices.Clone(spec.Resources)
	for _, variant := range spec.Variants {
		resources = append(resources, variant.Resources...)
	}
	return resources
}

func secretIDs(spec api.DefinitionSpec) (ids []string) {
	for _, resource := range allResources(spec) {
		for _, body := range [][]byte{resource.Template.Raw, resource.Patch.Raw} {
			if gjson.GetBytes(body, "kind").Str == apply.SecretKind.Kind {
				ids = append(ids, resource.ID)
			}
		}
	}
	return ids
}

// compareSpecs matches resources by id and variants by name, so that an insertion is one difference.
func compareSpecs(before, after api.DefinitionSpec) ([]apply.Difference, error) {
	var sides [2]map[string]any
	for n, spec := range []api.DefinitionSpec{before, after} {
		var err error
		if sides[n], err = asMap(spec); err != nil {
			return nil, err
		}
		index(sides[n], "resources", "id")
		for _, variant := range index(sides[n], "variants", "name") {
			index(variant, "resources", "id")
		}
	}
	// The first variant that holds is chosen, so their order matters.
	was, now := variantNames(before, after), variantNames(after, before)
	sides[0]["variantOrder"], sides[1]["variantOrder"] = was, now
	return delta.Between(sides[0], sides[1])
}

// variantNames lists in order the variants that other has too.
func variantNames(spec, other api.DefinitionSpec) (names []string) {
	for _, variant := range spec.Variants {
		if slices.ContainsFunc(other.Variants, func(v api.Variant) bool { return v.Name == variant.Name }) {
			names = append(names, variant.Name)
		}
	}
	return names
}

// index turns the list in a field into a map by one field of its items.
func index(object map[string]any, field, key string) map[string]map[string]any {
	items, _ := object[field].([]any)
	indexed := map[string]map[string]any{}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		name, _ := fields[key].(string)
		indexed[name] = fields
	}
	object[field] = indexed
	return indexed
}

func asMap(value any) (fields map[string]any, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	err = utiljson.Unmarshal(data, &fields)
	return fields, err
}
