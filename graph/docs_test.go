package graph_test

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

func reference(t *testing.T) string {
	page, err := os.ReadFile("../docs/rgd.md")
	require.NoError(t, err)
	return string(page)
}

func TestExamplesInTheReferenceCompileAndWalk(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(reference(t), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		spec := block[1]
		if strings.HasPrefix(spec, "apiVersion:") {
			spec = asYAML(t, object(t, spec)["spec"])
		}
		rgd := definition(t, spec)
		g, diagnostics := frontend.CompileDefinition(rgd, catalog(t), graph.Limits{})
		require.NotNil(t, g, "%s\n%v", spec, diagnostics)
		// An example of a schema alone reads none of its fields.
		if len(g.Order()) > 0 {
			assert.Empty(t, diagnostics, spec)
		}
		out := newMemory().walk(g, instance(t, `{}`))
		assert.NotEqual(t, api.InstanceError, out.State, "%s\n%s", spec, out.Message)
	}
}

func TestTheReferenceNamesEveryField(t *testing.T) {
	page := reference(t)
	for _, value := range []any{
		api.DefinitionSpec{}, api.Schema{}, api.Resource{}, api.Variant{}, api.Version{}, api.ExternalMetadata{}, api.MetadataPropagation{},
		api.CommonFields{}, api.FailureRule{}, api.Cluster{}, api.KubeconfigSecret{},
	} {
		for field := range reflect.TypeOf(value).Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			assert.True(t, field.Anonymous || strings.Contains(page, "`"+name+"`"), "%T lacks %s", value, name)
		}
	}
}

func TestTheReferenceNamesEveryWarningAndLimit(t *testing.T) {
	page := reference(t)
	golden, err := os.ReadFile("testdata/diagnostics/warnings.golden")
	require.NoError(t, err)
	var rows []string
	for _, match := range regexp.MustCompile(`(?m)^warning ([a-z-]+):`).FindAllStringSubmatch(string(golden), -1) {
		rows = append(rows, "| `"+match[1]+"` |")
	}
	require.NotEmpty(t, rows)

	limits := graph.DefaultLimits()
	for flag, value := range map[string]any{
		"max-expression-cost": limits.Cost, "max-result-bytes": limits.ResultBytes, "max-nesting-depth": limits.Depth, "max-expression-length": limits.Length,
		"rgd-max-resources": limits.Resources, "rgd-max-collection-size": limits.CollectionSize, "rgd-max-collection-dimension-size": limits.Dimensions,
	} {
		rows = append(rows, fmt.Sprintf("| `--%s` | %d |", flag, value))
	}
	for _, row := range rows {
		assert.True(t, strings.Contains(page, row), "no row %s", row)
	}
}
