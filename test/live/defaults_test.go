package live

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

const vault = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: {{ns}}}
spec:
  schema:
    group: {{ns}}.test
    apiVersion: v1
    kind: App
    spec:
      disk: boolean | default=true
      token: string | sensitive=true default=ok
  resources:
    - id: disk
      includeWhen: ["${schema.spec.disk}"]
      template:
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: "${schema.metadata.name}"}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - id: tagged
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}", labels: {token: "${schema.spec.token}"}}}
`

func TestStatusShowsAHeldDeletionAndNoSensitiveField(t *testing.T) {
	u := newUser(t)
	u.serve(vault, "a")
	// The server's refusal of this label quotes its value, and that failure must not hide the held deletion.
	u.Patch(u.app("a"), `spec: {disk: false, token: "hunter 22"}`)
	u.Condition(u.app("a"), "Ready", "False", "")
	shown := u.weft(1, "status apps.{{ns}}.test/a -n {{ns}}").Stdout
	assert.Contains(t, shown, "metadata.labels")
	assert.NotContains(t, shown+u.weft(1, "status apps.{{ns}}.test -n {{ns}}").Stdout, "hunter")

	command := regexp.MustCompile(`(?m)^  kubectl (annotate .*confirm-delete=\S+)$`).FindStringSubmatch(shown)
	require.NotNil(t, command, "the command stands on a line of its own")
	harness.Output(t, u.Command(harness.Tool(t, "kubectl"), strings.Fields(strings.ReplaceAll(command[1], "NS", u.Namespace)+" --cache-dir "+t.TempDir())...))
	u.Until("the claim is being deleted", func() error {
		if claim := u.Get(u.Ref("v1", "PersistentVolumeClaim", "a")); claim != nil && claim.GetDeletionTimestamp() == nil {
			return assert.AnError
		}
		return nil
	})
}

func TestValidateListsWhatTheDefaultsWillChange(t *testing.T) {
	u := newUser(t)
	u.StartController("--shard="+u.Namespace, "--default-readiness=Exists", "--default-cross-namespace=Allow", "--default-deletion-policy=Delete")
	u.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: {{ns}}-other}}`)
	u.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: {{ns}}-other}}`)
	u.Active(u.Apply(u.edited(vault, "{name: {{ns}}}", "{name: {{ns}}, labels: {weft.kro.run/shard: {{ns}}}}",
		"      disk: boolean", "      web: boolean | default=false\n      from: string\n      to: string\n      disk: boolean") +
		u.edited(web[1:], "- id: web\n", "- id: web\n      includeWhen: ['${schema.spec.web}']\n") + `
    - id: read
      includeWhen: ["${has(schema.spec.from)}"]
      externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: "${schema.spec.from}"}}
    - id: written
      includeWhen: ["${has(schema.spec.to)}"]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: "${schema.spec.to}"}}
`))
	for name, spec := range map[string]string{"calm": "{}", "dead": "{web: true}", "reader": "{from: {{ns}}-other}", "writer": "{to: {{ns}}-other}"} {
		u.Ready(u.Apply(instance("App", name, spec)))
	}
	// Other tests' definitions are in the cluster too, and decide the exit code.
	mine := func(flags string) (lines []string) {
		result := harness.Exec(t, u.command("validate --live"+flags))
		require.Empty(t, result.Stderr)
		for line := range strings.Lines(strings.ReplaceAll(result.Stdout, u.Namespace, "NS")) {
			if strings.HasPrefix(line, "rgd/NS") || strings.HasPrefix(line, "app/NS/") {
				lines = append(lines, line)
			}
		}
		return lines
	}
	found := mine("")
	require.Len(t, found, 4, found)
	assert.Regexp(t, `^rgd/NS: warning: resource disk is a PersistentVolumeClaim, .*\(4 instances\)`, found[0])
	assert.Regexp(t, `^app/NS/dead: warning: it will be IN_PROGRESS, and no longer ACTIVE: web: `, found[1])
	assert.Regexp(t, `^app/NS/reader: warning: it will fail: read: .*kubectl annotate`, found[2])
	assert.Regexp(t, `^app/NS/writer: warning: its input leads into namespace NS-other`, found[3])
	assert.Empty(t, mine(" --default-readiness=Exists --default-cross-namespace=Allow --default-deletion-policy=Delete"))
}

func TestAnAcceptedSpecCanBeComparedThoughANewOneWouldBeRefused(t *testing.T) {
	u := newUser(t)
	// No controller has this shard, so the definition stands as kro leaves one that it serves without revisions.
	weak := u.edited(vault, "{name: {{ns}}}", "{name: {{ns}}, labels: {weft.kro.run/shard: nobody}}") + `    - id: login
      template: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: "${random.seededString(9, schema.metadata.uid)}"}}
`
	rgd := u.Apply(weak)
	u.PatchStatus(rgd, "state: Active")
	assert.Contains(t, u.weft(0, "diff "+u.file(weak)).Stdout, "No changes")
	assert.Contains(t, u.weft(1, "diff "+u.file(u.edited(weak, "1Gi", "2Gi"))).Stderr, "weak-secret")

	u.PatchStatus(rgd, "state: Inactive")
	assert.Contains(t, harness.Exec(t, u.command("validate --live")).Stdout, "rgd/"+u.Namespace+": warning: it is Inactive")
}

func TestDiffShowsWhatGoesWithANestedInstance(t *testing.T) {
	u := newUser(t)
	u.Active(u.Apply(gate))
	u.Active(u.Apply(house))
	u.unlock("front", "left", "right")
	u.Ready(u.Apply(instance("House", "home", "{open: true}")))
	before, _, _ := strings.Cut(house, "    - id: front")
	_, after, _ := strings.Cut(house, "    - id: sides")
	withoutFront := before + "    - id: sides" + after
	assert.Contains(t, u.weft(1, "diff "+u.file(withoutFront)).Stdout, "  delete lamp (ConfigMap)\n    in Gate NS/front: front-lamp\n")
}
