package integration

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

// farCluster is the other cluster of every test that needs one.
var (
	farCluster = &harness.Cluster{}
	startFar   = sync.OnceValue(func() error { return farCluster.Start(context.Background()) })
)

// site is a test's namespace in the other cluster. The controller reaches it through a
// proxy of its own, so each site has its own connection, and its own faults.
type site struct {
	*scene
	proxy *harness.Proxy
}

// site makes one, and stores its kubeconfig in a Secret of the hub unless the name is empty.
func (s *scene) site(secret string) site {
	s.t.Helper()
	s.Must(startFar())
	far := site{scene: &scene{Env: farCluster.Test(s.t), t: s.t}}
	far.Namespace = s.Namespace
	far.namespace(s.Namespace)
	var err error
	far.proxy, err = harness.NewProxy(farCluster.Config(controlplane.Controller))
	s.Must(err)
	s.t.Cleanup(far.proxy.Close)
	if secret != "" {
		s.storeKubeconfig(secret, far.proxy.Config())
	}
	return far
}

// kubeconfig returns one as a YAML string.
func (s *scene) kubeconfig(config *rest.Config) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "kubeconfig")
	s.Must(controlplane.WriteKubeconfig(path, config))
	text, err := os.ReadFile(path)
	s.Must(err)
	return s.json(string(text))
}

func (s *scene) storeKubeconfig(secret string, config *rest.Config) {
	s.t.Helper()
	s.put("Secret", secret, "stringData: {kubeconfig: "+s.kubeconfig(config)+"}")
}

// cutOff has every request fail, until heal is called.
func (f site) cutOff() (heal func()) {
	f.proxy.SetHook(func(harness.Request) harness.Fault { return harness.Fault{Status: http.StatusServiceUnavailable} })
	f.Until("the watches to be cut", func() error { return expect(f.proxy.CutWatches() > 0, "there are none") })
	return func() { f.proxy.SetHook(nil) }
}

// work returns the verb and the resource of each request but watches.
func (f site) work(filters ...harness.Filter) (lines []string) {
	for _, request := range f.proxy.Requests(append(filters, harness.Work)...) {
		lines = append(lines, request.Verb+" "+request.Resource)
	}
	return lines
}

func (f site) disconnected() {
	f.t.Helper()
	f.Until("the watches to end", func() error {
		open := f.proxy.Watches()
		return expect(len(open) == 0, "these are open: %v", open)
	})
}

func (s *scene) waitsBecause(ref harness.Ref, reason, message string) {
	s.t.Helper()
	s.Eventually(ref, `status: {conditions: [{type: Ready, status: "False", reason: `+reason+`, message: `+s.json("~"+message)+`}]}`)
}

func (s *scene) reachable(secret, value string) {
	s.t.Helper()
	want := s.Expand(`weft_cluster_reachable{secret="` + secret + `",secret_namespace="{{ns}}"} ` + value)
	s.Until(want, func() error {
		text, err := s.Controller.Metrics()
		s.Must(err)
		return expect(strings.Contains(text, want), "the metrics lack it")
	})
}
