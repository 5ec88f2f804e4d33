package live

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

// diff runs weft diff through a proxy, which must see no write but dry runs.
func (u *user) diff(code int, documents ...string) string {
	u.t.Helper()
	proxy, err := harness.NewProxy(cluster.Config(controlplane.Admin))
	u.Must(err)
	defer proxy.Close()
	kubeconfig := filepath.Join(u.t.TempDir(), "kubeconfig")
	u.Must(controlplane.WriteKubeconfig(kubeconfig, proxy.Config()))
	u.flags = []string{"--kubeconfig", kubeconfig, u.file(documents...)}
	defer func() { u.flags = nil }()

	result := u.weft(code, "diff -n {{ns}}")
	assert.Empty(u.t, result.Stderr)
	assert.NotEmpty(u.t, proxy.Requests(u.Mine))
	assert.Empty(u.t, proxy.Requests(harness.Writes, func(r harness.Request) bool {
		return r.Verb != "delete" || !gjson.GetBytes(r.Body, "dryRun.0").Exists() // a deletion says so in its body
	}))
	return result.Stdout
}

func configMap(id, fields, data string) string {
	return "- {id: " + id + ", " + fields + ` template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}-` + id + `"}, ` + data + "}}\n    "
}

func TestDiffOfADefinition(t *testing.T) {
	u := newUser(t)
	common := configMap("frozen", "updatePolicy: Replace,", "immutable: true, data: {k: v1}") + configMap("seed", "updatePolicy: CreateOnly,", "data: {k: s}")
	before := u.edited(app, "# spec", "old: string", "# resources",
		common+configMap("gone", "", "data: {}")+configMap("kept", "deletionPolicy: Orphan,", "data: {}"))
	u.serve(before, "a", "b", "pinned")
	u.Patch(u.app("pinned"), `metadata: {annotations: {weft.kro.run/revision: "1"}}`)
	u.Patch(u.app("b"), `spec: {size: 2}`)
	u.Ready(u.app("b"))
	assert.Equal(t, "Notes\n  not affected: pinned to revision 1\n    in App NS/pinned\n\nNo changes, in 3 instances.\n", u.diff(0, before))

	after := u.edited(app, "release: one", "release: two", "${schema.spec.size}", "${schema.spec.size * 10}", "# resources",
		u.edited(common, "k: v1", "k: v2", "CreateOnly,", "CreateOnly, deletionPolicy: Orphan,")+
			"- {id: web, template: {apiVersion: v1, kind: Service, metadata: {name: '${schema.metadata.name}'}, spec: {type: LoadBalancer, ports: [{port: 80}]}}}\n    "+
			configMap("dns", "", `data: {ip: "${web.status.loadBalancer.ingress[0].ip}"}`))
	assert.Equal(t, documented(t, "debugging.md", "weft diff app.yaml"), u.diff(1, after))
	u.Exists(u.ConfigMap("a-gone"))
}

func TestDiffOfInstances(t *testing.T) {
	u := newUser(t)
	definition := u.edited(app, "# spec", "zone: string | default=a immutable=true", "# resources", configMap("small", `includeWhen: ["${schema.spec.size < 3}"],`, "data: {}"))
	u.serve(definition, "a")
	assert.Equal(t, "No changes, in 1 instance.\n", u.diff(0, instance("App", "a", "{}")))
	assert.Equal(t, `Deletions
  delete small (ConfigMap)
    in App NS/a: a-small

Instances
  change App NS/a
      ~ spec.size: 1 -> 4
  create App NS/new

Creations
  create config (ConfigMap)
    in App NS/new: new

Changes
  change config (ConfigMap)
      ~ data.size: "1" -> "4"
    in App NS/a: a

2 of 2 instances affected: 1 to delete, 1 to create, 1 to change.
`, u.diff(1, instance("App", "a", "{size: 4}"), "{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: new}, spec: {size: 5}}"))
	assert.Nil(t, u.Get(u.app("new")))
	assert.Regexp(t, "^Refused\n  App NS/a\n +spec.zone: .*immutable", u.diff(1, instance("App", "a", "{zone: b}")))

	withField := u.edited(definition, "size: integer", "colour: string | default=red\n      size: integer", "release: one", `release: "${schema.spec.colour}"`)
	assert.Contains(t, u.diff(1, withField, instance("App", "a", "{colour: blue}")), `~ data.release: "one" -> "blue"`, "the cluster does not know the field yet")

	u.Apply(u.edited(definition, "release: one", "release: '${nothing}'"))
	assert.Equal(t, "No changes, in 1 instance.\n", u.diff(0, instance("App", "a", "{}")), "a refused edit does not serve")
}

