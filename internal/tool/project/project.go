// Package project reads definitions and instances from files and checks them as
// a cluster would. The offline commands all start from a Project.
package project

import (
	"io"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/kube/admission"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/pkg/api"
)

// TestSuffix ends the name of a file of tests.
const TestSuffix = ".test.yaml"

// Options says where a project's files are.
type Options struct {
	// Paths are checked. CRDs only supply kinds, from CRDs or definitions.
	Paths, CRDs []string
	Stdin       io.Reader
	// Supplied are like the files of CRDs, but in memory, as an editor has them.
	Supplied []*source.Chunk
	// Live, if set, knows the kinds that no file supplies.
	Live graph.Catalog
	// LiveDefinitions, if set, returns a cluster's definitions as a List. It is
	// called only for an input that may be an instance of one of them.
	LiveDefinitions func() ([]byte, error)
	// LiveSchema, if set, returns the schema of a custom kind that Live knows.
	LiveSchema func(schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error)
	// Accepted, if set, reports whether a cluster has accepted this spec already. It is asked only about an input with errors.
	Accepted func(*api.ResourceGraphDefinition) bool
	Limits   graph.Limits
	// SkipOthers leaves unchecked the objects that are neither definitions nor their instances.
	SkipOthers bool
	// DefinitionsOnly leaves instances unchecked, and out of the Project.
	DefinitionsOnly bool
}

// Project is a set of checked inputs.
type Project struct {
	// Definitions, Instances and Graphs are those among the inputs, in order.
	Definitions []*Definition
	Instances   []*Instance
	Graphs      []*Graph
	// Others are the inputs of any other kind, or of none.
	Others []*source.Document
	// Objects are those among Others that were checked against a CRD.
	Objects []Object
	// Problems are sorted by their place.
	Problems []diagnostic.Diagnostic

	options Options
	crds    kinds.Set
	// live and liveErr are what options.LiveDefinitions gave.
	live    []*Definition
	liveErr error
	// byKind also has the definitions that only supply kinds, after those among the inputs.
	byKind map[schema.GroupKind][]*Definition

	mu         sync.Mutex
	validators map[validatorKey]*admission.Validator
}

// Load reads and checks the files that options name. What is wrong with them is in Problems.
func Load(options Options) *Project {
	chunks, problems := source.Scan(options.Paths, options.Stdin)
	var documents []*source.Document
	for _, chunk := range chunks {
		parsed, _ := chunk.Parse()
		documents = append(documents, parsed...)
	}
	p := FromDocuments(documents, options)
	for _, chunk := range chunks {
		problems = append(problems, p.parseProblems(chunk)...)
	}
	p.Problems = diagnostic.Sort(append(p.Problems, problems...))
	return p
}

// FromDocuments is Load with documents in place of options.Paths.
func FromDocuments(documents []*source.Document, options Options) *Project {
	p := &Project{options: options, byKind: map[schema.GroupKind][]*Definition{}, validators: map[validatorKey]*admission.Validator{}}
	inputs := map[string]bool{}
	for _, d := range documents {
		inputs[d.File()] = true
	}
	supplied := p.scanCRDs(inputs)
	var rest []*source.Document
	for _, d := range documents {
		switch {
		case isDefinition(d):
			p.Definitions = append(p.Definitions, p.addDefinition(d))
		case isCRD(d):
			p.addCRD(d)
			p.Others = append(p.Others, d)
		case (!options.DefinitionsOnly || d.Kind() == api.GraphKind) && !strings.HasSuffix(d.File(), TestSuffix):
			rest = append(rest, d)
		}
	}
	p.checkClashes()
	for _, d := range supplied {
		p.addDefinition(d)
	}
	p.compileAll()
	for _, d := range rest {
		p.classify(d)
	}
	for _, def := range p.Definitions {
		p.Problems = append(p.Problems, def.Problems...)
	}
	p.Problems = diagnostic.Sort(p.Problems)
	return p
}

// Failed says that a problem is more than a warning.
func (p *Project) Failed() bool { return failed(p.Problems) }

func failed(problems []diagnostic.Diagnostic) bool {
	return slices.ContainsFunc(problems, func(problem diagnostic.Diagnostic) bool { return !problem.Warning })
}

func isDefinition(d *source.Document) bool { return d.Kind() == api.DefinitionKind }

func warning(problem diagnostic.Diagnostic) diagnostic.Diagnostic {
	problem.Warning = true
	return problem
}
