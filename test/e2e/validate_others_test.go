package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidateChecksObjectsOfPlainCRDs(t *testing.T) {
	u := newUser(t)
	crd := inRepository("examples/webapp/cluster-crd.yaml")
	const cluster = "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nmetadata: {name: db}\nspec:\n  instances: 1\n"
	for name, c := range map[string]struct {
		stdin string
		args  []string
		code  int
		says  string
	}{
		"a good one":            {cluster, []string{crd}, 0, "1 instance: 0 errors, 0 warnings"},
		"a wrong value":         {strings.Replace(cluster, ": 1", ": one", 1), []string{crd}, 1, "<stdin>:5:14: error: spec.instances must be of type integer"},
		"with the CRD supplied": {cluster + "specs: {}\n", []string{"--crds", crd}, 1, `unknown field "specs"`},
		"a wrong version":       {strings.Replace(cluster, "/v1", "/v9", 1), []string{crd}, 1, "<stdin>:1:13: error:"},
		"an unknown kind":       {cluster, []string{inRepository("examples/backup")}, 0, "<stdin>:2:7: warning: kind Cluster of postgresql.cnpg.io/v1 is not installed"},
		"which strict refuses":  {cluster, []string{inRepository("examples/backup"), "--strict"}, 1, "it is not checked"},
	} {
		t.Run(name, func(t *testing.T) {
			result := u.run(c.stdin, append([]string{"validate", "-"}, c.args...)...)
			assert.Equal(t, c.code, result.Code)
			assert.Contains(t, result.Stdout, c.says)
		})
	}
}

func TestTheCommandsBesideTheOverviewsDefinitionWork(t *testing.T) {
	u := newUser(t)
	page, err := os.ReadFile(inRepository("docs/overview.md"))
	require.NoError(t, err)
	var blocks []string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(block[1]))
	}
	u.write("webapp.yaml", strings.Join(blocks, "---\n"))
	require.NoError(t, os.Symlink(inRepository("examples"), u.home+"/examples"))
	commands := regexp.MustCompile("`weft ((?:validate|graph) [^`]+)`").FindAllSubmatch(page, -1)
	require.NotEmpty(t, commands)
	for _, command := range commands {
		result := u.run("", strings.Fields(string(command[1]))...)
		assert.Zero(t, result.Code, "%s: %s%s", command[1], result.Stdout, result.Stderr)
	}
}

const someGraph = `apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: pair}
spec:
  nodes:
    - {id: first, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {k: v}}}
    - {id: second, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: second}, data: {k: "${first.data.k}"}}}
`

func TestGraphsAreCheckedAndDrawn(t *testing.T) {
	u := newUser(t)
	assert.Equal(t, "1 definition and 0 instances: 0 errors, 0 warnings\n", u.run(someGraph, "validate", "-").Stdout)
	assert.Regexp(t, `<stdin>:7:\d+: error: .*frist.*did you mean first`, u.run(strings.Replace(someGraph, "${first", "${frist", 1), "validate", "-").Stdout)
	assert.Regexp(t, `second(.|\n)*data\.k`, u.run(someGraph, "graph", "-").Stdout)
}

func TestValidateChecksARolloutsWindows(t *testing.T) {
	const definition = `apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: a}
spec:
  schema: {apiVersion: v1, kind: A}
  rollout:
    windows: [{cron: "0 25 * * *", duration: 1h}]
`
	assert.Contains(t, newUser(t).run(definition, "validate", "-").Stdout, "<stdin>:7:22: error: spec.rollout.windows[0].cron: ")
}
