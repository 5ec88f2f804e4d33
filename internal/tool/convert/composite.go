package convert

import (
	"fmt"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
)

// The ids of the defs that all variants share.
const (
	selectionID = "wanted"
	ignoredID   = "ignored"
)

const (
	workingComment = "Fields that Crossplane adds."
	idleComment    = "These have no effect, and are here so that existing manifests still apply."
)

// compositeDefinition returns the definition of the composite kind, and the top-level fields of its status.
func (x *xrd) compositeDefinition(kinds graph.Catalog) (d *definition, statusFields []string) {
	d = &definition{namespaced: x.namespaced}
	variants := output.List()
	for _, c := range x.compositions {
		result := convertComposition(x, c, kinds)
		resources := output.List()
		for _, p := range result.parts {
			resources.Add(p.Node)
			if p.of != nil {
				d.show(p.of.Node, p.Node)
			}
		}
		entry := output.Map().From(c.Node).SetText("name", c.name).Set("when", output.CEL(chosen(c))).
			SetAny("status", result.status).SetAny("resources", resources)
		d.show(c.Node, entry)
		variants.Add(entry)
		statusFields = append(statusFields, result.status.Keys()...)
	}
	statusFields = x.orderStatus(statusFields)

	working, idle := x.ownFields()
	schema := x.header(x.Get("spec", "names"), "composite", x.namespaced).
		Set("additionalPrinterColumns", x.columns("COMPOSITION", ".status.graph.variant"))
	x.declareSpec(schema, working, idle)
	if scale := x.version.Get("subresources", "scale"); scale.Exists() {
		paths := output.Map().From(scale)
		for _, f := range scale.Fields() {
			paths.SetText(f.Key, f.Text())
		}
		schema.Set("scale", paths)
	}

	spec := output.Map().Set("schema", schema).
		Set("ownerReferences", output.Scalar(true).Comment("Providers resolve matchControllerRef by the controller reference."))
	if x.legacy {
		spec.Set("metadataPropagation", output.Map().Set("labels", output.Scalars(compositeLabel, claimNameLabel, claimNamespaceLabel)))
	}
	if len(x.compositions) == 0 {
		x.Unconverted("no Composition among the inputs is for %s, so its instances make nothing", x.kind)
	} else {
		spec.Set("resources", output.List(x.selection(), ignored(x.unread()))).Set("variants", variants)
	}
	d.finish(x, x.Get("spec", "names"), spec)
	d.show(x.Node, d.root)
	return d, statusFields
}

// orderStatus returns the fields once each, in the XRD's order, and notes those of the XRD that are not among them.
func (x *xrd) orderStatus(written []string) []string {
	var ordered []string
	for _, f := range x.schema("status").Get("properties").Fields() {
		if slices.Contains(written, f.Key) {
			ordered = append(ordered, f.Key)
		} else {
			f.Note("no patch sets status.%s, so the kind does not have it", f.Key)
		}
	}
	for _, key := range written {
		if !slices.Contains(ordered, key) {
			ordered = append(ordered, key)
		}
	}
	return ordered
}

// selection returns the def that works out, in Crossplane's order of precedence, what an instance asks for.
func (x *xrd) selection() *output.Node {
	settings := x.instance.Field("spec")
	if !x.legacy {
		settings = settings.Field("crossplane")
	}
	selector := settings.Field("compositionSelector")
	fallback := expr.Text("")
	if ref := x.namedComposition("defaultCompositionRef"); ref.Exists() {
		fallback = expr.Code(expr.String, selector.Exists()+` ? "" : `+expr.Quote(ref.Text()))
	}
	name := settings.Field("compositionRef", "name").Or(fallback)
	if ref := x.namedComposition("enforcedCompositionRef"); ref.Exists() {
		name = expr.Text(ref.Text())
	}
	labels := selector.Field("matchLabels").OrEmpty().Operand() + `.transformList(k, v, k + "=" + v)`
	return output.Map().SetText("id", selectionID).
		Set("def", output.Map().Set("name", output.Value(name)).Set("labels", output.CEL(labels))).
		Comment("An instance asks for a variant by name, or else by labels.")
}

// unread returns the fields of Crossplane's that the composite's definition may have no use for.
func (x *xrd) unread() []*expr.Value {
	settings, keys := x.instance.Field("spec"), append(slices.Clip(idleFields), "resourceRefs", "environmentConfigRefs", "claimRef")
	if !x.legacy {
		settings = settings.Field("crossplane")
	}
	return fieldsOf(settings, keys)
}

func fieldsOf(object *expr.Value, keys []string) []*expr.Value {
	var fields []*expr.Value
	for _, key := range keys {
		if field := object.Field(key); field != nil {
			fields = append(fields, field)
		}
	}
	return fields
}

// ignored returns a def that reads fields which have no effect on purpose, since Weft warns of each field that nothing reads.
func ignored(fields []*expr.Value) *output.Node {
	given := make([]string, len(fields))
	for i, field := range fields {
		given[i] = field.Exists()
	}
	return output.Map().SetText("id", ignoredID).Set("def", output.Map().Set("given", output.CEL("["+strings.Join(given, ", ")+"]"))).
		Comment("Nothing reads this. It keeps Weft from warning that these fields are unused.")
}

func (x *xrd) namedComposition(field string) source.Node {
	ref := x.Get("spec", field, "name")
	if ref.Exists() && !slices.ContainsFunc(x.compositions, func(c *composition) bool { return c.name == ref.Text() }) {
		ref.Unconverted("the Composition %s is not among the inputs, so instances that rely on it get no variant", ref.Text())
	}
	return ref
}

// chosen returns the condition under which an instance gets a Composition's variant.
func chosen(c *composition) string {
	var labels []string
	for _, f := range c.Get("metadata", "labels").Fields() {
		labels = append(labels, expr.Quote(f.Key+"="+f.Text()))
	}
	matches := "size(" + selectionID + ".labels) == 0"
	if len(labels) > 0 {
		matches = "sets.contains([" + strings.Join(labels, ", ") + "], " + selectionID + ".labels)"
	}
	return fmt.Sprintf(`%[1]s.name == %[2]s || %[1]s.name == "" && %[3]s`, selectionID, expr.Quote(c.name), matches)
}
