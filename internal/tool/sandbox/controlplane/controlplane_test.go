package controlplane

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func get(config *rest.Config, address string) (int, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return 0, err
	}
	response, err := client.Get(address)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

func TestRealServers(t *testing.T) {
	bin, err := filepath.Abs("../../../../bin")
	require.NoError(t, err)
	servers, err := Locate(t.Context(), bin, t.Output())
	require.NoError(t, err)
	dir := t.TempDir()
	audit := filepath.Join(dir, "audit.log")
	c, err := Start(t.Context(), Options{Servers: servers, Dir: dir, AuditLog: audit, NoControllerManager: true})
	require.NoError(t, err)
	defer c.Stop()
	namespace := url(c.apiPort) + "/api/v1/namespaces/default"

	t.Run("the API server wants a token", func(t *testing.T) {
		status, err := get(rest.AnonymousClientConfig(c.Config(Admin)), namespace)
		require.NoError(t, err)
		require.Equal(t, http.StatusUnauthorized, status)
	})
	t.Run("etcd wants a certificate on both ports", func(t *testing.T) {
		for _, port := range []int{c.etcdPort, c.peerPort} {
			config := &rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: c.path("etcd.crt"), NextProtos: []string{"http/1.1"}}}
			_, err := get(config, url(port)+"/version")
			require.Error(t, err)
			config.CertFile, config.KeyFile = c.path("etcd.crt"), c.path("etcd.key")
			status, err := get(config, url(port)+"/version")
			require.NoError(t, err)
			require.Equal(t, http.StatusOK, status)
		}
	})
	t.Run("the audit log has only the controller", func(t *testing.T) {
		_, err := get(c.Config(Controller), namespace)
		require.NoError(t, err)
		var log []byte
		require.Eventually(t, func() bool { log, _ = os.ReadFile(audit); return len(log) > 0 }, time.Minute, 50*time.Millisecond)
		require.Contains(t, string(log), `"username":"controller"`)
		require.NotContains(t, string(log), `"username":"admin"`)
	})
	t.Run("a quiet kind can be watched", func(t *testing.T) {
		client, err := rest.HTTPClientFor(c.Config(Admin))
		require.NoError(t, err)
		write, err := client.Post(namespace+"/configmaps", "application/json", strings.NewReader(`{"metadata": {"name": "later"}}`))
		require.NoError(t, err)
		write.Body.Close()
		require.Equal(t, http.StatusCreated, write.StatusCode)
		events, err := client.Get(namespace + "/services?watch=true")
		require.NoError(t, err)
		defer events.Body.Close()
		first, err := bufio.NewReader(events.Body).ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, first, `"type":"ADDED"`)
	})
	t.Run("a restart keeps the address and the token", func(t *testing.T) {
		config := c.Config(Admin)
		c.KillAPIServer()
		_, err := get(config, namespace)
		require.Error(t, err)
		require.NoError(t, c.StartAPIServer(t.Context()))
		status, err := get(config, namespace)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, status)
	})
	t.Run("stopping closes every port", func(t *testing.T) {
		c.Stop()
		for _, port := range []int{c.etcdPort, c.peerPort, c.apiPort} {
			listener, err := net.Listen("tcp", fmt.Sprintf("%s:%d", loopback, port))
			require.NoError(t, err)
			listener.Close()
		}
	})
}

func scripts(t *testing.T, body string, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body), 0o700))
	}
	return dir
}

func TestOnlyATakenPortIsTriedAgain(t *testing.T) {
	for message, attempts := range map[string]int{"bind: address already in use": 5, "unknown flag": 1} {
		count := filepath.Join(t.TempDir(), "count")
		script := fmt.Sprintf("[ $1 = etcd ] && exec sleep 600\nprintf x >>'%s'; echo %s; exit 1", count, message)
		program := filepath.Join(scripts(t, script, allInOne), allInOne)
		_, err := Start(t.Context(), Options{Servers: Servers{Program: program}, Dir: t.TempDir()})
		require.ErrorContains(t, err, "kube-apiserver ended (exit status 1):\n"+message)
		marks, err := os.ReadFile(count)
		require.NoError(t, err)
		require.Len(t, marks, attempts)
	}
}

func TestLocate(t *testing.T) {
	folder := scripts(t, "", etcd, apiServer, controllerManager)
	beside, onPath, empty := scripts(t, "", allInOne), scripts(t, "", allInOne), t.TempDir()
	for name, c := range map[string]struct {
		variable, beside, path string
		want                   Servers
		err                    string
	}{
		"the variable comes first":          {folder, beside, onPath, Servers{Folder: folder}, ""},
		"a wrong variable is not passed by": {empty, beside, onPath, Servers{}, "WEFT_KUBE_BIN must name a folder"},
		"beside comes before PATH":          {"", beside, onPath, Servers{Program: filepath.Join(beside, allInOne)}, ""},
		"then PATH":                         {"", empty, onPath, Servers{Program: filepath.Join(onPath, allInOne)}, ""},
		"a failed install shows why":        {"", empty, scripts(t, "echo no network; exit 1", "micromamba"), Servers{}, "no network"},
		"with nothing, the remedies":        {"", empty, empty, Servers{}, "make controlplane"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("WEFT_KUBE_BIN", c.variable)
			t.Setenv("PATH", c.path)
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_CACHE_HOME", "")
			got, err := Locate(t.Context(), c.beside, io.Discard)
			if c.err != "" {
				require.ErrorContains(t, err, c.err)
			}
			require.Equal(t, c.want, got)
		})
	}
}
