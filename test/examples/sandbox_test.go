// Package examples runs each example, and a converted Composition, in the sandbox with real kubectl.
package examples

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/test/internal/harness"
)

// sandbox runs commands from the repository's root, against a sandbox with a controller.
type sandbox struct {
	t   *testing.T
	dir string
}

func startSandbox(t *testing.T, standIns ...string) sandbox {
	var flags []string
	for _, path := range standIns {
		flags = append(flags, "--stand-ins", path)
	}
	return startSandboxWith(t, flags...)
}

func startSandboxWith(t *testing.T, flags ...string) sandbox {
	harness.Tool(t, "kubectl")
	s := sandbox{t, filepath.Join(t.TempDir(), "sandbox")}
	t.Cleanup(func() {
		for _, name := range []string{"sandbox.log", "state/controller.log"} {
			if log, err := os.ReadFile(filepath.Join(s.dir, name)); t.Failed() && err == nil {
				t.Logf("%s:\n%s", name, log)
			}
		}
		s.weft("", "sandbox", "down", "--dir", s.dir)
	})
	s.weft("", append([]string{"sandbox", "up", "--controller", "--dir", s.dir}, flags...)...)
	return s
}

func (s sandbox) run(name string, test func(sandbox)) {
	s.t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(sandbox{t, s.dir})
	})
}

func (s sandbox) command(stdin, program string, args ...string) *exec.Cmd {
	// Before 1.33, kubectl takes any input that starts with a brace for JSON.
	if program == "kubectl" && strings.HasPrefix(stdin, "{") && !json.Valid([]byte(stdin)) {
		stdin = "---\n" + stdin
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdin = harness.Root(), strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(s.dir, "kubeconfig"), "KUBECACHEDIR="+s.dir+"-cache")
	return cmd
}

func (s sandbox) weft(stdin string, args ...string) string {
	s.t.Helper()
	return harness.Output(s.t, s.command(stdin, harness.Weft(s.t), args...))
}

// pipe runs kubectl with this on its standard input.
func (s sandbox) pipe(stdin, line string) string {
	s.t.Helper()
	return harness.Output(s.t, s.command(stdin, "kubectl", strings.Fields(line)...))
}

func (s sandbox) kubectl(line string) string {
	s.t.Helper()
	return s.pipe("", line)
}

// eventually repeats a kubectl command until it succeeds with an output that matches.
func (s sandbox) eventually(line, pattern string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		out, err := s.command("", "kubectl", strings.Fields(line)...).CombinedOutput()
		require.NoError(t, err, string(out))
		require.Regexp(t, pattern, string(out))
	}, harness.Timeout, 300*time.Millisecond)
}

// applyAndWait applies a file, or with - the standard input, and waits until all that is in it is Ready.
func (s sandbox) applyAndWait(stdin, path string) {
	s.t.Helper()
	s.pipe(stdin, "apply -f "+path)
	wait := s.command(stdin, "kubectl", "wait", "--for=condition=Ready", "--timeout", harness.Timeout.String(), "-f", path)
	if result := harness.Exec(s.t, wait); result.Code != 0 {
		s.t.Fatalf("%s%s", result.Stderr, s.pipe(stdin, "get -o yaml -f "+path))
	}
}

// objects reads the JSON of one object, or of a List.
func (s sandbox) objects(text string) []unstructured.Unstructured {
	s.t.Helper()
	var one map[string]any
	require.NoError(s.t, json.Unmarshal([]byte(text), &one), text)
	items, isList := one["items"].([]any)
	if !isList {
		items = []any{one}
	}
	objects := make([]unstructured.Unstructured, len(items))
	for i, item := range items {
		objects[i].Object = item.(map[string]any)
	}
	return objects
}

func (s sandbox) write(path, text string) {
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
}
