package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/kube"
)

func TestStaleStatusOfAChild(t *testing.T) {
	for status, stale := range map[string]bool{
		`{}`:                                        false,
		`{"observedGeneration":1}`:                  true,
		`{"observedGeneration":2}`:                  false,
		`{"observedGeneration":"abc"}`:              false,
		`{"conditions":[{}]}`:                       false,
		`{"conditions":[{"observedGeneration":1}]}`: true,
		`{"conditions":[{"observedGeneration":2},{"observedGeneration":1}]}`: false,
	} {
		object, err := kube.Codec.Object([]byte(`{"metadata":{"generation":2},"status":` + status + `}`))
		require.NoError(t, err)
		assert.Equal(t, stale, hasStaleStatus(object), status)
	}
}

var (
	noon     = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	oneChild = objectKey{cluster: "a"}
	byArgo   = writeCause{repair: true, rival: "argocd"}
)

func TestAFightIsSlowedDownReportedAndForgotten(t *testing.T) {
	memory, now := &Memory{}, noon
	for range byArgo.free() {
		require.NoError(t, memory.countWrite(oneChild, "ConfigMap app", byArgo, now))
		require.NoError(t, memory.stillSlowed(oneChild, "ConfigMap app", now))
	}
	var slowed *slowedError
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 30, 30, 30, 30, 30, 30} {
		require.ErrorAs(t, memory.countWrite(oneChild, "ConfigMap app", byArgo, now), &slowed)
		require.Equal(t, seconds*time.Second, slowed.wait)
		now = now.Add(slowed.wait)
		require.NoError(t, memory.countWrite(oneChild, "ConfigMap app", byArgo, now))
		require.ErrorAs(t, memory.stillSlowed(oneChild, "ConfigMap app", now), &slowed, "the report does not come and go with each repair")
	}
	assert.ErrorContains(t, slowed, `field manager "argocd" keeps changing ConfigMap app`)
	assert.NoError(t, memory.countWrite(objectKey{cluster: "b"}, "a bystander", byArgo, now))

	now = now.Add(slowed.wait)
	assert.NoError(t, memory.stillSlowed(oneChild, "ConfigMap app", now))
	assert.NoError(t, memory.countWrite(oneChild, "ConfigMap app", byArgo, now))
}

func TestWhichWritesAreSlowed(t *testing.T) {
	for name, c := range map[string]struct {
		pause  time.Duration
		cause  func(n int) writeCause
		slowed bool
	}{
		"not occasional repairs":          {11 * time.Second, func(int) writeCause { return byArgo }, false},
		"not a storm of edits":            {0, func(n int) writeCause { return writeCause{edition: edition{generation: int64(n)}} }, false},
		"not a source that changes often": {2 * time.Second, func(int) writeCause { return writeCause{edition: edition{generation: 1}} }, false},
		"a rendering that feeds itself":   {0, func(int) writeCause { return writeCause{edition: edition{generation: 1}} }, true},
	} {
		t.Run(name, func(t *testing.T) {
			memory, now := &Memory{}, noon
			var err error
			for n := 0; n < 100 && err == nil; n++ {
				now = now.Add(c.pause)
				err = memory.countWrite(oneChild, "ConfigMap app", c.cause(n), now)
			}
			assert.Equal(t, c.slowed, err != nil, err)
		})
	}
}

func TestAQuietChildCostsNoMemory(t *testing.T) {
	memory := &Memory{}
	require.NoError(t, memory.countWrite(oneChild, "ConfigMap app", writeCause{edition: edition{generation: 1}}, noon))
	memory.forgetAllBut(func(objectKey) bool { return true }, edition{}, noon.Add(time.Minute))
	assert.Empty(t, memory.notes)
}

func TestNestingIsBounded(t *testing.T) {
	nesting := &Nesting{MaxDepth: 2, MaxDescendants: 2}
	assert.ErrorContains(t, nesting.admit(position{"root", 3}, "a"), "--max-instance-depth")
	require.NoError(t, nesting.admit(position{"root", 1}, "a"))
	require.NoError(t, nesting.admit(position{"root", 2}, "b"))
	assert.NoError(t, nesting.admit(position{"root", 2}, "b"), "a retry does not count twice")
	assert.ErrorContains(t, nesting.admit(position{"root", 1}, "c"), "--max-instance-descendants")
	assert.NoError(t, nesting.admit(position{"other", 1}, "c"))
}

func TestCountOfAnUnwantedChildLastsUntilAnEdit(t *testing.T) {
	var memory Memory
	unwanted, first := func(objectKey) bool { return false }, edition{generation: 1}
	require.NoError(t, memory.countWrite(oneChild, "ConfigMap app", writeCause{repair: true, edition: first}, noon))
	memory.forgetAllBut(unwanted, first, noon)
	assert.Len(t, memory.notes, 1)
	memory.forgetAllBut(unwanted, edition{generation: 2}, noon)
	assert.Empty(t, memory.notes)
}
