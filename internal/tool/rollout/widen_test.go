package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"example.com/weft/pkg/api"
)

func TestWiden(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, current, want string
		kept                   []string
	}{
		"a nested field that was added stays": {
			`spec: {db: {size: string}}`, `spec: {db: {size: string, zone: string}}`,
			`spec: {db: {size: string, zone: string}}`, []string{"schema.spec.db.zone"},
		},
		"a type stays with the field that uses it, and gains no less": {
			`{types: {Port: {a: integer}}}`, `{spec: {ps: "[]Peer"}, types: {Port: {a: integer, b: string}, Peer: {p: Port}}}`,
			`{spec: {ps: "[]Peer"}, types: {Port: {a: integer, b: string}, Peer: {p: Port}}}`, []string{"schema.spec.ps", "schema.types.Peer", "schema.types.Port.b"},
		},
		"a wider enum stays, and a default goes back": {
			`spec: {tier: 'string | enum="a,b"', size: integer | default=1}`, `spec: {tier: 'string | enum="a,b,c"', size: integer | default=9}`,
			`spec: {tier: 'string | enum="a,b,c"', size: integer | default=1}`, []string{"schema.spec.tier"},
		},
		"fields that became a free object stay free": {
			`spec: {extra: {a: string}}`, `spec: {extra: object}`, `spec: {extra: object}`, []string{"schema.spec.extra"},
		},
		"a field that was removed comes back": {`spec: {a: string, b: string}`, `spec: {a: string}`, `spec: {a: string, b: string}`, nil},
		"a served version stays":              {`{}`, `additionalVersions: [{name: v2}]`, `additionalVersions: [{name: v2}]`, []string{"version v2"}},
	} {
		t.Run(name, func(t *testing.T) {
			var earlier, current, want api.Schema
			for text, schema := range map[*string]*api.Schema{&c.earlier: &earlier, &c.current: &current, &c.want: &want} {
				require.NoError(t, yaml.Unmarshal([]byte(*text), schema))
			}
			got, kept := widen(earlier, current)
			assert.Equal(t, want, got)
			assert.Equal(t, c.kept, kept)
		})
	}
}
