package cel

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// grown binds x to seed, then forty times to step, and ends with body.
func grown(seed, step, body string) string {
	const times = 40
	return "cel.bind(x, " + seed + ", " + strings.Repeat("cel.bind(x, "+step+", ", times) + body + strings.Repeat(")", times+1)
}

// withText binds x to so many bytes of text.
func withText(size int, body string) string {
	return fmt.Sprintf(`cel.bind(x, random.seededString(%d, ""), %s)`, size, body)
}

func repeated(body string) string {
	return "lists.range(1000).all(i, lists.range(1000).all(j, dyn(" + body + ") != 0))"
}

var hostile = []struct{ why, source, limit string }{
	{"nested loops", `lists.range(3000).all(a, lists.range(3000).all(b, lists.range(3000).all(c, a + b + c >= 0)))`, "cost"},
	{"loops over one list", `cel.bind(r, lists.range(3000), r.all(a, r.all(b, r.all(c, true))))`, "cost"},
	{"a limit behind ||", `lists.range(9223372036854775807).size() > 0 || true`, "cost"},
	{"errors in a loop", `cel.bind(r, lists.range(3000), r.exists(a, r.exists(b, 1 / 0 > 0)))`, "cost"},
	{"missing data in a loop", `cel.bind(r, lists.range(3000), r.exists(a, r.exists(b, schema.spec.backup.port > 0)))`, "cost"},
	{"maps kept in a loop", `cel.bind(r, lists.range(3000), r.map(a, r.map(b, {"a": a})))`, "cost"},
	{"stored lists kept in a loop", `cel.bind(r, lists.range(3000), r.map(a, r.map(b, schema.spec.ports)))`, "cost"},
	{"optionals kept in a loop", `cel.bind(r, lists.range(3000), r.map(a, r.map(b, optional.of(b))))`, "cost"},
	{"maps built in a loop", `cel.bind(r, lists.range(3000), r.map(a, r.transformMap(i, b, b)))`, "cost"},
	{"one map copied in a loop", `cel.bind(m, lists.range(3000).transformMap(i, v, v), lists.range(3000).map(a, [1].transformMapEntry(i, v, m)))`, "cost"},
	{"a long seeded string", `random.seededString(9223372036854775807, "")`, "result size"},
	{"a doubled string", grown(`"ab"`, `x + x`, `size(x)`), "result size"},
	{"doubled bytes", grown(`b"ab"`, `x + x`, `size(x)`), "result size"},
	{"a doubled list", grown(`[1]`, `x + x`, `size(x)`), "cost"},
	{"shared lists as the result", grown(`[1]`, `[x, x]`, `x`), "cost"},
	{"shared maps compared", grown(`{}`, `{"a": x, "b": x}`, `x == x`), "cost"},
	{"shared maps merged", grown(`{}`, `{"a": x, "b": x}`, `x.deepMerge(x).size()`), "cost"},
	{"shared lists flattened", grown(`[1]`, `[x, x]`, `x.flatten(40).size()`), "cost"},
	{"shared lists marshalled", grown(`[1]`, `[x, x]`, `json.marshal(x)`), "cost"},
	{"shared lists formatted", grown(`[1]`, `[x, x]`, `"%s".format([x])`), "cost"},
	{"shared lists in optionals", grown(`dyn(1)`, `optional.of([x, x])`, `x in [x]`), "cost"},
	{"shared text as the result", withText(1e6, `[x, x, x, x, x]`), "result size"},
	{"escapes doubled by quoting", grown(`"\""`, `strings.quote(x)`, `x`), "result size"},
	{"replace", withText(1e5, `x.replace("", x)`), "result size"},
	{"join", withText(1e5, `lists.range(10000).map(i, "").join(x)`), "result size"},
	{"split", withText(4e6, `x.split("").size()`), "cost"},
	{"regex.replace", withText(1e5, `regex.replace(x, "", x)`), "cost"},
	{"regex.replace with references", withText(1e5, `regex.replace(x, ".+", "`+strings.Repeat(`\\0`, 60)+`")`), "result size"},
	{"a pattern that compiles large", withText(1e6, `x.matches("(\\w{1,30}){1,30}!")`), "cost"},
	{"a search that restarts", withText(1e5, `x.findAll("[a-z0-9]*!|.").size()`), "cost"},
	{"a slow search", withText(1e6, `x.indexOf(x.substring(0, 500000) + "!")`), "cost"},
	{"distinct on items that hash alike", `lists.range(20000).map(i, optional.of(i)).distinct()`, "cost"},
	{"shared lists made distinct", grown(`[1]`, `[x, x]`, `x.distinct().size()`), "cost"},
	{"shared lists as YAML", grown(`[1]`, `[x, x]`, `yaml.marshal(x)`), "cost"},
	{"lines indented deeply", withText(5e5, `yaml.marshal(`+strings.Repeat(`{"a":`, 100)+`x`+strings.Repeat(`}`, 100)+`)`), "cost"},
	{"YAML", repeated(`yaml.marshal(schema.spec.ports)`), "cost"},
	{"escapes tripled", grown(`"%"`, `url.encode(x + x)`, `x`), "result size"},
	{"digits doubled", grown(`"a"`, `hex.encode(x)`, `x`), "cost"},
	{"formats", repeated(`format.dns1123Subdomain().validate("A")`), "cost"},
	{"computed patterns", repeated(`"a".matches("^[a-z]{1,200}" + string(j))`), "cost"},
	{"a repetition that can start anywhere", withText(1e6, `x.matches("^.*[a-z0-9]{1,250}!")`), "cost"},
	{"sets", `sets.contains(lists.range(100000), lists.range(100000))`, "cost"},
	{"a huge quantity", `quantity("1e999999999").isGreaterThan(quantity("1"))`, "cost"},
	{"time zones", repeated(`timestamp(0).getHours("Europe/Paris") + 1`), "cost"},
	{"patterns", repeated(`"a".matches("^[a-z]+$")`), "cost"},
	{"health", repeated(`healthy(database)`), "cost"},
	{"hashes", repeated(`hash.sha512("a")`), "cost"},
	{"versions", repeated(`semver("1.2.3")`), "cost"},
	{"conditions", repeated(`runtime.condition(database, "Ready")`), "cost"},
	{"a long URL asked again and again", withText(1e5, `cel.bind(u, url("http://a/?" + x), `+repeated(`u.getQuery()`)+`)`), "cost"},
	{"deep JSON", `json.unmarshal("` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `")`, "depth"},
}

