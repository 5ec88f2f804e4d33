package chaos

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

// remoteDefinition gives each App a password and a collection in another cluster.
const remoteDefinition = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: app}
spec:
  schema: {apiVersion: v1, group: chaos.test, kind: App, spec: {version: string, shards: "[]string"}}
  resources:
    - id: password
      cluster: {kubeconfigSecret: {name: far}}
      template: {apiVersion: v1, kind: Secret, metadata: {name: "${schema.metadata.name}-password"},
        stringData: {version: "${schema.spec.version}", password: "${random.password(16)}"}}
    - id: shard
      forEach: [{key: "${schema.spec.shards}"}]
      cluster: {kubeconfigSecret: {name: far}}
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}-shard-${key}"}, data: {version: "${schema.spec.version}"}}
`

// TestRemoteCluster cuts off and restarts the cluster that has the children, and rotates its credentials.
//
// The writes of two clusters cannot be put in one order. So no name is used twice, and then none
// is needed: a child must be made once at most, and be deleted only if it is unwanted in the end.
func TestRemoteCluster(t *testing.T) {
	steps := 100
	if *long {
		steps = 400
	}
	run := &trial{T: t, seed: *seed, counts: counts{}, env: startCluster(t, true)}
	far := startRemote(t, run.env)
	controller := run.env.StartController("--dynamic-controller-rate-limiter-max-delay=" + maxRetryDelay.String())
	controller.Flags = append(controller.Flags, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	run.env.Active(run.env.Apply(remoteDefinition))

	d := newDriver(run)
	d.slots = make([]*slot, 12)
	for n := range d.slots {
		d.slots[n] = d.createRemote()
	}
	f := &faults{trial: run, controller: controller}
	// Each twenty steps have one fault, which lasts for half of them.
	harms := []func() (heal func()){far.cutOff, far.revoke, far.crash, far.hang, far.rotate}
	heal := func() {}
	for step := range steps {
		d.stepRemote()
		time.Sleep(stepTime)
		switch {
		case step%20 == 5:
			heal = harms[step/20%len(harms)]()
		case step%20 == 15:
			heal()
		// The last faults have no kill after them, which would make up for a watch that was not resumed.
		case step < steps-60 && d.oneIn(killEvery):
			f.kill(func() {})
		}
	}

	want := map[string]string{}
	for _, s := range d.slots {
		want[s.name+"-"+password] = s.spec.Version
		for _, key := range s.spec.Shards {
			want[s.name+"-"+shard+"-"+key] = s.spec.Version
		}
	}
	run.env.Until("all Apps to be Ready or gone", func() error {
		for _, object := range list(run.env, apps, "") {
			if !isReady(&object) {
				return fmt.Errorf("%+v", *decode(&object, false).App)
			}
		}
		return nil
	})
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	run.env.Must(far.proxy.WaitQuiet(ctx, silence))

	changes := playBack(t, far.env, far.start, configMaps, secrets)
	assert.Empty(t, checkRemote(history{Changes: changes}, want))
	t.Logf("%d outages and rotations, %d kills, %d writes in the other cluster", steps/20, run.counts[kills], len(changes))
}

func (d *driver) createRemote() *slot {
	s := &slot{name: d.next("app"), spec: spec{Version: d.next("v"), Shards: []string{d.next("k"), d.next("k")}}}
	d.post(apps, d.manifest(s))
	return s
}

func (d *driver) stepRemote() {
	n := d.random.IntN(len(d.slots))
	switch s := d.slots[n]; d.random.IntN(5) {
	case 0:
		d.delete(s)
		d.slots[n] = d.createRemote()
	case 1, 2:
		s.spec.Shards = append(slices.Clone(s.spec.Shards[1:]), d.next("k"))
		d.save(s)
	default:
		s.spec.Version = d.next("v")
		d.save(s)
	}
}

// checkRemote: nothing is pruned, made again or leaked. want has the version of each child that is wanted in the end.
func checkRemote(h history, want map[string]string) (found violations) {
	for w, change := range h.replay() {
		switch c, before := change.Child, w.children[change.Child.Name]; {
		case c.Gone && want[c.Name] != "":
			found.add(c.app(), change.At, "%s was pruned", c.Name)
		case before.UID != "" && (before.UID != c.UID || before.Password != c.Password):
			found.add(c.app(), change.At, "%s was made again", c.Name)
		}
	}
	children := h.final().children
	for name, c := range children {
		if !c.Gone && want[name] == "" {
			found.add(c.app(), 0, "%s is left, and nobody wants it", name)
		}
	}
	for name, version := range want {
		if children[name].Stamp.Version != version {
			found.add("", 0, "%s is not at %s", name, version)
		}
	}
	return found
}

func TestCheckRemote(t *testing.T) {
	check := func(h history) violations {
		h.Changes = slices.DeleteFunc(h.Changes, func(c change) bool { return c.Child == nil })
		return checkRemote(h, map[string]string{"a-password": "v1"})
	}
	judge(t, check, map[string]verdict{
		"settled":    {story: begin().ready(password, shard).delete(shard)},
		"pruned":     {begin().ready(password).delete(password), "a-password was pruned"},
		"made again": {begin().ready(password, shard).delete(shard).ready(shard).delete(shard), "a-shard was made again"},
		"leaked":     {begin().ready(password, shard), "a-shard is left"},
		"never made": {begin(), "a-password is not at v1"},
	})
}

// remote is a second control plane, which the controller reaches through a proxy, as a service account.
type remote struct {
	t        *testing.T
	hub, env *harness.Env
	proxy    *harness.Proxy
	// start is a resourceVersion from before the first child, and account the number of the account in use.
	start   string
	account int
}

func startRemote(t *testing.T, hub *harness.Env) *remote {
	r := &remote{t: t, hub: hub, env: startCluster(t, false)}
	r.env.Namespace = hub.Namespace
	r.start = r.env.Exists(r.env.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: {{ns}}}}`)).GetResourceVersion()
	var err error
	r.proxy, err = harness.NewProxy(r.env.Cluster.Config(controlplane.Admin))
	r.env.Must(err)
	t.Cleanup(r.proxy.Close)
	r.issueCredentials()
	return r
}

