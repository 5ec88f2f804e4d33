package convert_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/pkg/api"
)

// Wherever a Composition has a text, the child must get that very text, be it written as YAML or as CEL.
func TestTextStaysText(t *testing.T) {
	each(t, map[string]string{
		"control characters":      "\x00\x01\a\t\r\x1b\x7f",
		"invisible characters":    "\\\u0085\u00a0\u2028\ufeff\U000e0001",
		"lines with both of them": "a\n\x01\x7f\u0085\u2028\r\n",
		"quotes and delimiters":   `%é😀\"'''${a}$<b>\\`,
	}, func(t *testing.T, text string) {
		// YAML reads all of Go's escapes.
		quoted, format := strconv.Quote(text), strconv.Quote("%s"+strings.ReplaceAll(text, "%", "%%"))
		transform := func(field, to, transform string) string { return from(field, to, "transforms: ["+transform+"]") }
		base := fmt.Sprintf(`{plain: %s, under: %[1]s, keys: {%[1]s: 1}, merged: {%[1]s: %[1]s}}`, quoted)
		patches := strings.Join([]string{
			from("other", "under"),
			from("tags", "merged", policy("ForceMergeObjects")),
			transform("tier", "format", `{type: string, string: {fmt: `+format+`}}`),
			transform("text", "optionalFormat", `{type: string, string: {fmt: `+format+`}}`),
			transform("text", "map", `{type: map, map: {`+quoted+`: `+quoted+`}}`),
			transform("text", "match", `{type: match, match: {patterns: [{literal: `+quoted+`, result: `+quoted+`}]}}`),
			transform("text", "trim", `{type: string, string: {type: TrimPrefix, trim: `+quoted+`}}`),
			transform("tier", "replace", `{type: string, string: {type: Replace, replace: {search: basic, replace: `+quoted+`}}}`),
			transform("zones", "join", `{type: string, string: {type: Join, join: {separator: `+quoted+`}}}`),
		}, ", ")
		var w world
		outcome := w.walk(t, pipeline(t, `resources: [`+widget("a", base, `patches: [`+patches+`]`)+`]`), thing(`{zones: [a, b], text: `+quoted+`}`))
		require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
		got, err := json.Marshal(w.children["a"]["spec"].(map[string]any)["forProvider"])
		require.NoError(t, err)
		want, err := json.Marshal(map[string]any{
			"plain": text, "under": text, "keys": map[string]any{text: 1}, "merged": map[string]any{text: text}, "format": "basic" + text,
			"optionalFormat": text + text, "map": text, "match": text, "trim": "", "replace": text, "join": "a" + text + "b",
		})
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	})
}

func TestAQuotingFormatIsNotedAsInexact(t *testing.T) {
	input := pipeline(t, resources(widget("a", `{}`, patches(here+from("text", "a", `transforms: [{type: string, string: {fmt: "%q"}}]`)))))
	finds(t, run(t, input), input, "cannot be printed", true)
}
