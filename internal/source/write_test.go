package source

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestWrittenYAMLReadsBack(t *testing.T) {
	piece := rapid.SampledFrom([]string{"no", "1.10", "<<", "\n", " ", "\t", "#", ": ", "---", "'", `"`, "\u0085", "\x7f", "é", "1:20", "~", "0x1", "a", "2001-01-01"})
	text := rapid.Custom(func(t *rapid.T) (out string) {
		for _, p := range rapid.SliceOfN(piece, 0, 4).Draw(t, "pieces") {
			out += p
		}
		return out
	})
	rapid.Check(t, func(t *rapid.T) {
		value := map[string]any{"list": []any{text.Draw(t, "item"), int64(1) << 60, 0.5, nil, map[string]any{text.Draw(t, "key"): text.Draw(t, "value")}}}
		var out bytes.Buffer
		require.NoError(t, WriteYAML(&out, value, Comments{"list": text.Draw(t, "comment")}))
		data, err := yaml.YAMLToJSON(out.Bytes())
		require.NoError(t, err, out.String())
		var back map[string]any
		require.NoError(t, utiljson.Unmarshal(data, &back))
		require.Equal(t, value, back, out.String())
	})
}
