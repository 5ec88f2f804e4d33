package status

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestARestoreHasNotAddedOurOwnRecords(t *testing.T) {
	var restored unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {internal.weft.kro.run/fields: abcde, note: x},
  managedFields: [{manager: restore, operation: Update, fieldsV1: {"f:metadata": {"f:annotations": {"f:internal.weft.kro.run/fields": {}, "f:note": {}}}}}]}}`), &restored))
	assert.Equal(t, []string{"metadata.annotations.note, by restore"}, AddedFields(&restored))
}
