package frontend

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube/openapi"
)

// AnnotationPrevious on a generated CRD lists the versions that come from previousVersions.
const AnnotationPrevious = "internal.weft.kro.run/previous-versions"

// addPreviousVersions adds them to the CRD, and compiles their conversion.
func (c *definitionCompiler) addPreviousVersions(crd *apiextensionsv1.CustomResourceDefinition) {
	previous, at := c.spec.Schema.PreviousVersions, c.root.Field("schema", "previousVersions")
	if len(previous) == 0 {
		return
	}
	first := len(crd.Spec.Versions)
	var names []string
	for i, p := range previous {
		version := crd.Spec.Versions[0]
		version.Name, version.Storage, version.Deprecated = p.APIVersion, false, p.Deprecated
		if p.Spec.Object != nil || len(p.Spec.Raw) > 0 && string(p.Spec.Raw) != "null" {
			root := *version.Schema.OpenAPIV3Schema
			root.Properties = maps.Clone(root.Properties)
			spec := c.parseSpec(p.Spec, at.Item(i), false)
			if len(p.ToCurrent.Raw) > 0 && len(spec.Required) == 0 {
				// A computed field can outlast all others. An apply without a spec then leaves a null, which only a default replaces.
				spec.Default = &apiextensionsv1.JSON{Raw: []byte("{}")}
			}
			root.Properties["spec"], root.XValidations = spec, specRequirement(&spec, false)
			version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root}
		}
		crd.Spec.Versions, names = append(crd.Spec.Versions, version), append(names, version.Name)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, crd.Annotations)
	annotations[AnnotationPrevious], crd.Annotations = strings.Join(names, " "), annotations
	// A field whose declaration is wrong would seem to be lost as well.
	if slices.ContainsFunc(c.report.Diagnostics(), func(d graph.Diagnostic) bool { return d.Code == graph.CodeSchema || inImports(d) }) {
		return
	}
	rules := conversion.Rules{Current: c.kind.Version, Delimiters: c.spec.Delimiters, Previous: previous}
	c.converter = conversion.Compile(crd, rules, c.limits, at)
	for i := range previous {
		c.guardChanges(&crd.Spec.Versions[first+i], crd.Spec.Versions[0].Schema)
	}
	if len(c.converter.Converted()) == 0 {
		return
	}
	annotations[conversion.AnnotationRules] = rules.String()
	for i := range crd.Spec.Versions[first:] {
		c.translatePaths(&crd.Spec.Versions[first+i])
	}
}

// guardChanges keeps a previous version from being a way round the current one's immutable fields and other rules on oldSelf.
func (c *definitionCompiler) guardChanges(version *apiextensionsv1.CustomResourceDefinitionVersion, current *apiextensionsv1.CustomResourceValidation) {
	if version.Schema == current && !slices.Contains(c.converter.Converted(), version.Name) {
		return
	}
	root := *version.Schema.OpenAPIV3Schema
	root.Properties = maps.Clone(root.Properties)
	spec := c.converter.WithCarriedRules(version.Name, root.Properties["spec"])
	if len(spec.XValidations) > 0 && !c.report.Failed() {
		settleDefault(&spec)
	}
	root.Properties["spec"] = spec
	if c.converter.Holds(version.Name) {
		status := root.Properties["status"]
		if _, taken := status.Properties[conversion.HeldField]; taken {
			c.root.Field("schema", "status", conversion.HeldField).AsKey().Errorf(conversion.CodeConversion,
				"%s needs this field of the status to keep immutable fields from changing; choose another name", version.Name)
		}
		status.Properties = maps.Clone(status.Properties)
		status.Properties[conversion.HeldField] = apiextensionsv1.JSONSchemaProps{
			Type: "string", Description: "The values in " + c.kind.Version + " that cannot be changed through this version",
		}
		root.Properties["status"] = status
	}
	version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root}
}