func TestHostileExpressionsStopAtALimit(t *testing.T) {
	for _, c := range hostile {
		t.Run(c.why, func(t *testing.T) {
			_, err := evaluate(t, c.source)
			var limit *LimitError
			require.ErrorAs(t, err, &limit)
			assert.Equal(t, c.limit, limit.Limit)
			assert.ErrorContains(t, err, c.limit+" limit")
		})
	}
}

func BenchmarkHostile(b *testing.B) {
	for _, c := range hostile {
		b.Run(c.why, func(b *testing.B) {
			e, vars := expr(b, c.source), variablesOf(b, testData)
			b.ReportAllocs()
			for b.Loop() {
				_, err := e.Eval(vars, nil, nil)
				require.Error(b, err)
			}
		})
	}
}

func TestHeavyButHonestExpressionsFit(t *testing.T) {
	for why, source := range map[string]string{
		"a full ConfigMap through several functions": withText(1e6, `base64.encode(bytes(x.replace("ew0", "-").trim()))`),
		"a pattern over a long text":                 withText(1e5, `regex.replace(x, "w8[0-9]", "a longer replacement")`),
		"all matches in a text":                      withText(5000, `x.findAll("[0-9]+")`),
		"a thousand objects, sorted":                 `lists.range(1000).map(i, {"name": "n%d".format([i]), "ports": schema.spec.ports}).sortBy(o, o.name)`,
		"many names, made distinct":                  `lists.range(30000).map(i, "worker-" + string(i)).distinct()`,
		"many objects, made distinct":                `lists.range(5000).map(i, {"port": i % 2000}).distinct()`,
		"many names against a constant pattern":      `lists.range(10000).all(i, ("worker-" + string(i) + ".example.com").matches("^[a-z0-9.-]{1,253}$"))`,
		"a large configuration as YAML":              `yaml.marshal(lists.range(500).map(i, {"name": "n" + string(i), "ports": schema.spec.ports}))`,
		"each of 500 against each":                   `cel.bind(r, lists.range(500), r.filter(a, r.exists(b, a == b)))`,
	} {
		_, err := evaluate(t, source)
		assert.NoError(t, err, why)
	}
}

func TestFullCollectionOfLargeObjectsFits(t *testing.T) {
	item, _ := variablesOf(t, testData+"item: {status: {a: 1}, spec: ["+strings.Repeat("{name: a, value: b},", 200)+"]}")("item")
	items := slices.Repeat([]any{item}, 1000)
	e := expr(t, `replicas.reverse().filter(r, healthy(r) && runtime.condition(r, "Stalled").status == "").size()`)
	got, err := e.Eval(func(string) (any, bool) { return items, true }, nil, nil)
	require.NoError(t, err)
	assert.Equal(t, int64(1000), got)
}

