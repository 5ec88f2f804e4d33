package project

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/crds"
	"example.com/weft/graph"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/kube/admission"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/pkg/api"
)

// Definition is one ResourceGraphDefinition.
type Definition struct {
	Document *source.Document
	// RGD is defaulted, and holds all of the document that could be decoded.
	RGD *api.ResourceGraphDefinition
	// Kind is the one that it defines, without a Schema.
	Kind graph.Kind
	// Graph is nil if a cluster would refuse the definition or leave it Inactive.
	Graph    *frontend.Definition
	Problems []diagnostic.Diagnostic

	state compileState
	// accepted says that it comes from a cluster, where it serves in spite of what would refuse a new revision.
	accepted bool
	// refusals are the API server's. They do not stop the compiler from finding more.
	refusals []diagnostic.Diagnostic
	// missed are the definitions whose kinds were needed before they were there.
	missed []*Definition
}

type compileState int

const (
	notCompiled compileState = iota
	compiling
	compiled
)

var definitionValidator = sync.OnceValues(func() (*admission.Validator, error) {
	return admission.New(crds.Definition(), api.GroupVersion.Version)
})

func (p *Project) addDefinition(d *source.Document) *Definition {
	def := &Definition{Document: d, RGD: &api.ResourceGraphDefinition{}}
	_, def.refusals = admitOwn(d, d.Object, definitionValidator, def.RGD)
	for _, mistake := range rollout.Mistakes(def.RGD.Spec.Rollout) {
		path := fieldpath.Of("spec", "rollout", mistake.List, mistake.Index, mistake.Field)
		def.refusals = append(def.refusals, d.Locate(diagnostic.Diagnostic{Code: "invalid-value", Path: path, Message: mistake.Cause.Error()}))
	}
	def.Kind = frontend.InstanceKind(def.RGD)
	if def.Kind.Kind != "" {
		p.byKind[def.Kind.GroupKind()] = append(p.byKind[def.Kind.GroupKind()], def)
	}
	return def
}

func wrongAPIVersion(d *source.Document, want string) diagnostic.Diagnostic {
	return d.Problem(fieldpath.Of("apiVersion"), "api-version",
		fmt.Sprintf("apiVersion %q does not serve kind %s", d.APIVersion(), d.Kind()), "it should be "+want)
}

// checkClashes only warns, since a folder may well hold alternatives.
func (p *Project) checkClashes() {
	names := map[string]*Definition{}
	for _, def := range p.Definitions {
		if first := names[def.RGD.Name]; first != nil && def.RGD.Name != "" {
			p.Problems = append(p.Problems, warning(def.Document.Problem(fieldpath.Of("metadata", "name"), "duplicate-definition",
				fmt.Sprintf("the definition at %s has the same name", first.Document.Position(nil)), "in one cluster, the later would replace the earlier")))
			continue
		}
		names[def.RGD.Name] = def
		if rivals := p.byKind[def.Kind.GroupKind()]; len(rivals) > 1 && rivals[0] != def {
			p.Problems = append(p.Problems, warning(def.Document.Problem(fieldpath.Of("spec", "schema", "kind"), "duplicate-definition",
				fmt.Sprintf("the definition at %s defines %s too", rivals[0].Document.Position(nil), def.Kind.GroupKind()), "in one cluster, only the first would be Active")))
		}
	}
}

// compileAll compiles again those that needed a kind too early, as the controller does when a CRD arrives.
func (p *Project) compileAll() {
	for _, def := range p.Definitions {
		p.compile(def)
	}
	for range p.Definitions {
		progress := false
		for _, def := range p.Definitions {
			if slices.ContainsFunc(def.missed, func(other *Definition) bool { return other.Graph != nil }) {
				def.state, progress = notCompiled, true
				p.compile(def)
			}
		}
		if !progress {
			return
		}
	}
}

func (p *Project) compile(def *Definition) {
	if def.state != notCompiled {
		return
	}
	def.state, def.missed = compiling, nil
	compile := frontend.CompileDefinition
	if def.accepted {
		compile = frontend.CompileRevision
	}
	result, diagnostics := compile(def.RGD, catalog{p: p, user: def}, p.options.Limits)
	if result == nil && !def.accepted && p.options.Accepted != nil && p.options.Accepted(def.RGD) {
		def.accepted = true
		result, diagnostics = frontend.CompileRevision(def.RGD, catalog{p: p, user: def}, p.options.Limits)
	}
	if def.Graph = result; len(def.refusals) > 0 {
		def.Graph = nil
	}
	def.Problems, def.state = combine(def.Document, def.refusals, diagnostics), compiled
}

func (def *Definition) serves(version string) bool {
	return version == def.Kind.Version || slices.ContainsFunc(def.RGD.Spec.Schema.AdditionalVersions, func(v api.Version) bool { return v.Name == version }) ||
		slices.ContainsFunc(def.RGD.Spec.Schema.PreviousVersions, func(v api.PreviousVersion) bool { return v.APIVersion == version })
}

// crd returns the instances' CRD. For a definition with errors it has the spec
// alone, so that one run finds the mistakes in the instances too.
func (def *Definition) crd(version string) *crd {
	if def.Graph != nil {
		return def.Graph.CRD()
	}
	declared, _ := def.Document.Value(fieldpath.Of("spec", "schema", "spec")).(map[string]any)
	for i, previous := range def.RGD.Spec.Schema.PreviousVersions {
		if previous.APIVersion == version && previous.Spec.Raw != nil {
			declared, _ = def.Document.Value(fieldpath.Of("spec", "schema", "previousVersions", i, "spec")).(map[string]any)
		}
	}
	types, _ := def.Document.Value(fieldpath.Of("spec", "schema", "types")).(map[string]any)
	spec, errs := simpleschema.Parse(declared, types, 0)
	if len(errs) > 0 || declared == nil {
		spec = apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}
	}
	return &crd{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Scope: cmp.Or(def.RGD.Spec.Schema.Scope, apiextensionsv1.NamespaceScoped),
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name:         version,
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
				Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": spec},
			}},
		}},
	}}
}

// kindNames lists the kinds that definitions make in one group.
func (p *Project) kindNames(group string) (names []string) {
	for kind := range p.byKind {
		if kind.Group == group {
			names = append(names, kind.Kind)
		}
	}
	return names
}
