package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/internal/tool/sandbox/process"
	"example.com/weft/test/internal/harness"
)

func (u user) helm(args ...string) string {
	u.t.Helper()
	return harness.Output(u.t, u.command(harness.Tool(u.t, "helm"), args...))
}

// kubeVersion is stated because an older Helm assumes an older cluster.
const kubeVersion = "v1.30.4-gke.1"

func (u user) template(args ...string) string {
	u.t.Helper()
	return u.helm(append([]string{"template", "weft", inRepository("deploy/chart"), "--kube-version", kubeVersion}, args...)...)
}

// runPod does what a kubelet would do for the Deployment: it runs the program
// with the container's arguments and the ServiceAccount's token, and asks its probes.
func (u user) runPod(namespace, name string) (controller *process.Process, log string) {
	var deployment appsv1.Deployment
	require.NoError(u.t, yaml.Unmarshal([]byte(u.kubectl("get deployment -o yaml -n "+namespace+" "+name)), &deployment))
	pod := deployment.Spec.Template.Spec
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(u.dir, "kubeconfig"))
	require.NoError(u.t, err)
	config.BearerToken = strings.TrimSpace(u.kubectl("create token -n " + namespace + " " + pod.ServiceAccountName))
	files := u.t.TempDir()
	kubeconfig, log := filepath.Join(files, "kubeconfig"), filepath.Join(files, "log")
	require.NoError(u.t, controlplane.WriteKubeconfig(kubeconfig, config))

	// A Pod has its ports to itself. A process here must take free ones, on loopback.
	ports, err := controlplane.FreePorts(1)
	require.NoError(u.t, err)
	health := fmt.Sprint("127.0.0.1:", ports[0])
	container := pod.Containers[0]
	cmd := u.weft(append(container.Args, "--metrics-bind-address=0", "--health-probe-bind-address="+health)...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+kubeconfig)
	controller, err = process.Start("the controller", cmd, log)
	require.NoError(u.t, err)
	u.t.Cleanup(func() {
		controller.Kill()
		if u.t.Failed() {
			u.t.Log(process.Tail(log, 40))
		}
	})
	for _, path := range []string{container.LivenessProbe.HTTPGet.Path, container.ReadinessProbe.HTTPGet.Path} {
		require.Eventually(u.t, func() bool {
			return controller.Ended() != nil || controlplane.Answers(u.t.Context(), http.DefaultClient, "http://"+health+path)
		}, harness.Timeout, 50*time.Millisecond, path)
		require.NoError(u.t, controller.Ended())
	}
	return controller, log
}