func TestAConstantPatternIsNotPaidForAgainInEachItemOfACollection(t *testing.T) {
	e, vars, budget := expr(t, `schema.spec.name.matches("^[a-z0-9.-]{1,253}$")`), variablesOf(t, testData), NewBudget(Limits{})
	for range 10000 {
		_, err := e.Eval(vars, nil, budget)
		require.NoError(t, err)
	}
}

func TestPatternsBeyondTheAllowanceStillWork(t *testing.T) {
	s := testScope(Both, Limits{})
	for i := range 30 {
		got, err := compile(t, s, fmt.Sprintf(`${"a%d".matches("[a-z]{1,999}%[1]d")}`, i)).Eval(nil, nil, nil)
		require.NoError(t, err)
		assert.Equal(t, true, got)
	}
	assert.Nil(t, s.patterns.byText["[a-z]{1,999}29"])
}

func TestResultSizeLimitCoversEveryPath(t *testing.T) {
	s := testScope(Both, Limits{ResultSize: 8})
	for _, text := range []string{`${database.status.writeService}`, `${schema.spec.name}-${schema.spec.name}`, `${schema.spec.main}`} {
		_, err := compile(t, s, text).Eval(variablesOf(t, testData), nil, nil)
		assert.Equal(t, &LimitError{Limit: "result size", Max: 8}, err, text)
	}
}

func TestBudgetIsShared(t *testing.T) {
	limits := Limits{Cost: 1000}
	for _, text := range []string{`${lists.range(50).map(i, i)}`, `${schema.spec.name}`} {
		e, vars, budget := compile(t, testScope(Both, limits), text), variablesOf(t, testData), NewBudget(limits)
		var err error
		runs := 0
		for ; err == nil && runs < 10000; runs++ {
			_, err = e.Eval(vars, nil, budget)
		}
		assert.Greater(t, runs, 3, text)
		assert.Equal(t, &LimitError{Limit: "shared cost", Max: 3000}, err, text)
	}
}

var hostileSources = map[string]struct{ text, want string }{
	"long":                  {"${" + strings.Repeat("1+", 60000) + "1}", "length limit"},
	"many negative numbers": {strings.Repeat("${["+strings.Repeat("-1,", 10000)+"]}", 10), "shared length limit"},
	"deep":                  {"${" + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000) + "}", "depth limit"},
	"a long chain":          {"${" + strings.Repeat("1+", 16000) + "1}", "depth limit"},
	"many fields":           {"${schema" + strings.Repeat(".a", 16000) + "}", "depth limit"},
	"many mistakes":         {strings.Repeat("${nope}", 100000), "unknown name"},
	"never closed":          {strings.Repeat("${", 100000) + "}", "never closed"},
	"copying macros":        {"${optional.of(1)" + strings.Repeat(".optMap(x, x)", 40) + ".nope()}", "nope"},
	"many signs":            {"${" + strings.Repeat("-", 20000) + "x}", "unknown name"},
	"a wide mistake":        {"${[" + strings.Repeat("1,", 16000) + "x]}", "unknown name"},
	"many selections":       {"${[" + strings.Repeat("schema.a,", 3000) + "]}", "does not exist"},
}

func TestHostileSourceIsRefused(t *testing.T) {
	for why, c := range hostileSources {
		t.Run(why, func(t *testing.T) {
			_, problems := testScope(Both, Limits{}).Compile(c.text)
			require.NotEmpty(t, problems)
			assert.LessOrEqual(t, len(problems), maxProblems)
			assert.Contains(t, problems[0].Message, c.want)
			assert.Less(t, len(problems[0].Message), 1000)
		})
	}
}

func BenchmarkHostileSource(b *testing.B) {
	for why, c := range hostileSources {
		b.Run(why, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				testScope(Both, Limits{}).Compile(c.text)
			}
		})
	}
}

func TestRationedBudgetAsksBeforeItSpendsMuch(t *testing.T) {
	scope, vars := testScope(Both, Limits{}), variablesOf(t, testData)
	light, heavy := compile(t, scope, "${lists.range(10).size()}"), compile(t, scope, "${lists.range(50000).map(i, [i]).size()}")
	for _, admitted := range []bool{true, false} {
		asked, budget := 0, NewBudget(Limits{})
		budget.Ration(func() bool { asked++; return admitted })
		_, err := light.Eval(vars, nil, budget)
		require.NoError(t, err)
		assert.Zero(t, asked)

		_, err = heavy.Eval(vars, nil, budget)
		assert.Equal(t, admitted, err == nil, err)
		assert.Equal(t, 1, asked)

		budget.Ration(func() bool { asked++; return false })
		_, err = light.Eval(vars, nil, budget)
		require.NoError(t, err, "rationing again allows another light share")
		_, err = heavy.Eval(vars, nil, budget)
		require.Error(t, err)
		assert.Equal(t, 2, asked)
	}
}
