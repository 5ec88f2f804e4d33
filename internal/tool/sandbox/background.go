package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"example.com/weft/internal/tool/sandbox/process"
)

// ErrReported says that the sandbox did not start, and that progress was told why.
var ErrReported = errors.New("the sandbox did not start")

// Up is Start in a process of its own, which lives until Down.
func Up(ctx context.Context, options Options, progress io.Writer) error {
	// This refuses a folder that is in use before its log is touched.
	release, err := options.Dir.claim()
	if err != nil {
		return err
	}
	release()
	cmd, err := launch(options)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	stop := func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-ended
	}
	log, err := os.Open(options.Dir.Log())
	if err != nil {
		stop()
		return err
	}
	defer log.Close()
	for {
		_, _ = io.Copy(progress, log)
		if _, err := os.Stat(options.Dir.Kubeconfig()); err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			stop()
			return context.Cause(ctx)
		case err := <-ended:
			_, _ = io.Copy(progress, log)
			if cmd.ProcessState.ExitCode() == 1 {
				return ErrReported
			}
			return errors.Join(errors.New("the sandbox ended while it was starting"), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func launch(options Options) (*exec.Cmd, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "sandbox", "up", "--foreground", "--dir", string(options.Dir), fmt.Sprint("--controller=", options.Controller), fmt.Sprint("--clusters=", options.Clusters))
	if !options.Operators.Empty() {
		text, err := options.Operators.encode()
		if err != nil {
			return nil, err
		}
		cmd.Args, cmd.Stdin = append(cmd.Args, "--stand-ins=-"), bytes.NewReader(text)
	}
	log, err := os.Create(options.Dir.Log())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stderr = log
	process.Detach(cmd)
	return cmd, cmd.Start()
}

// Down stops the sandbox in dir and removes its data. It reports whether one was running.
func Down(ctx context.Context, dir Dir) (wasRunning bool, err error) {
	if !dir.ours() {
		return false, nil
	}
	deadline := time.Now().Add(30 * time.Second)
	err = poll(ctx, func() (bool, error) {
		lock, err := process.TryLock(dir.lockFile())
		if err == nil {
			defer lock.Close()
			return true, dir.clear(lock)
		}
		if !errors.Is(err, process.ErrLocked) {
			return false, err
		}
		wasRunning = true
		if time.Now().After(deadline) {
			return false, signalHolder(dir, syscall.SIGKILL)
		}
		return false, signalHolder(dir, syscall.SIGTERM)
	})
	return wasRunning, err
}

// signalHolder trusts the recorded id only because the lock is held: a process
// that has ended holds none, so its id cannot have gone to another.
func signalHolder(dir Dir, signal os.Signal) error {
	text, err := os.ReadFile(dir.lockFile())
	if err != nil {
		return err
	}
	pid, _ := strconv.Atoi(string(text))
	if pid <= 0 {
		return nil // It is just starting or ending.
	}
	holder, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	if err := holder.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}
