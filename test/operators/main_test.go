// Package operators runs Weft beside other projects' real controllers:
// Kubernetes' own, cert-manager's and Flux's. The other tests play those parts
// themselves, and so can only confirm what we believe about them.
//
// The operators take minutes to compile, so the tests run only with -long.
// `make test-operators` builds them from the module in the folder programs,
// which keeps their dependencies out of Weft's.
package operators

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/internal/tool/sandbox"
	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/internal/tool/sandbox/process"
	"example.com/weft/test/internal/harness"
)

var (
	long    = flag.Bool("long", false, "run the tests, with the operators in bin/operators")
	cluster = &harness.Cluster{ControllerManager: true, SharedController: true}
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *long {
		if err := cluster.Start(context.Background()); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		defer cluster.Stop()
		stopNode, err := sandbox.StartNode(context.Background(), cluster.Config(controlplane.Admin), slog.Default())
		if err != nil {
			panic(err)
		}
		defer stopNode()
	}
	m.Run()
}

// begin starts a test that runs beside the others.
func begin(t *testing.T) *harness.Env {
	if !*long {
		t.Skip("run `make test-operators`")
	}
	t.Parallel()
	return cluster.Test(t)
}

// startOperator runs a program from bin/operators until the test ends, or until it is killed.
func startOperator(t *testing.T, name string, args ...string) *process.Process {
	dir := t.TempDir()
	cmd := exec.Command(filepath.Join(harness.Root(), "bin", "operators", name), args...)
	// It inherits nothing, so it finds no credentials, proxy or cluster but the test's.
	cmd.Env = []string{"KUBECONFIG=" + cluster.Kubeconfig(), "HOME=" + dir, "TMPDIR=" + dir}
	log := filepath.Join(dir, "log")
	operator, err := process.Start(name, cmd, log)
	require.NoError(t, err, "`make test-operators` builds it")
	t.Cleanup(func() {
		operator.Kill()
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", name, process.Tail(log, 30))
		}
	})
	return operator
}

// installCRDs applies the files that match a pattern in an operator's Go module.
func installCRDs(t *testing.T, e *harness.Env, module, pattern string) {
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module)
	list.Dir = "programs"
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(harness.Output(t, list)), pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		established(e, e.Apply(string(text)))
	}
}

func established(e *harness.Env, crd harness.Ref) {
	e.Eventually(crd, `status: {conditions: [{type: Established, status: "True"}]}`)
}

// text returns a string field, or "" if there is none.
func text(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}

// writesTo counts Weft's writes to a resource in the test's namespace.
func writesTo(e *harness.Env, resource string) int {
	return len(e.Requests(harness.Writes, harness.Resource(resource)))
}
