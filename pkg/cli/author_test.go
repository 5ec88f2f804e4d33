package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/weft/internal/source"
)

const (
	webapp   = "../../examples/webapp"
	mistakes = "testdata/author/mistakes.yaml"
)

func TestValidateReportsEveryMistake(t *testing.T) {
	for _, format := range []string{"text", "json", "sarif"} {
		got := weft("", "validate", mistakes, "-o", format)
		assert.Equal(t, 1, got.code)
		assert.Empty(t, got.stderr)
		assertCurrent(t, "testdata/author/mistakes."+format+".golden", got.stdout)
	}
}

func TestAuthorExitCodes(t *testing.T) {
	rgd, crd, instance := webapp+"/rgd.yaml", webapp+"/cluster-crd.yaml", webapp+"/instance.yaml"
	twice := readText(t, instance) + "  replicas: 4\n"
	for _, tc := range []struct {
		name, stdin, args string
		code              int
		says              string
	}{
		{"kro's spelling", "", "validate rgd -f " + rgd + " --crds " + crd, 0, "1 definition and 0 instances: 0 errors"},
		{"a kind is missing", "", "validate " + rgd, 1, "with --crds"},
		{"a warning passes", twice, "validate - --crds " + webapp, 0, "<stdin>:9:3: warning: duplicate key"},
		{"unless strict", twice, "validate - --strict --crds " + webapp, 1, "1 warning"},
		{"nothing to check", "", "validate " + crd, 1, "no ResourceGraphDefinition"},
		{"no such file", "", "validate absent.yaml", 1, "absent.yaml: error: no such file"},
		{"no path", "", "validate", 2, "give a file"},
		{"unknown format", "", "graph -o png " + rgd, 2, "choose from text, mermaid, dot, svg"},
		{"stdin twice", "", "render - --observed -", 2, "only once"},
		{"render needs an instance", "", "render " + rgd + " " + crd, 1, "weft generate instance"},
		{"and its definition", "", "render " + instance, 1, "together with its definition"},
		{"render warns of a misreading", twice, "render - --crds " + webapp, 0, "duplicate key"},
		{"generate refuses mistakes", "", "generate crd " + mistakes, 1, "titel"},
		{"generate needs a definition", "", "generate crd -f " + crd, 1, "no ResourceGraphDefinition"},
		{"no tests", "", "test testdata/author", 1, "no tests found"},
		{"help on a command", "", "help rollout status", 0, "Follow a definition"},
		{"help on no command", "", "help valdate", 2, "validate"},
		{"completion", "", "completion bash", 0, "__weft_debug"},
		{"completion for no shell", "", "completion dos", 2, "choose from bash, fish"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := weft(tc.stdin, strings.Fields(tc.args)...)
			assert.Equal(t, tc.code, got.code)
			assert.Contains(t, got.stdout+got.stderr, tc.says)
		})
	}
}

func TestNoKubeconfigMeansNoCluster(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("asked the default server for %s", r.URL) }))
	defer server.Close()
	defer func(was string) { clientcmd.ClusterDefaults.Server = was }(clientcmd.ClusterDefaults.Server)
	clientcmd.ClusterDefaults.Server = server.URL
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, line := range []string{"validate --live " + webapp, "diff " + webapp, "status webapp/checkout"} {
		got := weft("", strings.Fields(line)...)
		assert.Equal(t, 1, got.code, line)
		assert.Contains(t, got.stderr, "no kubeconfig names one", line)
	}
}

func kindsIn(t *testing.T, got outcome) (kinds []string) {
	t.Helper()
	require.Zero(t, got.code, got.stderr)
	documents, problems := source.Parse("stdout", []byte(got.stdout))
	require.Empty(t, problems)
	for _, d := range documents {
		kinds = append(kinds, d.Kind())
	}
	return kinds
}

func TestRenderGoesAsFarAsWhatIsObserved(t *testing.T) {
	first := weft("", "render", webapp)
	assert.Equal(t, []string{"Cluster"}, kindsIn(t, first))
	assert.Contains(t, first.stderr, "config (Waiting): waiting for database")

	observed := `
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: checkout-db}
status: {readyInstances: 1, writeService: seen-rw}`
	later := weft(observed, "render", webapp, "--observed", "-", "-o", "json")
	assert.Equal(t, []string{"Cluster", "ConfigMap", "Deployment"}, kindsIn(t, later))
	assert.Contains(t, later.stdout, `"DB_HOST": "seen-rw"`)
	assert.NotContains(t, later.stdout, "readyInstances", "what was observed is not applied")
}

func TestRenderKeepsAnObservedPassword(t *testing.T) {
	const secret = "testdata/author/password.yaml"
	assert.Contains(t, weft("", "render", secret).stderr, "login: the controller adds a random password")

	got := weft("{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: live}}", "render", secret, "--observed", "-")
	assert.Contains(t, got.stdout, "password: bGl2ZQ==")
	assert.Empty(t, got.stderr)
}

func TestGeneratedCRDAndInstanceAreUsable(t *testing.T) {
	assert.Equal(t, []string{"CustomResourceDefinition"}, kindsIn(t, weft("", "generate", "crd", webapp, "--format", "json")))
	instance := weft("", "generate", "instance", webapp)
	assert.Equal(t, outcome{stdout: "0 definitions and 1 instance: 0 errors, 0 warnings\n"}, weft(instance.stdout, "validate", "-", "--crds", webapp))
}

func TestEveryExamplePassesItsTests(t *testing.T) {
	entries, err := os.ReadDir("../../examples")
	require.NoError(t, err)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			dir, report := filepath.Join("../../examples", entry.Name()), filepath.Join(t.TempDir(), "junit.xml")
			got := weft("", "validate", "--strict", dir)
			require.Zero(t, got.code, got.stdout+got.stderr)
			got = weft("", "test", dir, "--strict", "--junit", report)
			require.Zero(t, got.code, got.stdout+got.stderr)
			assert.Contains(t, readText(t, report), `failures="0"`)
		})
	}
}
