package memory

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/graph"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/target/standin"
)

// AnnotationCluster puts a given object in the cluster of the kubeconfig Secret that it names.
const AnnotationCluster = "weft.kro.run/cluster"

// Add makes an object exist. Without a namespace, it is in the outermost owner's.
func (w *World) Add(object map[string]any) {
	secret := (&unstructured.Unstructured{Object: object}).GetAnnotations()[AnnotationCluster]
	w.cluster(graph.ClusterRef{Name: secret}).add(object)
}

// Observe adds documents to the world: stand-ins as such, and all others as objects that exist.
func (w *World) Observe(documents []*source.Document) (problems []diagnostic.Diagnostic) {
	for _, d := range documents {
		switch {
		case standin.Is(d.APIVersion(), d.Kind()):
			standIn, err := standin.Decode(d.Object)
			if err != nil {
				problems = append(problems, d.Problem(nil, "invalid-value", "stand-in: "+strings.ReplaceAll(err.Error(), "\n", "; "), ""))
				continue
			}
			w.StandIns = append(w.StandIns, standIn)
		case d.APIVersion() != "" && d.Kind() != "" && d.Name() != "":
			w.Add(d.Object)
		case !d.InFolder():
			problems = append(problems, d.Problem(nil, "invalid-value", "an object needs apiVersion, kind and metadata.name", ""))
		}
	}
	return problems
}
