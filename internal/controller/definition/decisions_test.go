package definition

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// release returns a definition with a rollout, whose spec differs for each number.
func release(number int64) *api.ResourceGraphDefinition {
	return &api.ResourceGraphDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "app", UID: "now", Generation: 7},
		Spec:       api.DefinitionSpec{Schema: api.Schema{APIVersion: "v1", Kind: "App"}, ServiceAccountName: fmt.Sprint("r", number), Rollout: &api.Rollout{}},
	}
}

var traits = map[string]func(*revision.GraphRevision){
	"unfinished": func(r *revision.GraphRevision) { r.Annotations[revision.AnnotationUnfinished] = "true" },
	"ofThree":    func(r *revision.GraphRevision) { r.Annotations[revision.AnnotationInstances] = "3" },
	"adopted":    func(r *revision.GraphRevision) { r.Annotations[revision.AnnotationRestored] = "true" },
	"unowned":    func(r *revision.GraphRevision) { r.OwnerReferences = nil },
	"deleting":   func(r *revision.GraphRevision) { r.DeletionTimestamp = new(metav1.NewTime(noon)) },
	"otherKind":  func(r *revision.GraphRevision) { r.Spec.Snapshot.Spec.Schema.Kind = "Other" },
}

// history takes revisions as "number:trait:trait".
func history(t *testing.T, text string) revision.History {
	t.Helper()
	var all []revision.Stored
	for item := range strings.FieldsSeq(text) {
		words := strings.Split(item, ":")
		number, err := strconv.ParseInt(words[0], 10, 64)
		require.NoError(t, err)
		r := revision.New(release(number), number)
		r.Annotations = map[string]string{}
		for _, word := range words[1:] {
			traits[word](r)
		}
		data, err := json.Marshal(r)
		require.NoError(t, err)
		object, err := kube.Codec.Object(data)
		require.NoError(t, err)
		stored, err := revision.Read(object)
		require.NoError(t, err)
		all = append(all, stored)
	}
	return revision.HistoryOf(release(0), all)
}

func TestHistory(t *testing.T) {
	for name, c := range map[string]struct {
		revisions        string
		complete, newest int64
	}{
		"none":                               {"", 0, 0},
		"in any order":                       {"3 1 2", 3, 3},
		"abandoned ones are not complete":    {"1 2:unfinished 3:unfinished", 1, 3},
		"restored ones count":                {"1:unowned 2:unowned", 2, 2},
		"so do our own that are deleted":     {"1 2:deleting", 2, 2},
		"but not those of a deleted earlier": {"1 2:unowned:deleting", 1, 1},
		"nor those of another kind":          {"1 2:otherKind", 1, 1},
	} {
		h := history(t, c.revisions)
		assert.Equal(t, []int64{c.complete, c.newest}, []int64{h.Complete(), h.Newest().Number}, name)
	}
}

