package rollout_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"example.com/weft/internal/controller/rollout"
	"example.com/weft/pkg/api"
)

// The plans here bring revision 3 over revision 1. Revision 2 was halted.
const complete, halted, target = 1, 2, 3

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// traits change an instance that is Ready on the complete revision.
var traits = map[string]func(*rollout.Instance){
	"canary":      func(i *rollout.Instance) { i.Labels = map[string]string{"tier": "canary"} },
	"pinned":      func(i *rollout.Instance) { i.Pinned = true },
	"deleting":    func(i *rollout.Instance) { i.Deleting = true },
	"unready":     func(i *rollout.Instance) { i.Progress.Ready, i.Progress.Message = false, "app: no Pods" },
	"failed":      func(i *rollout.Instance) { i.Progress.Ready, i.Progress.Failed = false, true },
	"unconfirmed": func(i *rollout.Instance) { i.Progress.Ready, i.Progress.Unconfirmed = false, true },
	"stale":       func(i *rollout.Instance) { i.Progress.Stale = true },
	"edited":      func(i *rollout.Instance) { i.Generation++ },
	"unseen":      func(i *rollout.Instance) { i.Progress = nil },
	"moved":       func(i *rollout.Instance) { assign(i, target) },
	"halted":      func(i *rollout.Instance) { assign(i, halted) },
	"enRoute":     func(i *rollout.Instance) { i.Progress.Revision = complete },
	"longAgo":     func(i *rollout.Instance) { i.Assignment.Since = noon.Add(-time.Hour) },
	"wasSick":     func(i *rollout.Instance) { i.Assignment.WasReady = false },
	"justFell":    func(i *rollout.Instance) { i.Progress.LastReady = noon.Add(-2 * time.Minute) },
}

func assign(i *rollout.Instance, revision int64) {
	i.Assignment = rollout.Assignment{Revision: revision, Since: noon.Add(-time.Minute), WasReady: true}
	i.Progress.Revision = revision
}

// plan takes instances as "name:trait:trait".
func plan(t *testing.T, specText, fleet string) (next rollout.Plan, moved string) {
	t.Helper()
	return planFor(t, rollout.Target{}, specText, fleet)
}

func planFor(t *testing.T, to rollout.Target, specText, fleet string) (next rollout.Plan, moved string) {
	t.Helper()
	to.Revision, to.Complete = target, complete
	spec := &api.Rollout{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(specText), spec))
	var instances []rollout.Instance
	for text := range strings.FieldsSeq(fleet) {
		words := strings.Split(text, ":")
		instance := rollout.Instance{Namespace: "ns", Name: words[0], Progress: &rollout.Progress{Revision: complete, Ready: true}}
		for _, word := range words[1:] {
			traits[word](&instance)
		}
		instances = append(instances, instance)
	}
	next = rollout.Next(spec, to, instances, noon)
	for _, move := range next.Moves {
		moved += instances[move.Index].Name
	}
	return next, moved
}

