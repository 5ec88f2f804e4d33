// Package crds holds Weft's own CustomResourceDefinitions, and the admission policy that is installed beside them.
package crds

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object paths=../pkg/api
//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 crd paths=../pkg/api paths=../internal/controller/revision output:crd:dir=.

import (
	"bytes"
	_ "embed" // for the manifests

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

var (
	//go:embed kro.run_resourcegraphdefinitions.yaml
	definition []byte
	//go:embed internal.kro.run_graphrevisions.yaml
	revision []byte
	//go:embed kro.run_graphs.yaml
	graph []byte
	//go:embed orphan-policy.yaml
	orphanPolicy []byte
)

// Definition returns the CRD of ResourceGraphDefinitions.
func Definition() *apiextensionsv1.CustomResourceDefinition {
	return decode[apiextensionsv1.CustomResourceDefinition](definition)
}

// Revision returns the CRD of GraphRevisions.
func Revision() *apiextensionsv1.CustomResourceDefinition {
	return decode[apiextensionsv1.CustomResourceDefinition](revision)
}

// Graph returns the CRD of Graphs.
func Graph() *apiextensionsv1.CustomResourceDefinition {
	return decode[apiextensionsv1.CustomResourceDefinition](graph)
}

// OrphanPolicy returns the admission policy that refuses an orphaning deletion of an instance or a Graph, and its binding.
func OrphanPolicy() (*admissionv1.ValidatingAdmissionPolicy, *admissionv1.ValidatingAdmissionPolicyBinding) {
	policy, binding, _ := bytes.Cut(orphanPolicy, []byte("\n---"))
	return decode[admissionv1.ValidatingAdmissionPolicy](policy), decode[admissionv1.ValidatingAdmissionPolicyBinding](binding)
}

func decode[T any](manifest []byte) *T {
	object := new(T)
	if err := yaml.UnmarshalStrict(manifest, object); err != nil {
		panic(err) // the manifests are our own, and every test run decodes them
	}
	return object
}