func TestDiffOfAPinnedInstanceGoesByTheCurrentCrossNamespace(t *testing.T) {
	u := newUser(t)
	closed := u.edited(app, "# spec", "where: string | default={{ns}}", "# resources",
		`- {id: out, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: out, namespace: "${schema.spec.where}"}}}`)
	u.serve(u.edited(closed, "# rollout", "crossNamespace: Allow"))
	pinned := u.edited(instance("App", "a", "{where: default}"), "name: a", `name: a, annotations: {weft.kro.run/revision: "1"}`)
	assert.NotContains(t, u.diff(1, pinned), "Failures")
	u.Active(u.Apply(closed))
	assert.Regexp(t, "Failures\n  out: .*allow-instances-from", u.diff(1, pinned))
}

func TestDiffOfWhatIsNew(t *testing.T) {
	u := newUser(t)
	definition := u.edited(app, "# resources", "- {id: space, template: {apiVersion: v1, kind: Namespace, metadata: {name: {{ns}}-x}}}\n    "+
		`- {id: inside, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: "${space.metadata.name}"}}}`)
	shown := u.diff(1, definition, instance("App", "a", "{}"))
	assert.Contains(t, shown, "create ResourceGraphDefinition NS, which serves App of NS.test/v1")
	assert.Contains(t, shown, "apply inside (ConfigMap), unchecked because its Namespace is new\n    in App NS/a: NS-x/c")
	assert.NotContains(t, shown, "Failures")
	assert.Contains(t, u.diff(1, gate, house, instance("House", "home", "{}")), "apply front (Gate), unchecked because its kind is new")
}

func TestDiffOfAChildWhoseSchemaChangesToo(t *testing.T) {
	u := newUser(t)
	u.Active(u.Apply(app))
	outer := `{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, metadata: {name: {{ns}}-outer}, spec: {
  schema: {group: {{ns}}.test, apiVersion: v1, kind: Outer},
  resources: [{id: inner, template: {apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: a}, spec: {size: 9}}}]}}`
	shown := u.diff(1, u.edited(app, "maximum=5", "maximum=9"), "# The cluster still refuses 9.\n"+outer, instance("Outer", "a", "{}"))
	assert.Contains(t, shown, "apply inner (App), unchecked because its schema is new")
}

func TestDiffActsAsTheServiceAccount(t *testing.T) {
	u := newUser(t)
	follower := `- {id: follower, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${config.data.release}"}}}`
	u.serve(u.edited(app, "# resources", follower), "a")
	shown := u.diff(1, u.edited(app, "# rollout", "serviceAccountName: powerless", "# resources", follower))
	assert.Regexp(t, "Failures\n  config: .*system:serviceaccount:NS:powerless", shown)
	assert.Contains(t, shown, "perhaps delete follower (ConfigMap)", "its name is not known while config fails")
	assert.Contains(t, shown, "1 of 1 instance affected: 1 would fail, 1 perhaps to delete.")
}