// issueCredentials makes a new account, and puts its token into the hub's Secret.
func (r *remote) issueCredentials() {
	r.account++
	name := fmt.Sprint("weft", r.account)
	r.env.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: {{ns}}}]}`, name))
	request := r.env.Objects(fmt.Sprintf("apiVersion: authentication.k8s.io/v1\nkind: TokenRequest\nmetadata: {name: %s}", name))[0]
	answer, err := client(r.env, schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}).Create(r.t.Context(), request, metav1.CreateOptions{}, "token")
	r.env.Must(err)
	config, path := r.proxy.Config(), filepath.Join(r.t.TempDir(), "kubeconfig")
	config.BearerToken, _, _ = unstructured.NestedString(answer.Object, "status", "token")
	r.env.Must(controlplane.WriteKubeconfig(path, config))
	text, err := os.ReadFile(path)
	r.env.Must(err)
	r.hub.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: far}, data: {kubeconfig: "` + base64.StdEncoding.EncodeToString(text) + `"}}`)
}

func (r *remote) withdrawRights(account int) {
	r.env.Delete(r.env.Ref("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", fmt.Sprint("weft", account)))
	r.proxy.CutWatches()
}

// rotate issues new credentials before the old ones stop working, and revoke only after.
func (r *remote) rotate() (heal func()) {
	r.issueCredentials()
	return func() { r.withdrawRights(r.account - 1) }
}

func (r *remote) revoke() (heal func()) {
	r.withdrawRights(r.account)
	return r.issueCredentials
}

// cutOff lets writes happen and loses their answers, and refuses all else.
func (r *remote) cutOff() (heal func()) {
	r.proxy.SetHook(func(request harness.Request) harness.Fault {
		if harness.Writes(request) {
			return harness.Fault{LoseResponse: true}
		}
		return harness.Fault{Status: http.StatusServiceUnavailable}
	})
	r.proxy.CutWatches()
	return func() { r.proxy.SetHook(nil) }
}

// hang stops events, so that the caches are behind, and delays each request.
func (r *remote) hang() (heal func()) {
	r.proxy.SetHook(func(harness.Request) harness.Fault { return harness.Fault{Delay: 500 * time.Millisecond} })
	release := r.proxy.HoldWatches()
	return func() {
		r.proxy.SetHook(nil)
		release()
	}
}

func (r *remote) crash() (heal func()) {
	r.env.Cluster.KillAPIServer()
	return func() { r.env.Must(r.env.Cluster.StartAPIServer(r.t.Context())) }
}
