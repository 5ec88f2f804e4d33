package crds_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"

	"example.com/weft/crds"
)

func TestTheAPIServerAcceptsThem(t *testing.T) {
	for name, crd := range map[string]*apiextensionsv1.CustomResourceDefinition{
		"resourcegraphdefinitions.kro.run": crds.Definition(),
		"graphrevisions.internal.kro.run":  crds.Revision(),
		"graphs.kro.run":                   crds.Graph(),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, name, crd.Name)
			assert.Equal(t, name == "graphs.kro.run", crd.Spec.Scope == apiextensionsv1.NamespaceScoped)
			apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
			var internal apiextensions.CustomResourceDefinition
			require.NoError(t, apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, &internal, nil))
			assert.Empty(t, validation.ValidateCustomResourceDefinition(t.Context(), &internal))
		})
	}
}

// A field that only the definition had would be missing from the revision that serves instances.
func TestARevisionCanHoldAnyDefinition(t *testing.T) {
	spec := func(crd *apiextensionsv1.CustomResourceDefinition) apiextensionsv1.JSONSchemaProps {
		return crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	}
	want := spec(crds.Definition()).Properties
	require.Contains(t, want, "resources")
	assert.Equal(t, want, spec(crds.Revision()).Properties["snapshot"].Properties["spec"].Properties)
}
