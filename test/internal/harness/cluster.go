// Package harness runs tests against a real API server and a real `weft
// controller` process, with a proxy between them that records requests and
// injects faults.
//
//	var cluster = &harness.Cluster{SharedController: true}
//
//	func TestMain(m *testing.M) { os.Exit(cluster.Run(m)) }
//
//	func TestDriftIsRepaired(t *testing.T) {
//		t.Parallel()
//		e := cluster.Test(t)
//		e.Active(e.Apply(definition))
//		e.Ready(e.Apply(instance))
//		e.Patch(e.ConfigMap("a"), `data: {k: drift}`)
//		e.Eventually(e.ConfigMap("a"), `data: {k: wanted}`)
//	}
//
// Cluster, Controller and Proxy return errors and need no testing.T, so a
// benchmark program can use them too.
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"example.com/weft/internal/tool/sandbox/controlplane"
)

// Timeout bounds every wait. It is long because a machine under load is not a failure.
const Timeout = 90 * time.Second

// Cluster is one control plane. Set the options, then call Run or Start.
type Cluster struct {
	// ControllerManager adds Kubernetes' own controllers: garbage collection,
	// namespace deletion, ClusterRole aggregation, Deployments and the like.
	ControllerManager bool
	// SharedController starts one controller for all tests, with ControllerFlags.
	SharedController bool
	ControllerFlags  []string
	// AuditLog names a file for the API server's own record of controllers' requests.
	AuditLog string
	// APIServerFlags are added to the usual ones.
	APIServerFlags []string

	// The rest is set by Start.

	*controlplane.ControlPlane
	// Client has every right, and does not pass through a proxy.
	Client *dynamic.DynamicClient
	// Controller is the shared one, or nil.
	Controller *Controller

	dir       string
	discovery *discovery.DiscoveryClient
	resources sync.Map // schema.GroupVersionKind to metav1.APIResource
	serial    atomic.Int64
}

// Run starts the cluster, runs the tests, stops it, and returns the exit code.
func (c *Cluster) Run(m *testing.M) int {
	flag.Parse()
	if flag.Lookup("test.list").Value.String() != "" {
		return m.Run()
	}
	if err := c.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer c.Stop()
	code := m.Run()
	if c.Controller != nil {
		if err := c.Controller.Err(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return code
}

// Start returns when the cluster, and the shared controller if there is one, is ready.
func (c *Cluster) Start(ctx context.Context) (err error) {
	servers, err := controlplane.Locate(ctx, filepath.Join(Root(), "bin"), os.Stderr)
	if err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp("", "weft-test-"); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	c.ControlPlane, err = controlplane.Start(ctx, controlplane.Options{
		Servers: servers, Dir: c.dir, NoControllerManager: !c.ControllerManager,
		AuditLog: c.AuditLog, APIServerFlags: c.APIServerFlags,
	})
	if err != nil {
		return err
	}
	var discoveryErr error
	c.Client, err = dynamic.NewForConfig(c.Config(controlplane.Admin))
	c.discovery, discoveryErr = discovery.NewDiscoveryClientForConfig(c.Config(controlplane.Admin))
	if err = errors.Join(err, discoveryErr); err != nil || !c.SharedController {
		return err
	}
	if c.Controller, err = c.NewController(c.ControllerFlags...); err != nil {
		return err
	}
	return c.Controller.Start()
}

// Stop ends the shared controller and the servers, and removes their files.
func (c *Cluster) Stop() {
	if c.Controller != nil {
		c.Controller.Close()
	}
	if c.ControlPlane != nil {
		c.ControlPlane.Stop()
	}
	os.RemoveAll(c.dir)
}
