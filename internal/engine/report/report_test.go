package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// noKinds is the catalog of definitions without resources.
type noKinds struct{ graph.Catalog }

func graphWithStatus(t *testing.T, status string) *frontend.Definition {
	t.Helper()
	rgd := &api.ResourceGraphDefinition{}
	require.NoError(t, yaml.Unmarshal([]byte(`{metadata: {name: app}, spec: {schema: {apiVersion: v1, kind: App, status: `+status+`}}}`), rgd))
	g, diagnostics := frontend.CompileDefinition(rgd, noKinds{}, graph.DefaultLimits())
	require.NotNil(t, g, "%v", diagnostics)
	return g
}

func walked(state api.InstanceState, message string, conditions ...api.Condition) *graph.Outcome {
	return &graph.Outcome{State: state, Message: message, Conditions: conditions}
}

func own(incomplete bool, conditions ...api.Condition) *graph.Outcome {
	return &graph.Outcome{State: api.InstanceActive, OwnConditions: true, ConditionsIncomplete: incomplete, Conditions: conditions}
}

func problem(state api.InstanceState, reason, message string) *report.Problem {
	return &report.Problem{Condition: api.ConditionResourcesReady, Reason: reason, Message: message, State: state}
}

// summary leaves out the built-in conditions that only say that all is well.
func summary(status map[string]any) string {
	read := report.Read(status)
	words := []string{string(read.State)}
	for _, c := range read.Conditions {
		if c.Reason != api.ReasonManaged && c.Reason != api.ReasonResolved && c.Reason != api.ReasonAllResourcesReady {
			words = append(words, strings.TrimSuffix(fmt.Sprintf("%s=%s:%s", c.Type, c.Status, c.Message), ":"))
		}
	}
	return strings.Join(words, " ")
}

func TestStateAndConditions(t *testing.T) {
	ready, waiting, failed := walked(api.InstanceActive, ""), walked(api.InstanceInProgress, "wait"), walked(api.InstanceError, "fail")
	up, synced := report.True("Ready", "Up", ""), report.True("Synced", "Up", "")
	unresolved := &report.Problem{Condition: api.ConditionGraphResolved, Reason: api.ReasonResolutionFailed, Message: "pin", State: api.InstanceError}
	for name, c := range map[string]struct {
		earlier, outcome *graph.Outcome
		problem          *report.Problem
		want             string
	}{
		"ready, with no trace of a failure": {failed, ready, nil, "ACTIVE Ready=True"},
		"waiting is not stalled":            {ready, waiting, nil, "IN_PROGRESS ResourcesReady=False:wait Ready=False:wait"},
		"a failure is":                      {ready, failed, nil, "ERROR ResourcesReady=False:fail Stalled=True:fail Ready=False:fail"},
		"a problem spoils a good walk":      {ready, ready, problem(api.InstanceInProgress, "R", "held"), "IN_PROGRESS ResourcesReady=False:held Ready=False:held"},
		"a failure goes before a wait":      {ready, failed, problem(api.InstanceInProgress, "R", "held"), "ERROR ResourcesReady=False:fail Stalled=True:fail Ready=False:fail"},
		"no graph, no word on resources":    {ready, nil, unresolved, "ERROR GraphResolved=False:pin ResourcesReady=Unknown Stalled=True:pin Ready=False:pin"},
		"suspension keeps the state":        {failed, nil, problem("", api.ReasonSuspended, "off"), "ERROR ResourcesReady=False:off Ready=False:off"},
		"deletion is unknown":               {ready, nil, problem(api.InstanceDeleting, api.ReasonUnderDeletion, "db"), "DELETING ResourcesReady=Unknown:db Ready=Unknown:db"},
		"ours win over forwarded ones": {
			ready, walked(api.InstanceInProgress, "wait", up, synced), nil, "IN_PROGRESS Synced=True ResourcesReady=False:wait Ready=False:wait",
		},
		"the author's replace ours":             {failed, own(false, synced), nil, "ACTIVE Synced=True"},
		"a pending one of theirs stays":         {own(false, up, synced), own(true, synced), nil, "ACTIVE Synced=True Ready=True"},
		"a dropped one goes":                    {own(false, up, synced), own(false, synced), nil, "ACTIVE Synced=True"},
		"our old Ready is not taken for theirs": {ready, own(true, synced), nil, "ACTIVE Synced=True"},
		"a problem stands beside theirs":        {ready, own(false, synced), problem(api.InstanceError, "R", "prune"), "ERROR Synced=True ResourcesReady=False:prune Stalled=True:prune"},
		"and so does deletion":                  {own(false, synced), nil, problem(api.InstanceDeleting, api.ReasonUnderDeletion, "db"), "DELETING Synced=True ResourcesReady=Unknown:db"},
		"their Ready does not outlive the graph": {
			own(false, up), nil, unresolved, "ERROR GraphResolved=False:pin ResourcesReady=Unknown Stalled=True:pin Ready=False:pin",
		},
	} {
		t.Run(name, func(t *testing.T) {
			earlier := report.Status(report.Pass{Generation: 1, Now: noon, Outcome: c.earlier}, nil)
			pass := report.Pass{Generation: 2, Now: noon.Add(time.Minute), Outcome: c.outcome, Problem: c.problem}
			status := report.Status(pass, earlier)
			assert.Equal(t, c.want, summary(status))
			pass.Now = pass.Now.Add(time.Hour)
			assert.Equal(t, status, report.Status(pass, status), "the same finding must cause no second write")
		})
	}
}

