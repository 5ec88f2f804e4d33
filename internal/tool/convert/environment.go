package convert

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/names"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
)

const environmentKind = "EnvironmentConfig"

var anyObject = &cel.Schema{Type: "object", Open: true}

// environmentData returns the environment before any patch.
func (v *variant) environmentData() *expr.Tree { return expr.Holding(v.environment) }

// references returns the resources that read the environment, and sets v.environment.
func (v *variant) references() []*output.Node {
	var nodes []*output.Node
	var layers []*expr.Value
	for _, env := range v.environments {
		if defaults := expr.FromSource(env.Get("defaultData")).Value(); defaults != nil {
			layers = append(layers, defaults)
		}
		configs := env.Get("environmentConfigs").Items()
		for _, config := range configs {
			config.Only("type", "ref", "selector", "toFieldPath")
			name := "environment"
			if len(configs) > 1 || len(v.environments) > 1 || len(layers) > 0 {
				name = cmp.Or(config.Get("ref", "name").Text(), "selected") + "-config"
			}
			node, data := v.environmentConfig(v.ids.Take(names.Camel(name)), config, env.Get("policy", "resolution").Text() == "Optional")
			if node != nil {
				nodes, layers = append(nodes, node.From(config)), append(layers, nest(data, config.Get("toFieldPath")))
			}
		}
	}
	switch {
	case len(layers) == 0:
		return nodes
	case len(layers) == 1 && len(nodes) == 1 && !strings.Contains(layers[0].CEL(), "("):
		v.environment = layers[0]
		return nodes
	}
	objects := make([]string, len(layers))
	for i, layer := range layers {
		objects[i] = layer.OrEmpty().CEL()
	}
	code := "dyn(" + strings.Join(objects, ")\n  .deepMerge(") + ")"
	id := v.ids.Take("environment")
	v.environment = expr.Resource(id+".data", anyObject)
	return append(nodes, output.Map().SetText("id", id).Set("def", output.Map().Set("data", output.CEL(code))))
}

// nest puts an EnvironmentConfig's data below the path, if one is given.
func nest(data *expr.Value, toFieldPath source.Node) *expr.Value {
	if !toFieldPath.Exists() {
		return data
	}
	tree := &expr.Tree{}
	if path, ok := readPath(toFieldPath); !ok || tree.Set(path, expr.Write{Value: data}) != nil {
		return data
	}
	return tree.Value()
}

// environmentConfig returns a reference and its data, or nil for an entry that it has reported.
func (v *variant) environmentConfig(id string, config source.Node, optional bool) (*output.Node, *expr.Value) {
	object, place := expr.Resource(id, nil), output.Map()
	switch kind := config.Get("type").Text(); kind {
	case "Reference", "":
		place.Set("name", output.Value(expr.Text(config.Get("ref", "name").Text())))
		if optional {
			object = object.If("present(" + id + ")")
		}
	case "Selector":
		place.Set("selector", output.Map().Set("matchLabels", v.selectorLabels(config.Get("selector"))))
		object = selected(object, config.Get("selector"), optional)
	default:
		config.Unconverted("the type %s is neither Reference nor Selector, so this is left out", kind)
		return nil, nil
	}
	return reference(id, v.environmentAPIVersion(), environmentKind, place), object.Field("data")
}

// selected returns the object that stands for all that a selector finds.
func selected(list *expr.Value, selector source.Node, optional bool) *expr.Value {
	selector.Only("mode", "matchLabels", "sortByFieldPath", "minMatch", "maxMatch")
	if selector.Get("mode").Text() != "Multiple" {
		if optional {
			return list.Get(expr.Step{Index: 0})
		}
		return list.Then(nil, list.CEL()+"[0]")
	}
	selector.Get("mode").Unconverted("the selected EnvironmentConfigs are merged by their top-level keys only, and minMatch is not checked; " +
		"if they share an object, refer to them by name")
	order := expr.Keys("metadata", "name")
	if by := selector.Get("sortByFieldPath"); by.Exists() {
		if path, ok := readPath(by); ok {
			order = path
		}
	}
	sorted := list.CEL() + ".sortBy(c, " + expr.Code(nil, "c").Get(order...).CEL() + ")"
	if limit, ok := selector.Get("maxMatch").Value().(int64); ok {
		sorted += fmt.Sprintf(".transformList(i, c, i < %d, c)", limit)
	}
	return list.Then(&cel.Schema{Type: "object", Required: []string{"data"}, Properties: map[string]*cel.Schema{"data": anyObject}},
		`{"data": cel.bind(l, `+sorted+`.map(c, c.?data.orValue({})), `+
			`l.map(d, d.map(k, k)).flatten().distinct().transformMapEntry(i, k, {k: l.filter(d, k in d).last().value()[k]}))}`)
}

func (v *variant) selectorLabels(selector source.Node) *output.Node {
	labels := output.Map()
	for _, label := range selector.Get("matchLabels").Items() {
		label.Only("type", "key", "value", "valueFromFieldPath", "fromFieldPathPolicy")
		value := expr.Text(label.Get("value").Text())
		if label.Get("type").Text() != "Value" {
			path, ok := readPath(label.Get("valueFromFieldPath"))
			if !ok {
				continue
			}
			if value = v.compositeFields(path).Get(path); value == nil {
				label.Unconverted("the label is left out, since the instance has no %s to read", path)
				continue
			}
			if label.Get("fromFieldPathPolicy").Text() != "Optional" {
				value = value.Required()
			}
		}
		labels.Set(label.Get("key").Text(), output.Value(value))
	}
	return labels
}

// environmentAPIVersion returns a version that the given CRDs serve, or else the one of the Composition's day.
func (v *variant) environmentAPIVersion() string {
	for _, version := range []string{"v1beta1", "v1alpha1"} {
		gv := schema.GroupVersion{Group: crossplaneGroup, Version: version}
		if _, err := v.kinds.Kind(gv.WithKind(environmentKind)); err == nil {
			return gv.String()
		}
	}
	if v.Get("spec", "environment").Exists() {
		return crossplaneGroup + "/v1alpha1"
	}
	return crossplaneGroup + "/v1beta1"
}