func inImports(d graph.Diagnostic) bool { return len(d.Path) > 2 && d.Path[2].Name == "imports" }

// specPath captures the field names that a JSONPath starts with, and the rest.
var specPath = regexp.MustCompile(`^\.spec\.([\w.-]*\w)(.*)$`)

// translatePaths points a previous version's columns and scale subresource at
// its own fields. It leaves out those for which it has no field.
func (c *definitionCompiler) translatePaths(version *apiextensionsv1.CustomResourceDefinitionVersion) {
	translate := func(jsonPath string) (string, bool) {
		match := specPath.FindStringSubmatch(jsonPath)
		if match == nil {
			return jsonPath, true
		}
		field := c.converter.PathIn(version.Name, strings.Split(match[1], "."))
		return ".spec." + strings.Join(field, ".") + match[2], field != nil
	}
	var columns []apiextensionsv1.CustomResourceColumnDefinition
	for _, column := range version.AdditionalPrinterColumns {
		var found bool
		if column.JSONPath, found = translate(column.JSONPath); found {
			columns = append(columns, column)
		}
	}
	version.AdditionalPrinterColumns, version.Subresources = columns, version.Subresources.DeepCopy()
	if scale := version.Subresources.Scale; scale != nil {
		var found bool
		if scale.LabelSelectorPath != nil {
			if *scale.LabelSelectorPath, found = translate(*scale.LabelSelectorPath); !found {
				scale.LabelSelectorPath = nil
			}
		}
		if scale.SpecReplicasPath, found = translate(scale.SpecReplicasPath); !found {
			version.Subresources.Scale = nil
		}
	}
}

// Converter converts the instances of a kind that has previous versions. For any other it is nil.
func (d *Definition) Converter() *conversion.Converter { return d.converter }

// Versions returns the names of the served versions, the current one first.
func (d *Definition) Versions() []string { return slices.Clone(d.versions) }

// KindIn returns the kind in one of its versions, with that version's schema.
func (d *Definition) KindIn(version string) (graph.Kind, bool) {
	kind := d.Kind()
	kind.Version, kind.Describer = version, d
	if d.converter != nil && slices.Contains(d.converter.Converted(), version) {
		root, _ := d.Describe(kind.GroupVersionKind) // It never fails.
		kind.Schema = openapi.Object(root)
	}
	return kind, slices.Contains(d.versions, version)
}

// Describe implements graph.Describer, so that other definitions can import from this one.
func (d *Definition) Describe(gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	return openapi.RootOf(d.CRD(), gvk.Version), nil
}

// etcd takes 1.5 MiB in one write, of which the server needs some for the CRD's status and metadata.
const (
	maxStoredBytes  = 3<<19 - 16<<10
	maxRequestBytes = 3 << 20
)

// checkSize refuses a CRD of that many bytes if the API server could not store it.
func (c *definitionCompiler) checkSize(crd *apiextensionsv1.CustomResourceDefinition, size int) {
	versions, limit := crd.Spec.Versions, maxStoredBytes
	// The server stores a schema only once if all versions have the same.
	if !slices.ContainsFunc(versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Schema != versions[0].Schema }) {
		limit = min(len(versions)*maxStoredBytes, maxRequestBytes)
	}
	if size <= limit {
		return
	}
	largest, most := "", 0
	root := versions[0].Schema.OpenAPIV3Schema
	for _, part := range []string{"spec", "status"} {
		for _, name := range slices.Sorted(maps.Keys(root.Properties[part].Properties)) {
			if data, _ := json.Marshal(root.Properties[part].Properties[name]); len(data) > most {
				largest, most = part+"."+name, len(data)
			}
		}
	}
	c.root.Field("schema").AsKey().Refusef(graph.CodeLimit,
		"the CRD would have %d KiB in its %d version(s), and the API server stores at most %d KiB; its largest field is %s, with %d KiB in each; import a smaller part, or declare it as object",
		size>>10, len(versions), limit>>10, largest, most>>10)
}
