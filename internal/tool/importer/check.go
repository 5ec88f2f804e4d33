package importer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/kube/openapi"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/project"
)

// Check compiles the result, and returns its errors. Their positions are those
// in a file of this name. A kind that is not known is noted, and left unchecked.
func (r *Result) Check(file string, kinds graph.Catalog) []diagnostic.Diagnostic {
	var written bytes.Buffer
	for _, object := range []map[string]any{r.Definition, r.Instance} {
		_ = source.WriteYAML(&written, object, nil) // A Buffer takes everything.
		written.WriteString("---\n")
	}
	documents, problems := source.Parse(file, written.Bytes())
	problems = append(problems, project.FromDocuments(documents, project.Options{Live: anyKind{kinds, r}}).Problems...)
	return slices.DeleteFunc(problems, func(problem diagnostic.Diagnostic) bool { return problem.Warning })
}

// anyKind takes a kind that it does not know for one that is namespaced and allows any field.
type anyKind struct {
	known  graph.Catalog
	result *Result
}

func (a anyKind) Kind(gvk schema.GroupVersionKind) (graph.Kind, error) {
	kind, err := a.known.Kind(gvk)
	if !errors.Is(err, graph.ErrUnknownKind) {
		return kind, err
	}
	if note := fmt.Sprintf("kind %s of %s is unknown, so its fields are not checked; give its CRD with --crds", gvk.Kind, gvk.GroupVersion()); !slices.Contains(a.result.Notes, note) {
		a.result.Notes = append(a.result.Notes, note)
	}
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	open := openapi.Object(&apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)})
	return graph.Kind{GroupVersionKind: gvk, Plural: resource.Resource, Namespaced: true, Schema: open}, nil
}
