package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inVersionsPage moves to a folder that has the files of docs/versions.md, and returns the page's path.
func inVersionsPage(t *testing.T) string {
	path, err := filepath.Abs("../../docs/versions.md")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	for _, match := range fencedBlock.FindAllStringSubmatch(readText(t, path), -1) {
		if name, text, _ := strings.Cut(match[2], "\n"); match[1] == "yaml" {
			writeText(t, strings.TrimPrefix(name, "# "), text)
		}
	}
	return path
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

// editedFile writes a copy of a file with some texts replaced, and returns its name.
func editedFile(t *testing.T, path string, pairs ...string) string {
	t.Helper()
	text := readText(t, path)
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, text, pairs[i])
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	writeText(t, "edited-"+path, text)
	return "edited-" + path
}

func TestVersionsPage(t *testing.T) {
	path := inVersionsPage(t)
	assertCurrent(t, path, fencedBlock.ReplaceAllStringFunc(readText(t, path), func(block string) string {
		match := fencedBlock.FindStringSubmatch(block)
		first, _, _ := strings.Cut(match[2], "\n")
		if match[1] == "yaml" {
			return block
		}
		if name, isCat := strings.CutPrefix(first, "$ cat "); isCat {
			return "```console\n" + first + "\n" + readText(t, name) + "```"
		}
		got := weft("", strings.Fields(first)[2:]...)
		assert.Zero(t, got.code, first)
		return "```console\n" + first + "\n" + got.stdout + got.stderr + "```"
	}))
}

func TestValidateTriesConversions(t *testing.T) {
	inVersionsPage(t)
	for want, edit := range map[string][]string{
		"spec.memoryMi of v1alpha1 is changed on the way to v1 and back": {"1048576.0", "1000000.0"},
		"spec.memoryMi of v1alpha1 is lost":                              {"fromCurrent:", "# fromCurrent:"},
		"spec.memory cannot be computed for some instances":              {"${self.spec.memoryMi}Mi", "${1024 / self.spec.memoryMi}Mi"},
	} {
		got := weft("", "validate", "--strict", editedFile(t, "rgd.yaml", edit...))
		assert.Equal(t, 1, got.code)
		assert.Contains(t, got.stdout, want)
	}

	stricter := editedFile(t, "rgd.yaml", "min: integer | default=1", "min: integer | default=1 maximum=2", "engine: string", `engine: string | deprecated="it is always Valkey"`)
	got := weft("", "validate", stricter, editedFile(t, "sessions.yaml", "spec:", "spec:\n  engine: redis"))
	assert.Equal(t, 1, got.code)
	for _, want := range []string{"not valid as v1: spec.scale.min", "version v1alpha1 of Cache is deprecated", "it is always Valkey"} {
		assert.Contains(t, got.stdout, want)
	}
}

func TestValidateAgainst(t *testing.T) {
	inVersionsPage(t)
	without := func(annotation string) string {
		return editedFile(t, "old.yaml", "      engine: string\n", "", "{name: cache}", "{name: cache, annotations: {"+annotation+"}}")
	}
	const allowed = `kro.run/allow-breaking-changes: "true"`
	got := weft(readText(t, "old.yaml"), "validate", without(""), "--against", "-")
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stdout, "spec.engine: the field is removed")
	assert.Zero(t, weft("", "validate", without(allowed), "--against", "old.yaml").code)

	leftOn := strings.Replace(readText(t, "old.yaml"), "{name: cache}", "{name: cache, annotations: {"+allowed+"}}", 1)
	got = weft(leftOn, "validate", without(allowed), "--against", "-")
	assert.Equal(t, 1, got.code)
	_, digest, _ := strings.Cut(got.stdout, "allow-breaking-changes=")
	assert.Zero(t, weft(leftOn, "validate", without("kro.run/allow-breaking-changes: "+strings.Fields(digest)[0]), "--against", "-").code)

	assert.Contains(t, weft("", "validate", editedFile(t, "old.yaml", "    apiVersion: v1alpha1", "    apiVersion: v1"), "--against", "old.yaml").stdout, "stored as v1alpha1")
	assert.Equal(t, 1, weft("", "validate", "rgd.yaml", "--against", "sessions.yaml").code, "nothing to compare with is no pass")
}

