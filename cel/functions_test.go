package cel

import (
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"example.com/weft/cel/internal/library"
)

// These results are kro's. Names and passwords of running workloads are made
// from them, so not one byte may change.
func TestVectors(t *testing.T) {
	const uid = `"7d1f0c52-9a3e-4b6f-8c21-5e0a9d4b7f13"`
	for _, c := range [][2]string{
		{`random.seededString(8, "abc")`, `"r6qfjs5d"`},
		{`random.seededString(20, "abc")`, `"r6qfjs5dr6qfjs5dr6qf"`},
		{`random.seededString(12, "")`, `"ew0w84jlew0w"`},
		{`random.seededString(33, "héllo wörld")`, `"pbi510a3pbi510a3pbi510a3pbi510a3p"`},
		{`random.seededString(16, ` + uid + `)`, `"5bds663a5bds663a"`},
		{`random.seededInt(0, 100, "abc")`, `74`},
		{`random.seededInt(30000, 32768, ` + uid + `)`, `31311`},
		{`random.seededInt(-50, 50, "")`, `2`},
		{`random.seededInt(0, 9223372036854775807, "héllo wörld")`, `2377970409432944984`},
		{`["", "abc", "héllo"].map(s, base64.encode(hash.sha256(s)))`, `["47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=","ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=","PEhZHY0JikU49eAT389AbpSOrE0yd7EL9hTildYGgXk="]`},
		{`["", "abc", "héllo"].map(s, base64.encode(hash.md5(s)))`, `["1B2M2Y8AsgTpgAmY7PhCfg==","kAFQmDzST7DWlj99KOF/cg==","vlDoR4zyT/NZW8cwf7kbUA=="]`},
		{`["", "abc", "héllo"].map(s, base64.encode(hash.fnv64a(s)))`, `["y/Kc5IQiIyU=","5x+iGQVBV0s=","o1/3H5YCQOA="]`},
		{`"%x".format([hash.fnv64a("abc")])`, `"e71fa2190541574b"`},
		{`json.unmarshal("3") / 2.0`, `1.5`},
		{`json.unmarshal("9007199254740993")`, `9007199254740992`},
		{`json.unmarshal('{"a":1,"a":2}')`, `{"a":2}`},
		{`json.unmarshal('[1,"x",null,{"k":1.50}]')`, `[1,"x",null,{"k":1.5}]`},
		{`string(json.unmarshal("1000000"))`, `"1e+06"`},
		{`{"a":1}.merge({"b":2})`, `{"a":1,"b":2}`},
		{`{"a":1,"b":2}.merge({"a":9})`, `{"a":9,"b":2}`},
		{`{"a":{"x":1}}.merge({"a":{"y":2}})`, `{"a":{"y":2}}`},
		{`{"a":{"x":1}}.deepMerge({"a":{"y":2}})`, `{"a":{"x":1,"y":2}}`},
		{`{"a":[1,2],"k":1}.deepMerge({"a":[3]})`, `{"a":[3],"k":1}`},
		{`{"a":{"x":1}}.deepMerge({"a":null})`, `{"a":null}`},
		{`{"a":1}.deepMerge({"a":{"x":1}})`, `{"a":{"x":1}}`},
		{`[lists.setAtIndex([1,2,3],1,9), lists.setAtIndex(["a"],0,"z"), lists.setAtIndex([1,2,3],2,0)]`, `[[1,9,3],["z"],[1,2,0]]`},
		{`[lists.insertAtIndex([1,2],0,9), lists.insertAtIndex([1,2],2,9), lists.insertAtIndex([],0,"a")]`, `[[9,1,2],[1,2,9],["a"]]`},
		{`[lists.removeAtIndex([1,2,3],0), lists.removeAtIndex([1,2,3],2), lists.removeAtIndex(["a"],0)]`, `[[2,3],[1,2],[]]`},
		{`runtime.newCondition({type:"A",status:"True",reason:"R",message:"v"})`, `{"message":"v","reason":"R","status":"True","type":"A"}`},
		{`runtime.newCondition({type:"B",status:"True",reason:"AllResourcesReady"})`, `{"reason":"AllResourcesReady","status":"True","type":"B"}`},
		{`runtime.newCondition({type:"x",status:"Unknown",message:"[]"})`, `{"message":"[]","status":"Unknown","type":"x"}`},
		{`runtime.condition(login, "Nope")`, `{"message":"","reason":"","status":"","type":""}`},
	} {
		got, err := evaluate(t, c[0])
		require.NoError(t, err)
		assert.Equal(t, c[1], asJSON(t, got), c[0])
	}
}