func TestNext(t *testing.T) {
	const (
		one, two    = `maxInFlight: 1`, `maxInFlight: 2`
		staged      = `{maxInFlight: 2, stages: [{selector: {matchLabels: {tier: canary}}}]}`
		closed      = `{maxInFlight: 2, windows: [{cron: "0 2 * * *", duration: 1h}]}`
		progressing = api.RolloutProgressing
	)
	for name, c := range map[string]struct {
		spec, fleet string
		state       api.RolloutState
		moved       string
	}{
		"in order of name":                        {two, "c b a", progressing, "ab"},
		"a percentage rounds down":                {`maxInFlight: 50%`, "a b c d e", progressing, "ab"},
		"but never to nothing":                    {`{}`, "a b", progressing, "a"},
		"one that is Ready frees its slot":        {two, "a:moved b:moved:unready c d", progressing, "c"},
		"not by the old revision's verdict":       {one, "a:moved:enRoute b", progressing, ""},
		"nor by its children's old status":        {one, "a:moved:stale b", progressing, ""},
		"nor by an earlier spec's verdict":        {one, "a:moved:edited b", progressing, ""},
		"a stage goes alone":                      {staged, "a b z:canary", progressing, "z"},
		"and finishes before the rest":            {staged, "a b z:canary:moved:unready", progressing, ""},
		"which then follows":                      {staged, "a b z:canary:moved", progressing, "ab"},
		"an empty stage is skipped":               {staged, "a", progressing, "a"},
		"those that can show a fault go first":    {one, "a:unready b", progressing, "b"},
		"one that was not Ready blocks nothing":   {one, "a:moved:wasSick:unready:longAgo b", progressing, "b"},
		"an overdue instance halts":               {two, "a:moved:unready:longAgo b", api.RolloutHalted, ""},
		"so does a child that never reports":      {two, "a:moved:stale:longAgo b", api.RolloutHalted, ""},
		"a later failure has its own deadline":    {two, "a:moved:unready:longAgo:justFell b", progressing, "b"},
		"the deadline can be set":                 {`progressDeadline: 1m`, "a:moved:unready b", api.RolloutHalted, ""},
		"a failure halts at once":                 {two, "a:moved:failed b", api.RolloutHalted, ""},
		"unless it was not Ready before":          {two, "a:moved:wasSick:failed b", progressing, "b"},
		"or it is the earlier revision's":         {two, "a:moved:failed:enRoute b", progressing, "b"},
		"or that of a child's earlier spec":       {two, "a:moved:failed:stale b", progressing, "b"},
		"a deletion to confirm halts":             {two, "a:moved:unconfirmed b", api.RolloutHalted, ""},
		"also if it was not Ready before":         {two, "a:moved:wasSick:unconfirmed b", api.RolloutHalted, ""},
		"but not before its move":                 {one, "a:unconfirmed b", progressing, "b"},
		"and an undo reaches it first":            {one, "a z:halted:wasSick:unconfirmed", progressing, "z"},
		"a closed window moves nothing":           {closed, "a:moved:unready b", api.RolloutWaiting, ""},
		"and hides no halt either":                {closed, "a:moved:unready:longAgo b", api.RolloutHalted, ""},
		"those in flight finish outside it":       {closed, "a:moved:unready", progressing, ""},
		"and complete the rollout":                {closed, "a:moved", api.RolloutComplete, ""},
		"a pause moves nothing":                   {`paused: true`, "a", api.RolloutPaused, ""},
		"and hides no halt":                       {`paused: true`, "a:moved:unready:longAgo b", api.RolloutHalted, ""},
		"the broken go first, whatever the stage": {staged, "a:canary b:canary z:halted:unready", progressing, "za"},
		"and count against the limit":             {one, "a y:halted:unready z:halted:unready", progressing, "y"},
		"a restart waits for every verdict":       {two, "a b:unseen", progressing, ""},
		"and takes none for a failure":            {two, "a:moved:longAgo:unseen b", progressing, ""},
		"a pinned instance is left out":           {one, "a:pinned:unseen b:moved", api.RolloutComplete, ""},
		"the last one must be Ready too":          {one, "a:moved b:moved:unready", progressing, ""},
		"one that is being deleted is left out":   {one, "a:deleting:unseen b:moved", api.RolloutComplete, ""},
		"but a pause keeps it on its revision":    {`paused: true`, "a:deleting", api.RolloutPaused, ""},
		"and so does a closed window":             {closed, "a:deleting b:moved", api.RolloutWaiting, ""},
		"unless it has been moved":                {closed, "a:deleting:moved", api.RolloutComplete, ""},
		"no instances":                            {one, "", api.RolloutComplete, ""},
		"a bad selector moves nothing":            {`stages: [{selector: {matchExpressions: [{key: a, operator: Near}]}}]`, "a", api.RolloutHalted, ""},
	} {
		t.Run(name, func(t *testing.T) {
			next, moved := plan(t, c.spec, c.fleet)
			assert.Equal(t, c.state, next.Status.State)
			assert.Equal(t, c.moved, moved)
			assert.Equal(t, c.state == api.RolloutComplete, next.Status.CompleteRevision == target)
		})
	}
}

func TestARestoredRolloutIsCareful(t *testing.T) {
	for _, fleet := range []string{"", "a", "a:moved"} {
		next, moved := planFor(t, rollout.Target{Restored: true, Held: "more will come"}, `{}`, fleet)
		assert.Equal(t, api.RolloutHalted, next.Status.State, fleet)
		assert.Empty(t, moved)
	}
	next, _ := planFor(t, rollout.Target{Restored: true}, `{}`, "a:unready")
	require.Len(t, next.Moves, 1)
	assert.True(t, next.Moves[0].Assignment.WasReady, "it may be unready only because its children are not back")
}

func TestAHaltNamesItsCause(t *testing.T) {
	next, _ := plan(t, `{}`, "b:moved:unready:longAgo a:moved:unready:longAgo c:moved d:pinned e")
	assert.Equal(t, api.RolloutStatus{
		State: api.RolloutHalted, Revision: target, CompleteRevision: complete, Total: 5, Updated: 3, Ready: 1, InFlight: 2, Pinned: 1,
		Message:  "2 of the instances on revision 3 did not become Ready within 10m0s; ns/a: app: no Pods",
		Failures: []api.RolloutFailure{{Namespace: "ns", Name: "a", Message: "app: no Pods"}, {Namespace: "ns", Name: "b", Message: "app: no Pods"}},
	}, next.Status)
}

func TestThePlanWakesForTheFirstDeadline(t *testing.T) {
	next, _ := plan(t, `maxInFlight: 3`, "a:moved:unready b:moved:unready:longAgo:justFell c")
	assert.Equal(t, noon.Add(8*time.Minute), next.Deadline)
}

func TestAMoveRemembersHealthOnTheCompleteRevision(t *testing.T) {
	for fleet, wasReady := range map[string]bool{"a": true, "a:edited": true, "a:unready": false, "a:halted:unready": true, "a:halted:wasSick": false} {
		next, _ := plan(t, `{}`, fleet)
		require.Len(t, next.Moves, 1)
		assert.Equal(t, wasReady, next.Moves[0].Assignment.WasReady, fleet)
	}
}

func TestValidateNamesTheStage(t *testing.T) {
	bad := api.Stage{Selector: metav1.LabelSelector{MatchLabels: map[string]string{"no key": "a"}}}
	assert.NoError(t, rollout.Validate(&api.Rollout{Stages: []api.Stage{{}}}))
	assert.ErrorContains(t, rollout.Validate(&api.Rollout{Stages: []api.Stage{{}, bad}}), "spec.rollout.stages[1].selector")
}
