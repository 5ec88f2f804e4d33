package examples

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

const (
	composition = "internal/tool/convert/testdata/database.in.yaml"
	providers   = "internal/tool/convert/testdata/database.crds.yaml"

	claim = `{apiVersion: platform.example.org/v1alpha1, kind: Database, metadata: {name: orders, namespace: team},
  spec: {parameters: {region: eu, tags: {owner: team, app: shop}}, compositeDeletePolicy: Foreground, writeConnectionSecretToRef: {name: orders-db}}}`
)

func TestAConvertedCompositionServesItsClaims(t *testing.T) {
	s := startSandbox(t, providers, "test/examples/testdata/providers.yaml")
	s.applyAndWait(s.weft("", "convert", "crossplane", composition), "-")
	s.kubectl("create namespace team")
	s.applyAndWait(claim, "-")

	s.eventually("get claim -n team", `orders +True +True +orders-db`)
	s.eventually("get composite", `orders-\w{5} +True +True +managed`)
	s.eventually("get -n team database/orders -o jsonpath={.status.host}", `^orders-\w{5}-server.example.org$`)
	s.eventually("get servers -o jsonpath={.items[0].spec.forProvider}",
		`^{"networkID":"net-1","region":"eu-north-1","storageMB":20480,"tags":{"app":"shop","owner":"platform"}}$`)
	// The patch of the account was skipped, so the provider's own default applies.
	s.eventually("get servers -o jsonpath={.items[0].spec.providerConfigRef.name}", `^default$`)
	s.eventually("get networks,servers -l crossplane.io/claim-namespace=team -o jsonpath={..ownerReferences[?(@.controller)].kind}", `^XDatabase XDatabase$`)
	s.eventually("get -n team secret/orders-db -o jsonpath={.data}", `^{"host":"[^"]+","password":"c2ltdWxhdGVk"}$`)

	s.pipe(claim, "delete -f -")
	require.Empty(t, s.kubectl("get xdatabases,networks,servers -o name"))
	require.Empty(t, s.kubectl("get secrets --all-namespaces --field-selector type=connection.crossplane.io/v1alpha1 -o name"))
}

func TestConvertsExitCodes(t *testing.T) {
	const orphan = "apiVersion: apiextensions.crossplane.io/v1\nkind: Composition\nmetadata: {name: lost}\nspec:\n  compositeTypeRef: {kind: XLost}\n"
	for name, c := range map[string]struct {
		stdin  string
		args   []string
		code   int
		stdout string
		stderr string
	}{
		"whole and type-checked": {"", []string{composition, "--crds", providers}, 0, `kind: ResourceGraphDefinition`, `^$`},
		"something is left":      {orphan, []string{composition, "-"}, 1, `# NOT CONVERTED \(.*:5\)`, `^\S+:5: not converted: .*XLost`},
		"nothing to convert":     {"", []string{providers}, 1, `^$`, `no CompositeResourceDefinition`},
		"broken YAML":            {"a: [", []string{"-"}, 1, `^$`, `:1:`},
		"no path":                {"", nil, 2, `^$`, `give a file`},
	} {
		t.Run(name, func(t *testing.T) {
			result := harness.Exec(t, sandbox{t: t}.command(c.stdin, harness.Weft(t), append([]string{"convert", "crossplane"}, c.args...)...))
			require.Equal(t, c.code, result.Code, result.Stderr)
			require.Regexp(t, c.stdout, result.Stdout)
			require.Regexp(t, c.stderr, result.Stderr)
		})
	}
}
