package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"example.com/weft/internal/tool/sandbox/process"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	allInOne          = "weft-controlplane"

	// condaVersion is the release of conda-forge's Kubernetes that the tests run on.
	condaVersion = "1.34"
)

var errNoServers = errors.New(`found no Kubernetes servers to run. Do one of these:
  - put micromamba on PATH, and they are installed from conda-forge
  - run "make controlplane" in Weft's source, and put bin/weft-controlplane beside weft or on PATH
  - set WEFT_KUBE_BIN to a folder with etcd, kube-apiserver and kube-controller-manager`)

// Servers says where the three programs are. One field is set.
type Servers struct {
	// Folder has a program for each server.
	Folder string
	// Program is a weft-controlplane.
	Program string
}

func (s Servers) command(server string, args ...string) *exec.Cmd {
	if s.Program != "" {
		return exec.Command(s.Program, append([]string{server}, args...)...)
	}
	return exec.Command(filepath.Join(s.Folder, server), args...)
}

// Locate takes the servers from the first of: the folder in $WEFT_KUBE_BIN; a
// weft-controlplane in the folder beside or on PATH; conda-forge's packages,
// which it installs into the user's cache if micromamba is on PATH.
func Locate(ctx context.Context, beside string, progress io.Writer) (Servers, error) {
	if folder := os.Getenv("WEFT_KUBE_BIN"); folder != "" {
		servers, err := inFolder(folder)
		if err != nil {
			return Servers{}, fmt.Errorf("WEFT_KUBE_BIN must name a folder with etcd, kube-apiserver and kube-controller-manager: %w", err)
		}
		return servers, nil
	}
	for _, candidate := range []string{filepath.Join(beside, allInOne), allInOne} {
		if program, err := exec.LookPath(candidate); err == nil {
			return Servers{Program: program}, nil
		}
	}
	return fromConda(ctx, progress)
}

func inFolder(folder string) (Servers, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return Servers{}, err
	}
	for _, server := range []string{etcd, apiServer, controllerManager} {
		if _, err := exec.LookPath(filepath.Join(folder, server)); err != nil {
			return Servers{}, err
		}
	}
	return Servers{Folder: folder}, nil
}

func fromConda(ctx context.Context, progress io.Writer) (Servers, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Servers{}, errors.Join(err, errNoServers)
	}
	prefix := filepath.Join(cache, "weft", "kubernetes-"+condaVersion)
	if err := os.MkdirAll(filepath.Dir(prefix), 0o700); err != nil {
		return Servers{}, err
	}
	lock, err := process.Lock(ctx, prefix+".lock")
	if err != nil {
		return Servers{}, err
	}
	defer lock.Close()

	// The mark tells a whole installation from an interrupted one.
	mark := filepath.Join(prefix, "installed")
	if _, err := os.Stat(mark); err != nil {
		if err := install(ctx, prefix, progress); err != nil {
			return Servers{}, err
		}
		if err := os.WriteFile(mark, nil, 0o600); err != nil {
			return Servers{}, err
		}
	}
	return inFolder(filepath.Join(prefix, "bin"))
}

func install(ctx context.Context, prefix string, progress io.Writer) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return errNoServers
	}
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	defer announce(progress, "Installing Kubernetes "+condaVersion+" and etcd from conda-forge into "+prefix)()
	out, err := exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+condaVersion, "etcd").CombinedOutput()
	if err != nil {
		return fmt.Errorf("micromamba could not install the servers (%w); \"make controlplane\" builds them with Go alone:\n%s", err, out)
	}
	return nil
}

// announce names a step, and shows a sign of life until done is called.
func announce(progress io.Writer, step string) (done func()) {
	fmt.Fprintln(progress, step)
	start, stop := time.Now(), make(chan struct{})
	go func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(10 * time.Second):
				fmt.Fprintf(progress, "  still working (%s)\n", time.Since(start).Round(time.Second))
			}
		}
	}()
	return func() { stop <- struct{}{} }
}
