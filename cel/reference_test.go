package cel

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	celgo "github.com/google/cel-go/cel"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/weft/cel/internal/library"
)

// grammar gives the forms of an expression of each type: Int, Bool, String,
// List, Map, Optional, Dyn, Uint, Float, bYtes, Timestamp, Period (a duration),
// Null, and the Regular expressions. A letter after § is a subexpression. The first
// three forms of each have none. Maps are iterated only in ways that hide their order.
var grammar = map[byte][]string{
	'I': {`0`, `2`, `x`, `(§I + §I)`, `(§I / §I)`, `size(§L)`, `§L[§I]`, `§M[§S]`, `§M.a`, `§O.orValue(§I)`, `§O.value()`, `(§B ? §I : §I)`,
		`cel.bind(x, §I, §I)`, `§L.sum()`, `math.greatest(§I, §I)`, `int(§D)`, `§S.indexOf(§S)`,
		`int(§U)`, `int(§F)`, `int(§T)`, `size(§Y)`, `§T.getHours()`, `§P.getMinutes()`, `[§D, §D, §D].distinct().size()`},
	'U': {`0u`, `2u`, `18446744073709551615u`, `(§U + §U)`, `(§U - §U)`, `(§U % §U)`, `uint(§I)`, `uint(§F)`, `(§B ? §U : §U)`, `[§U, §U].max()`},
	'F': {`0.0`, `-1.5`, `f`, `(§F * §F)`, `(§F / §F)`, `-(§F)`, `double(§I)`, `double(§U)`, `double(§D)`, `math.round(§F)`, `[§F, §F].sum()`},
	'Y': {`b""`, `b"\xff"`, `raw`, `(§Y + §Y)`, `bytes(§S)`, `hash.md5(§S)`, `base64.decode(base64.encode(§Y))`, `(§B ? §Y : §Y)`},
	'T': {`timestamp(0)`, `timestamp("9999-12-31T23:59:59Z")`, `t`, `(§T + §P)`, `(§P + §T)`, `(§T - §P)`, `timestamp(§I)`, `[§T, §T].min()`},
	'P': {`duration("0s")`, `duration("-1.5h")`, `p`, `(§P + §P)`, `(§P - §P)`, `(§T - §T)`, `[§P, §P].sort()[0]`, `(§B ? §P : §P)`},
	'N': {`dyn(null)`, `data.n`, `[null, 1][0]`, `(§B ? §N : §D)`, `data.?n.orValue(§D)`},
	'R': {`"a"`, `"(a?)b*"`, `"^(.)(.)?"`, `""`, `"[0-9]+|(b)"`, `(§R + §R)`},
	'B': {`true`, `false`, `(1 / 0 > 0)`, `(§B && §B)`, `(§B || §B)`, `!§B`, `(§I < §I)`, `(§L == §L)`, `(§M != §M)`, `(§O == §O)`, `(§D == §D)`,
		`(§I in §L)`, `(§S in §M)`, `has(§M.a)`, `has(data.?m.z)`, `§L.all(x, §B)`, `§L.exists(x, §B)`, `§L.exists_one(x, §B)`, `§M.all(k, x, §B)`,
		`§O.hasValue()`, `(§D || §B)`, `sets.contains(§L, §L)`,
		`(§U < §U)`, `(§F >= §F)`, `(§F == §F)`, `(§Y < §Y)`, `(§T > §T)`, `(§P <= §P)`, `(§D < §D)`, `(§D == null)`, `(§N == §D)`, `(§D in [§D, §N])`,
		`(type(§D) == int)`, `(type(§D) in [map, list, null_type, google.protobuf.Duration])`, `§S.matches(§R)`, `§D.matches(§R)`},
	'S': {`"a"`, `"b"`, `data.s`, `(§S + §S)`, `string(§I)`, `"%s".format([§D])`, `§L.map(x, §S).join("-")`, `json.marshal(§D)`, `(§D + §S)`,
		`string(§U)`, `string(§F)`, `string(§Y)`, `string(§T)`, `string(§P)`, `hex.encode(§Y)`, `§S.find(§R)`, `§S.findAll(§R, §I).join(",")`,
		`regex.extract(§S, §R).orValue("none")`, `regex.extractAll(§S, §R).join(",")`, `regex.replace(§S, §R, §S)`,
		`regex.replace(§S, §R, r"<\1\\\0>", §I)`, `regex.replace(§S, §R, r"\a")`},
	'L': {`[0]`, `[1, 0, 2]`, `l`, `[§I, ?§O]`, `(§L + §L)`, `§L.map(x, §I)`, `§L.filter(x, §B)`, `§L.map(x, §B, §I)`, `§L.sortBy(x, §I)`,
		`§L.transformList(x, y, §I)`, `§L.distinct()`, `[§L, §L].flatten()`, `§M.transformList(k, x, §I).sort()`, `§L.reverse()`},
	'M': {`{"a": 1}`, `{"b": 0}`, `data.m`, `{§S: §I, ?§S: §O}`, `§M.merge(§M)`, `§M.transformMap(k, x, §I)`, `(§B ? §M : {})`},
	'O': {`optional.of(1)`, `data.m.?z`, `data.m.?a`, `§M[?§S]`, `§L[?§I]`, `§O.or(§O)`, `§O.optMap(x, §I)`, `§O.optFlatMap(x, §O)`, `§L.first()`,
		`optional.ofNonZeroValue(§I)`, `(§B ? §O : optional.none())`},
	'D': {`data.l`, `data.m`, `data.s`, `dyn(§I)`, `dyn(§S)`, `dyn(§B)`, `dyn(§L)`, `dyn(§M)`, `dyn([§I, §S])[§I]`,
		`dyn(§U)`, `dyn(§F)`, `dyn(§Y)`, `dyn(§T)`, `dyn(§P)`, `§N`},
}

