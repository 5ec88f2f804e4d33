package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/source"
)

func TestOnlyTheObjectsThatLeaveBecomeComments(t *testing.T) {
	const stays = "---\n# Source: a.yaml\nkind: ConfigMap\nmetadata: {name: stays}\n"
	leaves := func(d *source.Document) bool { return d.Name() == "leaves" }
	for name, document := range map[string]string{
		"a document":          "kind: Secret\nmetadata: {name: leaves}\n",
		"no final line break": "kind: Secret\nmetadata: {name: leaves}",
		"odd line breaks":     "kind: Secret\r\nmetadata: {name: leaves}\r\nstringData: {a: \"x\u2028y\"}\n",
		"an item of a List":   "apiVersion: v1\nkind: List\nitems:\n- {kind: Secret, metadata: {name: leaves}}\n- {kind: Secret, metadata: {name: stays}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			manifest := stays + "---\n" + document
			before, _ := source.Parse("before", []byte(manifest))
			edited, changed, err := commentOut(manifest, "why", leaves)
			require.NoError(t, err)
			require.True(t, changed)
			assert.Contains(t, edited, stays)
			assert.Contains(t, edited, "name: leaves", "the text is still there to read")

			after, problems := source.Parse("after", []byte(edited))
			require.Empty(t, problems)
			require.Len(t, after, len(before)-1)
			for _, d := range after {
				assert.Equal(t, "stays", d.Name())
			}
			_, changed, err = commentOut(edited, "why", leaves)
			assert.NoError(t, err)
			assert.False(t, changed)
		})
	}
}

// Were the second object written out again, helm uninstall would delete a namesake that Helm never made.
func TestWhatHelmPassesOverIsNotInTheRelease(t *testing.T) {
	revision := Revision{Manifest: "---\n# Source: a.yaml\nkind: Secret\rmetadata: {name: first}\r---\rkind: Secret\rmetadata: {name: second}\r\n"}
	installed, unread, problems := revision.Objects()
	require.Empty(t, problems)
	require.Len(t, installed, 1)
	require.Len(t, unread, 1)
	assert.Equal(t, "second", unread[0].Name())

	edited, _, err := commentOut(revision.Manifest, "why", func(d *source.Document) bool { return d.Name() == "first" })
	require.NoError(t, err)
	left, _ := source.Parse("after", []byte(edited))
	assert.Empty(t, left)
}
