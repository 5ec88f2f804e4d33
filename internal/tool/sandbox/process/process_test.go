package process

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestChildDiesWithAKilledParent(t *testing.T) {
	if log := os.Getenv("PARENT_LOG"); log != "" {
		child := exec.Command("sleep", "600")
		child.ExtraFiles = []*os.File{os.Stdout}
		p, err := Start("sleep", child, log)
		require.NoError(t, err)
		os.Stdout.WriteString("started\n")
		<-p.Done()
		return
	}
	// The child inherits the pipe, so the pipe ends only when both are gone.
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "PARENT_LOG="+filepath.Join(t.TempDir(), "log"))
	parent.Stdout = w
	require.NoError(t, parent.Start())
	w.Close()
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	line, err := bufio.NewReader(r).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "started\n", line)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	_, err = io.ReadAll(r)
	require.NoError(t, err)
}

func TestEndedShowsTheLog(t *testing.T) {
	p, err := Start("server", exec.Command("sh", "-c", "echo bad flag >&2; exit 3"), filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	<-p.Done()
	require.EqualError(t, p.Ended(), "server ended (exit status 3):\nbad flag")
}

func TestLockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first, err := TryLock(path)
	require.NoError(t, err)
	_, err = TryLock(path)
	require.ErrorIs(t, err, ErrLocked)
	first.Close()
	second, err := Lock(t.Context(), path)
	require.NoError(t, err)
	second.Close()
}
