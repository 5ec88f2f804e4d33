package project

import (
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/crds"
	"example.com/weft/graph"
	"example.com/weft/internal/kube/admission"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/pkg/api"
)

const crdKind = "CustomResourceDefinition"

type crd = apiextensionsv1.CustomResourceDefinition

func isCRD(d *source.Document) bool { return d.Kind() == crdKind }

// scanCRDs adds the CRDs of options.CRDs, and returns the definitions among them.
// A CRD is parsed only when its kind is needed: there may be hundreds.
func (p *Project) scanCRDs(inputs map[string]bool) (definitions []*source.Document) {
	p.crds.AddLazy(api.GroupVersion.WithKind(api.DefinitionKind).GroupKind(), func() (*crd, error) { return crds.Definition(), nil })
	p.crds.AddLazy(api.GroupVersion.WithKind(api.GraphKind).GroupKind(), func() (*crd, error) { return crds.Graph(), nil })
	chunks, problems := source.Scan(p.options.CRDs, p.options.Stdin)
	p.Problems = append(p.Problems, problems...)
	for _, chunk := range append(chunks, p.options.Supplied...) {
		if chunk.Peek("kind") == crdKind {
			kind := schema.GroupKind{Group: chunk.Peek("spec", "group"), Kind: chunk.Peek("spec", "names", "kind")}
			if kind.Group != "" && kind.Kind != "" {
				p.crds.AddLazy(kind, func() (*crd, error) {
					documents, problems := chunk.Parse()
					if len(documents) == 0 {
						return nil, fmt.Errorf("the CRD of %s cannot be read: %w", kind.Kind, diagnostic.Err(problems))
					}
					return decodeCRD(documents[0])
				})
				continue
			}
		}
		documents, problems := chunk.Parse()
		// If the document mattered, an unknown kind will be the error.
		for _, problem := range problems {
			if !problem.Warning && !inputs[chunk.File()] {
				p.Problems = append(p.Problems, warning(problem))
			}
		}
		for _, d := range documents {
			if isCRD(d) {
				p.addCRD(d)
			} else if isDefinition(d) && !inputs[d.File()] {
				definitions = append(definitions, d)
			}
		}
	}
	return definitions
}

func (p *Project) addCRD(d *source.Document) {
	p.crds.AddLazy(schema.GroupKind{Group: d.Text("spec", "group"), Kind: d.Text("spec", "names", "kind")}, func() (*crd, error) { return decodeCRD(d) })
}

func decodeCRD(d *source.Document) (*crd, error) {
	if want := apiextensionsv1.SchemeGroupVersion.String(); d.APIVersion() != want {
		return nil, fmt.Errorf("the CRD at %s must have apiVersion %s", d.Position(fieldpath.Of("apiVersion")), want)
	}
	out := &crd{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"spec": d.Object["spec"]}, out); err != nil {
		return nil, fmt.Errorf("the CRD at %s cannot be read: %w", d.Position(nil), err)
	}
	out.Name = d.Name()
	return out, nil
}

// Kinds knows the kinds of the definitions, of the CRDs, and of the cluster or else of Kubernetes.
func (p *Project) Kinds() graph.Catalog { return catalog{p: p} }

// catalog compiles a definition when its kind is first needed.
type catalog struct {
	p *Project
	// user is the definition being compiled, if any.
	user *Definition
}

func (c catalog) Kind(gvk schema.GroupVersionKind) (graph.Kind, error) {
	for _, def := range c.p.byKind[gvk.GroupKind()] {
		if c.p.compile(def); def.Graph == nil {
			continue
		}
		if !def.serves(gvk.Version) {
			return graph.Kind{}, fmt.Errorf("kind %s of %s is %w; did you mean apiVersion %s?", gvk.Kind, gvk.GroupVersion(), graph.ErrUnknownKind, def.Kind.GroupVersion())
		}
		kind, _ := def.Graph.KindIn(gvk.Version)
		return kind, nil
	}
	kind, err := c.p.installed(gvk)
	if !errors.Is(err, graph.ErrUnknownKind) {
		return kind, err
	}
	for _, def := range c.p.byKind[gvk.GroupKind()] {
		if c.user != nil {
			c.user.missed = append(c.user.missed, def)
		}
		why := "needs this one to be installed first"
		if def.state == compiled {
			first := def.Problems[slices.IndexFunc(def.Problems, func(p diagnostic.Diagnostic) bool { return !p.Warning })]
			why = fmt.Sprintf("has an error at %s", first.Position)
		}
		err = fmt.Errorf("kind %s of %s is %w: its definition %s %s", gvk.Kind, gvk.GroupVersion(), graph.ErrUnknownKind, def.RGD.Name, why)
	}
	if len(c.p.byKind[gvk.GroupKind()]) > 0 || c.p.crds.Hint(gvk) != "" {
		return kind, err
	}
	if def := c.p.namesake(gvk.Kind); def != nil {
		return kind, fmt.Errorf("%w; did you mean apiVersion %s?", err, def.Kind.GroupVersion())
	}
	return kind, fmt.Errorf("%w; give its CRD or its definition with --crds", err)
}

// installed knows the kinds that no definition makes.
func (p *Project) installed(gvk schema.GroupVersionKind) (graph.Kind, error) {
	if given, err := p.crds.CRD(gvk.GroupKind()); given == nil && err == nil && p.options.Live != nil {
		return p.options.Live.Kind(gvk)
	}
	return p.crds.Kind(gvk)
}

// namesake returns a definition whose kind has this name, in any group.
func (p *Project) namesake(kind string) (found *Definition) {
	for other, defs := range p.byKind {
		if other.Kind == kind && (found == nil || other.Group < found.Kind.Group) {
			found = defs[0]
		}
	}
	return found
}

type validatorKey struct {
	definition *Definition
	kind       schema.GroupVersionKind
}

// Validator returns what admits objects of a kind. It is nil for a kind without a known CRD.
// It is safe for concurrent use, once the kind has been compiled against.
func (p *Project) Validator(gvk schema.GroupVersionKind) (*admission.Validator, error) {
	for _, def := range p.byKind[gvk.GroupKind()] {
		if def.Graph != nil {
			return p.validator(def, gvk)
		}
	}
	return p.validator(nil, gvk)
}

func (p *Project) validator(def *Definition, gvk schema.GroupVersionKind) (v *admission.Validator, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := validatorKey{def, gvk}
	if v, ok := p.validators[key]; ok {
		return v, nil
	}
	var source *crd
	if def != nil {
		source = def.crd(gvk.Version)
	} else if source, err = p.crds.CRD(gvk.GroupKind()); source == nil {
		return nil, err
	}
	if v, err = admission.New(source, gvk.Version); err == nil {
		p.validators[key] = v
	}
	return v, err
}
