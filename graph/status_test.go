package graph_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

// project walks a definition with this status over a Database that reports another.
func project(t *testing.T, status, reported string) *graph.Outcome {
	cluster := newMemory()
	cluster.status["db"] = object(t, reported)
	return cluster.walk(compile(t, `
schema: {spec: {unset: string, values: object}, status: `+status+`}
resources:
- {id: db, readyWhen: ["${db.status.?ready.orValue(true)}"], template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}}}
- {id: never, includeWhen: ["${false}"], template: {apiVersion: example.com/v1, kind: Database, metadata: {name: never}}}
`), instance(t, `{values: {a: {b: c}}}`))
}

func TestStatusProjection(t *testing.T) {
	for name, test := range map[string]struct{ status, want, failure string }{
		"constants":                           {status: `{a: gold, b: {c: [1], d: null}}`, want: `{a: gold, b: {c: [1]}}`},
		"a pending field is left out":         {status: `{a: "${db.status.version}", b: "${db.status.host}"}`, want: `{b: h}`},
		"so is a parent with no leaf":         {status: `{a: {b: "${db.status.version}"}}`, want: `{}`},
		"so is an unset spec field":           {status: `{a: "${schema.spec.unset}"}`, want: `{}`},
		"a missing element leaves no hole":    {status: `{a: ["${db.status.version}", "${db.status.host}"]}`, want: `{a: [h]}`},
		"a free-form object keeps everything": {status: `{a: "${schema.spec.values}"}`, want: `{a: {a: {b: c}}}`},
		"the author's state is not written":   {status: `{state: "${db.status.host}"}`, want: `{}`},
		"a failure costs only its field":      {status: `{a: "${int(db.status.host)}", b: "${db.status.host}"}`, want: `{b: h}`, failure: "status.a: "},
		"so does a value of the wrong type":   {status: `{a: [1, "${db.status.raw}"]}`, want: `{a: [1]}`, failure: "status.a[1]: the value does not fit"},
		"an excluded branch may go unread":    {status: `{a: "${present(db) ? db.status.host : never.status.host}"}`, want: `{a: h}`},
		"one that is read is left out":        {status: `{a: "${!present(db) ? db.status.host : never.status.host}"}`, want: `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			out := project(t, test.status, `{host: h, raw: text}`)
			assert.Equal(t, object(t, test.want), out.Status)
			assert.Equal(t, test.failure != "", out.State == api.InstanceError)
			assert.Contains(t, out.Message, test.failure)
		})
	}
}

func TestConditions(t *testing.T) {
	const (
		built   = `"${runtime.newCondition({type: 'A', status: 'True'})}"`
		builtIn = `["${runtime.newCondition({type: 'Ready', status: runtime.condition(schema, 'ResourcesReady').status, reason: runtime.condition(schema, 'Ready').reason})}"]`
	)
	for name, test := range map[string]struct {
		conditions, reported, want string
		own, incomplete, failed    bool
	}{
		"forwarded ones are reduced": {
			conditions: `"${db.status.conditions}"`,
			reported:   `{conditions: [{type: S, status: "True", severity: x, observedGeneration: 9, lastTransitionTime: "2024-01-01T00:00:00Z"}, {type: S}, {status: "True"}]}`,
			want:       `[{type: S, status: "True", message: "", lastTransitionTime: "2024-01-01T00:00:00Z"}]`,
		},
		"forwarding is pending": {conditions: `"${db.status.conditions}"`, want: `null`, incomplete: true},
		"an unset field beside an excluded resource is pending": {
			conditions: `["${runtime.newCondition({type: 'B', status: present(db) ? schema.spec.unset : never.status.host})}"]`,
			want:       `null`, own: true, incomplete: true,
		},
		"the excluded leave nothing": {conditions: `"${never.status.conditions}"`, want: `null`},
		"written out":                {conditions: `[{type: B, status: "${db.metadata.name == 'db' ? 'True' : 'False'}"}]`, want: `[{type: B, status: "True", message: ""}]`},
		"built ones replace ours":    {conditions: `[` + built + `]`, want: `[{type: A, status: "True", message: ""}]`, own: true},
		"a pending entry is skipped": {
			conditions: `["${runtime.newCondition({type: 'B', status: db.status.host})}", ` + built + `]`,
			want:       `[{type: A, status: "True", message: ""}]`, own: true, incomplete: true,
		},
		"a bad status fails": {
			conditions: `["${runtime.newCondition({type: 'B', status: db.status.host})}", ` + built + `]`, reported: `{host: Bad}`,
			want: `[{type: A, status: "True", message: ""}]`, own: true, incomplete: true, failed: true,
		},
		"a computed type comes twice": {
			conditions: `[` + built + `, "${['A'].map(t, runtime.newCondition({type: t, status: 'False'}))}"]`,
			want:       `[]`, own: true, failed: true,
		},
		"ours when ready":   {conditions: builtIn, want: `[{type: Ready, status: "True", message: "", reason: Ready}]`, own: true},
		"ours when waiting": {conditions: builtIn, reported: `{ready: false}`, want: `[{type: Ready, status: "False", message: "", reason: NotReady}]`, own: true},
	} {
		t.Run(name, func(t *testing.T) {
			out := project(t, `{conditions: `+test.conditions+`}`, cmp.Or(test.reported, "{}"))
			assert.Equal(t, object(t, "a: "+test.want), object(t, asYAML(t, map[string]any{"a": out.Conditions})))
			assert.Equal(t, []bool{test.own, test.incomplete, test.failed}, []bool{out.OwnConditions, out.ConditionsIncomplete, out.State == api.InstanceError})
		})
	}
}
