// Package controlplane runs a real etcd, kube-apiserver and
// kube-controller-manager on loopback, for the sandbox and for tests.
// Every port asks for credentials, and no server outlives the caller.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"example.com/weft/internal/tool/sandbox/process"
)

// startTimeout is far more than the usual few seconds, for machines under load.
const startTimeout = 4 * time.Minute

// Options describe a control plane.
type Options struct {
	// Servers comes from Locate.
	Servers Servers
	// Dir is a private folder for keys, data and logs. The caller makes and removes it.
	Dir string
	// NoControllerManager saves its cost. Then nothing collects garbage,
	// finishes deleting a namespace, or makes Pods.
	NoControllerManager bool
	// AuditLog names a file for the requests of the user Controller.
	AuditLog string
	// APIServerFlags are added to ours.
	APIServerFlags []string
	// Progress is told of each step, if set.
	Progress io.Writer
}

// ControlPlane is a set of running servers.
type ControlPlane struct {
	options                     Options
	tokens                      map[string]string
	authority                   []byte
	etcdPort, peerPort, apiPort int

	mu      sync.Mutex
	running map[string]*process.Process
}

// Start returns when the servers are ready. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	c := &ControlPlane{options: options, tokens: map[string]string{}, running: map[string]*process.Process{}}
	if err := c.writeCredentials(); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		err := c.start(ctx)
		if err == nil {
			return c, nil
		}
		c.Stop()
		if !PortTaken(err) || attempt == 5 {
			return nil, err
		}
	}
}

func (c *ControlPlane) start(ctx context.Context) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	c.etcdPort, c.peerPort, c.apiPort = ports[0], ports[1], ports[2]
	err = errors.Join(os.RemoveAll(c.path("etcd")),
		WriteKubeconfig(c.Kubeconfig(), c.Config(Admin)), WriteKubeconfig(c.path(system+".kubeconfig"), c.Config(system)))
	if err != nil {
		return err
	}
	if err := c.spawn(etcd, c.etcdFlags()); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil || c.options.NoControllerManager {
		return err
	}
	defer announce(c.options.Progress, "Starting kube-controller-manager")()
	if err := c.spawn(controllerManager, c.controllerManagerFlags()); err != nil {
		return err
	}
	return c.await(ctx, controllerManager, "/api/v1/namespaces/default/serviceaccounts/default")
}

// StartAPIServer undoes KillAPIServer, on the same port and with the same data.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	defer announce(c.options.Progress, "Starting etcd and kube-apiserver on "+url(c.apiPort))()
	if err := c.spawn(apiServer, c.apiServerFlags()); err != nil {
		return err
	}
	return c.await(ctx, apiServer, "/readyz", "/api/v1/namespaces/default")
}

// KillAPIServer ends the API server as a crash would.
func (c *ControlPlane) KillAPIServer() { c.kill(apiServer) }

// Stop kills the servers. Their data is throwaway, and a graceful stop can take a minute.
func (c *ControlPlane) Stop() {
	for _, server := range []string{controllerManager, apiServer, etcd} {
		c.kill(server)
	}
}

// Kubeconfig is the path of a kubeconfig for Admin.
func (c *ControlPlane) Kubeconfig() string { return c.path("kubeconfig") }

// Err says which servers have ended by themselves, if any.
func (c *ControlPlane) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, p := range c.running {
		errs = append(errs, p.Ended())
	}
	return errors.Join(errs...)
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.options.Dir, name) }

func (c *ControlPlane) spawn(server string, flags []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[server] != nil {
		return fmt.Errorf("%s is running already", server)
	}
	cmd := c.options.Servers.command(server, flags...)
	// etcd reads settings from ETCD_ variables, and those of the user are meant for another.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ETCD_") })
	// etcd 3.4 refuses to start on arm64 without this.
	cmd.Env = append(cmd.Env, "ETCD_UNSUPPORTED_ARCH=arm64")
	// The API server cannot ask etcd 3.4 how far it is, so a watch without a version would
	// time out on a kind that nobody is writing. As a flag, a newer etcd would refuse this.
	cmd.Env = append(cmd.Env, "ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL=500ms")
	p, err := process.Start(server, cmd, c.path(server+".log"))
	if err == nil {
		c.running[server] = p
	}
	return err
}

func (c *ControlPlane) kill(server string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.running[server]; p != nil {
		p.Kill()
		delete(c.running, server)
	}
}

// await waits until the API server answers 200 for each path, which shows that server is ready.
func (c *ControlPlane) await(ctx context.Context, server string, paths ...string) error {
	config := c.Config(Admin)
	config.Timeout = 5 * time.Second
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	deadline := time.After(startTimeout)
	for len(paths) > 0 {
		if Answers(ctx, client, config.Host+paths[0]) {
			paths = paths[1:]
			continue
		}
		if err := c.Err(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return fmt.Errorf("%s was not ready after %s:\n%s", server, startTimeout, process.Tail(c.path(server+".log"), 10))
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

// Answers reports whether a GET of address gives 200.
func Answers(ctx context.Context, client *http.Client, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
