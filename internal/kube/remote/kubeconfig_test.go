package remote

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

const plain = `apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: "https://cluster.invalid"}}]
users: [{name: c, user: {token: hunter2}}]
`

func read(t *testing.T, key string, data map[string]string) (Credentials, error) {
	t.Helper()
	encoded := map[string]any{}
	for name, text := range data {
		encoded[name] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	secret, err := kube.Encode(map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "far"}, "data": encoded})
	require.NoError(t, err)
	return Read(graph.ClusterRef{Name: "far", Key: key}, secret)
}

func TestRefusedKubeconfigs(t *testing.T) {
	const user, server = "token: hunter2", `server: "https://cluster.invalid"`
	for _, c := range []struct{ old, replacement, want string }{
		{user, "exec: {command: hunter2}", "exec would run"},
		{user, "auth-provider: {name: hunter2}", "auth-provider would run"},
		{user, "tokenFile: hunter2", "tokenFile would read"},
		{user, "client-certificate: hunter2", "client-certificate would read"},
		{user, "client-key: hunter2", "client-key would read"},
		{"users: [", "users: [{name: unused, user: {exec: {command: hunter2}}}, ", "exec would run"},
		{server, server + ", certificate-authority: hunter2", "certificate-authority would read"},
		{server, server + ", proxy-url: hunter2", "proxy-url"},
		{server, `server: ""`, "https://HOST"},
		{"https://", "http://", "https://HOST"},
		{"https://", "unix://", "https://HOST"},
		{"https://", "https://me:hunter2@", "https://HOST"},
		{".invalid", ".invalid/?hunter2", "https://HOST"},
		{"current-context: c", "current-context: hunter2", "current-context"},
		{"user: c}", "user: hunter2}", "does not have"},
		{user, user + ", username: me", "both a token and a password"},
		{user, "client-certificate-data: aHVudGVyMg==", "not a PEM certificate"},
		{server, server + ", certificate-authority-data: aHVudGVyMg==", "no PEM certificate"},
		{user, "token: [hunter2]", "cannot be parsed"},
		{plain, "{}", "current-context"},
	} {
		t.Run(c.replacement, func(t *testing.T) {
			require.Contains(t, plain, c.old)
			_, err := read(t, "", map[string]string{"kubeconfig": strings.Replace(plain, c.old, c.replacement, 1)})
			var failure *graph.Failure
			require.ErrorAs(t, err, &failure)
			assert.Equal(t, api.ReasonKubeconfigRefused, failure.Reason)
			assert.Contains(t, failure.Message, "Secret far")
			assert.Contains(t, failure.Message, c.want)
			assert.NotContains(t, failure.Message, "hunter2")
		})
	}
}

func TestOnlyEqualAccessGivesEqualCredentials(t *testing.T) {
	want, err := parse([]byte(plain))
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for text, equal := range map[string]bool{
		wide: true,
		"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"):                              true,
		strings.Replace(plain, "current-context: c\n", "", 1):                           true,
		strings.Replace(plain, ".invalid", ".invalid/", 1):                              true,
		strings.Replace(plain, ".invalid", ".invalid/other", 1):                         false,
		strings.Replace(plain, "hunter2", "other", 1):                                   false,
		strings.Replace(plain, "hunter2", "hunter2, as: other", 1):                      false,
		strings.Replace(plain, "server:", "insecure-skip-tls-verify: true, server:", 1): false,
	} {
		got, err := parse([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, equal, got == want, text)
	}
}

func TestWhichKeyIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		key   string
		data  map[string]string
		found bool
	}{
		"the stated one":            {"mine", map[string]string{"mine": plain, "kubeconfig": "junk"}, true},
		"no other than that":        {"mine", map[string]string{"kubeconfig": plain}, false},
		"the first usual one":       {"", map[string]string{"value": plain, "config": "junk"}, true},
		"the only one":              {"", map[string]string{"admin.conf": plain}, true},
		"no guess among several":    {"", map[string]string{"a": plain, "b": plain}, false},
		"one that is not filled in": {"", map[string]string{"kubeconfig": ""}, false},
	} {
		t.Run(name, func(t *testing.T) {
			credentials, err := read(t, c.key, c.data)
			if c.found {
				require.NoError(t, err)
				assert.Equal(t, "hunter2", credentials.token)
			} else {
				assert.ErrorAs(t, err, new(*graph.Wait))
			}
		})
	}
}