func TestChartServesTheWebAppInEachRBACMode(t *testing.T) {
	harness.Tool(t, "helm")
	harness.Tool(t, "kubectl")
	u := newUser(t)
	harness.Output(t, u.weft("sandbox", "up", "--dir", u.dir, "--stand-ins", inRepository("examples/webapp")))
	u.write("role.yaml", harness.Output(t, u.weft("generate", "rbac", inRepository("examples/webapp/rgd.yaml"), "--crds", inRepository("examples/webapp/cluster-crd.yaml"))))
	u.kubectl("apply -f role.yaml")

	// The mode with fewer rights goes first, so that it is the one to install the CRDs.
	for _, mode := range []string{"aggregation", "unrestricted"} {
		t.Run(mode, func(t *testing.T) {
			u := user{t, u.home, u.dir}
			u.kubectl("create namespace " + mode)
			u.kubectl("label namespace " + mode + " pod-security.kubernetes.io/enforce=restricted")
			u.helm("install", "weft", inRepository("deploy/chart"), "-n", mode, "--set", "rbac.mode="+mode+",metrics.service.create=true")
			// The API server admits the Pods only if they meet the restricted level.
			u.wait("--for condition=Available deployment/weft -n " + mode)
			can := func(action string) bool {
				return harness.Exec(t, u.kubectlCommand("auth can-i --as system:serviceaccount:"+mode+":weft "+action)).Code == 0
			}
			require.Eventually(t, func() bool { return can("patch deployments") }, harness.Timeout, 200*time.Millisecond)
			require.Equal(t, mode == "unrestricted", can("get secrets"))

			apps := mode + "-apps"
			u.kubectl("create namespace " + apps)
			leader, log := u.runPod(mode, "weft")
			require.Eventually(t, func() bool {
				return u.kubectlCommand("get crd/resourcegraphdefinitions.kro.run").Run() == nil
			}, harness.Timeout, 200*time.Millisecond)
			u.wait("--for condition=Established crd/resourcegraphdefinitions.kro.run")
			u.kubectl("apply -f " + inRepository("examples/webapp/rgd.yaml"))
			u.wait("--for condition=Ready rgd/webapp")
			u.kubectl("get validatingadmissionpolicybinding/orphan.weft.kro.run")
			require.Regexp(t, `(?m)^(graphs.kro.run/status|\*\.\*) `, u.kubectl("auth can-i --list --as system:serviceaccount:"+mode+":weft"))
			u.kubectl("apply -n " + apps + " -f " + inRepository("examples/webapp/instance.yaml"))
			u.wait("--for condition=Ready webapp/checkout -n " + apps)
			require.NotEmpty(t, u.kubectl("get lease controller.kro.run -o jsonpath={.spec.holderIdentity} -n "+mode))
			// A rolling update would hang if a replica that stands by were not ready.
			standby, _ := u.runPod(mode, "weft")
			require.NoError(t, standby.Stop(harness.Timeout))

			u.kubectl("delete webapp checkout --timeout " + harness.Timeout.String() + " -n " + apps)
			u.kubectl("apply -n " + apps + " -f " + inRepository("examples/webapp/instance.yaml"))
			u.wait("--for condition=Ready webapp/checkout -n " + apps)
			require.NoError(t, leader.Stop(harness.Timeout))
			text, err := os.ReadFile(log)
			require.NoError(t, err)
			require.NotContains(t, strings.ToLower(string(text)), "forbidden")

			u.helm("uninstall", "weft", "-n", mode)
			require.Empty(t, u.kubectl("get deployment/weft clusterrole/weft --ignore-not-found -n "+mode))
			require.Empty(t, u.kubectl("get -o jsonpath={..deletionTimestamp} -n "+apps+" webapp/checkout deployment/checkout rgd/webapp"+
				" crd/webapps.kro.run crd/resourcegraphdefinitions.kro.run crd/graphrevisions.internal.kro.run"))
		})
	}

	t.Run("the kustomize manifests", func(t *testing.T) {
		u := user{t, u.home, u.dir}
		u.write("built.yaml", harness.Output(t, u.command(harness.Tool(t, "kustomize"), "build", inRepository("deploy/kustomize"))))
		u.kubectl("apply -f built.yaml")
		u.wait("--for condition=Available deployment/weft -n weft-system")
	})
	t.Run("every value at once", func(t *testing.T) {
		u := user{t, u.home, u.dir}
		notes := u.helm("install", "all", inRepository("deploy/chart"), "-f", inRepository("test/e2e/testdata/values.yaml"),
			"--set", "metrics.serviceMonitor.enabled=false,debug.pprof.enabled=false,config.misspelt=1")
		require.Equal(t, 1, strings.Count(notes, "WARNING"), notes)
		require.Contains(t, notes, "config.misspelt")
		u.runPod("default", "all-weft-blue")
	})
}

// documents splits YAML, and keeps the documents of a kind, or all if kind is empty.
func documents[T any](t *testing.T, text, kind string) []T {
	var found []T
	for document := range strings.SplitSeq(text, "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind) {
			var obj T
			require.NoError(t, yaml.Unmarshal([]byte(document), &obj))
			found = append(found, obj)
		}
	}
	require.NotEmpty(t, found)
	return found
}

