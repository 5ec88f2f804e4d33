package convert_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/internal/source/fieldpath"
)

func TestTheManualsTableOfPatches(t *testing.T) {
	page, err := os.ReadFile("../../../docs/coming-from-crossplane.md")
	require.NoError(t, err)
	rows := regexp.MustCompile("(?m)^\\| `(fromFieldPath.*)` \\| `(.*)` \\|$").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, rows)
	names := strings.NewReplacer(
		"text: {type: string}", "size: {type: string}", "tier: {type: string, default: basic}", "region: {type: string, default: eu}", "peer:", "vpcId:")
	for _, row := range rows {
		result := run(t, names.Replace(native(t, resources(
			widget("subnet", `{}`, patches(`{toFieldPath: spec.field, `+row[1]+`}`)),
			widget("vpc", `{}`, patches(toStatus("status.atProvider.id", "vpcId"))),
		))))
		field := fieldpath.Of("spec", "variants", 0, "resources", 0, "template", "spec", "field")
		require.Equal(t, row[2], parse(t, string(result.YAML))[0].Value(field), row[1])
	}
}
