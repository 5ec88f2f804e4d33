// Package sandbox runs a local control plane with a simulated node and
// simulated operators, in this process or in the background, and plays the demo on it.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/internal/tool/sandbox/process"
	"example.com/weft/pkg/api"
)

// Options describe a sandbox.
type Options struct {
	Dir       Dir
	Operators Operators
	// Controller also runs `weft controller`.
	Controller bool
	// Clusters is the number of other clusters to start beside the first.
	Clusters int
}

// Sandbox is one that this process runs.
type Sandbox struct {
	plane      *controlplane.ControlPlane
	others     []*controlplane.ControlPlane
	controller *process.Process
	// undo holds what Stop must do, in the order of starting.
	undo []func()
}

// Start returns when the sandbox is ready. ctx bounds only the start. Steps,
// and later the mistakes of stand-ins, are written to progress.
func Start(ctx context.Context, options Options, progress io.Writer) (*Sandbox, error) {
	s := &Sandbox{}
	if err := s.start(ctx, options, progress); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, options Options, progress io.Writer) error {
	release, err := options.Dir.claim()
	if err != nil {
		return err
	}
	s.undo = append(s.undo, release)
	self, err := executable()
	if err != nil {
		return err
	}
	servers, err := controlplane.Locate(ctx, filepath.Dir(self), progress)
	if err != nil {
		return err
	}
	s.plane, err = controlplane.Start(ctx, controlplane.Options{Servers: servers, Dir: options.Dir.state(), Progress: progress})
	if err != nil {
		return err
	}
	s.undo = append(s.undo, s.plane.Stop)
	c, err := connect(s.plane.Config(controlplane.Admin))
	if err != nil {
		return err
	}
	fmt.Fprintln(progress, "Those servers are real. The node and other operators are simulated: no container runs.")
	if err := s.simulate(ctx, c, options.Operators, slog.New(slog.NewTextHandler(progress, nil))); err != nil {
		return err
	}
	for n := range options.Clusters {
		if err := s.addCluster(ctx, c, fmt.Sprint("cluster-", n+1), servers, options, progress); err != nil {
			return err
		}
	}
	if options.Controller {
		fmt.Fprintln(progress, "Starting the controller")
		if err := s.startController(ctx, c, self, options.Dir); err != nil {
			return err
		}
	}
	// The kubeconfig appears last and whole: it is the sign that the sandbox is ready.
	return os.Link(s.plane.Kubeconfig(), options.Dir.Kubeconfig())
}

func executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(self)
}

func (s *Sandbox) simulate(ctx context.Context, c *client, operators Operators, log *slog.Logger) error {
	for _, crd := range operators.crdsInUse() {
		if err := c.create(ctx, crds, crd); err != nil {
			return err
		}
	}
	if err := registerNode(ctx, c); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	s.undo = append(s.undo, running.Wait, cancel)
	running.Go(func() { follow(ctx, c, pods, node{c, operators.standIns}.reconcile, log) })
	for _, kind := range operators.kinds() {
		running.Go(func() { playOperator(ctx, c, kind, operators.standIns, log) })
	}
	return nil
}

func (s *Sandbox) startController(ctx context.Context, c *client, self string, dir Dir) (err error) {
	cmd := exec.Command(self, "controller", "--kubeconfig="+s.plane.Kubeconfig(), "--metrics-bind-address=0", "--health-probe-bind-address=0")
	if s.controller, err = process.Start("the controller", cmd, dir.controllerLog()); err != nil {
		return err
	}
	s.undo = append(s.undo, s.controller.Kill)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the controller did not install its CRDs in time"))
	defer cancel()
	return poll(ctx, func() (bool, error) {
		_, served := c.find(ctx, api.GroupVersion.WithKind(api.DefinitionKind))
		return served, s.err()
	})
}

func (s *Sandbox) err() error {
	ended := []error{s.plane.Err()}
	for _, other := range s.others {
		ended = append(ended, other.Err())
	}
	if s.controller != nil {
		ended = append(ended, s.controller.Ended())
	}
	return errors.Join(ended...)
}

// Wait returns nil when ctx ends, or an error when a server does.
func (s *Sandbox) Wait(ctx context.Context) error {
	err := poll(ctx, func() (bool, error) { return false, s.err() })
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Stop ends every process and removes the sandbox's data.
func (s *Sandbox) Stop() {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
}

// patience bounds steps that take seconds on an idle machine.
const patience = 3 * time.Minute

// poll calls done until it says so or fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) { return done() })
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
