package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/internal/tool/sandbox/process"
)

// Controller is a controller process that can be started again and again. Its
// fields may be changed while it is not running. Drive it from one goroutine.
type Controller struct {
	// Command replaces `weft controller`, for a peer that takes the same flags.
	Command []string
	// Flags come after the harness's own, and so win.
	Flags []string
	// Env is added to the environment.
	Env []string
	// Token logs in. At first it is that of a user with every right.
	Token string
	// Direct passes the proxy by, for timings.
	Direct bool
	// Proxy carries the requests, and lasts through restarts.
	Proxy *Proxy

	cluster     *Cluster
	files       string
	metricsPort int
	process     *process.Process
}

// NewController prepares a controller without starting it. The caller must Close it.
func (c *Cluster) NewController(flags ...string) (*Controller, error) {
	config := c.Config(controlplane.Controller)
	proxy, err := NewProxy(config)
	if err != nil {
		return nil, err
	}
	files := filepath.Join(c.dir, fmt.Sprint("controller-", c.serial.Add(1)))
	return &Controller{Flags: flags, Token: config.BearerToken, Proxy: proxy, cluster: c, files: files}, nil
}

// Start starts the process and waits for its readiness probe.
func (c *Controller) Start() error {
	for attempt := 1; ; attempt++ {
		probe, err := c.launch()
		if err != nil {
			return err
		}
		if err = c.await(probe); err == nil {
			return nil
		}
		c.Kill()
		if !controlplane.PortTaken(err) || attempt == 3 {
			return err
		}
	}
}

// Launch starts the process and does not wait.
func (c *Controller) Launch() error {
	_, err := c.launch()
	return err
}

func (c *Controller) launch() (probe string, err error) {
	if c.process != nil {
		return "", errors.New("the controller was started already; call Stop or Kill first")
	}
	command := c.Command
	if command == nil {
		weft, err := Binary()
		if err != nil {
			return "", err
		}
		command = []string{weft, "controller"}
	}
	config := c.Proxy.Config()
	if c.Direct {
		config = c.cluster.Config(controlplane.Controller)
	}
	config.BearerToken = c.Token
	kubeconfig := c.files + ".kubeconfig"
	ports, err := controlplane.FreePorts(2)
	if err = errors.Join(err, controlplane.WriteKubeconfig(kubeconfig, config)); err != nil {
		return "", err
	}
	c.metricsPort = ports[0]
	cmd := exec.Command(command[0], slices.Concat(command[1:], []string{
		"--kubeconfig=" + kubeconfig,
		fmt.Sprint("--metrics-bind-address=127.0.0.1:", ports[0]),
		fmt.Sprint("--health-probe-bind-address=127.0.0.1:", ports[1]),
	}, c.Flags)...)
	cmd.Env = slices.Concat(os.Environ(), []string{"KUBECONFIG=" + kubeconfig}, c.Env)
	c.process, err = process.Start("the controller", cmd, c.logFile())
	return fmt.Sprintf("http://127.0.0.1:%d/readyz", ports[1]), err
}

func (c *Controller) await(probe string) error {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	for !controlplane.Answers(ctx, http.DefaultClient, probe) {
		select {
		case <-c.process.Done():
			return c.Err()
		case <-ctx.Done():
			return fmt.Errorf("the controller was not ready after %s:\n%s", Timeout, process.Tail(c.logFile(), 30))
		case <-time.After(25 * time.Millisecond):
		}
	}
	return nil
}

// Stop sends SIGTERM and waits. It returns an error unless the exit code is 0.
func (c *Controller) Stop() error {
	if c.process == nil {
		return nil
	}
	defer func() { c.process = nil }()
	return c.process.Stop(Timeout)
}

// Kill is kill -9.
func (c *Controller) Kill() {
	if c.process != nil {
		c.process.Kill()
		c.process = nil
	}
}

// Close kills the process and closes the proxy.
func (c *Controller) Close() {
	c.Kill()
	c.Proxy.Close()
}

// Err is not nil if the process has ended without Stop or Kill.
func (c *Controller) Err() error {
	if c.process == nil {
		return nil
	}
	return c.process.Ended()
}

// PID is the id of the running process.
func (c *Controller) PID() int { return c.process.PID() }

func (c *Controller) logFile() string { return c.files + ".log" }

// Log is all that the controller has printed, through all its restarts.
func (c *Controller) Log() string {
	text, _ := os.ReadFile(c.logFile()) // There is no file before the first start.
	return string(text)
}

// Metrics returns the controller's metrics as Prometheus text.
func (c *Controller) Metrics() (string, error) {
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/metrics", c.metricsPort))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}