func TestNextRevision(t *testing.T) {
	for name, c := range map[string]struct {
		// backedUp is the history before a restore, if there was one.
		backedUp, present string
		spec              int64
		want              string
	}{
		"the first has nothing to roll over":          {"", "", 1, "1"},
		"a later one is rolled out":                   {"", "1", 2, "2 unfinished"},
		"also over an abandoned one":                  {"", "1 2:unfinished", 3, "3 unfinished"},
		"a restored spec keeps its number":            {"4 5", "", 5, "5"},
		"and is not rolled out again":                 {"4 5", "4", 5, "5"},
		"a halted spec waits for its revisions":       {"1 2:unfinished", "", 2, "waits for [1 2]"},
		"for its own":                                 {"1 2:unfinished", "1", 2, "waits for [2]"},
		"and for the complete one":                    {"1 2:unfinished 3:unfinished", "3:unfinished 2:unfinished", 3, "waits for [1]"},
		"a corrected spec takes no restored number":   {"1 2:unfinished", "", 3, "3"},
		"nor keeps instances on an unfinished one":    {"1 2:unfinished", "2:unfinished", 3, "3"},
		"but is rolled out over what has come before": {"1 2:unfinished", "1", 3, "3 unfinished"},
	} {
		t.Run(name, func(t *testing.T) {
			rgd, earlier := release(c.spec), release(0)
			earlier.UID = "earlier"
			rgd.Annotations = map[string]string{annotationHistory: historyAnnotation(earlier, history(t, c.backedUp), "")}
			d := snapshot{rgd: rgd, hash: revision.Hash(rgd.Spec), history: history(t, c.present), backup: restoredRecord(rgd, history(t, c.present))}
			got := fmt.Sprint("waits for ", d.backup.missing(d.history))
			if d.backup.allowsIssue(d.history, d.hash) {
				next := nextRevision(d)
				if got = fmt.Sprint(next.Spec.Revision); next.Annotations[revision.AnnotationUnfinished] != "" {
					got += " unfinished"
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestADefinitionAwaitsOnlyRevisionsThatItHasLost(t *testing.T) {
	rgd := release(2)
	rgd.Annotations = map[string]string{annotationHistory: historyAnnotation(rgd, history(t, "1 2 3:unfinished"), "")}
	assert.Zero(t, restoredRecord(rgd, history(t, "2 3:unfinished")), "the record is its own")
	assert.Zero(t, restoredRecord(rgd, history(t, "3")), "the rollout has ended since")
	assert.NotZero(t, restoredRecord(rgd, history(t, "1 3:unfinished")), "the complete revision was forced out")
	rgd.UID = "restored"
	assert.Equal(t, []int64{2, 3}, restoredRecord(rgd, nil).missing(nil))
	rgd.Name = "copy"
	assert.Zero(t, restoredRecord(rgd, nil), "a copy under another name has no past")
}

func TestRestoredRolloutIsHeldUntilItsInstancesAreBack(t *testing.T) {
	for name, c := range map[string]struct {
		revisions string
		present   int
		held      bool
	}{
		"one that was never restored is not": {"1 2:unfinished:ofThree", 0, false},
		"nor a finished one":                 {"1:unowned 2:unowned", 0, false},
		"none is back":                       {"1 2:unfinished:ofThree:unowned", 0, true},
		"some are, after the adoption":       {"1 2:unfinished:ofThree:adopted", 2, true},
		"all are":                            {"1 2:unfinished:ofThree:adopted", 3, false},
		"without a count a person must say":  {"1 2:unfinished:unowned", 9, true},
	} {
		target := targetOf(snapshot{rgd: release(2), history: history(t, c.revisions)}, c.present, nil, "")
		assert.Equal(t, c.held, strings.Contains(target.Held, "weft rollout resume app"), name)
	}
}

func TestWindowsAreOverruledForOneRevision(t *testing.T) {
	for value, want := range map[string]bool{"": false, "2": false, "3": true, "3\n": true, "true": false} {
		rgd := release(3)
		rgd.Annotations = map[string]string{api.AnnotationRolloutNow: value}
		assert.Equal(t, want, targetOf(snapshot{rgd: rgd, history: history(t, "1 2 3:unfinished")}, 1, nil, "").IgnoreWindows, value)
	}
}

func TestUnusedRevisions(t *testing.T) {
	for name, c := range map[string]struct {
		revisions string
		inUse     map[int64]bool
		want      []int64
	}{
		"within the limit":                   {"1 2", map[int64]bool{}, nil},
		"beyond it":                          {"1 2 3 4", map[int64]bool{}, []int64{1, 2}},
		"not one that an instance is on":     {"1 2 3 4", map[int64]bool{1: true}, []int64{2}},
		"nor the complete one":               {"1 2:unfinished 3:unfinished 4:unfinished", map[int64]bool{}, []int64{2}},
		"none while instances are not known": {"1 2 3 4", nil, nil},
		"a deleted one, unless it is newest": {"1:deleting 2:deleting", map[int64]bool{}, []int64{1}},
	} {
		unused := unusedRevisions(history(t, c.revisions), 2, func() map[int64]bool { return c.inUse })
		assert.Equal(t, c.want, slices.Sorted(maps.Keys(unused)), name)
	}
}

func TestRepairedAssignment(t *testing.T) {
	type assignment = rollout.Assignment
	lost, moved := assignment{Revision: 2, WasReady: true}, assignment{Revision: 2, Since: noon.Add(-time.Minute)}
	for name, c := range map[string]struct {
		have, last assignment
		pin        int64
		halted     bool
		want       assignment
	}{
		"one that is there stays":       {have: moved, want: moved},
		"a lost one is put back":        {have: lost, last: moved, want: moved},
		"or else starts now":            {have: lost, want: assignment{Revision: 2, WasReady: true, Since: noon}},
		"but does not lift a halt":      {have: lost, halted: true, want: assignment{Revision: 2, WasReady: true, Since: time.Unix(0, 0).UTC()}},
		"a pin is noted and is no move": {pin: 2, want: assignment{Pin: 2}},
	} {
		assert.Equal(t, c.want, repaired(c.have, c.last, c.pin, c.halted, noon), name)
	}
}

func TestToleranceFollowsWhatWasAcceptedBefore(t *testing.T) {
	atOnce := release(1)
	atOnce.Spec.Rollout = nil
	assert.Equal(t, NoBreaking, ToleranceFor(release(3), history(t, "1 2"), false), "a new spec")
	assert.Equal(t, StatusBreaking, ToleranceFor(release(2), history(t, "1 2"), false), "the newest revision")
	assert.Equal(t, StatusBreaking, ToleranceFor(release(1), history(t, "1 2"), false), "an undo under a rollout")
	assert.Equal(t, NoBreaking, ToleranceFor(atOnce, history(t, "1 2"), false), "an undo without one")
	assert.Equal(t, StatusBreaking, ToleranceFor(release(1), nil, true), "what kro served")
}

func TestCheckKind(t *testing.T) {
	for want, edit := range map[string]func(*api.Schema){
		"plural cannot change from apps to fleet": func(s *api.Schema) { s.Plural = "fleet" },
		"makes App of kro.run/v1":                 func(s *api.Schema) { s.Group = "other.test" },
		"scope of spec.schema cannot change":      func(s *api.Schema) { s.Scope = "Cluster" },
	} {
		next := release(2)
		assert.NoError(t, CheckKind(next, frontend.InstanceKind(release(1))))
		edit(&next.Spec.Schema)
		assert.ErrorContains(t, CheckKind(next, frontend.InstanceKind(release(1))), want)
	}
}
