package outdir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWriteSparesWhatPeopleWrote(t *testing.T) {
	const generated = "// " + Marker + "\nnew"
	for name, c := range map[string]struct {
		old            string
		force, foreign bool
	}{
		"an earlier run's file is replaced":         {old: "// " + Marker + "\nold"},
		"a person's file stops everything":          {old: "mine", foreign: true},
		"so does one that only mentions the marker": {old: strings.Repeat("mine\n", 50) + Marker, foreign: true},
		"force replaces it, and tells":              {old: "mine", force: true, foreign: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			first, second := filepath.Join(dir, "a", "first"), filepath.Join(dir, "second")
			require.NoError(t, os.WriteFile(second, []byte(c.old), 0o644))

			written, err := Write(dir, Files{"a/first": []byte(generated), "second": []byte(generated)}, c.force)

			now, readErr := os.ReadFile(second)
			require.NoError(t, readErr)
			if c.foreign && !c.force {
				assert.Equal(t, &ForeignError{Paths: []string{second}}, err)
				assert.Equal(t, c.old, string(now))
				assert.NoFileExists(t, first)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, []Written{{Path: first}, {Path: second, Foreign: c.foreign}}, written)
			assert.Equal(t, generated, string(now))
			assert.FileExists(t, first)
		})
	}
}

func TestWriteStaysInItsFolder(t *testing.T) {
	parent := t.TempDir()
	_, err := Write(filepath.Join(parent, "out"), Files{"../file": nil}, true)
	assert.ErrorContains(t, err, "outside")
	assert.NoFileExists(t, filepath.Join(parent, "file"))
}
