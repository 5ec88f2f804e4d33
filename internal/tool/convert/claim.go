package convert

import (
	"slices"

	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/pkg/api"
)

// claimDefinition returns the definition of the claim kind, whose child is the composite.
func (x *xrd) claimDefinition(statusFields []string) *definition {
	var passed []string
	for _, f := range x.schema("spec").Get("properties").Fields() {
		passed = append(passed, f.Key)
	}
	passed = append(passed, "compositionRef", "compositionSelector")
	idle := append(slices.Clip(idleFields), "compositeDeletePolicy")

	status := output.Map()
	for _, field := range statusFields {
		if field != secretStatus {
			status.Set(field, output.CEL(expr.Code(nil, "composite").Field("status", field).CEL()))
		}
	}
	names := x.Get("spec", "claimNames").Part()
	schema := x.header(names, "claim", true).
		Set("additionalPrinterColumns", x.columns("CONNECTION-SECRET", ".spec."+secretRef+".name"))
	x.declareSpec(schema, x.machineryFields(claimFields...), x.machineryFields(idle...))
	schema.SetAny("status", status)

	resources := output.List(
		output.Map().SetText("id", "names").Set("def", output.Map().Set("composite",
			output.CEL(`schema.spec.?resourceRef.?name.orValue(schema.metadata.name + "-" + random.seededString(5, schema.metadata.namespace))`).
				Comment("The suffix keeps apart the claims of one name in different namespaces."))),
		output.Map().SetText("id", "composite").
			Set("readyWhen", output.List(output.CEL(hasCondition("composite", "Ready", "True")))).
			Set("template", x.compositeTemplate(passed)),
	)
	settings := output.Map().Set("schema", schema)
	if slices.Contains(statusFields, secretStatus) {
		resources.Add(claimSecret()...)
		settings.Set("crossNamespace", output.Scalar(string(api.CrossNamespaceAllow)).
			Comment("A claim copies the Secret that its own composite made in another namespace. It cannot name any other."))
	}
	spec := expr.Instance(nil).Field("spec").Required()
	resources.Add(ignored(append(fieldsOf(spec, append(idle, "resourceRef")), spec.Field(secretRef, "namespace"))))
	d := &definition{namespaced: true}
	d.finish(x, names, settings.Set("resources", resources))
	d.show(names, d.root)
	return d
}

func (x *xrd) compositeTemplate(passed []string) *output.Node {
	spec := output.Map()
	for _, field := range passed {
		if value := x.instance.Field("spec", field); value != nil && spec.Child(field, 0) == nil && field != "claimRef" && field != secretRef {
			spec.Set(field, output.Value(value))
		}
	}
	spec.Set("claimRef", output.Map().
		Set("apiVersion", output.CEL("schema.apiVersion")).Set("kind", output.CEL("schema.kind")).
		Set("namespace", output.CEL("schema.metadata.namespace")).Set("name", output.CEL("schema.metadata.name")))

	own := func(field string) *expr.Value {
		return without(x.instance.Field("metadata", field).OrEmpty(), claimBookkeeping)
	}
	identity := `{"` + compositeLabel + `": names.composite, "` + claimNameLabel + `": schema.metadata.name, "` +
		claimNamespaceLabel + `": schema.metadata.namespace}`
	return output.Map().SetText("apiVersion", x.apiVersion()).SetText("kind", servedKind(x.Get("spec", "names"))).
		Set("metadata", output.Map().
			Set("name", output.CEL("names.composite")).
			Set("labels", output.CEL(own("labels").CEL()+"\n  .merge("+identity+")")).
			Set("annotations", output.Value(own("annotations")))).
		Set("spec", spec)
}

// claimSecret returns the resources that copy the composite's connection details to the claim's namespace.
func claimSecret() []*output.Node {
	ref := "composite.status." + secretStatus
	return []*output.Node{
		reference("compositeSecret", "v1", "Secret",
			output.Map().Set("name", output.CEL(ref+".name")).Set("namespace", output.CEL(ref+".namespace"))).
			Set("includeWhen", output.List(output.CEL("has(schema.spec.?"+secretRef+".name)"), output.CEL("has("+ref+")"))),
		output.Map().SetText("id", "connectionSecret").Set("template", output.Map().
			SetText("apiVersion", "v1").SetText("kind", "Secret").
			Set("metadata", output.Map().Set("name", output.CEL("schema.spec."+secretRef+".name"))).
			SetText("type", secretType).
			Set("data", output.CEL("compositeSecret.?data"))),
	}
}