func drawExpression(t *rapid.T, of byte, depth int) string {
	forms := grammar[of]
	if depth == 0 {
		forms = forms[:3]
	}
	parts := strings.Split(rapid.SampledFrom(forms).Draw(t, "form"), "§")
	for i, part := range parts[1:] {
		parts[i+1] = drawExpression(t, part[0], depth-1) + part[1:]
	}
	return strings.Join(parts, "")
}

// The checker and the evaluator are ours, so cel-go's are their yardstick:
// what it accepts we accept, with the same type and the same result.
func TestAgreesWithCelGo(t *testing.T) {
	env, err := celgo.NewEnv(append(library.Options(), celgo.Variable("data", celgo.DynType), celgo.Variable("x", celgo.IntType),
		celgo.Variable("f", celgo.DoubleType), celgo.Variable("raw", celgo.BytesType),
		celgo.Variable("t", celgo.TimestampType), celgo.Variable("p", celgo.DurationType),
		celgo.Variable("l", celgo.ListType(celgo.IntType)))...)
	require.NoError(t, err)
	s := NewScope(Both, Limits{})
	s.Declare("data", nil)
	s.Declare("l", listOf(scalar("integer")))
	s.Declare("x", scalar("integer"))
	for name, schema := range (fields{"f": doubleType, "raw": bytesType, "t": timestampType, "p": verbatimDuration}) {
		s.Declare(name, schema)
	}
	values := map[string]any{
		"l":    []any{int64(2), int64(0)},
		"x":    int64(1),
		"data": map[string]any{"s": "a", "n": nil, "l": []any{int64(2), int64(1)}, "m": map[string]any{"a": int64(2), "b": int64(1)}},
	}
	// We are given JSON, where cel-go is given the values that it stands for.
	stored := maps.Clone(values)
	maps.Copy(stored, map[string]any{"f": int64(2), "raw": "YWI=", "t": "2024-01-02T04:00:00Z", "p": "1m30s"})
	maps.Copy(values, map[string]any{"f": 2.0, "raw": []byte("ab"), "t": testNow, "p": 90 * time.Second})
	vars := func(name string) (any, bool) { return stored[name], true }

	sources := rapid.Custom(func(t *rapid.T) string {
		return drawExpression(t, rapid.SampledFrom([]byte("IIBBBSSSLMOUFYTPN")).Draw(t, "type"), 3)
	})
	for seed := range 4000 {
		source := sources.Example(seed)
		tree, issues := env.Compile(source)
		require.NoError(t, issues.Err())
		program, err := env.Program(tree)
		require.NoError(t, err)
		e := compile(t, s, "${"+source+"}")
		// Given untyped data, cel-go sometimes settles on a function's first overload, where we say dyn.
		if !strings.Contains(source, "data.") || !strings.Contains(e.Type().Name, "dyn") {
			require.Equal(t, strings.ReplaceAll(celgo.FormatCELType(tree.OutputType()), "_type", ""), e.Type().Name, source)
		}

		got, err := e.Eval(vars, nil, nil)
		var want any
		result, _, wantErr := program.Eval(values)
		if wantErr == nil {
			want, wantErr = library.ToJSON(result)
		}
		if wantErr != nil {
			require.Error(t, err, source)
			continue
		}
		require.NoError(t, err, source)
		require.Equal(t, want, got, source)
	}
}

func BenchmarkEval(b *testing.B) {
	for name, text := range map[string]string{
		"field":    `${schema.spec.name}`,
		"template": `${schema.metadata.name}-db:${schema.spec.replicas}`,
		"optional": `${schema.spec.?note.orValue("none")}`,
		"map":      `${schema.spec.ports.map(p, {"name": p.name, "containerPort": p.port})}`,
		"loop":     `${lists.range(20000).map(i, i * 2).size()}`,
	} {
		b.Run(name, func(b *testing.B) {
			e, vars := compile(b, testScope(Both, Limits{}), text), variablesOf(b, testData)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Eval(vars, nil, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkCelGoLoop is BenchmarkEval's loop under cel-go's own cost limit.
func BenchmarkCelGoLoop(b *testing.B) {
	env, err := celgo.NewEnv(library.Options()...)
	require.NoError(b, err)
	tree, issues := env.Compile(`lists.range(20000).map(i, i * 2).size()`)
	require.NoError(b, issues.Err())
	program, err := env.Program(tree, celgo.CostLimit(1e7))
	require.NoError(b, err)
	for b.Loop() {
		_, _, err := program.Eval(celgo.NoVars())
		require.NoError(b, err)
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, variables := range []int{50, 500} {
		b.Run(fmt.Sprint(variables, " variables"), func(b *testing.B) {
			s := testScope(Both, Limits{})
			for i := range variables {
				s.Declare(fmt.Sprint("resource", i), port())
			}
			b.ReportAllocs()
			for b.Loop() {
				compile(b, s, `${schema.metadata.name}-${resource7.port + 1}`)
			}
		})
	}
}
