package harness

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"example.com/weft/internal/tool/sandbox/process"
)

// Root returns the folder of Weft's go.mod, which is at or above the working folder.
var Root = sync.OnceValue(func() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "weft")); err == nil {
			return dir
		}
	}
	return start
})

// Binary returns the path of the weft program: $WEFT_BIN, or else a build of this checkout.
var Binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("WEFT_BIN"); path != "" {
		return filepath.Abs(path)
	}
	// With a fixed path, only the first test package pays for linking.
	path := filepath.Join(Root(), "bin", "weft-test")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock, err := process.Lock(context.Background(), path+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/weft")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building weft: %w\n%s", err, out)
	}
	return path, nil
})

// dependOnSource lists the product's folders. That is how `go test` learns that
// a cached result is stale when only the program that a test runs has changed.
var dependOnSource = sync.OnceFunc(func() {
	for _, dir := range []string{"cel", "cmd", "crds", "deploy", "dynamiccontroller", "examples", "graph", "internal", "pkg"} {
		_ = filepath.WalkDir(filepath.Join(Root(), dir), func(string, fs.DirEntry, error) error { return nil })
	}
})

// Weft is Binary for a test.
func Weft(t testing.TB) string {
	t.Helper()
	dependOnSource()
	path, err := Binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// oldestTools are the oldest releases that the tests are known to pass with.
var oldestTools = map[string]struct{ version, command string }{
	"kubectl": {"1.30", "version --client"},
	"helm":    {"3.14", "version --short"},
}

var versionNumber = regexp.MustCompile(`\d+\.\d+`)

// Tool returns the path of a program such as kubectl or helm. If it is absent
// or too old the test is skipped, except in CI, where it fails.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if oldest, known := oldestTools[name]; known && err == nil {
		cmd := exec.Command(path, strings.Fields(oldest.command)...)
		// Some builds ask the user's cluster for its version.
		cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
		out, _ := cmd.Output()
		if found, parseErr := version.ParseGeneric(string(versionNumber.Find(out))); parseErr != nil || found.LessThan(version.MustParse(oldest.version)) {
			err = fmt.Errorf("the tests need %s %s or later, and %s is %q", name, oldest.version, path, out)
		}
	}
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip(err)
	}
	return path
}

// Result is what a program printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Exec runs cmd to its end. Only a program that cannot be started fails the test.
func Exec(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Output runs cmd, which must succeed, and returns its standard output.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	result := Exec(t, cmd)
	if result.Code != 0 {
		t.Fatalf("%s: exit code %d\n%s%s", cmd, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Command prepares a program to run against the cluster as its administrator.
func (e *Env) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(e.t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+e.Cluster.Kubeconfig())
	return cmd
}
