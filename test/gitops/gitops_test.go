// Package gitops checks how Flux and Argo CD judge real instances.
package gitops

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	"example.com/weft/test/internal/harness"
)

var cluster = &harness.Cluster{}

func TestMain(m *testing.M) { os.Exit(cluster.Run(m)) }

const definition = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: app}
spec:
  schema: {apiVersion: v1, kind: App, spec: {key: string, state: string}}
  resources:
    - id: config
      readyWhen: ['${config.data.state == "up"}']
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: app, labels: {key: "${schema.spec.key}"}}
        data: {state: "${schema.spec.state}"}
`

// argoHealth runs the script in docs/gitops.md, on the interpreter that Argo CD
// uses and with as few libraries as it opens.
func argoHealth(t *testing.T, obj *unstructured.Unstructured) string {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "gitops.md"))
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```yaml\n(apiVersion: v1\nkind: ConfigMap.*?)```").FindSubmatch(page)
	require.NotNil(t, block)
	var settings corev1.ConfigMap
	require.NoError(t, yaml.UnmarshalStrict(block[1], &settings))
	var scripts map[string]map[string]string
	require.NoError(t, yaml.Unmarshal([]byte(settings.Data["resource.customizations"]), &scripts))

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	state.Pop(lua.OpenBase(state))
	state.SetGlobal("obj", toLua(state, obj.Object))
	require.NoError(t, state.DoString(scripts["kro.run/*"]["health.lua"]))
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			table.RawSetString(key, toLua(state, field))
		}
	case []any:
		for _, item := range v {
			table.Append(toLua(state, item))
		}
	case string:
		return lua.LString(v)
	case int64:
		return lua.LNumber(v)
	case bool:
		return lua.LBool(v)
	default:
		return lua.LNil
	}
	return table
}

// judgeFor returns a check of what Flux and Argo CD make of an object.
func judgeFor(t *testing.T) func(moment string, obj *unstructured.Unstructured, flux status.Status, argo string) {
	return func(moment string, obj *unstructured.Unstructured, flux status.Status, argo string) {
		t.Helper()
		result, err := status.Compute(obj)
		require.NoError(t, err)
		require.Equal(t, flux, result.Status, "%s: %v", moment, obj.Object["status"])
		require.Equal(t, argo, argoHealth(t, obj), "%s: %v", moment, obj.Object["status"])
	}
}

func TestVerdictsThroughAnInstancesLife(t *testing.T) {
	e := cluster.Test(t)
	judge := judgeFor(t)
	controller := e.StartController()
	rgd := e.Apply(definition)
	judge("an Active definition", e.Active(rgd), status.CurrentStatus, "Healthy")

	e.Must(controller.Stop())
	app := e.Apply(`{apiVersion: kro.run/v1, kind: App, metadata: {name: app}, spec: {key: a, state: down}}`)
	judge("not yet seen by the controller", e.Get(app), status.InProgressStatus, "Progressing")
	e.Must(controller.Start())
	judge("waiting", e.Condition(app, "Ready", "False", "config"), status.InProgressStatus, "Progressing")
	e.Patch(app, `spec: {state: up}`)
	judge("ready", e.Ready(app), status.CurrentStatus, "Healthy")

	e.Must(controller.Stop())
	e.Patch(app, `spec: {key: not a label value}`)
	judge("changed, with Ready left from before", e.Get(app), status.InProgressStatus, "Progressing")
	e.Must(controller.Start())
	judge("refused by the API server", e.Eventually(app, `status: {state: ERROR}`), status.FailedStatus, "Degraded")
	e.Patch(app, `spec: {key: b}`)
	judge("mended", e.Ready(app), status.CurrentStatus, "Healthy")

	e.Patch(rgd, `spec: {schema: {status: {x: "${nothing.here}"}}}`)
	judge("a refused definition", e.Condition(rgd, "Ready", "False", "nothing"), status.FailedStatus, "Degraded")

	e.Must(controller.Stop())
	e.Delete(app)
	judge("being deleted", e.Get(app), status.TerminatingStatus, "Progressing")
}

func TestVerdictsThroughADefinitionsLife(t *testing.T) {
	e := cluster.Test(t)
	judge := judgeFor(t)
	controller := e.StartController()
	e.Must(controller.Stop())
	fleet := strings.NewReplacer("{name: app}", "{name: fleet}", "kind: App", "kind: Fleet", "name: app,", "name: fleet,", "\nspec:", "\nspec:\n  rollout: {}").Replace(definition)
	rgd := e.Apply(fleet)
	judge("with no status yet", e.Get(rgd), status.InProgressStatus, "Progressing")
	e.Must(controller.Start())
	e.Active(rgd)
	e.Ready(e.Apply(`{apiVersion: kro.run/v1, kind: Fleet, metadata: {name: one}, spec: {key: a, state: up}}`))
	revision := e.Eventually(e.Ref("internal.kro.run/v1alpha1", "GraphRevision", "fleet-r00001"), `status: {observedGeneration: 1}`)
	judge("a revision", revision, status.CurrentStatus, "Healthy")

	e.Must(controller.Stop())
	e.Apply(strings.Replace(fleet, `"up"`, `"never"`, 1))
	judge("edited, with Ready left from before", e.Get(rgd), status.InProgressStatus, "Progressing")
	e.Must(controller.Start())
	judge("rolling out", e.Eventually(rgd, `status: {rollout: {revision: 2, inFlight: 1}}`), status.InProgressStatus, "Progressing")
	e.Patch(rgd, `spec: {rollout: {paused: true}}`)
	judge("paused", e.Eventually(rgd, `status: {rollout: {state: Paused}}`), status.CurrentStatus, "Healthy")
	e.Patch(rgd, `spec: {rollout: {paused: null, progressDeadline: 1ms}}`)
	judge("halted", e.Eventually(rgd, `status: {rollout: {state: Halted}}`), status.FailedStatus, "Degraded")
	e.Apply(fleet)
	judge("undone", e.Eventually(rgd, `status: {rollout: {state: Complete, revision: 3}}`), status.CurrentStatus, "Healthy")
	e.Apply(strings.Replace(fleet, "key: string", "key: string | enum=a", 1))
	judge("refused as breaking", e.Condition(rgd, "KindReady", "False", "key"), status.FailedStatus, "Degraded")
}
