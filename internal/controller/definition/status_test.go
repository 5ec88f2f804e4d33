package definition

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"example.com/weft/cel"
	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

var errCause = errors.New("the cause")

func healthy() findings { return findings{newest: 2, lastIssued: 2, current: true, serving: true} }

func judged(t *testing.T, rgd *api.ResourceGraphDefinition) kstatus.Status {
	t.Helper()
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(rgd)
	require.NoError(t, err)
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: object})
	require.NoError(t, err)
	return result.Status
}

func TestStatusGivesKstatusTheRightVerdict(t *testing.T) {
	const active, inactive = api.DefinitionActive, api.DefinitionInactive
	rolling := func(state api.RolloutState, revision int64) func(*findings) {
		return func(f *findings) {
			f.rollingOut, f.rollout = true, &api.RolloutStatus{State: state, Revision: revision}
		}
	}
	for name, c := range map[string]struct {
		change  func(*findings)
		state   api.DefinitionState
		verdict kstatus.Status
	}{
		"served":                            {func(*findings) {}, active, kstatus.CurrentStatus},
		"with warnings":                     {func(f *findings) { f.compiled.warnings = []string{"hm"} }, active, kstatus.CurrentStatus},
		"invalid":                           {func(f *findings) { f.verdict.invalid = errCause }, inactive, kstatus.FailedStatus},
		"refused":                           {func(f *findings) { f.verdict.refused = errCause }, inactive, kstatus.FailedStatus},
		"a request failed":                  {func(f *findings) { f.verdict = verdict{refused: errCause, passing: true} }, inactive, kstatus.InProgressStatus},
		"revisions are being restored":      {func(f *findings) { f.verdict.unissued = awaitingRevisions("app", graph.Kind{}, []int64{1}) }, inactive, kstatus.InProgressStatus},
		"the CRD is not served yet":         {func(f *findings) { f.unservedCRD = "apps.kro.run" }, inactive, kstatus.InProgressStatus},
		"instances are being listed":        {func(f *findings) { f.listErr = dynamiccontroller.ErrSyncing }, inactive, kstatus.InProgressStatus},
		"rolling out":                       {rolling(api.RolloutProgressing, 2), active, kstatus.InProgressStatus},
		"halted":                            {rolling(api.RolloutHalted, 2), active, kstatus.FailedStatus},
		"the halt was an earlier rollout's": {rolling(api.RolloutHalted, 1), active, kstatus.InProgressStatus},
		"paused":                            {rolling(api.RolloutPaused, 2), active, kstatus.CurrentStatus},
		"waiting for a window":              {rolling(api.RolloutWaiting, 2), active, kstatus.CurrentStatus},
	} {
		t.Run(name, func(t *testing.T) {
			rgd, found := release(2), healthy()
			c.change(&found)
			rgd.Status, _ = statusFor(rgd, found, 4096, noon)
			assert.Equal(t, c.state, rgd.Status.State)
			assert.Equal(t, c.verdict, judged(t, rgd))

			again, _ := statusFor(rgd, found, 4096, noon.Add(time.Hour))
			assert.Equal(t, rgd.Status, again, "the same findings need no write")
			rgd.Generation++
			assert.Equal(t, kstatus.InProgressStatus, judged(t, rgd), "an edit that has not been seen")
		})
	}
}

func TestMissingKindStallsOnlyWhenItStaysAway(t *testing.T) {
	rgd, found := release(1), healthy()
	found.verdict.invalid, found.compiled.kinds = errCause, map[schema.GroupVersionKind]*cel.Schema{{Kind: "Widget"}: nil}
	var recheck time.Duration
	rgd.Status, recheck = statusFor(rgd, found, 4096, noon)
	assert.Equal(t, kstatus.InProgressStatus, judged(t, rgd))
	rgd.Status, recheck = statusFor(rgd, found, 4096, noon.Add(recheck))
	assert.Equal(t, kstatus.FailedStatus, judged(t, rgd))
	assert.Zero(t, recheck)
}

func TestEventsTellOnlyWhatIsNew(t *testing.T) {
	warned := func(warnings ...string) func(*findings) { return func(f *findings) { f.compiled.warnings = warnings } }
	invalid := func(f *findings) { f.verdict.invalid = errCause }
	halted := func(f *findings) {
		f.rollout = &api.RolloutStatus{State: api.RolloutHalted, Revision: 2, Message: "a broke"}
	}
	for name, c := range map[string]struct {
		before, after func(*findings)
		want          []event
	}{
		"a refusal":             {warned(), invalid, []event{{"Warning", api.ReasonInvalidGraph, "the cause"}}},
		"the same refusal":      {invalid, invalid, nil},
		"a warning":             {warned(), warned("a"), []event{{"Warning", "LikelyMistake", "a"}}},
		"one more":              {warned("a"), warned("a", "b"), []event{{"Warning", "LikelyMistake", "b (and 1 more in status.warnings)"}}},
		"one fewer":             {warned("a", "b"), warned("b"), nil},
		"a halt":                {warned(), halted, []event{{"Warning", "RolloutHalted", "a broke"}}},
		"a halt that continues": {halted, halted, nil},
	} {
		before, after := healthy(), healthy()
		c.before(&before)
		c.after(&after)
		was, _ := statusFor(release(2), before, 4096, noon)
		is, _ := statusFor(release(2), after, 4096, noon)
		assert.Equal(t, c.want, eventsFor(was, is), name)
	}
}
