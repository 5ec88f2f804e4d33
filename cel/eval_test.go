package cel

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEval(t *testing.T) {
	for _, c := range []struct{ why, source, want string }{
		{"a number field is a double even when whole", `schema.spec.ratio / 4.0`, `0.5`},
		{"date-time is a timestamp", `schema.metadata.creationTimestamp + duration("1h")`, `"2024-01-02T04:04:05Z"`},
		{"date is a timestamp", `schema.spec.day`, `"2024-05-06T00:00:00Z"`},
		{"a duration is written in Go's style", `schema.spec.timeout`, `"1h30m0s"`},
		{"base64 with + and / decodes", `string(login.data.odd)`, `"???>>>"`},
		{"bytes go back to base64", `login.data.odd`, `"Pz8/Pj4+"`},
		{"a whole map is copied raw", `login.data`, `{"user":"YWRtaW4=","odd":"Pz8/Pj4+"}`},
		{"an int-or-string is as stored", `schema.spec.target + 1`, `8081`},
		{"a null field is absent", `[has(schema.spec.nulled), "nulled" in schema.spec]`, `[false,false]`},
		{"null survives in free-form data", `{"drop": 1}.deepMerge(schema.spec.values)`, `{"drop":null,"image":{"tag":"v1"}}`},
		{"odd names are escaped", "[schema.spec.my__dash__key, schema.spec['my-key'], schema.spec.`my-key`]", `["dashed","dashed","dashed"]`},
		{"keywords work as fields", `[schema.metadata.namespace, schema.metadata.__namespace__]`, `["prod","prod"]`},
		{"stored maps iterate in order", `schema.spec.flags.map(k, k)`, `["a","b","c"]`},
		{"literals iterate in order", `{"z":1,"y":2,"x":3,"w":4}.transformList(k, v, v)`, `[4,3,2,1]`},
		{"function results iterate in order", `json.unmarshal('{"z":1,"y":2,"x":3}').merge({"a":0}).map(k, k)`, `["a","x","y","z"]`},
		{"integer keys iterate by value", `{10:0,9:0,1:0}.map(k, k)`, `[1,9,10]`},
		{"an empty list stays a list", `schema.spec.ports.filter(p, false)`, `[]`},
		{"omit vanishes from a list", `[1, omit(), schema.spec.?note, 2]`, `[1,2]`},
		{"omit vanishes from a map", `{"a": omit(), "b": schema.spec.?note, "c": schema.spec.?name}`, `{"c":"shop"}`},
		{"omit on its own is nil", `omit()`, `null`},
		{"an optional carries through later fields", `schema.spec.?backup.name.orValue("none")`, `"none"`},
		{"has sees through an optional", `[has(schema.spec.?backup.name), has(schema.spec.?main.name)]`, `[false,true]`},
		{"lists of one shape concatenate", `(schema.spec.ports + schema.spec.adminPorts).map(p, p.port)`, `[80,443,9000]`},
		{"objects of one shape compare", `[schema.spec.main == schema.spec.ports[0], schema.spec.main in schema.spec.adminPorts]`, `[true,false]`},
		{"an object compares with a literal", `{"name":"http","port":80} == schema.spec.main`, `true`},
		{"an object stands in for another", `schema.spec.?backup.orValue(schema.spec.main).port`, `80`},
		{"an empty map stands in for an object", `schema.spec.?backup.orValue({}).?port.orValue(1)`, `1`},
		{"a branch may be null", `schema.spec.tls ? null : "a"`, `null`},
		{"present guards a read", `[present(database), present(cache) ? cache.kind : "none"]`, `[true,"none"]`},
		{"a bound empty list is not grown in place", `cel.bind(x, [], [x + [1], x + [2]])`, `[[1],[2]]`},
		{"an unused binding may fail", `cel.bind(x, schema.spec.note, 1)`, `1`},
		{"a macro's variable shadows", `[1].map(schema, [schema, .schema.spec.replicas])`, `[[1,3]]`},
		{"stored data encodes", `json.encode(schema.spec.ports)`, `"[{\"name\":\"http\",\"port\":80},{\"name\":\"https\",\"port\":443}]"`},
		{"a stored empty value is zero", `optional.ofNonZeroValue(schema.spec.ports).hasValue()`, `true`},
	} {
		t.Run(c.why, func(t *testing.T) {
			got, err := evaluate(t, c.source)
			require.NoError(t, err)
			assert.JSONEq(t, c.want, asJSON(t, got))
		})
	}
}

