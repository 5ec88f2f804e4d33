package cli

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manual returns the text of every page by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../examples/*/*.md"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			pages[path] = readText(t, path)
		}
	}
	return pages
}

var (
	shellBlock  = regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```")
	weftCommand = regexp.MustCompile(`(?m)(?:^ *(?:\$ )?(?:bin/)?|\| |\$\()weft ([^|>#&;)\n]+)`)
)

func TestManualShowsOnlyRealCommands(t *testing.T) {
	shown := 0
	for path, page := range manual(t) {
		for _, block := range shellBlock.FindAllStringSubmatch(strings.ReplaceAll(page, "\\\n", " "), -1) {
			for _, line := range weftCommand.FindAllStringSubmatch(block[1], -1) {
				shown++
				root := rootCommand("weft")
				root.InitDefaultCompletionCmd()
				cmd, rest, err := root.Find(strings.Fields(line[1]))
				require.NoError(t, err, "%s: %s", path, line[0])
				assert.False(t, cmd.HasSubCommands() && cmd.Name() != "validate", "%s: %s", path, line[0])
				require.NoError(t, cmd.ParseFlags(rest), "%s: %s", path, line[0])
				assert.NoError(t, cmd.ValidateArgs(cmd.Flags().Args()), "%s: %s", path, line[0])
			}
		}
	}
	assert.Greater(t, shown, 50)
}

func TestManualShowsOnlyValidDefinitions(t *testing.T) {
	shown := 0
	for path, page := range manual(t) {
		for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
			if block[1] == "yaml" && strings.Contains(block[2], "\nkind: ResourceGraphDefinition\n") {
				shown++
				got := weft(block[2], "validate", "-", "--crds", filepath.Join(webapp, "cluster-crd.yaml"))
				assert.Zero(t, got.code, "%s: %s", path, got.stdout)
			}
		}
	}
	assert.Greater(t, shown, 3)
}

func TestOverviewShowsAWebAppThatWaitsAsItSays(t *testing.T) {
	page := readText(t, "../../docs/overview.md")
	var documents []string
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "yaml" {
			documents = append(documents, block[2])
		}
	}
	input, crds := strings.Join(documents, "---\n"), filepath.Join(webapp, "cluster-crd.yaml")
	validated := weft(input, "validate", "-", "--strict", "--crds", crds)
	assert.Zero(t, validated.code, validated)

	const wait = "waiting for Cluster checkout-db to report status.writeService"
	assert.Contains(t, page, wait)
	rendered := weft(input, "render", "-", "--crds", crds)
	assert.Contains(t, rendered.stdout+rendered.stderr, wait)
}

var (
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug = regexp.MustCompile(`[^a-z0-9 -]`)
	code      = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
)

func TestManualLinksLeadSomewhere(t *testing.T) {
	for path, page := range manual(t) {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(page, "code"), -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			matches, _ := filepath.Glob(target)
			if !assert.NotEmpty(t, matches, "%s links to %s", path, target) || found[2] == "" {
				continue
			}
			assert.True(t, slices.ContainsFunc(heading.FindAllStringSubmatch(readText(t, target), -1), func(title []string) bool {
				return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == found[2]
			}), "%s links to %s#%s", path, target, found[2])
		}
	}
}
