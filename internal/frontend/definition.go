// Package frontend turns an API object into a program that the engine can run.
//
// Package graph knows only nodes, scopes and settings. What is special to an API
// object lives here: for a ResourceGraphDefinition that is its schema, the names
// of its kind, and the CRD that serves it.
package frontend

import (
	"encoding/json"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/pkg/api"
)

// Definition is a compiled ResourceGraphDefinition. It is immutable.
type Definition struct {
	*graph.Program
	// crd is JSON, which takes a small part of the memory of the OpenAPI types.
	crd []byte

	// versions has the names of the served versions, and converter is nil unless one is a previous version.
	versions  []string
	converter *conversion.Converter
	imported  map[string][]byte
	// schemas caches a *conversion.Schema for each version's name.
	schemas sync.Map
}

// CRD returns a new copy of the CRD that serves the kind.
func (d *Definition) CRD() *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	// buildCRD wrote these bytes from the same type.
	_ = json.Unmarshal(d.crd, crd)
	return crd
}

// CompileDefinition checks a definition, and reports every mistake in it. The
// result is nil if and only if one of them is more than a warning.
func CompileDefinition(rgd *api.ResourceGraphDefinition, kinds graph.Catalog, limits graph.Limits) (*Definition, []graph.Diagnostic) {
	report := &graph.Report{}
	definition, _ := compileDefinition(rgd, kinds, limits, report)
	return definition, report.Diagnostics()
}

// CompileRevision is CompileDefinition for a spec that kro or Weft has accepted
// before. Mistakes that only refuse a new revision are warnings there.
func CompileRevision(rgd *api.ResourceGraphDefinition, kinds graph.Catalog, limits graph.Limits) (*Definition, []graph.Diagnostic) {
	report := &graph.Report{Accepted: true}
	definition, _ := compileDefinition(rgd, kinds, limits, report)
	return definition, report.Diagnostics()
}

// AnalyzeDefinition is CompileDefinition for an editor. Its result is never nil, however broken the definition is.
func AnalyzeDefinition(rgd *api.ResourceGraphDefinition, kinds graph.Catalog, limits graph.Limits) (*graph.Analysis, []graph.Diagnostic) {
	report := &graph.Report{}
	_, analysis := compileDefinition(rgd, kinds, limits, report)
	return analysis, report.Diagnostics()
}

// definitionCompiler holds all that is needed only while a Definition is built.
type definitionCompiler struct {
	spec   *api.DefinitionSpec
	kind   graph.Kind
	kinds  graph.Catalog
	limits graph.Limits

	report *graph.Report
	// root is the place of the definition's spec.
	root graph.Place
	// used has the paths that are read from an instance.
	used *graph.Usage

	// types has the named types, and imported the OpenAPI of those that come from other kinds.
	types    map[string]any
	imported map[string][]byte
	// needsSpec says that the schema's validations refuse an empty spec.
	needsSpec bool
	versions  []string
	converter *conversion.Converter
}

func compileDefinition(rgd *api.ResourceGraphDefinition, kinds graph.Catalog, limits graph.Limits, report *graph.Report) (*Definition, *graph.Analysis) {
	c := &definitionCompiler{
		spec: &rgd.Spec, kind: InstanceKind(rgd), kinds: kinds, limits: limits.WithDefaults(),
		report: report, root: report.Root().Field("spec").Base(),
	}
	named := c.checkNames()
	c.checkSettings()
	spec := c.parseSchema()
	analysis := graph.Compile(c.source(c.owner(&spec)), kinds, limits)
	c.used = analysis.Usage()

	var crd []byte
	if named {
		crd = c.buildCRD(spec, analysis.StatusSchema())
	}
	if report.Failed() {
		return nil, analysis
	}
	// This comes last, because a broken expression reads less than its author meant it to.
	c.warnOfUnusedFields(&spec)
	return &Definition{Program: analysis.Program(c.kind.Schema), crd: crd, versions: c.versions, converter: c.converter, imported: c.imported}, analysis
}

func (c *definitionCompiler) source(owner graph.Owner) *graph.Source {
	source := &graph.Source{
		At:    c.root,
		Owner: owner,
		Common: graph.Section{
			At: c.root.Field("resources"), Nodes: resourceNodes(c.spec.Resources, c.root),
			Status: c.spec.Schema.Status, StatusAt: c.root.Field("schema").Base().Field("status"),
		},
		Settings: graph.Settings{
			Delimiters: c.spec.Delimiters, Readiness: c.spec.Readiness, DeletionPolicy: c.spec.DeletionPolicy,
			CrossNamespace: c.spec.CrossNamespace, OwnerReferences: c.spec.OwnerReferences, DeleteWhen: c.spec.DeleteWhen,
		},
		Dialect: graph.Dialect{CheckID: definitionIDs.check, Choices: "template, externalRef, patch and def", ReferenceField: "externalRef", ReadyGates: true},
	}
	for _, path := range simpleschema.SensitivePaths(owner.Spec) {
		source.Owner.Sensitive = append(source.Owner.Sensitive, append([]string{"spec"}, path...))
	}
	if c.spec.MetadataPropagation != nil {
		source.Propagation = *c.spec.MetadataPropagation
	}
	for i, variant := range c.spec.Variants {
		at := c.root.Field("variants").Item(i).Base()
		source.Variants = append(source.Variants, graph.Section{
			At: at, Name: variant.Name, When: variant.When, Nodes: resourceNodes(variant.Resources, at),
			Status: variant.Status, StatusAt: at.Field("status"),
		})
	}
	return source
}

func resourceNodes(resources []api.Resource, parent graph.Place) []graph.Node {
	nodes := make([]graph.Node, len(resources))
	for i, resource := range resources {
		nodes[i] = graph.Node{At: parent.Field("resources").Item(i), Resource: resource}
	}
	return nodes
}
