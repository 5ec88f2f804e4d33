package live

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

// grant binds roles to a user in the test's namespace, and waits until the last holds.
func (u *user) grant(name, verb, resource string, roles ...string) {
	for _, role := range roles {
		u.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: "` + name + "-" + role + `"},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "` + role + `"}, subjects: [{kind: User, name: ` + name + `}]}`)
	}
	u.Until("the right has arrived", func() error {
		return u.Command(harness.Tool(u.t, "kubectl"), "auth", "can-i", verb, u.Expand(resource), "-n", u.Namespace, "--as", name, "--cache-dir", u.t.TempDir()).Run()
	})
}

func TestADeveloperWithRightsInOneNamespace(t *testing.T) {
	u := newUser(t)
	u.serve(app, "a")
	definition, edit, wrong := u.file(app), u.file(instance("App", "a", "{size: 2}")), u.file(instance("App", "a", "{size: 6}"))
	roles := u.weft(0, "generate rbac --for users "+definition).Stdout
	assert.NotContains(t, roles, "Binding")
	u.Apply(strings.ReplaceAll(roles, "NS", "{{ns}}"))
	u.Eventually(u.Ref("rbac.authorization.k8s.io/v1", "ClusterRole", "weft:{{ns}}:edit"),
		`metadata: {labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true", rbac.authorization.k8s.io/aggregate-to-view: null}}`)
	u.grant("dev", "update", "apps.{{ns}}.test", "weft:{{ns}}:edit")
	u.flags = []string{"--as", "dev"}

	// What every user may read is enough to check an instance.
	assert.Contains(t, u.weft(0, "validate --live "+edit).Stdout, "1 instance: 0 errors, 0 warnings")
	assert.Contains(t, u.weft(1, "validate --live "+wrong).Stdout, "spec.size should be less than or equal to 5")
	assert.Contains(t, u.weft(0, "status apps.{{ns}}.test -n {{ns}}").Stdout, "1 of 1 Ready")
	for _, command := range []string{"render --live ", "diff "} {
		assert.Contains(t, u.weft(1, command+edit).Stderr, "you may not read the definition of App.NS.test; give its file with --crds")
	}
	assert.Contains(t, u.weft(1, "diff "+edit+" "+definition).Stderr, "give it with --crds")
	const change = "  change config (ConfigMap)\n      ~ data.size: \"1\" -> \"2\"\n"
	assert.Contains(t, u.weft(1, "diff "+edit+" --crds "+definition).Stdout, change)

	u.flags = nil
	u.Apply(strings.ReplaceAll(u.weft(0, "generate rbac --for users --group system:authenticated "+definition).Stdout, "NS", "{{ns}}"))
	u.flags = []string{"--as", "dev"}
	u.Until("the definition can be read", func() error {
		if out, _ := u.command("render --live " + edit).Output(); !strings.Contains(string(out), `size: "2"`) {
			return errors.New("it renders nothing")
		}
		return nil
	})
	rendered := u.weft(1, "diff "+edit).Stdout
	assert.Contains(t, rendered, change)
	assert.Contains(t, rendered, "their renderings are compared")
	assert.NotContains(t, rendered, "Failures")
	assert.Contains(t, u.weft(0, "diff "+u.file(instance("App", "a", "{}"))).Stdout, "No changes")

	u.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: {{ns}}-maps}, rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]}`)
	u.grant("dev", "patch", "configmaps", "{{ns}}-maps")
	tried := u.weft(1, "diff "+edit).Stdout
	assert.Contains(t, tried, change)
	assert.NotContains(t, tried, "their renderings are compared")

	u.grant("viewer", "get", "apps.{{ns}}.test", "weft:{{ns}}:view")
	u.flags = []string{"--as", "viewer"}
	assert.Contains(t, u.weft(1, "diff "+edit).Stdout, change)
}
