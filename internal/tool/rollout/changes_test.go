package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"example.com/weft/pkg/api"
)

func TestChangesMaskWhatGoesIntoASecret(t *testing.T) {
	for _, role := range []string{"template", "patch"} {
		spec := func(password string) (spec api.DefinitionSpec) {
			require.NoError(t, yaml.Unmarshal([]byte("resources: [{id: login, "+role+": {kind: Secret, stringData: {password: "+password+"}}}]"), &spec))
			return spec
		}
		lines, err := Changes(spec("hunter2"), spec("hunter3"))
		require.NoError(t, err)
		assert.Equal(t, []string{"~ resources.login." + role + ".stringData.password: [redacted] -> [redacted]"}, lines)
	}
}
