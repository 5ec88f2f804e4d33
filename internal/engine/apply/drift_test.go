package apply

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

func TestDriftIsReadFromManagedFields(t *testing.T) {
	const (
		containers = `containers: [{name: app, image: a}]`
		app        = `'k:{"name":"app"}'`
	)
	for name, c := range map[string]struct {
		rendered, live, owned string
		drifted               bool
	}{
		"defaults are no drift":                    {`spec: {a: 1}`, `spec: {a: 1, b: 2}`, `f:spec: {f:a: {}}`, false},
		"nor is a webhook's value in our field":    {`image: a`, `image: mirror/a`, `f:image: {}`, false},
		"nor is status":                            {`status: {a: 1}`, `status: {a: 2}`, ``, false},
		"nor is metadata that has no owner":        {`metadata: {name: a, namespace: b}`, `metadata: {name: a}`, ``, false},
		"nor are null and empty values":            {`{a: null, b: [], c: {d: []}}`, ``, ``, false},
		"nor is a {} that the server has dropped":  {`c: {d: {}}`, ``, `f:c: {f:d: {}}`, false},
		"a {} that somebody has removed":           {`spec: {a: 1, selector: {}}`, `spec: {a: 1}`, `f:spec: {f:a: {}}`, true},
		"a changed field has left our set":         {`spec: {a: 1, b: 1}`, `spec: {a: 1, b: 2}`, `f:spec: {f:a: {}}`, true},
		"so has a removed label":                   {`metadata: {labels: {a: x, b: x}}`, `metadata: {labels: {a: x}}`, `f:metadata: {f:labels: {f:a: {}}}`, true},
		"an extra key takes a whole atomic map":    {`selector: {a: x}`, `selector: {a: x, b: x}`, ``, true},
		"an atomic list that was to be empty":      {`args: []`, `args: [x]`, ``, true},
		"a free-form map that lost its last field": {`values: {a: x}`, `values: {}`, `f:values: {}`, true},
		"a normalised quantity in an atomic map":   {`limits: {cpu: 0.5}`, `limits: {cpu: 500m}`, `f:limits: {}`, false},
		"another quantity in an atomic map":        {`limits: {cpu: 0.5}`, `limits: {cpu: 600m}`, `f:limits: {}`, true},
		"zero values that the server drops":        {`ref: {a: "", b: 0, c: false, d: []}`, `ref: {}`, `f:ref: {}`, false},
		"a huge exponent is not parsed":            {`ref: {a: "1e999999999"}`, `ref: {a: "1"}`, `f:ref: {}`, true},
		"an injected item": {
			containers, `containers: [{name: proxy}, {name: app, image: a}]`, `f:containers: {` + app + `: {.: {}, f:name: {}, f:image: {}}}`, false,
		},
		"a changed field of an item": {containers, `containers: [{name: app, image: b}]`, `f:containers: {` + app + `: {.: {}, f:name: {}}}`, true},
		"a removed item":             {`containers: [{name: app}, {name: log}]`, containers, `f:containers: {` + app + `: {.: {}, f:name: {}}}`, true},
		"an item whose key the server completed": {
			`ports: [{port: 80}]`, `ports: [{port: 80, protocol: TCP}]`, `f:ports: {'k:{"port":80,"protocol":"TCP"}': {.: {}, f:port: {}}}`, false,
		},
		"a removed item that differs from another only in that key": {
			`ports: [{port: 53, protocol: UDP}, {port: 53}]`, `ports: [{port: 53, protocol: UDP}]`, `f:ports: {'k:{"port":53,"protocol":"UDP"}': {.: {}, f:port: {}, f:protocol: {}}}`, true,
		},
		"a narrowed empty selector": {`podSelector: {}`, `podSelector: {matchLabels: {a: b}}`, ``, true},
		"reordered items": {
			`containers: [{name: app}, {name: log}]`, `containers: [{name: log}, {name: app}]`,
			`f:containers: {` + app + `: {.: {}, f:name: {}}, 'k:{"name":"log"}': {.: {}, f:name: {}}}`, true,
		},
		"a reordered set":           {`finalizers: [a, b]`, `finalizers: [b, a]`, `f:finalizers: {'v:"a"': {}, 'v:"b"': {}}`, false},
		"an extra member of a set":  {`finalizers: [a]`, `finalizers: [b, a]`, `f:finalizers: {'v:"a"': {}}`, false},
		"a missing member of a set": {`finalizers: [a, b]`, `finalizers: [a]`, `f:finalizers: {'v:"a"': {}}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			owned, err := json.Marshal(mapOf(t, c.owned))
			require.NoError(t, err)
			assert.Equal(t, c.drifted, !coversObject(parseFields(string(owned)), mapOf(t, c.rendered), mapOf(t, c.live)))
		})
	}
}

func TestWhatCausesAnApply(t *testing.T) {
	for name, c := range map[string]struct {
		kind                    graph.Kind
		change                  func(*Owner, *graph.Child)
		sameRendering, recorded bool
	}{
		"nothing":                      {configMaps, func(*Owner, *graph.Child) {}, true, true},
		"a value":                      {configMaps, func(_ *Owner, c *graph.Child) { mapAt(c.Object, "data")["a"] = "new" }, false, false},
		"a dropped field":              {configMaps, func(_ *Owner, c *graph.Child) { delete(mapAt(c.Object, "data"), "a") }, false, false},
		"not an ignored field":         {configMaps, func(_ *Owner, c *graph.Child) { mapAt(c.Object, "data")["ignored"] = "new" }, true, true},
		"another account":              {configMaps, func(o *Owner, _ *graph.Child) { o.Account = "other" }, false, false},
		"a policy, as a record alone":  {configMaps, func(_ *Owner, c *graph.Child) { c.Deletion = api.DeletionOrphan }, true, false},
		"a Secret's value, unstamped":  {secrets, func(_ *Owner, c *graph.Child) { mapAt(c.Object, "data")["a"] = "new" }, false, true},
		"a Secret's key, by its stamp": {secrets, func(_ *Owner, c *graph.Child) { delete(mapAt(c.Object, "data"), "a") }, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			later, child := owner, childOf(t, c.kind, `data: {a: old, b: old, ignored: old}`)
			child.Ignore = []graph.FieldPath{{{Name: "data"}, {Name: "ignored"}}}
			live := applied(t, child)
			c.change(&later, &child)
			state, err := later.desire(child).Compare(live)
			require.NoError(t, err)
			assert.True(t, state.Intact)
			assert.Equal(t, c.sameRendering, state.SameRendering)
			assert.Equal(t, c.recorded, state.Marked)
		})
	}
}

func TestEditOfAMapsOnlyFieldIsNoDriftIfThatIsIgnored(t *testing.T) {
	child := childOf(t, configMaps, `{data: {ignored: ours}, spec: {a: {b: {ignored: ours}}, selector: {}}}`)
	child.Ignore = []graph.FieldPath{{{Name: "data"}, {Name: "ignored"}}, {{Name: "spec"}, {Name: "a"}, {Name: "b"}, {Name: "ignored"}}}
	want := owner.desire(child)
	manifest, metadata := withOwnMetadata(want.Manifest())
	owned := allFields(manifest)
	delete(owned, "f:data")
	delete(mapAt(owned, "f:spec"), "f:a")
	metadata["managedFields"] = []any{map[string]any{"manager": kube.ChildManager, "operation": "Apply", "fieldsV1": owned}}
	state, err := want.Compare(objectOf(t, manifest))
	require.NoError(t, err)
	assert.True(t, state.Current())
}

func TestAnUpgradeCausesNoApply(t *testing.T) {
	want := owner.desire(childOf(t, configMaps, `data: {a: b}`))
	manifest := want.Manifest()
	mapAt(mapAt(manifest, "metadata"), "labels")[api.LabelVersion] = "weft-v0.0.1"
	state, err := want.Compare(appliedBy(t, kube.ChildManager, manifest))
	require.NoError(t, err)
	assert.True(t, state.Current())
}

func TestARestoredChildIsAppliedAgain(t *testing.T) {
	want := owner.desire(childOf(t, configMaps, ``))
	state, err := want.Compare(objectOf(t, want.Manifest()))
	require.NoError(t, err)
	assert.False(t, state.Intact)
}

func TestAFightOverOurRecordsCountsAsOne(t *testing.T) {
	want := owner.desire(childOf(t, configMaps, `data: {a: b}`))
	for field, key := range map[string]string{"labels": api.LabelManagedBy, "annotations": annotationApplied} {
		manifest := want.Manifest()
		delete(mapAt(mapAt(manifest, "metadata"), field), key)
		state, err := want.Compare(appliedBy(t, kube.ChildManager, manifest))
		require.NoError(t, err)
		assert.True(t, state.Tampered, key)
	}
	state, err := want.Compare(applied(t, childOf(t, configMaps, `data: {a: earlier}`)))
	require.NoError(t, err)
	assert.False(t, state.Tampered, "an update is no repair")
}

func TestOneMoreItemOfALargeCollectionRewritesNoOther(t *testing.T) {
	for count, current := range map[int]bool{2: false, maxLabelledItems: true, 500: true} {
		child := childOf(t, configMaps, ``)
		child.Count = count
		live := applied(t, child)
		child.Count++
		state, err := owner.desire(child).Compare(live)
		require.NoError(t, err)
		assert.Equal(t, current, state.Current(), count)
	}
}

func TestReplicasThatLeaveTheRenderingKeepTheirValue(t *testing.T) {
	deployments := kindOf("apps", "Deployment", "deployments")
	want := owner.desire(childOf(t, deployments, `spec: {paused: true}`))
	state, err := want.Compare(applied(t, childOf(t, deployments, `spec: {replicas: 4, minReadySeconds: 1}`)))
	require.NoError(t, err)
	assert.Equal(t, mapOf(t, `{paused: true, replicas: 4}`), want.UpdateOf(state)["spec"])
}

func TestRepeatedVariables(t *testing.T) {
	for name, c := range map[string]struct{ given, want string }{
		"the last value wins":            {`[{name: A, value: "1"}, {name: B}, {name: A, value: "2"}]`, `[{name: B}, {name: A, value: "2"}]`},
		"a reader in between still sees": {`[{name: A, value: "1"}, {name: B, value: $(A)}, {name: A, value: "2"}]`, `[{name: A, value: "2"}, {name: B, value: $(A)}]`},
		"distinct names stay":            {`[{name: B}, {name: A}]`, `[{name: B}, {name: A}]`},
	} {
		t.Run(name, func(t *testing.T) {
			text := `spec: {containers: [{name: app, env: ` + c.given + `}]}`
			child := childOf(t, kindOf("", "Pod", "pods"), text)
			assert.Equal(t, mapOf(t, `containers: [{name: app, env: `+c.want+`}]`), owner.manifest(child)["spec"])
			assert.Equal(t, mapOf(t, text)["spec"], child.Object["spec"], "instances share the constant parts of a rendering")
		})
	}
}