func TestTransitionTimeMovesOnlyWithTheStatus(t *testing.T) {
	var status map[string]any
	for n, step := range []struct {
		outcome *graph.Outcome
		since   time.Duration
	}{{walked(api.InstanceInProgress, "a"), 0}, {walked(api.InstanceError, "b"), 0}, {walked(api.InstanceActive, ""), 2}, {walked(api.InstanceActive, ""), 2}} {
		status = report.Status(report.Pass{Generation: int64(n + 1), Now: noon.Add(time.Duration(n) * time.Hour), Outcome: step.outcome}, status)
		ready := report.Find(report.Read(status).Conditions, api.ConditionReady)
		assert.Equal(t, noon.Add(step.since*time.Hour), ready.LastTransitionTime.UTC())
		assert.EqualValues(t, n+1, ready.ObservedGeneration)
	}
}

func TestTheAuthorsFields(t *testing.T) {
	g, outcome := graphWithStatus(t, `{url: "${schema.metadata.name}"}`), walked(api.InstanceActive, "")
	outcome.Status = map[string]any{"url": "a"}
	status := report.Status(report.Pass{Generation: 1, Revision: 4, DefinesStatus: g.DefinesStatus, Outcome: outcome}, map[string]any{"gone": true})
	assert.NotContains(t, status, "gone")
	assert.Equal(t, map[string]any{"revision": int64(4)}, status["graph"])

	suspended := report.Status(report.Pass{Generation: 2, Revision: 5, DefinesStatus: g.DefinesStatus, Problem: problem("", api.ReasonSuspended, "off")}, status)
	assert.Equal(t, "a", suspended["url"])
	assert.Equal(t, status["graph"], suspended["graph"])
	assert.Equal(t, int64(2), suspended["observedGeneration"])
}

func TestTheAuthorMayTakeOurFields(t *testing.T) {
	g, outcome := graphWithStatus(t, `{graph: "${schema.metadata.name}", observedGeneration: "${schema.metadata.name}"}`), walked(api.InstanceActive, "")
	outcome.Status = map[string]any{"graph": "theirs", "observedGeneration": "theirs"}
	status := report.Status(report.Pass{Generation: 1, DefinesStatus: g.DefinesStatus, Outcome: outcome}, nil)
	assert.Subset(t, status, outcome.Status)
	assert.Subset(t, report.Status(report.Pass{Generation: 2, Problem: problem(api.InstanceError, "R", "no graph")}, status), outcome.Status)
}

func TestEveryMessageIsCleaned(t *testing.T) {
	for _, outcome := range []*graph.Outcome{walked(api.InstanceError, "hunter2", report.False("A", "B", "hunter2")), own(false, report.False("A", "hunter2", "hunter2"))} {
		outcome.Resources = []graph.Result{{ResourceStatus: api.ResourceStatus{ID: "db", Message: "hunter2"}}}
		status := fmt.Sprint(report.Status(report.Pass{DefinesStatus: graphWithStatus(t, `{}`).DefinesStatus, Outcome: outcome, Clean: strings.NewReplacer("hunter2", "MASK").Replace}, nil))
		assert.Contains(t, status, "MASK")
		assert.NotContains(t, status, "hunter2")
	}
}

func TestManyLongMessagesStillFitAnObject(t *testing.T) {
	outcome := walked(api.InstanceError, "fail")
	for range 1000 {
		outcome.Resources = append(outcome.Resources, graph.Result{ResourceStatus: api.ResourceStatus{Message: strings.Repeat("x", 4096)}})
	}
	status := report.Status(report.Pass{DefinesStatus: graphWithStatus(t, `{}`).DefinesStatus, Outcome: outcome}, nil)
	assert.Len(t, report.Read(status).Graph.Resources, 1000)
	data, err := json.Marshal(status)
	require.NoError(t, err)
	assert.Less(t, len(data), 512<<10)
}

func TestTruncateKeepsThePlaceAndTheCause(t *testing.T) {
	message := "place: " + strings.Repeat("日本語", 50) + " cause"
	assert.Equal(t, message, report.Truncate(message, len(message)))
	for limit := 128; limit < len(message); limit++ {
		cut := report.Truncate(message, limit)
		require.LessOrEqual(t, len(cut), limit)
		require.True(t, utf8.ValidString(cut))
		require.Regexp(t, `^place: .*--max-message-length.* cause$`, cut)
	}
}
