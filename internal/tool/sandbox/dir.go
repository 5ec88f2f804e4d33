package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/weft/internal/tool/sandbox/process"
)

// Dir is the absolute path of a sandbox's folder.
type Dir string

// DirAt returns the folder at path, or the one in the user's cache if path is empty.
func DirAt(path string) (Dir, error) {
	if path == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; name a folder with --dir", err)
		}
		path = filepath.Join(cache, "weft", "sandbox")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Kubeconfig exists while the sandbox is ready.
func (d Dir) Kubeconfig() string { return filepath.Join(string(d), "kubeconfig") }

// Log holds what a sandbox in the background has to say.
func (d Dir) Log() string { return filepath.Join(string(d), "sandbox.log") }

// controllerLog is there if the sandbox runs the controller.
func (d Dir) controllerLog() string { return filepath.Join(d.state(), "controller.log") }

func (d Dir) state() string { return filepath.Join(string(d), "state") }

// cluster holds the state of another cluster.
func (d Dir) cluster(name string) string { return filepath.Join(d.state(), name) }

// lockFile marks the folder as ours. The running sandbox locks it and keeps its process id there.
func (d Dir) lockFile() string { return filepath.Join(string(d), "weft-sandbox.lock") }

func (d Dir) ours() bool {
	_, err := os.Stat(d.lockFile())
	return err == nil
}

// claim makes this process the one that runs in d, and empties d of what an earlier one left.
func (d Dir) claim() (release func(), err error) {
	if entries, _ := os.ReadDir(string(d)); len(entries) > 0 && !d.ours() {
		return nil, fmt.Errorf("%s holds other files; give --dir an empty or new folder", d)
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	lock, err := process.TryLock(d.lockFile())
	if errors.Is(err, process.ErrLocked) {
		return nil, fmt.Errorf("a sandbox is running in %s; stop it with `weft sandbox down --dir %[1]s`, or choose another --dir", d)
	}
	if err != nil {
		return nil, err
	}
	release = func() {
		_ = d.clear(lock) // The next claim tries again, and reports it.
		lock.Close()
	}
	if err = d.clear(lock); err == nil {
		_, err = fmt.Fprint(lock, os.Getpid())
	}
	if err = errors.Join(err, os.Mkdir(d.state(), 0o700)); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// clear needs the lock to be held.
func (d Dir) clear(lock *os.File) error {
	return errors.Join(lock.Truncate(0), os.RemoveAll(d.Kubeconfig()), os.RemoveAll(d.state()))
}