func TestDiffSaysWhatTheUserMayNotList(t *testing.T) {
	u := newUser(t)
	u.serve(app, "a")
	u.Apply(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: {{ns}}}, rules: [{verbs: [get, list, watch], resources: ["*"],
 apiGroups: [{{ns}}.test, kro.run, internal.kro.run, apiextensions.k8s.io, apiregistration.k8s.io]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: {{ns}}},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ns}}}, subjects: [{kind: User, name: {{ns}}}]}`)
	u.flags = []string{u.file(app)}
	u.Until("the rights have arrived", func() error {
		if out, _ := u.command("diff --as {{ns}}").CombinedOutput(); !strings.Contains(string(out), "you cannot list configmaps") {
			return fmt.Errorf("weft diff printed: %s", out)
		}
		return nil
	})
}

func TestDiffForeseesRefusals(t *testing.T) {
	u := newUser(t)
	u.serve(app, "a")
	assert.Contains(t, u.diff(1, u.edited(app, "release: one", "release: one, 'not a key': x")), "Failures\n  config: the API server refused to update ConfigMap a")
	assert.Contains(t, u.diff(1, u.edited(app, "kind: App", "kind: Other")), "cannot change")
	assert.Contains(t, u.diff(1, u.edited(app, "{name: {{ns}}}", "{name: {{ns}}-rival}")), "belongs to ResourceGraphDefinition NS;")
}

func TestDiffShowsADeletionThatWaits(t *testing.T) {
	u := newUser(t)
	u.serve(u.edited(app, "# resources", configMap("disk", "dependsOn: [config],", "data: {}")), "a")
	renamed := u.edited(configMap("disk", "dependsOn: [config],", "data: {}"), "-disk", "-volume")
	shown := u.diff(1, u.edited(app, "health: good", "health: starting", "# resources", renamed))
	assert.Contains(t, shown, "Deletions\n  delete disk (ConfigMap), once the other resources are ready\n    in App NS/a: a-disk\n")
}

func TestDiffFollowsNestedInstances(t *testing.T) {
	u := newUser(t)
	u.Active(u.Apply(gate))
	u.Active(u.Apply(house))
	u.unlock("front", "left", "right")
	u.Ready(u.Apply(instance("House", "home", "{open: true}")))
	assert.Contains(t, u.diff(1, instance("House", "home", "{open: false}")), "Deletions\n  delete lamp (ConfigMap)\n    in Gate NS/front: front-lamp\n")
}

func TestDiffOfAClusterScopedInstanceThatChangesItsVariant(t *testing.T) {
	u := newUser(t)
	variant := func(name string) string {
		return "{name: " + name + ", resources: [{id: store, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: {{ns}}}}}]}"
	}
	u.Active(u.Apply(`{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, metadata: {name: {{ns}}}, spec: {
  schema: {group: {{ns}}.test, apiVersion: v1, kind: Site, scope: Cluster}, variants: [` + variant("east") + ", " + variant("west") + "]}}"))
	site := func(variant string) string {
		return "{apiVersion: {{ns}}.test/v1, kind: Site, metadata: {name: one, annotations: {weft.kro.run/variant: " + variant + "}}}"
	}
	u.Ready(u.Apply(site("east")))
	assert.Equal(t, "No changes, in 1 instance.\n", u.diff(0, site("east")))
	shown := u.diff(1, site("west"))
	assert.Regexp(t, `Deletions\n  delete \S*store \(ConfigMap\)\n    in Site one: NS/east\n`, shown)
	assert.Regexp(t, `Creations\n  create \S*store \(ConfigMap\)\n    in Site one: NS/west\n`, shown)
}

func TestDiffMasksSecrets(t *testing.T) {
	u := newUser(t)
	u.Apply("{apiVersion: v1, kind: Secret, metadata: {name: vault, namespace: {{ns}}}, stringData: {token: outside-value}}")
	const secret = `- {id: login, template: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {literal: first-literal, given: "${schema.spec.password}"}}}` + "\n    "
	spec := "password: string | default=none"
	u.serve(u.edited(app, "# spec", spec, "# resources", secret+
		"- {id: vault, externalRef: {apiVersion: v1, kind: Secret, metadata: {name: vault}}}\n    "+
		configMap("copy", "", `data: {cut: "${string(vault.data.token).substring(2)}"}`)+
		configMap("plain", "", `data: {url: "db://${schema.spec.password}@host"}`)))
	u.Ready(u.Apply(instance("App", "a", "{password: old-password}")))

	shown := u.diff(1, u.edited(app, "# spec", spec, "# resources", u.edited(secret, "first-literal", "second-literal")+
		configMap("copy", "", `data: {cut: public}`)+configMap("plain", "", `data: {url: "sql://${schema.spec.password}@host"}`)),
		instance("App", "a", "{password: new-password}"))
	for _, value := range []string{"first-literal", "second-literal", "old-password", "new-password", "outside-value"} {
		assert.NotContains(t, shown, value[2:])
		assert.NotContains(t, shown, base64.StdEncoding.EncodeToString([]byte(value))[2:12])
	}
	assert.Contains(t, shown, "~ data.literal: [redacted] -> [redacted]")
	assert.Contains(t, shown, "~ data.cut: [redacted] -> [redacted]", "only the earlier revision shows that this was a Secret's")
	assert.Contains(t, shown, "~ data.url: [redacted] -> [redacted]")
}
