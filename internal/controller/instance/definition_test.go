package instance

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

func annotated(t *testing.T, shown int64, annotations map[string]string) *kube.Object {
	t.Helper()
	data, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": annotations}, "status": api.InstanceStatus{Graph: &api.GraphStatus{Revision: shown}}})
	require.NoError(t, err)
	object, err := kube.Codec.Object(data)
	require.NoError(t, err)
	return object
}

func TestRevisionOf(t *testing.T) {
	definition := &Definition{Name: "app", Complete: 2, Revisions: map[int64]Revision{
		1: {Number: 1, Hash: "one", Account: "admin"},
		2: {Number: 2, Hash: "two", Account: "tenant"},
		3: {Number: 3, Hash: "three", Account: "next"},
	}}
	assigned := func(number int64, hash string) string {
		return rollout.Assignment{Revision: number, Hash: hash}.String()
	}
	for name, c := range map[string]struct {
		pin, assignment string
		number          int64
		account         string
	}{
		"a new instance starts on the complete one":  {"", "", 2, "tenant"},
		"a rollout moves it":                         {"", assigned(3, "three"), 3, "next"},
		"an overtaken assignment means nothing":      {"", assigned(1, "one"), 2, "tenant"},
		"nor does one from before a restore":         {"", assigned(3, "other"), 2, "tenant"},
		"nor one to a revision that does not exist":  {"", assigned(9, ""), 2, "tenant"},
		"nor one that cannot be read":                {"", "{", 2, "tenant"},
		"a pin overrules a rollout":                  {" 2 ", assigned(3, "three"), 2, "tenant"},
		"a pin gives back no rights that were taken": {"1", "", 1, "tenant"},
	} {
		t.Run(name, func(t *testing.T) {
			revision, err := definition.RevisionOf(annotated(t, 0, map[string]string{api.AnnotationRevision: c.pin, rollout.Annotation: c.assignment}))
			require.NoError(t, err)
			assert.Equal(t, c.number, revision.Number)
			assert.Equal(t, c.account, revision.Account)
		})
	}
	for _, pin := range []string{"9", "0", "latest"} {
		_, err := definition.RevisionOf(annotated(t, 0, map[string]string{api.AnnotationRevision: pin}))
		assert.ErrorContains(t, err, `pins revision "`+pin+`", which does not exist; remove it, or choose from revisions 1, 2, 3`)
	}
}

func TestRevisionOfAnInstanceThatLostItsAnnotations(t *testing.T) {
	definition := &Definition{Complete: 2, Revisions: map[int64]Revision{1: {Number: 1}, 2: {Number: 2}, 3: {Number: 3}, 4: {Number: 4}}}
	moved := func(number int64) string {
		return rollout.Assignment{Revision: number, Since: time.Unix(1, 0)}.String()
	}
	for name, c := range map[string]struct {
		shown           int64
		pin, assignment string
		number          int64
		lost            bool
	}{
		"it stays where its status shows it":    {3, "", "", 3, true},
		"also with an older annotation":         {4, "", moved(3), 4, true},
		"a move that it has not made yet wins":  {3, "", moved(4), 4, false},
		"an old status holds nothing back":      {1, "", "", 2, false},
		"nor does a revision that is gone":      {9, "", "", 2, false},
		"a pin is not taken for a move":         {3, "3", "", 3, false},
		"nor is one that has just been removed": {3, "", rollout.Assignment{Pin: 3}.String(), 2, false},
	} {
		instance := annotated(t, c.shown, map[string]string{api.AnnotationRevision: c.pin, rollout.Annotation: c.assignment})
		revision, err := definition.RevisionOf(instance)
		require.NoError(t, err)
		assert.Equal(t, c.number, revision.Number, name)
		assert.Equal(t, c.lost, definition.AssignmentOf(instance).Lost(), name)
	}
}
