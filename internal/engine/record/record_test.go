package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

var (
	mailroom = schema.GroupVersionKind{Group: "kro.run", Version: "v1alpha1", Kind: "Mailroom"}
	owner    = apply.NewOwner(mailroom, &kube.Object{Namespace: "default", Name: "hq", UID: "hq-uid"})
)

func objectOf(t *testing.T, fields map[string]any) *kube.Object {
	t.Helper()
	object, err := kube.Encode(fields)
	require.NoError(t, err)
	return object
}

func TestWhatARecordSurvives(t *testing.T) {
	written := Record{Variant: "aws", Notes: Notes{Of: Of(owner), Stateful: []string{"disk"}, Confirmed: map[string]string{"Disk/a": "uid"}}}
	annotations := written.Annotations(owner.ID, "weft-v1")
	status := &api.GraphStatus{Variant: "aws", Record: written.StatusCopy()}
	for name, c := range map[string]struct {
		object                        kube.Object
		annotations                   map[string]string
		status                        *api.GraphStatus
		stateful, confirmed, restored bool
	}{
		"another pass":           {kube.Object{Name: "hq", UID: "hq-uid"}, annotations, status, true, true, false},
		"kubectl replace":        {kube.Object{Name: "hq", UID: "hq-uid"}, nil, status, false, true, false},
		"a restore":              {kube.Object{Name: "hq", UID: "new-uid"}, annotations, nil, true, true, true},
		"but not a renamed copy": {kube.Object{Name: "copy", UID: "new-uid"}, annotations, nil, false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.object.Namespace = "default"
			self := apply.NewOwner(mailroom, &c.object)
			read := Read(self, objectOf(t, map[string]any{"metadata": map[string]any{"annotations": c.annotations}}), c.status)
			assert.Equal(t, "aws", read.Variant)
			assert.Equal(t, c.stateful, len(read.Stateful) > 0)
			assert.Equal(t, c.confirmed, read.Confirmed["Disk/a"] != "")
			assert.Equal(t, c.restored, read.Of != Of(self))
		})
	}
}

func TestAPlainOwnerStoresNoNotes(t *testing.T) {
	assert.Empty(t, Record{Notes: Notes{Of: Of(owner)}}.Annotations(owner.ID, "weft-v1")[annotationNotes])
}

func TestTokensReadBackInOneOrder(t *testing.T) {
	a, b := NewToken("", "ns", "a", "1"), NewToken("", "ns", "b", "2")
	assert.Equal(t, Join([]Token{a, b}), Join([]Token{b, a, b}))
	assert.ElementsMatch(t, []Token{a, b}, Tokens(Join([]Token{a, b})+"cut"))
	assert.Equal(t, NameHash("", "ns", "a"), a.Name())
	assert.Equal(t, UIDHash("1"), a.UID())
}
