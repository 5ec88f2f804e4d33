package cel

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpellings(t *testing.T) {
	const same = "\x00"
	for _, c := range []struct {
		why        string
		delimiters Delimiters
		text       string
		want       any
	}{
		{"standalone keeps its type", Both, `${schema.spec.replicas}`, int64(3)},
		{"a trailing newline makes text", Both, "${schema.spec.replicas}\n", "3\n"},
		{"both may be mixed", "", `$<schema.spec.name>:${schema.spec.tls}/$<schema.spec.ratio>`, "shop:true/2"},
		{"two in a row are text", Both, `$<schema.spec.replicas>$<schema.spec.replicas>`, "33"},
		{"a whole string may compare", Both, `$<schema.spec.replicas > 2 ? "yes" : "no">`, "yes"},
		{"a whole string may start with a number", Both, `$<5 >= schema.spec.replicas>`, true},
		{"within text the first > closes", Both, `a $<schema.spec.replicas > 2>`, "a 3 2>"},
		{"brackets protect a comparison", Both, `is $<(schema.spec.replicas > 5)> so`, "is false so"},
		{"a string protects a >", Both, `<$<schema.spec.name + ">">`, "<shop>"},
		{"a call is an expression", Both, `$<size("ab")>`, int64(2)},
		{"make is text", Both, `cc -c $< -o $@ > log`, same},
		{"make before an expression", Both, `cc $< $<schema.spec.name>`, "cc $< shop"},
		{"a long makefile is text", Both, strings.Repeat("\tcc -c $< -o $@\n", 20000) + ">", same},
		{"CMake is text", Both, `$<CONFIG> $<TARGET_FILE:app>`, same},
		{"a regex group is text", Both, `$<year>`, same},
		{"operators alone are text", Both, `$<a-b> $<a[0]>`, same},
		{"an unclosed angle is text", Both, `$<schema.spec.name`, same},
		{"an unclosed brace is text", Both, `${a ${schema.spec.name}`, "${a shop"},
		{"an unclosed string is text", Both, `${"a}`, same},
		{"other dollars are text", Both, `$1 $(date) $HOME $`, same},
		{"two dollars escape nothing", Both, `$${schema.spec.name}`, "$shop"},
		{"Angle leaves braces", Angle, `${HOME:-/root} $<schema.spec.name> > ${OUT}`, "${HOME:-/root} shop > ${OUT}"},
		{"Brace leaves angles", Brace, `$<schema.spec.name>`, same},
		{"braces nest", Both, `${{"a": {"b": 1}}.a.b}`, int64(1)},
		{"double quotes", Both, `${"${V}\"}"}`, `${V}"}`},
		{"single quotes", Both, `${'}"'}`, `}"`},
		{"triple quotes", Both, "${'''a'}\n''' + \"\"\"\"}\"\"\"}", "a'}\n\"}"},
		{"raw strings", Both, `${r"\" + R'}\'}`, `\}\`},
		{"raw bytes", Both, `${string(br"\") + string(b'}')}`, `\}`},
		{"a comment may hold quotes", Both, "${1 // it's \"one\n}", int64(1)},
		{"a result is not scanned again", Both, `${"$" + "{1}"}`, "${1}"},
	} {
		t.Run(c.why, func(t *testing.T) {
			e, problems := testScope(c.delimiters, Limits{}).Compile(c.text)
			require.Empty(t, problems)
			if c.want == same {
				assert.Nil(t, e)
				return
			}
			require.NotNil(t, e)
			got, err := e.Eval(variablesOf(t, testData), nil, nil)
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}

// In each text, ‸ marks where the problem is.
func TestProblems(t *testing.T) {
	for text, want := range map[string]string{
		`$<‸shema.spec.name>`:                  `unknown name "shema" (did you mean schema?)`,
		`é ${"é" + ‸nothing}`:                  `unknown name "nothing"; the names here are cache, database, login, replicas, schema`,
		`echo ${‸HOME}`:                        "write ${\"${HOME}\"} or, in an RGD, set `delimiters: Angle`",
		`${PORT‸:-80}`:                         "set `delimiters: Angle`",
		`${it‸'s}`:                             `it's is not valid CEL`,
		`${size(‸${schema})}`:                  `is not valid CEL`,
		`$<schema.spec.name +‸>`:               `is not valid CEL`,
		`${has(‸database)}`:                    `for a resource write present(id)`,
		`${‸}`:                                 `the expression is empty`,
		`${database.status.‸host}`:             `database.status.host does not exist; database.status has conditions, instances, readService, writeService`,
		`${schema.spec.?‸namme}`:               `schema.spec.namme does not exist (did you mean name?)`,
		`${schema.spec.ports[0].‸prot}`:        `schema.spec.ports[0].prot does not exist (did you mean port?)`,
		`${schema.spec.ports.map(p, p.‸prot)}`: `p.prot does not exist`,
		`${(schema.spec.tls ? schema.spec.main : schema.spec.backup).‸prot}`: `prot does not exist`,
		`${replicas‸.status}`:                                               `replicas is a list, so it has no field status`,
		`${schema.spec.name‸.first}`:                                        `schema.spec.name is string, which has no field first`,
		`${schema.spec.ports[‸"a"]}`:                                        `is indexed by int, not string`,
		`${schema.spec.name.‸lowerAsci()}`:                                  `unknown function lowerAsci (did you mean lowerAscii?)`,
		`${‸hash.sha265("a")}`:                                              `(did you mean hash.sha256?)`,
		`${replicas.‸map(r)}`:                                               `map is a macro`,
		`${‸random.seededString(8)}`:                                        `there is no random.seededString(int), only random.seededString(int, string)`,
		`${‸base64.decode(login.data.user)}`:                                `there is no base64.decode(bytes)`,
		`${"a" ‸+ schema.spec.replicas}`:                                    `operator + cannot be applied to string and int`,
		`${schema.spec.?name ‸== "a"}`:                                      `give the optional a default with .orValue()`,
		`${schema.spec.main ‸== database.status}`:                           `operator == cannot be applied to object and object`,
		`${schema.spec.tls ‸? 1 : "a"}`:                                     `must be alike, but are int and string`,
		`${schema.spec.name ‸? 1 : 2}`:                                      `a condition must be bool, not string`,
		`${schema.spec‸.name.map(c, c)}`:                                    `only a list or a map can be iterated over`,
		`${["a"].transformMapEntry‸(i, v, v)}`:                              `transformMapEntry must give a map for each item`,
		`${[?‸1]}`:                                                          `must be an optional`,
		`a-${‸schema.spec.?note}`:                                           `is optional(string), which cannot be part of a text; give it a default`,
		`a-${‸schema.spec.ports}`:                                           `convert it with json.marshal()`,
		`${"a".matches(‸"(")}`:                                              `missing closing )`,
		`${"%s %d%%".format(‸["a"])}`:                                       `the format has 2 clauses, but the list has only 1`,
		`${‸present(schema.spec)}`:                                          `present takes the id of a resource`,
		`${present(‸cach)}`:                                                 `(did you mean cache?)`,
		`${random.password(‸0)}`:                                            `a number from 1 to 1024`,
		`${‸runtime.newCondition({type: "A"})}`:                             `needs a type and a status`,
		`${runtime.newCondition({type: "A", status: ‸"Yes"})}`:              `True, False or Unknown`,
		`${runtime.newCondition({type: "A", status: "True", ‸reson: "B"})}`: `(did you mean reason?)`,
		`${runtime.newCondition({type: "A", status: ‸true})}`:               `must be a string, not bool`,
	} {
		t.Run(text, func(t *testing.T) {
			e, problems := testScope(Both, Limits{}).Compile(strings.Replace(text, "‸", "", 1))
			require.Len(t, problems, 1)
			assert.Contains(t, problems[0].Message, want)
			assert.Equal(t, strings.Index(text, "‸"), problems[0].Offset)
			_, err := e.Eval(variablesOf(t, testData), nil, nil)
			assert.ErrorContains(t, err, "did not compile")
		})
	}
}

func TestAllProblemsAtOnce(t *testing.T) {
	e, problems := testScope(Both, Limits{}).Compile(`${shema.x + database.status.writeServce} ${1 +} ${login.kind}`)
	require.Len(t, problems, 3)
	assert.Equal(t, []string{"shema", "", "schema"}, []string{problems[0].Variable, problems[0].Field, problems[0].Suggestion})
	assert.Equal(t, []string{"database", "status.writeServce", "writeService"}, []string{problems[1].Variable, problems[1].Field, problems[1].Suggestion})
	assert.Equal(t, len("writeServce"), problems[1].End-problems[1].Offset)
	assert.Equal(t, []Read{{Variable: "database", Path: []string{"status", "writeServce"}, Offset: 12}, {Variable: "login", Path: []string{"kind"}, Offset: 50}}, e.Reads())
}

func TestListOfFieldsIsBounded(t *testing.T) {
	wide := fields{}
	for i := range 500 {
		wide[fmt.Sprint("field", i)] = nil
	}
	s := NewScope(Both, Limits{})
	s.Declare("wide", object(wide))
	_, problems := s.Compile(`${wide.other}`)
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, " and 436 more")
}

func TestReads(t *testing.T) {
	s := testScope(Both, Limits{}).Child()
	for _, name := range []string{"hash", "url", "json", "random", "ip", "sets", "cel", "math"} {
		s.Declare(name, nil)
	}
	for source, want := range map[string]string{
		`schema.spec.name + schema.spec.name + database.kind`: "schema.spec.name database.kind",
		`has(schema.spec.?main.port) && schema["spec"].tls`:   "schema.spec.main.port schema.spec.tls",
		`schema.spec.my__dash__key`:                           "schema.spec.my-key",
		`replicas[schema.spec.replicas].kind`:                 "replicas schema.spec.replicas",
		`schema.spec.ports.map(database, database.name)`:      "schema.spec.ports",
		`cel.bind(login, login.data, login.user)`:             "login.data",
		`[[1].map(login, login), login.kind]`:                 "login.kind",
		`schema.?spec.optMap(database, database.name)`:        "schema.spec",
		`[hash.md5("a"), json.marshal(1), url("b"), ip("c")]`: "",
		`[hash.md5, json.size(), url.host, random, ip.a]`:     "hash.md5 json url.host random ip.a",
		`[cel.a, math.b, math.greatest(1, 2)]`:                "cel.a math.b",
		`sets.contains("a")`:                                  "sets",
		`present(cache)`:                                      "",
		`runtime.condition(database, "Ready").status`:         "database.status.conditions",
		`runtime.newCondition({type: ip.a, status: "True"})`:  "ip.a",
	} {
		var got []string
		for _, read := range compile(t, s, "${"+source+"}").Reads() {
			got = append(got, strings.Join(append([]string{read.Variable}, read.Path...), "."))
		}
		assert.Equal(t, want, strings.Join(got, " "), source)
	}
}

func TestCalls(t *testing.T) {
	for text, want := range map[string][]Call{
		`${random.password(32)}`:         {{Function: FuncPassword, Offset: 2, Whole: true, Length: 32}},
		`a${random.password(8)}`:         {{Function: FuncPassword, Offset: 3, Length: 8}},
		`${random.password(8) + "a"}`:    {{Function: FuncPassword, Offset: 2, Length: 8}},
		`${random.seededString(8, "a")}`: {{Function: FuncSeededString, Offset: 2, Whole: true}},
		`${present(cache) ? 1 : omit()}`: {{Function: FuncPresent, Offset: 2, Variable: "cache"}, {Function: FuncOmit, Offset: 23}},
		`${runtime.newCondition({type: "A", status: runtime.condition(schema, "Ready").status})}`: {
			{Function: FuncCondition, Offset: 43, Variable: "schema", ConditionType: "Ready"},
			{Function: FuncNewCondition, Offset: 2, Whole: true, ConditionType: "A"},
		},
		`${size("a")}`: nil,
	} {
		assert.Equal(t, want, compile(t, testScope(Both, Limits{}), text).Calls(), text)
	}
}

func TestChildScope(t *testing.T) {
	parent := NewScope(Both, Limits{})
	child := parent.Child()
	parent.Declare("a", scalar("string"))
	parent.Declare("b", scalar("string"))
	child.Declare("b", scalar("integer"))
	assert.Equal(t, "string", compile(t, child, `${a}`).Type().Name)
	assert.Equal(t, "int", compile(t, child, `${b}`).Type().Name)
	assert.Equal(t, "string", compile(t, parent, `${b}`).Type().Name)
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		`a ${schema.spec.name} $<schema.spec.replicas > 1>`, `${schema.spec.ports.map(p, {"a": p.?name})[0]}`,
		`${"%s".format([schema.spec.target]).split("").sort()}`, `${runtime.newCondition({type: "A", status: "True"})}`,
		`${schema.spec.flags.transformMapEntry(k, v, {v: k}).merge({})}`, `${[?schema.?spec].optMap(x, x)}`, `${é`,
	} {
		f.Add(seed)
	}
	s, vars := testScope(Both, Limits{Cost: 10000}), variablesOf(f, testData)
	f.Fuzz(func(t *testing.T, text string) {
		e, problems := s.Compile(text)
		for _, p := range problems {
			require.True(t, p.Offset >= 0 && p.Offset <= len(text), "offset %d", p.Offset)
		}
		if e == nil {
			require.Empty(t, problems)
			return
		}
		if _, err := e.Eval(vars, e.StatusSchema(), nil); err != nil {
			require.NotContains(t, strings.ReplaceAll(err.Error(), text, ""), "runtime error")
		}
	})
}
