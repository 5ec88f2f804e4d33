package project

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/frontend"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/target/memory"
	"example.com/weft/pkg/api"
)

// World returns empty clusters in memory, for one owner and those nested in it.
func (p *Project) World(definition memory.Definition) *memory.World {
	world := &memory.World{Healthy: map[string]bool{}, Reports: map[string]map[string]any{}}
	p.Serve(world, definition)
	return world
}

// Serve has a world take its definitions and kinds from this project.
func (p *Project) Serve(world *memory.World, definition memory.Definition) {
	world.Definition, world.Nested = definition, p.nested
	world.Kinds, world.Validator, world.CRD = p.Kinds(), p.Validator, p.crdMetadata
	// The engine looks into definitions, as to tell whether an object may move into a nested instance.
	for _, definitions := range p.byKind {
		world.Add(definitions[0].Document.Object)
	}
}

// InMemory returns a definition that has compiled, as a world takes it.
func (def *Definition) InMemory() memory.Definition {
	return memory.Definition{
		Program: def.Graph.Program, View: func(instance map[string]any) (map[string]any, error) { return def.Graph.Admit(instance, nil) },
		Name: def.RGD.Name, Account: def.RGD.Spec.ServiceAccountName, Confirmed: def.RGD.Annotations[api.AnnotationConfirmDelete],
	}
}

// InMemory returns a Graph that has compiled, as a world takes it.
func (g *Graph) InMemory() memory.Definition {
	return memory.Definition{Program: g.Program, Account: cmp.Or(g.Document.Text("spec", "serviceAccountName"), "default")}
}

// CheckGraph admits and compiles a document that is not among the inputs. It returns nil if that is no Graph.
func (p *Project) CheckGraph(d *source.Document) (*Graph, []diagnostic.Diagnostic) {
	if !p.isGraph(d) {
		return nil, nil
	}
	return p.compileGraph(d)
}

// nested returns what serves a child, if that is a Graph, or an instance whose definition is at hand.
func (p *Project) nested(_ string, object map[string]any) (*memory.Definition, error) {
	kind := (&unstructured.Unstructured{Object: object}).GroupVersionKind().GroupKind()
	if def := p.Defining(kind); def != nil {
		return new(def.InMemory()), nil
	}
	if kind != frontend.GraphKind.GroupKind() {
		return nil, nil
	}
	typed := &api.Graph{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, typed); err != nil {
		return nil, err
	}
	program, problems := frontend.CompileGraph(typed, p.Kinds(), p.options.Limits)
	if program == nil {
		return nil, fmt.Errorf("the Graph does not compile: %w", diagnostic.Err(problems))
	}
	return &memory.Definition{Program: program, Account: cmp.Or(typed.Spec.ServiceAccountName, "default")}, nil
}

// crdMetadata returns what a cluster would have on the CRD of a kind, or nil if that is not known.
func (p *Project) crdMetadata(gvk schema.GroupVersionKind) *metav1.ObjectMeta {
	if definitions := p.byKind[gvk.GroupKind()]; len(definitions) > 0 {
		def := definitions[0]
		metadata := &metav1.ObjectMeta{Labels: map[string]string{api.LabelDefinitionName: def.RGD.Name}}
		if stated := def.RGD.Spec.Schema.Metadata; stated != nil {
			metadata.Annotations = stated.Annotations
		}
		return metadata
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A CRD that cannot be read has been reported with the definition that uses it.
	if given, _ := p.crds.CRD(gvk.GroupKind()); given != nil {
		return &given.ObjectMeta
	}
	return nil
}