func TestChartAndKustomizeManifestsAgree(t *testing.T) {
	saved, err := os.ReadFile(inRepository("deploy/kustomize/weft.yaml"))
	require.NoError(t, err)
	rendered := newUser(t).template("-n", "weft-system")
	// Helm does not manage them, and kustomize sets another image.
	rendered = regexp.MustCompile(`(?m)^ *(helm.sh/chart|app.kubernetes.io/(managed-by|version)):.*\n`).ReplaceAllString(rendered, "")
	require.ElementsMatch(t, documents[any](t, rendered, ""), documents[any](t, string(saved), ""), "run `make manifests`")
}

func TestChartValuesReachThePods(t *testing.T) {
	rendered := newUser(t).template("-f", inRepository("test/e2e/testdata/values.yaml"))
	monitors := documents[struct {
		Spec struct{ PodTargetLabels []string }
	}](t, rendered, "ServiceMonitor")
	require.Len(t, monitors, 1)
	require.Len(t, documents[any](t, rendered, "PodDisruptionBudget"), 2)
	deployments := documents[appsv1.Deployment](t, rendered, "Deployment")
	require.Len(t, deployments, 2)
	require.NotEqual(t, deployments[0].Spec.Selector, deployments[1].Spec.Selector)
	require.Len(t, monitors[0].Spec.PodTargetLabels, 1)
	shardLabel := monitors[0].Spec.PodTargetLabels[0]
	require.NotEqual(t, deployments[0].Spec.Template.Labels[shardLabel], deployments[1].Spec.Template.Labels[shardLabel], "alerts must tell shards apart")

	pod := deployments[1].Spec.Template
	container := pod.Spec.Containers[0]
	require.NotContains(t, strings.Join(deployments[0].Spec.Template.Spec.Containers[0].Args, " "), "--shard=")
	require.Subset(t, container.Args, []string{
		"--shard=blue", "--max-expression-cost=5000000", "--install-crds=true", "--zap-devel=false", "--instance-requeue-interval=3s",
		"--feature-gates=CELOmitFunction=true,InstanceConditionEvents=false",
	})
	require.Equal(t, "registry.example.com/weft:1", container.Image)
	require.EqualValues(t, 9090, container.Ports[0].ContainerPort)
	require.Len(t, container.Env, 1, "the user's GOMEMLIMIT replaces ours")
	require.Subset(t, pod.Labels, map[string]string{"team": "platform", "tier": "no"})
	for _, set := range []any{
		pod.Annotations, pod.Spec.NodeSelector, pod.Spec.Tolerations, pod.Spec.Affinity, pod.Spec.TopologySpreadConstraints,
		pod.Spec.PriorityClassName, pod.Spec.ImagePullSecrets, pod.Spec.Volumes, container.VolumeMounts,
	} {
		require.NotEmpty(t, set)
	}

	var flags map[string]string
	table, err := os.ReadFile(inRepository("deploy/chart/flags.yaml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(table, &flags))
	for key, flag := range flags {
		require.Contains(t, strings.Join(container.Args, " "), " --"+flag+"=", "set config.%s in testdata/values.yaml", key)
	}
}

func TestChartRefusesValuesThatCannotWork(t *testing.T) {
	u := newUser(t)
	for set, want := range map[string]string{
		"rbac.mode=aggregate":                                     "aggregation",
		"config.defaultReadiness=healthy":                         "Healthy",
		"image.digest=latest":                                     "digest",
		"deployment.resources.limits.memory=1GB":                  "such as 512Mi",
		"shards={Not_A_Name}":                                     "shards",
		"config.enableLeaderElection=false":                       "replicaCount to 1",
		"serviceAccount.create=false":                             "serviceAccount.name",
		"metrics.service.create=true,config.metricsBindAddress=0": "needs a port",
	} {
		result := harness.Exec(t, u.command(harness.Tool(t, "helm"), "template", inRepository("deploy/chart"), "--kube-version", kubeVersion, "--set", set))
		require.NotZero(t, result.Code, set)
		require.Contains(t, result.Stderr, want)
	}
}