func TestConvertInstanceKeepsTheText(t *testing.T) {
	const dir = "testdata/versions/"
	before := readText(t, dir+"instances.yaml")
	got := weft(before, "convert", "instance", "-", "--crds", dir+"rgd.yaml", "--to", "v1")
	require.Zero(t, got.code, got.stderr)
	assert.Contains(t, got.stderr, "spec.legacy is left out")
	assertCurrent(t, dir+"instances.golden", got.stdout)
	assert.Equal(t, got.stdout, weft(got.stdout, "convert", "instance", "-", "--crds", dir+"rgd.yaml", "--to", "v1").stdout)

	windows := strings.NewReplacer("\n", "\r\n")
	assert.Equal(t, "\ufeff"+windows.Replace(got.stdout), weft("\ufeff"+windows.Replace(before), "convert", "instance", "-", "--crds", dir+"rgd.yaml", "--to", "v1").stdout)
}

func TestConvertInstanceWritesAllOrNothing(t *testing.T) {
	rgd, err := filepath.Abs("testdata/versions/rgd.yaml")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	const fits = "{apiVersion: kro.run/v1, kind: App, metadata: {name: a}, spec: {scale: {min: 1}}}\n"
	writeText(t, "a.yaml", fits)
	writeText(t, "b.yaml", strings.Replace(fits, "min", "max", 1))
	got := weft("", "convert", "instance", ".", "--crds", rgd, "--to", "v1alpha1")
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stderr, "spec.scale.max has no place in v1alpha1")
	assert.Equal(t, "a.yaml\n", weft("", "convert", "instance", "a.yaml", "--crds", rgd, "--to", "v1alpha1", "--dry-run").stdout)
	assert.Contains(t, weft("", "convert", "instance", "a.yaml", "--crds", rgd, "--to", "v2").stderr, "choose from v1, v1alpha1")
	writeText(t, "b.yaml", "apiVersion: kro.run/v1\nkind: App\nmetadata: {name: b, annotations: {a: \"\u2028\u2028\u2028\"}}\nspec: {}\n")
	assert.Contains(t, weft("", "convert", "instance", ".", "--crds", rgd, "--to", "v1alpha1").stderr, "b.yaml:3 has an invisible line separator")
	assert.Equal(t, fits, readText(t, "a.yaml"))
}

func TestOfflineCommandsKnowEveryVersion(t *testing.T) {
	inVersionsPage(t)
	rendered := weft("", "render", "rgd.yaml", "sessions.yaml")
	assert.Contains(t, rendered.stdout, "memory: 512Mi", rendered.stderr)
	assert.Contains(t, weft("", "generate", "instance", "rgd.yaml").stdout, "memory: 64Mi")
	assert.Contains(t, weft("", "generate", "jsonschema", "rgd.yaml", "--out", "schemas").stdout, "cache_v1alpha1.json")
	for generator, file := range map[string]string{"go": "types.go", "backstage": "template.yaml"} {
		require.Zero(t, weft("", "generate", generator, "rgd.yaml", "--out", generator, "--api-version", "v1alpha1").code)
		assert.Contains(t, readText(t, filepath.Join(generator, file)), "memoryMi")
	}

	assert.NotContains(t, weft("", "generate", "jsonschema", "old.yaml").stdout, "\"metadata\",\n    \"spec\"")
	assert.Contains(t, weft("", "generate", "jsonschema", editedFile(t, "old.yaml", "engine: string", "engine: string | required=true")).stdout, "\"metadata\",\n    \"spec\"")
}
