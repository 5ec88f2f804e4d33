package live

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

// moody is app, with an instance that waits at size 2 and fails at size 3.
func (u *user) moody() string {
	return u.edited(app, "health: good,", `health: "${schema.spec.size == 2 ? 'bad' : 'good'}", ratio: "${6 / (schema.spec.size - 3)}",`)
}

func TestStatusListsThoseInTroubleFirst(t *testing.T) {
	u := newUser(t)
	u.serve(u.moody(), "a")
	assert.Contains(t, u.weft(0, "status apps.{{ns}}.test -n {{ns}}").Stdout, "1 of 1 Ready")
	assert.Equal(t, "No instances in namespace default; -A looks in all.\n", u.weft(0, "status apps.{{ns}}.test").Stdout)

	u.Condition(u.Apply(instance("App", "b", "{size: 2}")), "Ready", "False", "^config: waiting")
	u.Eventually(u.Apply(instance("App", "c", "{size: 3}")), "status: {state: ERROR}")
	const troubled = `^INSTANCE +STATE +REVISION +CAUSE\nApp NS/c +Failed +1 +config: .*division by zero.*\nApp NS/b +Waiting +1 +config: waiting.*\n`
	assert.Regexp(t, troubled+`App NS/a +Ready +1\n\n1 of 3 Ready\n$`, u.weft(1, "status -n {{ns}}").Stdout)
	assert.Regexp(t, troubled+`\n1 of 3 Ready\n$`, u.weft(1, "status apps.{{ns}}.test -A --not-ready").Stdout)

	stalled := u.weft(1, "status apps.{{ns}}.test/c -n {{ns}} --watch --timeout 90s")
	assert.Contains(t, stalled.Stdout, "App NS/c: Failed")
	assert.Empty(t, stalled.Stderr, "it ends without giving up")

	wide := harness.Output(t, u.Command(harness.Tool(t, "kubectl"), strings.Fields(u.Expand("get apps.{{ns}}.test/b -n {{ns}} -o wide --cache-dir "+t.TempDir()))...))
	assert.Regexp(t, `AGE +REVISION +MESSAGE\nb +IN_PROGRESS +False +\S+ +1 +config: waiting`, wide)
}

// web has a Deployment, to which the API server adds many defaults.
const web = `
    - id: web
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: "${schema.metadata.name}"}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: app, image: web}]}
`

func TestFieldsThatOthersAddedAreShown(t *testing.T) {
	u := newUser(t)
	definition := u.edited(app, "    # resources\n", web[1:], "  # rollout\n", "  readiness: Exists\n")
	u.serve(definition, "a")
	const status = "status apps.{{ns}}.test/a -n {{ns}}"
	assert.NotContains(t, u.weft(0, status).Stdout, "others added")

	u.Patch(u.ConfigMap("a"), "data: {token: hunter22}")
	u.Patch(u.Ref("apps/v1", "Deployment", "a"), `{metadata: {annotations: {example.com/team: pay}}, spec: {template: {spec: {containers: [
  {name: app, image: web, env: [{name: DEBUG, value: hunter22}]}, {name: proxy, image: proxy, args: [a]}]}}}}`)
	u.Quiet()
	shown := u.weft(0, status).Stdout
	_, added, _ := strings.Cut(shown, "\nFields that others added")
	assert.Equal(t, `, which Weft leaves alone:
  ConfigMap a
    data.token, by test
  Deployment a
    metadata.annotations["example.com/team"], by test
    spec.template.spec.containers[name=app].env[name=DEBUG], by test
    spec.template.spec.containers[name=proxy], by test
`, added)

	assert.Contains(t, u.weft(0, "diff "+u.file(definition)).Stdout,
		"  others added to config (ConfigMap), and Weft leaves that alone\n      data.token, by test\n    in App NS/a: a\n")
}
