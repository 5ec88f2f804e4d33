package dynamiccontroller

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

var codec = Codec{Manager: "us", Label: "a.b/set"}

func parse(t require.TestingT, text string) *Object {
	object, err := codec.Object([]byte(text))
	require.NoError(t, err)
	return object
}

func TestCodecKeepsAllButManagedFields(t *testing.T) {
	const metadata = `"name":"n","namespace":"ns","uid":"u","resourceVersion":"7","generation":3,"deletionTimestamp":"2030-01-01T00:00:00Z",
		"labels":{"a.b/set":"s","*":"star"},"annotations":{"x.y|#":"line\n\"quoted\" \u00e9"}`
	const content = `"spec":{"big":9007199254740993,"half":0.5,"metadata":{"name":"inner","managedFields":[]}}`
	object := parse(t, `{`+content+`,"metadata":{"managedFields":[{"manager":"x"}],`+metadata+`},"kind":"K","apiVersion":"g/v1"}`)

	assert.JSONEq(t, `{"apiVersion":"g/v1","kind":"K","metadata":{`+metadata+`},`+content+`}`, object.JSON())
	assert.Equal(t, []any{"ns", "n", "u", "7", int64(3), true},
		[]any{object.Namespace, object.Name, string(object.UID), object.ResourceVersion, object.Generation, object.Deleting})
	assert.Equal(t, map[string]string{"a.b/set": "s", "*": "star"}, object.Labels())
	assert.Equal(t, "s", object.Label("a.b/set"))
	assert.Empty(t, object.Label("a*"), "a key is no pattern")
	assert.Equal(t, "line\n\"quoted\" é", object.Annotation("x.y|#"))
	var decoded map[string]any
	require.NoError(t, object.Decode(&decoded))
	assert.Equal(t, int64(9007199254740993), decoded["spec"].(map[string]any)["big"])
}

func TestCodecReadsManagers(t *testing.T) {
	const label, other = `{"f:metadata":{"f:labels":{"f:a.b/set":{}}}}`, `{"f:data":{}}`
	entry := func(manager, operation, subresource, time, fields string) string {
		return `{"manager":"` + manager + `","operation":"` + operation + `","subresource":"` + subresource + `","time":"` + time + `","fieldsV1":` + fields + `}`
	}
	for name, c := range map[string]struct {
		entries             []string
		claimed             bool
		applied, lastWriter string
	}{
		"a restored object has none":      {},
		"we applied the label":            {entries: []string{entry("us", "Apply", "", "1", label)}, claimed: true, applied: label},
		"we patched the label on":         {entries: []string{entry("us", "Update", "", "1", label), entry("us", "Apply", "", "1", other)}, claimed: true, applied: other},
		"a copied label is the copier's":  {entries: []string{entry("copier", "Apply", "", "1", label)}, lastWriter: "copier"},
		"somebody took the label from us": {entries: []string{entry("us", "Apply", "", "1", other), entry("thief", "Update", "", "2", label)}, applied: other, lastWriter: "thief"},
		"the last writer goes by time, and not for status": {
			entries:    []string{entry("hpa", "Update", "scale", "2", other), entry("early", "Update", "", "1", other), entry("kubelet", "Update", "status", "3", other)},
			lastWriter: "hpa",
		},
	} {
		t.Run(name, func(t *testing.T) {
			object := parse(t, `{"metadata":{"labels":{"a.b/set":"s"},"managedFields":[`+strings.Join(c.entries, ",")+`]}}`)
			assert.Equal(t, c.claimed, object.Claimed)
			assert.Equal(t, c.applied, object.AppliedFields())
			assert.Equal(t, c.lastWriter, object.LastWriter())
		})
	}
}

func TestCodecGivesListItemsTheirType(t *testing.T) {
	objects, meta, err := codec.List([]byte(`{"items":[{"metadata":{"name":"a"}}],"kind":"SecretList","apiVersion":"v1","metadata":{"resourceVersion":"9","continue":"more"}}`))
	require.NoError(t, err)
	assert.Equal(t, metav1.ListMeta{ResourceVersion: "9", Continue: "more"}, meta)
	require.Len(t, objects, 1)
	assert.JSONEq(t, `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}`, objects[0].JSON())
}

func TestCodecReadsNullItemsAsNone(t *testing.T) {
	objects, _, err := codec.List([]byte(`{"kind":"SecretList","items":null}`))
	require.NoError(t, err)
	assert.Empty(t, objects)
}

func TestCodecDropsLongAnnotationsOfPartialObjects(t *testing.T) {
	object := parse(t, `{"kind":"PartialObjectMetadata","metadata":{"annotations":{"copy":"`+strings.Repeat("x", 100)+`","flag":"on"},"name":"a"}}`)
	assert.JSONEq(t, `{"apiVersion":"","kind":"PartialObjectMetadata","metadata":{"annotations":{"flag":"on"},"name":"a"}}`, object.JSON())
}

func TestCodecKeepsTheFieldsOfContributors(t *testing.T) {
	object, err := Codec{ManagerPrefix: "own.", Contributors: []string{"patch."}}.Object([]byte(`{"metadata":{"managedFields":[
		{"manager":"own.1","operation":"Apply","time":"2030-01-01T00:00:00Z","fieldsV1":{"f:a":{}}},
		{"manager":"patch.1","operation":"Apply","subresource":"status","fieldsV1":{"f:status":{}}},
		{"manager":"other","operation":"Apply","fieldsV1":{"f:b":{}}}]}}`))
	require.NoError(t, err)
	assert.Equal(t, "own.1", object.Applier())
	assert.Equal(t, 2030, object.AppliedAt().UTC().Year())
	assert.JSONEq(t, `{"f:status":{}}`, object.ContributedFields("patch.1"))
	assert.Empty(t, object.ContributedFields("other"))
}

func TestCodecRefusesWhatIsNoObject(t *testing.T) {
	for _, text := range []string{``, `<html>`, `{"metadata":{"name":"cut`, `[]`, `{"kind":"K"}`, `{"metadata":"text"}`} {
		_, err := codec.Object([]byte(text))
		assert.ErrorIs(t, err, errNotAnObject, text)
		_, _, err = codec.List([]byte(`{"items":[{"metadata":{}},` + text + `]}`))
		assert.ErrorIs(t, err, errNotAnObject, text)
	}
}

func TestEventStream(t *testing.T) {
	stream := &eventStream{ended: func() {}, codec: codec, lines: bufio.NewReader(strings.NewReader(`{"object":{"metadata":{"name":"a"}},"type":"DELETED"}
{"type":"ERROR","object":{"kind":"Status","code":410}}
{"type":"SURPRISE"}
{"type":"ADDED","object":{"metadata":{"name":"cut`))}

	typ, object, err := stream.Decode()
	require.NoError(t, err)
	assert.Equal(t, watch.Deleted, typ)
	assert.Equal(t, "a", object.(item).Name)

	typ, object, err = stream.Decode()
	require.NoError(t, err)
	assert.Equal(t, watch.Error, typ)
	assert.EqualValues(t, 410, object.(*metav1.Status).Code)

	_, _, err = stream.Decode()
	assert.ErrorContains(t, err, "no known type")
	_, _, err = stream.Decode()
	assert.ErrorIs(t, err, io.EOF, "half an event ends the watch, which then resumes")
}
