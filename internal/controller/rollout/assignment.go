package rollout

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Annotation holds an instance's Assignment. It is metadata, not status, so
// that a restore keeps it.
const Annotation = kube.InternalPrefix + "rollout"

// Assignment moves an instance to a revision that is not complete yet. Once
// that or a later revision is complete it means nothing, so it is never removed.
type Assignment struct {
	Revision int64 `json:"revision"`
	// Hash tells the revision from one of the same number, as after a restore without revisions.
	Hash  string    `json:"hash"`
	Since time.Time `json:"since"`
	// WasReady says that the instance was Ready on the last complete revision.
	WasReady bool `json:"wasReady"`
	// Pin is the last unfinished revision that the instance was pinned to. Its
	// status shows that revision too, which must not be taken for a move once the pin is gone.
	Pin int64 `json:"pin,omitempty"`
}

// Lost reports whether the assignment was inferred from the instance's status,
// because the annotation was dropped. The controller writes such a one back.
func (a Assignment) Lost() bool { return a.Revision != 0 && a.Since.IsZero() }

// String returns the assignment as it is stored.
func (a Assignment) String() string {
	data, _ := json.Marshal(a) // it holds nothing that can fail
	return string(data)
}

// Recorded returns what an instance's annotation says, or the zero Assignment.
func Recorded(instance *kube.Object) Assignment {
	var assignment Assignment
	if text := instance.Annotation(Annotation); text == "" || json.Unmarshal([]byte(text), &assignment) != nil {
		return Assignment{}
	}
	return assignment
}

// Pin returns the revision that an instance is pinned to. It is 0 for a pin that is no number.
func Pin(instance *kube.Object) (revision int64, pinned bool) {
	text := strings.TrimSpace(instance.Annotation(api.AnnotationRevision))
	if text == "" {
		return 0, false
	}
	revision, _ = strconv.ParseInt(text, 10, 64)
	return revision, true
}