func TestEvalConvertsForTheTarget(t *testing.T) {
	stringMap := &Schema{Type: "object", Values: scalar("string")}
	for _, c := range []struct {
		why, source string
		target      *Schema
		want        any
	}{
		{"an int into a string", `schema.spec.replicas`, scalar("string"), "3"},
		{"a dyn into a string", `schema.spec.target`, scalar("string"), "8080"},
		{"a bool into a string", `schema.spec.tls`, scalar("string"), "true"},
		{"a large double has no exponent", `1000000.0`, scalar("string"), "1000000"},
		{"a whole double into an integer", `json.unmarshal("3")`, scalar("integer"), int64(3)},
		{"a uint is an integer", `7u`, nil, int64(7)},
		{"a number field stays a double", `schema.spec.ratio`, nil, 2.0},
		{"a number is not taken for base64", `dyn(1234)`, bytesType, int64(1234)},
		{"a date has no time of day", `timestamp("2024-02-03T00:00:00Z")`, &Schema{Type: "string", Format: "date"}, "2024-02-03"},
		{"values of a string map", `{"a": 1, "b": null, "c": 0.5}`, stringMap, map[string]any{"a": "1", "c": "0.5"}},
		{"a stored object into a string map", `schema.spec.main`, stringMap, map[string]any{"name": "http", "port": "80"}},
		{"fields within a list", `[{"name": 1, "port": 2}]`, listOf(port()), []any{map[string]any{"name": "1", "port": int64(2)}}},
	} {
		t.Run(c.why, func(t *testing.T) {
			got, err := expr(t, c.source).Eval(variablesOf(t, testData), c.target, nil)
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}

func TestResultIsACopy(t *testing.T) {
	vars, e := variablesOf(t, testData), expr(t, `schema.spec.ports`)
	first, err := e.Eval(vars, nil, nil)
	require.NoError(t, err)
	clear(first.([]any)[0].(map[string]any))
	second, err := e.Eval(vars, nil, nil)
	require.NoError(t, err)
	assert.Contains(t, asJSON(t, second), `"http"`)
}

func TestMissingData(t *testing.T) {
	for _, c := range []struct{ source, variable, path string }{
		{`database.status.readService`, "database", "status.readService"},
		{`schema.spec.backup.name + "x"`, "schema", "spec.backup.name"},
		{`schema.spec.nulled`, "schema", "spec.nulled"},
		{`schema.spec.ports[5].name`, "schema", "spec.ports[5].name"},
		{`schema.metadata.labels["a.b/c"]`, "schema", `metadata.labels["a.b/c"]`},
		{`schema.spec.flags[schema.spec.name]`, "schema", "spec.flags.shop"},
		{`replicas.map(r, r.status.writeService)`, "replicas", "[1].status.writeService"},
		{`cel.bind(s, database.status, s.instances > 0)`, "database", "status.instances"},
		{`has(schema.spec.backup.name)`, "schema", "spec.backup.name"},
		{`cache.status.writeService`, "cache", ""},
		{`replicas.filter(r, false)[0]`, "", "replicas.filter(r, false)[0]"},
	} {
		t.Run(c.source, func(t *testing.T) {
			_, err := evaluate(t, c.source)
			var missing *MissingError
			require.ErrorAs(t, err, &missing)
			assert.Equal(t, []string{c.variable, c.path}, []string{missing.Variable, missing.Path})
		})
	}
}

func TestFailures(t *testing.T) {
	for source, want := range map[string]string{
		`1 / (schema.spec.replicas - 3)`: "operator /: division by zero",
		`schema.spec.target + "x"`:       "cannot be applied to int and string",
		`schema.spec.?note.value()`:      "optional.none() dereference",
		`schema.spec.target.x`:           "but got int",
		`lists.setAtIndex([1], 1, 0)`:    "out of range",
		`lists.insertAtIndex([1], 2, 0)`: "out of range",
		`lists.removeAtIndex([1], -1)`:   "out of range",
		`random.seededString(0, "a")`:    "must be positive",
		`random.seededInt(1, 1, "a")`:    "must be below",
		`random.password(8)`:             "stringData",
		`json.unmarshal("{")`:            "unexpected end",
		`json.marshal({1: 2})`:           "keys must be strings",
		`[1].deepMerge({})`:              "must be maps",
		`ip("::1")`:                      "cannot be written",
		`18446744073709551615u`:          "too large",
		`1.0 / 0.0`:                      "JSON has no number",
		`runtime.newCondition({type: "A", status: schema.spec.name})`: "True, False or Unknown",
	} {
		t.Run(source, func(t *testing.T) {
			_, err := evaluate(t, source)
			require.ErrorContains(t, err, want)
			assert.ErrorContains(t, err, source)
			assert.NotErrorAs(t, err, new(*MissingError))
		})
	}
}

func TestTemplateRefusesWhatIsNoText(t *testing.T) {
	for _, source := range []string{`schema.spec.values.image`, `schema.spec.values.drop`, `omit()`, `dyn(b"a")`} {
		_, err := compile(t, testScope(Both, Limits{}), "a${"+source+"}").Eval(variablesOf(t, testData), nil, nil)
		assert.ErrorContains(t, err, "expected a string, a number or a bool", source)
	}
}

func TestRedact(t *testing.T) {
	for _, source := range []string{
		`schema.spec.flags[string(login.data.user)]`,
		`{"small": 1}[string(login.data.user)]`,
		`ip(string(login.data.user))`,
		`"a".matches("(" + string(login.data.user))`,
		`runtime.newCondition({type: "A", status: string(login.data.user)})`,
		`dyn(named)[string(login.data.user)].absent`,
	} {
		s := testScope(Both, Limits{})
		s.Declare("named", nil)
		_, err := compile(t, s, "${"+source+"}").Eval(variablesOf(t, testData+"named: {admin: {}}"), nil, nil)
		require.ErrorContains(t, err, "admin", source)
		assert.NotContains(t, Redact(err).Error(), "admin")
		assert.IsType(t, err, Redact(err))
	}
}

func TestEvalIsSafeForConcurrentUse(t *testing.T) {
	vars, budget := variablesOf(t, testData), NewBudget(Limits{})
	e := expr(t, `schema.spec.flags.map(k, k + schema.spec.flags[k]).join()`)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 200 {
				got, err := e.Eval(vars, nil, budget)
				assert.NoError(t, err)
				assert.Equal(t, "a1b2c3", got)
			}
		})
	}
	group.Wait()
}

func TestAwaitMarksOnlyWhatIsMissingInsideIt(t *testing.T) {
	for source, awaited := range map[string]bool{`await(schema.spec.note)`: true, `await(schema.spec.name) + schema.spec.note`: false} {
		_, err := evaluate(t, source)
		assert.Equal(t, &MissingError{Variable: "schema", Path: "spec.note", Awaited: awaited}, Redact(err))
	}
}
