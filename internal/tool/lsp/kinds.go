package lsp

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/crds"
	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/pkg/api"
)

const crdKind = "CustomResourceDefinition"

// kind is a kind, with the source of its fields' descriptions. A kind of Kubernetes itself has neither.
type kind struct {
	graph.Kind
	props      *apiextensionsv1.JSONSchemaProps
	definition *source.Document
}

// suppliedKind is a kind that a file defines, by a definition or else by a CRD.
type suppliedKind struct {
	schema.GroupKind
	file       string
	definition *source.Document
	// versions decodes the CRD on first use: a workspace may have hundreds.
	versions func() map[string]*kind
}

var ownKinds = sync.OnceValue(func() []suppliedKind {
	var all []suppliedKind
	for _, crd := range []*apiextensionsv1.CustomResourceDefinition{crds.Definition(), crds.Graph()} {
		served := versionsOf(crd)
		all = append(all, suppliedKind{
			GroupKind: schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, versions: func() map[string]*kind { return served },
		})
	}
	return all
})

func versionsOf(crd *apiextensionsv1.CustomResourceDefinition) map[string]*kind {
	served := map[string]*kind{}
	for _, version := range crd.Spec.Versions {
		if k, ok := kinds.FromCRD(crd, version.Name); ok && version.Schema != nil {
			served[version.Name] = &kind{Kind: k, props: version.Schema.OpenAPIV3Schema}
		}
	}
	return served
}

func (f *file) findKinds() (found []suppliedKind) {
	addCRD := func(name schema.GroupKind, parse func() []*source.Document) {
		found = append(found, suppliedKind{GroupKind: name, file: f.path, versions: sync.OnceValue(func() map[string]*kind {
			crd, documents := &apiextensionsv1.CustomResourceDefinition{}, parse()
			if len(documents) == 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"spec": documents[0].Object["spec"]}, crd) != nil {
				return nil
			}
			return versionsOf(crd)
		})})
	}
	if strings.Contains(f.text, crdKind) {
		chunks, _ := f.chunks()
		for _, chunk := range chunks {
			parse := func() []*source.Document {
				documents, _ := chunk.Parse()
				return documents
			}
			name := schema.GroupKind{Group: chunk.Peek("spec", "group"), Kind: chunk.Peek("spec", "names", "kind")}
			if chunk.Peek("kind") == crdKind && name.Group != "" && name.Kind != "" {
				addCRD(name, parse)
				continue
			}
			for _, d := range parse() {
				if d.Kind() == crdKind {
					addCRD(schema.GroupKind{Group: d.Text("spec", "group"), Kind: d.Text("spec", "names", "kind")}, func() []*source.Document { return []*source.Document{d} })
				}
			}
		}
	}
	if strings.Contains(f.text, api.DefinitionKind) {
		for _, d := range f.documents() {
			if isDefinition(d) {
				found = append(found, suppliedKind{GroupKind: definedBy(d).GroupKind(), file: f.path, definition: d})
			}
		}
	}
	return found
}

func isDefinition(d *source.Document) bool { return d.Kind() == api.DefinitionKind }

func definedBy(d *source.Document) schema.GroupVersionKind {
	return schema.GroupVersionKind{
		Group:   cmp.Or(d.Text("spec", "schema", "group"), api.GroupVersion.Group),
		Version: d.Text("spec", "schema", "apiVersion"), Kind: d.Text("spec", "schema", "kind"),
	}
}

// supplied lists the kinds that Kubernetes itself lacks.
func (w *workspace) supplied() []suppliedKind {
	all := slices.Clone(ownKinds())
	for _, f := range w.sorted() {
		all = append(all, f.supplies()...)
	}
	return all
}

// catalog is the graph.Catalog of one file.
type catalog struct {
	*query
	file string
}

func (c catalog) Kind(gvk schema.GroupVersionKind) (graph.Kind, error) {
	if k := c.find(gvk); k != nil {
		return k.Kind, nil
	}
	return graph.Kind{}, fmt.Errorf("kind %s is %w", gvk.Kind, graph.ErrUnknownKind)
}

// find returns nil for an unknown kind. As weft validate does, it prefers a
// definition to a CRD, and one in the same file or folder to any other.
func (c catalog) find(gvk schema.GroupVersionKind) *kind {
	if k, ok := kinds.Builtin(gvk); ok {
		return &kind{Kind: k}
	}
	rivals := c.byName()[gvk.GroupKind()]
	if len(rivals) == 0 {
		return nil
	}
	distance := func(s suppliedKind) int {
		return slices.Index([]bool{s.file == "", s.definition != nil && s.file == c.file, s.definition != nil && filepath.Dir(s.file) == filepath.Dir(c.file), s.definition != nil, true}, true)
	}
	return c.servedVersions(slices.MinFunc(rivals, func(a, b suppliedKind) int { return cmp.Compare(distance(a), distance(b)) }))[gvk.Version]
}

func (q *query) servedVersions(s suppliedKind) map[string]*kind {
	d := s.definition
	if d == nil {
		return s.versions()
	}
	if served, ok := q.defined[d]; ok {
		return served
	}
	q.defined[d] = nil // Definitions may name each other's kinds in a circle.
	rgd := &api.ResourceGraphDefinition{}
	d.Decode(rgd)
	var served map[string]*kind
	if compiled, _ := frontend.CompileDefinition(rgd, catalog{q, d.File()}, graph.Limits{}); compiled != nil {
		served = versionsOf(compiled.CRD())
	} else if own := q.view(d).ownKind(); own != nil {
		// A mistake in a template must not cost the instances their completion.
		served = map[string]*kind{own.Version: own}
	}
	for version := range maps.Values(served) {
		version.definition = d
	}
	q.defined[d] = served
	return served
}

// kindAt returns the kind that the object at a path names.
func (c catalog) kindAt(d *source.Document, path fieldpath.Path) *kind {
	return c.find(d.Within(path).GroupVersionKind())
}
