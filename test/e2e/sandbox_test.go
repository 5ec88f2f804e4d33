package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

const standIns = `
apiVersion: weft.kro.run/v1alpha1
kind: StandIn
spec:
  match: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: held}
  status: {writeService: by-name}
  finalizer: {name: example.com/cleanup, hold: 1h}
---
apiVersion: weft.kro.run/v1alpha1
kind: StandIn
spec:
  match: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: misspelt}
  status: {writeServise: x}
---
apiVersion: weft.kro.run/v1alpha1
kind: StandIn
spec:
  match: {apiVersion: v1, kind: Pod, name: broken}
  status: {phase: Failed}
---
apiVersion: weft.kro.run/v1alpha1
kind: StandIn
spec:
  match: {apiVersion: v1, kind: ConfigMap, name: brief}
  finalizer: {name: example.com/cleanup, hold: 200ms}
`

const daemonSet = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: none}]}}}}`

func TestSandbox(t *testing.T) {
	harness.Tool(t, "kubectl")
	u := newUser(t)
	u.write("stand-ins.yaml", standIns)
	up := harness.Exec(t, u.weft("sandbox", "up", "--dir", u.dir,
		"--stand-ins", "stand-ins.yaml", "--stand-ins", inRepository("examples/webapp")))
	require.Zero(t, up.Code, up.Stderr)
	require.Contains(t, up.Stderr, "simulated")
	require.Equal(t, filepath.Join(u.dir, "kubeconfig"), harness.Output(t, u.command("sh", "-c", "unset KUBECONFIG\n"+up.Stdout+`printf %s "$KUBECONFIG"`)))
	require.Contains(t, u.kubectl("version"), "Server Version: v1.")

	step := func(name string, run func(user)) {
		t.Run(name, func(t *testing.T) { run(user{t, u.home, u.dir}) })
	}
	database := func(u user, name string) {
		u.write("db.yaml", "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nmetadata: {name: "+name+"}\nspec: {instances: 2}")
		u.kubectl("apply -f db.yaml")
	}
	step("a second sandbox in the folder is refused", func(u user) {
		again := harness.Exec(u.t, u.weft("sandbox", "up", "--dir", u.dir))
		require.Equal(u.t, 1, again.Code)
		require.Contains(u.t, again.Stderr, "weft sandbox down --dir "+u.dir)
	})
	step("the node runs workloads", func(u user) {
		u.write("agent.yaml", "#\n"+daemonSet)
		u.kubectl("apply -f agent.yaml")
		u.kubectl("create deployment web --image none --replicas 2")
		u.kubectl("create job once --image none")
		u.wait("--for jsonpath={.status.readyReplicas}=2 deployment/web")
		u.wait("--for jsonpath={.status.numberReady}=1 daemonset/agent")
		u.wait("--for condition=Complete job/once")
		u.kubectl(`run bound --image none --overrides {"spec":{"nodeName":"simulated"}}`)
		u.kubectl("delete pod bound --wait=false")
		u.wait("--for delete pod/bound")
	})
	step("a stand-in for a Pod replaces the node", func(u user) {
		u.kubectl("run broken --image none")
		u.wait("--for jsonpath={.status.phase}=Failed pod/broken")
	})
	step("a stand-in answers each generation", func(u user) {
		database(u, "db")
		u.wait("--for jsonpath={.status.writeService}=db-rw cluster/db")
		require.Equal(u.t, "YXBw", u.kubectl("get secret db-app -o jsonpath={.data.username}"))
		u.kubectl(`patch cluster db --type merge -p {"spec":{"instances":3}}`)
		u.wait("--for jsonpath={.status.readyInstances}=3 cluster/db")
	})
	step("a finalizer is held for its time", func(u user) {
		database(u, "held")
		u.wait("--for jsonpath={.status.writeService}=by-name cluster/held")
		u.kubectl("delete cluster held --wait=false")
		u.kubectl("create configmap brief")
		u.wait("--for jsonpath={.metadata.finalizers[0]}=example.com/cleanup configmap/brief")
		u.kubectl("delete configmap brief --wait=false")
		u.wait("--for delete configmap/brief")
		u.kubectl("get cluster held")
	})
	step("a misspelt status field is logged", func(u user) {
		database(u, "misspelt")
		require.EventuallyWithT(u.t, func(t *assert.CollectT) {
			log, _ := os.ReadFile(filepath.Join(u.dir, "sandbox.log"))
			assert.Contains(t, string(log), "writeServise")
		}, harness.Timeout, 100*time.Millisecond)
	})

	require.Len(t, u.processes(), 4, "the sandbox and three servers")
	u.down()
	u.requireNothingRuns()
	require.NoDirExists(t, filepath.Join(u.dir, "state"))
	require.NoFileExists(t, filepath.Join(u.dir, "kubeconfig"))
}

func TestAKilledSandboxLeavesNoProcess(t *testing.T) {
	u := newUser(t)
	cmd := u.weft("sandbox", "up", "--foreground", "--dir", u.dir)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, "KUBECONFIG")
	require.Len(t, u.processes(), 4, "the sandbox and three servers")

	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	u.requireNothingRuns()
	require.Contains(t, harness.Exec(t, u.weft("sandbox", "down", "--dir", u.dir)).Stderr, "No sandbox is running")
	require.NoDirExists(t, filepath.Join(u.dir, "state"))
}

func TestSandboxRefusals(t *testing.T) {
	u := newUser(t)
	u.write("kubeconfig", "precious")
	u.write("wrong.yaml", "# a comment\napiVersion: weft.kro.run/v1alpha1\nkind: StandIn\nspec: {match: {apiVersion: v1}, status: {}}")
	u.write("other.yaml", "apiVersion: v1\nkind: ConfigMap")
	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"a folder with the user's files": {[]string{"--dir", u.home}, "holds other files"},
		"a wrong stand-in":               {[]string{"--dir", u.dir, "--stand-ins", "wrong.yaml"}, "wrong.yaml:2:1: spec.match.kind"},
		"a file with no stand-in":        {[]string{"--dir", u.dir, "--stand-ins", "other.yaml"}, "no document of kind StandIn in other.yaml"},
		"no servers":                     {[]string{"--dir", u.dir}, "WEFT_KUBE_BIN must name a folder"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := u.weft(append([]string{"sandbox", "up"}, c.args...)...)
			cmd.Env = append(cmd.Env, "WEFT_KUBE_BIN="+u.home)
			result := harness.Exec(t, cmd)
			require.Equal(t, 1, result.Code)
			require.Empty(t, result.Stdout)
			require.Contains(t, result.Stderr, c.want)
			require.Equal(t, 1, strings.Count(result.Stderr, "error:"), result.Stderr)
		})
	}
	harness.Output(t, u.weft("sandbox", "down", "--dir", u.home))
	require.FileExists(t, filepath.Join(u.home, "kubeconfig"))
}
