package apply

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	validation "k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/weft/internal/kube"
)

func fieldsText(t *testing.T, text string) string {
	t.Helper()
	data, err := json.Marshal(mapOf(t, text))
	require.NoError(t, err)
	return string(data)
}

func entryOf(t *testing.T, manager string, operation metav1.ManagedFieldsOperationType, text string) metav1.ManagedFieldsEntry {
	t.Helper()
	entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, FieldsV1: &metav1.FieldsV1{}}
	require.NoError(t, entry.FieldsV1.UnmarshalJSON([]byte(fieldsText(t, text))))
	return entry
}

func TestOnlyWhatWeNoLongerRenderIsTakenFromOthers(t *testing.T) {
	const item = `'k:{"name":"log"}'`
	for name, c := range map[string]struct{ ours, theirs, rendered, left string }{
		"a dropped key":                  {`f:data: {f:a: {}, f:b: {}}`, `f:data: {f:a: {}, f:b: {}}`, `data: {a: x}`, `f:data: {f:a: {}}`},
		"not one that they added":        {`f:data: {f:a: {}}`, `f:data: {f:a: {}, f:theirs: {}}`, ``, `f:data: {f:theirs: {}}`},
		"an item with all that is in it": {`f:pods: {` + item + `: {.: {}, f:name: {}}}`, `{f:x: {}, f:pods: {` + item + `: {.: {}, f:name: {}, f:policy: {}}}}`, `pods: []`, `f:x: {}`},
	} {
		t.Run(name, func(t *testing.T) {
			entries := []metav1.ManagedFieldsEntry{entryOf(t, "us", metav1.ManagedFieldsOperationApply, c.ours), entryOf(t, "restore", metav1.ManagedFieldsOperationUpdate, c.theirs)}
			dropped := Dropped(fieldsText(t, c.ours), mapOf(t, c.rendered))
			taken := dropped.TakenBy("us", "v1", entries)
			require.Len(t, taken, 2)
			assert.JSONEq(t, fieldsText(t, c.left), FieldsV1(taken[1]))
			assert.Nil(t, dropped.TakenBy("us", "v1", taken), "a second time there is nothing to do")
		})
	}
}

func TestBlockThatTheServerMadeNullIsEmptied(t *testing.T) {
	refusal := invalid(validation.Invalid(validation.NewPath("spec", "sync"), "null", `spec.sync in body must be of type object: "null"`))
	assert.Equal(t, []kube.Operation{{Op: "replace", Path: "/spec/sync", Value: map[string]any{}}}, Emptied(refusal, mapOf(t, `spec: {sync: {}}`)))
	assert.Empty(t, Emptied(refusal, mapOf(t, `spec: {sync: {heal: true}}`)))
}

func TestWhatIsClearedForARefusal(t *testing.T) {
	const ports = `f:spec: {f:ports: {'k:{"port":8080}': {.: {}}, 'k:{"port":9090}': {.: {}}}}`
	spec := validation.NewPath("spec")
	for name, c := range map[string]struct {
		cause                       *validation.Error
		known, rendered, live, left string
	}{
		"a default that the new value forbids": {
			validation.Forbidden(spec.Child("strategy", "rollingUpdate"), "may not be specified"), ``,
			`spec: {strategy: {type: Recreate}}`, `spec: {theirs: 1, strategy: {type: RollingUpdate, rollingUpdate: {}}}`, `spec: {theirs: 1, strategy: {type: RollingUpdate}}`,
		},
		"the twin of an item, and not one that was added": {
			validation.Duplicate(spec.Child("ports").Index(1).Child("name"), "http"), ports,
			`spec: {ports: [{name: http, port: 80}]}`, `spec: {ports: [{name: http, port: 8080}, {name: debug, port: 9090}]}`, `spec: {ports: [{name: debug, port: 9090}]}`,
		},
		"every port beside ours, which has no name": {
			validation.Required(spec.Child("ports").Index(0).Child("name"), ""), ports,
			`spec: {ports: [{port: 80}]}`, `spec: {ports: [{name: http, port: 8080}, {name: debug, port: 9090}]}`, `spec: {ports: []}`,
		},
		"a port without a name beside ours, and not one that has one": {
			validation.Required(spec.Child("ports").Index(0).Child("name"), ""), ports,
			`spec: {ports: [{name: http, port: 80}]}`, `spec: {ports: [{port: 8080}, {name: debug, port: 9090}]}`, `spec: {ports: [{name: debug, port: 9090}]}`,
		},
		"the rival of our field": {
			validation.Invalid(spec.Child("env").Index(0).Child("valueFrom"), "", "may not be specified when `value` is not empty"), `f:spec: {f:env: {'k:{"name":"A"}': {.: {}}}}`,
			`spec: {env: [{name: A, valueFrom: {}}]}`, `spec: {env: [{name: A, value: x, note: kept}]}`, `spec: {env: [{name: A, note: kept}]}`,
		},
		"the limit that is below our request, and no other": {
			validation.Invalid(spec.Child("resources", "requests"), "2", "must be less than or equal to cpu limit of 1"), ``,
			`spec: {resources: {requests: {cpu: 2, memory: 1}}}`, `spec: {resources: {requests: {cpu: 1}, limits: {cpu: 1, memory: 1}}}`, `spec: {resources: {requests: {cpu: 1}, limits: {memory: 1}}}`,
		},
		"our key in a map beside ours": {
			validation.Invalid(validation.NewPath("data").Key("a"), "a", "duplicate of key present in binaryData"), ``,
			`data: {a: x}`, `binaryData: {a: x, b: x}`, `binaryData: {b: x}`,
		},
		"the other choice of a schema's oneOf": {
			validation.Invalid(nil, "", `"spec" must validate one and only one schema (oneOf). Found 2 valid alternatives`), ``,
			`spec: {git: a}`, `spec: {oci: a}`, `spec: {}`,
		},
		"nothing for a fault of our own": {
			validation.Invalid(spec.Child("size"), -1, "must be positive"), ``, `spec: {size: -1}`, `spec: {size: 1, theirs: 1}`, `spec: {size: 1, theirs: 1}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := mapOf(t, c.live)
			entries := []metav1.ManagedFieldsEntry{entryOf(t, "kubectl", metav1.ManagedFieldsOperationUpdate, c.known)}
			Conflicting(invalid(c.cause), mapOf(t, c.rendered), Comparison{live: live}, entries).removeFrom(live)
			assert.Equal(t, mapOf(t, c.left), live)
		})
	}
}

// removeFrom takes the leftovers out of a decoded object.
func (l Leftovers) removeFrom(object map[string]any) {
	for path := range l.fields.Union(l.subtrees).All() {
		without(object, path)
	}
}

func without(value any, path fieldpath.Path) any {
	switch value := value.(type) {
	case map[string]any:
		if name := path[0].FieldName; name != nil && len(path) == 1 {
			delete(value, *name)
		} else if name != nil && value[*name] != nil {
			value[*name] = without(value[*name], path[1:])
		}
	case []any:
		if at := indexOfItem(value, path[0]); at >= 0 && len(path) == 1 {
			return slices.Delete(value, at, at+1)
		} else if at >= 0 {
			value[at] = without(value[at], path[1:])
		}
	}
	return value
}