func TestMarshalVectors(t *testing.T) {
	for source, want := range map[string]string{
		`{"b":1,"a":[true,null,2.0,2.5]}`:  `{"a":[true,null,2,2.5],"b":1}`,
		`"<a&b> é\n"`:                      `"\u003ca\u0026b\u003e é\n"`,
		`[1e21,1e-7,100000000.0,7u,b"hi"]`: `[1e+21,1e-7,100000000,7,"aGk="]`,
		`[duration("90m"),timestamp("2024-01-02T03:04:05.678+02:00"),optional.none()]`: `["1h30m0s","2024-01-02T01:04:05Z",null]`,
	} {
		got, err := evaluate(t, "json.marshal("+source+")")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestYAMLReadsBackAsItWas(t *testing.T) {
	e, texts := expr(t, `yaml.marshal(schema.spec.values)`), rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"yes", "NO", "1.10", "0644", "1e3", "null", "~", "", " a", "a\n", "\n a\n\n", "a: b", "# a", "2024-01-02", "1:30", "\u0085", "\x7f", "\u2028", "=",
	}))
	for seed := range 300 {
		want := map[string]any{}
		for key, value := range rapid.MapOfN(texts, texts, 1, 3).Example(seed) {
			want[key] = []any{value, 2097152.0}
		}
		text, err := e.Eval(func(string) (any, bool) { return map[string]any{"spec": map[string]any{"values": want}}, true }, nil, nil)
		require.NoError(t, err)
		require.Contains(t, text, "- 2097152\n")
		var got map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(text.(string)), &got), text)
		require.Equal(t, want, got, text)
	}
}

func TestYAMLRefusesAMergeKey(t *testing.T) {
	_, err := evaluate(t, `yaml.marshal({"<<": {"a": 1}})`)
	assert.ErrorContains(t, err, "json.marshal")
}

func TestAnEncodedPasswordSurvivesInEveryPartOfAURL(t *testing.T) {
	got, err := evaluate(t, `cel.bind(p, url.encode("a b+/@:?#&=%é"), "db://u:" + p + "@host/" + p + "?q=" + p)`)
	require.NoError(t, err)
	parsed, err := url.Parse(got.(string))
	require.NoError(t, err)
	password, _ := parsed.User.Password()
	assert.Equal(t, slices.Repeat([]string{"a b+/@:?#&=%é"}, 3), []string{password, parsed.Path[1:], parsed.Query().Get("q")})
}

func TestIdsMayBeNamedLikeTypesAndLibraries(t *testing.T) {
	s := NewScope(Both, Limits{})
	for _, name := range []string{"map", "url", "format", "yaml"} {
		s.Declare(name, stringType)
	}
	e := compile(t, s, `${[map, url.encode(url), format.format([1]), format.uuid().validate(yaml).hasValue(), yaml.marshal(yaml)]}`)
	got, err := e.Eval(variablesOf(t, `{map: m, url: a b, format: "n%d", yaml: z}`), nil, nil)
	require.NoError(t, err)
	assert.Equal(t, []any{"m", "a%20b", "n1", true, "z\n"}, got)

	_, problems := s.Compile(`echo ${type}`)
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, "shell script")
}

// functionNames lists the functions and macros that an author can write.
func functionNames(t *testing.T) []string {
	t.Helper()
	lib, err := library.Load()
	require.NoError(t, err)
	names := slices.Collect(maps.Keys(lib.Functions))
	for _, macro := range lib.Macros {
		names = append(names, macro.Function())
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !unicode.IsLetter(rune(name[0])) || strings.Contains(name, "@") })
	slices.Sort(names)
	return slices.Compact(names)
}

// A function can never be taken back, so an upgrade of a library must not add one unnoticed.
func TestFunctionSetIsPinned(t *testing.T) {
	want, err := os.ReadFile("testdata/functions.txt")
	require.NoError(t, err)
	assert.Equal(t, strings.Fields(string(want)), functionNames(t))
}

func TestEveryPriceBelongsToAFunction(t *testing.T) {
	lib, err := library.Load()
	require.NoError(t, err)
	for name := range prices {
		assert.Contains(t, lib.Functions, name)
	}
}
