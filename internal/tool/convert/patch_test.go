package convert_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/pkg/api"
)

// from returns a patch from a field of the spec to one of forProvider.
func from(field, to string, more ...string) string {
	return `{fromFieldPath: 'spec.` + field + `', toFieldPath: 'spec.forProvider.` + to + `', ` + strings.Join(more, ", ") + `}`
}

func policy(name string) string { return `policy: {toFieldPath: ` + name + `}` }

func TestPatches(t *testing.T) {
	type patchCase struct {
		base, spec, want string
		patches          []string
	}
	p := func(patches ...string) []string { return patches }
	const noFallback = `transforms: [{type: match, match: {patterns: [{literal: eu, result: near}]}}]`
	combine := `{type: CombineFromComposite, toFieldPath: spec.forProvider.a, combine: {strategy: string,
		variables: [{fromFieldPath: spec.text}, {fromFieldPath: spec.count}], string: {fmt: "%s\n'%[2]d' \\ 100%% %[1]s"}}}`
	each(t, map[string]patchCase{
		"a value replaces the base":          {`{a: old}`, `{text: new}`, `{a: new}`, p(from("text", "a"))},
		"a missing value keeps the base":     {`{a: old}`, `{}`, `{a: old}`, p(from("text", "a"))},
		"a missing value makes no parents":   {`{}`, `{}`, `{}`, p(from("text", "ref.name"), from("other", "list[0].a"))},
		"one of two values makes the parent": {`{}`, `{count: 1}`, `{ref: {b: 1}}`, p(from("text", "ref.a"), from("count", "ref.b"))},
		"a null in the base is absent":       {`{a: null}`, `{}`, `{}`, p(from("text", "a"))},
		"the last patch that applies wins":   {`{a: old}`, `{text: one}`, `{a: one}`, p(from("tier", "a"), from("text", "a"), from("other", "a"))},
		"a default counts as given":          {`{}`, `{}`, `{a: basic}`, p(from("tier", "a"))},
		"an absent parent has no defaults":   {`{a: 1}`, `{}`, `{a: 1}`, p(from("backup.days", "a"))},
		"a given parent has its defaults":    {`{a: 1}`, `{backup: {}}`, `{a: 7}`, p(from("backup.days", "a"))},
		"a base of another type":             {`{a: "", b: 2}`, `{count: 3, ratio: 0.5}`, `{a: 3, b: 0.5}`, p(from("count", "a"), from("ratio", "b"))},
		"brackets hold dots and quotes": {
			`{}`, `{odd-name: x, tags: {a.b/c: z}}`, `{tags: {k.io/x: x, Name: z}}`,
			p(from("odd-name", "tags[k.io/x]"), from("tags[a.b/c]", `tags["Name"]`)),
		},
		"an index reads and writes":      {`{l: [a, b]}`, `{zones: [x, z]}`, `{l: [z, b, x]}`, p(from("zones[1]", "l[0]"), from("zones[0]", "l[2]"))},
		"an index past the end is unset": {`{l: [a]}`, `{zones: [x]}`, `{l: [a]}`, p(from("zones[1]", "l[0]"))},
		"a wildcard covers the base":     {`{l: [{a: 1, b: old}, {a: 2}]}`, `{text: x}`, `{l: [{a: 1, b: x}, {a: 2}]}`, p(from("text", "l[*].b"))},
		"a wildcard skips what a patch did not write": {
			`{l: [{a: 1}, {a: 2}]}`, `{text: x, count: 1}`, `{l: [{a: 1, b: x}, {a: 2}]}`, p(from("count", "l[0].b"), from("other", "l[1].b"), from("text", "l[*].b")),
		},
		"two wildcards": {`{l: [{m: [{a: 1}, {b: 1}]}, {}]}`, `{text: x}`, `{l: [{m: [{a: x}, {b: 1}]}, {}]}`, p(from("text", "l[*].m[*].a"))},
		"a wildcard covers an untyped map": {
			`{}`, `{text: x, free: {m: {p: {a: {b: 1}}, q: {a: {}}, r: {}}}}`, `{m: {p: {a: {b: x}}, q: {a: {}}, r: {}}}`, p(from("free.m", "m"), from("text", "m[*].a.b")),
		},
		"a wildcard covers an untyped list": {`{}`, `{text: x, free: {l: [a, b]}}`, `{l: [x, x]}`, p(from("free.l", "l"), from("text", "l[*]"))},
		"a bare star is a key":              {`{m: {a: b}}`, `{text: x}`, `{m: {a: b, "*": x}}`, p(from("text", "m.*"))},
		"MergeObjects fills what is empty": {
			`{m: {a: false, b: 0, c: "", d: [], e: {f: 0, g: 1}, h: [1], i: false}}`, `{free: {a: true, b: 2, c: x, d: [1], e: {f: 3, g: 3, j: 3}, h: [2]}}`,
			`{m: {a: true, b: 2, c: x, d: [1], e: {f: 3, g: 1, j: 3}, h: [1], i: false}}`, p(from("free", "m", policy("MergeObjects"))),
		},
		"an empty base outlasts a merge of nothing": {`{m: {}}`, `{}`, `{m: {}}`, p(from("text", "m.a"), from("tags", "m", policy("MergeObjects")))},
		"MergeObjects fills a single empty value": {
			`{a: false, b: 1}`, `{flag: true, count: 0, ratio: 0.5}`, `{a: true, b: 1, c: 0.5}`,
			p(from("flag", "a", policy("MergeObjects")), from("count", "b", policy("MergeObjects")), from("count", "c"), from("ratio", "c", policy("MergeObjects"))),
		},
		"keepMapValues fills what a patch left empty": {
			`{}`, `{tags: {a: "", b: old, c: ""}, free: {a: new, b: new}}`, `{m: {a: new, b: old, c: ""}}`,
			p(from("tags", "m"), from("free", "m", `policy: {mergeOptions: {keepMapValues: true}}`)),
		},
		"ForceMergeObjects writes what is empty": {`{m: {a: true, l: [1]}}`, `{free: {a: false, l: []}}`, `{m: {a: false, l: []}}`, p(from("free", "m", policy("ForceMergeObjects")))},
		"a match without a result removes the base": {
			`{a: old, b: old}`, `{text: us}`, `{b: old}`, p(from("text", "a", noFallback), from("other", "b", noFallback)),
		},
		"a wildcard covers a patched list": {
			`{}`, `{text: x, rules: [{port: 1}, {port: 2, cidr: z}]}`, `{l: [{port: 1}, {port: 2, cidr: x}]}`,
			p(from("rules", "l"), from("text", "l[*].cidr")),
		},
		"a key goes into a patched map":     {`{}`, `{text: x, tags: {a: b}}`, `{m: {a: b, c: x}}`, p(from("tags", "m"), from("text", "m.c"))},
		"a key goes into a patched object":  {`{}`, `{text: x, backup: {}}`, `{m: {days: 7, vault: x}}`, p(from("backup", "m"), from("text", "m.vault"))},
		"an item goes into a patched list":  {`{}`, `{text: x, rules: [{port: 1}]}`, `{l: [{port: 1, cidr: x}]}`, p(from("rules", "l"), from("text", "l[0].cidr"))},
		"a map replaces by default":         {`{m: {a: base, b: base}}`, `{tags: {a: new}}`, `{m: {a: new}}`, p(from("tags", "m"))},
		"MergeObjects keeps conflicts":      {`{m: {a: base}}`, `{tags: {a: new, b: new}}`, `{m: {a: base, b: new}}`, p(from("tags", "m", policy("MergeObjects")))},
		"ForceMergeObjects takes conflicts": {`{m: {a: base, c: base}}`, `{tags: {a: new}}`, `{m: {a: new, c: base}}`, p(from("tags", "m", policy("ForceMergeObjects")))},
		"a merge of nothing keeps the base": {`{m: {a: base}}`, `{}`, `{m: {a: base}}`, p(from("tags", "m", policy("ForceMergeObjects")))},
		"keepMapValues keeps conflicts":     {`{m: {a: base}}`, `{tags: {a: new, b: new}}`, `{m: {a: base, b: new}}`, p(from("tags", "m", `policy: {mergeOptions: {keepMapValues: true}}`))},
		"appendSlice skips what is there":   {`{l: [a, b]}`, `{zones: [b, c]}`, `{l: [a, b, c]}`, p(from("zones", "l", `policy: {mergeOptions: {appendSlice: true}}`))},
		"lists inside an object are appended": {
			`{m: {l: [a], k: base}}`, `{free: {l: [a, b], k: new, more: 1}}`, `{m: {l: [a, a, b], k: new, more: 1}}`,
			p(from("free", "m", policy("ForceMergeObjectsAppendArrays"))),
		},
		"combine keeps lines and signs":    {`{}`, `{text: x, count: 2}`, `{a: "x\n'2' \\ 100% x"}`, p(combine)},
		"combine needs all its variables":  {`{a: old}`, `{text: x}`, `{a: old}`, p(combine)},
		"a policy variable stays text":     {`{a: "${aws:username}", "${key}": 1}`, `{count: 2}`, `{a: "${aws:username}", "${key}": 1, b: 2}`, p(from("count", "b"))},
		"both spellings stay text":         {`{a: "${schema.spec} $<schema.spec>"}`, `{text: x}`, `{a: "${schema.spec} $<schema.spec>", b: x}`, p(from("text", "b"))},
		"text that looks typed stays text": {`{a: "yes", b: "1.0", c: " x\n", d: "", e: "null"}`, `{}`, `{a: "yes", b: "1.0", c: " x\n", d: "", e: "null"}`, nil},
		"a format's own ${ stays text": {
			`{}`, `{}`, `{a: "basic/${aws:userid}>"}`, p(from("tier", "a", `transforms: [{type: string, string: {fmt: "%s/${aws:userid}>"}}]`)),
		},
	}, func(t *testing.T, c patchCase) {
		var w world
		patches := strings.ReplaceAll(strings.Join(c.patches, ", "), "\t", " ")
		outcome := w.walk(t, pipeline(t, `resources: [`+widget("a", c.base, `patches: [`+patches+`]`)+`]`), thing(c.spec))
		require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
		w.has(t, "a", "spec.forProvider", c.want)
	})
}

func TestTransforms(t *testing.T) {
	type transformCase struct{ field, input, transforms, want string }
	text := func(config string) string { return `{type: string, string: {` + config + `}}` }
	to := func(config string) string { return `{type: convert, convert: {toType: ` + config + `}}` }
	math := func(config string) string { return `{type: math, math: {` + config + `}}` }
	match := func(more string) string {
		return `{type: match, match: {patterns: [{type: literal, literal: eu-1, result: exact}, {type: regexp, regexp: '^eu-\d', result: near}], ` + more + `}}`
	}
	each(t, map[string]transformCase{
		"map to a list":                {"text", `a`, `{type: map, map: {a: [1, 2], b: c}}`, `[1, 2]`},
		"map then format":              {"text", `a`, `{type: map, map: {a: x}}, ` + text(`fmt: "%s-1"`), `x-1`},
		"map from a bool":              {"flag", `true`, to(`string`) + `, {type: map, map: {"true": 3, "false": 1}}`, `3`},
		"match takes the first":        {"text", `eu-1`, match(``), `exact`},
		"match by pattern":             {"text", `eu-2`, match(``), `near`},
		"match falls back to value":    {"text", `us`, match(`fallbackValue: 5`), `5`},
		"match falls back to input":    {"text", `us`, match(`fallbackTo: Input`), `us`},
		"match without a fallback":     {"text", `us`, match(``), `null`},
		"multiply an integer":          {"count", `3`, math(`multiply: 1024`), `3072`},
		"multiply a float":             {"ratio", `0.25`, math(`type: Multiply, multiply: 2`), `0.5`},
		"multiply an untyped value":    {"free.a", `4`, math(`multiply: -2`), `-8`},
		"clamp up":                     {"count", `3`, math(`type: ClampMin, clampMin: 20`), `20`},
		"clamp down":                   {"ratio", `7.5`, math(`type: ClampMax, clampMax: 5`), `5`},
		"format an integer":            {"count", `7`, text(`fmt: "%dGi"`), `7Gi`},
		"format a whole float":         {"ratio", `2000000`, text(`fmt: "%d %[1]v"`), `2000000 2000000`},
		"format with zeros":            {"count", `7`, text(`fmt: "n%03d"`), `n007`},
		"zeros follow the sign":        {"count", `-5`, text(`fmt: "%03d"`), `"-05"`},
		"also for a float":             {"ratio", `-1.5`, text(`fmt: "%07.2f"`), `"-001.50"`},
		"an untyped product as text":   {"free.a", `2048`, math(`multiply: 1024`) + ", " + to(`string`), `"2097152"`},
		"an untyped float as text":     {"free.a", `2097152.5`, to(`string`), `"2097152.5"`},
		"a quantity as text":           {"text", `1Gi`, to(`float64, format: quantity`) + ", " + to(`string`), `"1073741824"`},
		"clamp goes by the whole part": {"ratio", `10.7`, math(`type: ClampMax, clampMax: 10`), `10.7`},
		"clamp an untyped value":       {"free.a", `2.5`, math(`type: ClampMin, clampMin: 3`), `3`},
		"an untyped bool to int":       {"free.a", `true`, to(`int`), `1`},
		"an untyped number to bool":    {"free.a", `1`, to(`bool`), `true`},
		"SHA-256 of an untyped object": {"free.a", `{a: 1}`, text(`type: Convert, convert: ToSha256`) + ", " + text(`fmt: "%.16s"`), `015abd7f5cc57a2d`},
		"SHA-256 of an untyped string": {"free.a", `abc`, text(`type: Convert, convert: ToSha256`) + ", " + text(`fmt: "%.16s"`), `ba7816bf8f01cfea`},
		"regexp gives an empty group":  {"text", `a`, text(`type: Regexp, regexp: {match: '^(a)|(b)', group: 2}`), `""`},
		"format with width":            {"text", `ab`, text(`fmt: "%-4s|%4[1]s"`), `"ab  |  ab"`},
		"format with precision":        {"ratio", `0.126`, text(`fmt: "%.2f"`), `"0.13"`},
		"format cuts":                  {"text", `abcdef`, text(`fmt: "%.3s%.0[1]s"`), `abc`},
		"format quotes":                {"text", `a"b`, text(`fmt: "%q"`), `'"a\"b"'`},
		"format a list":                {"zones", `[a, b]`, text(`fmt: "%v"`), `"[a b]"`},
		"format a bool":                {"flag", `false`, text(`fmt: "%t"`), `"false"`},
		"upper":                        {"text", `aB`, text(`type: Convert, convert: ToUpper`), `AB`},
		"lower":                        {"text", `aB`, text(`type: Convert, convert: ToLower`), `ab`},
		"to base64":                    {"text", `"hi?>"`, text(`type: Convert, convert: ToBase64`), `aGk/Pg==`},
		"from base64":                  {"text", `aGk/Pg==`, text(`type: Convert, convert: FromBase64`), `"hi?>"`},
		"to JSON":                      {"tags", `{b: "1", a: "2"}`, text(`type: Convert, convert: ToJson`), `'{"a":"2","b":"1"}'`},
		"SHA-1":                        {"text", `abc`, text(`type: Convert, convert: ToSha1`), `a9993e364706816aba3e25717850c26c9cd0d89d`},
		"SHA-256":                      {"text", `abc`, text(`type: Convert, convert: ToSha256`) + ", " + text(`fmt: "%.16s"`), `ba7816bf8f01cfea`},
		"SHA-512":                      {"text", `abc`, text(`type: Convert, convert: ToSha512`) + ", " + text(`fmt: "%.16s"`), `ddaf35a193617aba`},
		"Adler-32":                     {"text", `abc`, text(`type: Convert, convert: ToAdler32`), `"38600999"`},
		"trim a prefix once":           {"text", `a.a.b`, text(`type: TrimPrefix, trim: a.`), `a.b`},
		"trim a suffix literally":      {"text", `a-b`, text(`type: TrimSuffix, trim: .b`), `a-b`},
		"regexp gives the match":       {"text", `xeu-west-1`, text(`type: Regexp, regexp: {match: 'eu-(\w+)-(\d)'}`), `eu-west-1`},
		"regexp gives a group":         {"text", `(a)-b-c`, text(`type: Regexp, regexp: {match: '\([(a]\)(?:-)(?P<x>b)-((c))', group: 2}`), `c`},
		"join strings":                 {"zones", `[a, b]`, text(`type: Join, join: {separator: ","}`), `a,b`},
		"join numbers":                 {"ports", `[1, 2]`, text(`type: Join, join: {separator: "-"}`), `1-2`},
		"replace":                      {"text", `a.b.c`, text(`type: Replace, replace: {search: ., replace: ""}`), `abc`},
		"string to int":                {"text", `"12"`, to(`int`), `12`},
		"string to float":              {"text", `"1.5"`, to(`float64`), `1.5`},
		"string to bool":               {"text", `"T"`, to(`bool`), `true`},
		"number to bool":               {"count", `2`, to(`bool`), `false`},
		"bool to int":                  {"flag", `true`, to(`int64`), `1`},
		"float to int":                 {"ratio", `2.9`, to(`int`), `2`},
		"quantity":                     {"text", `1Ki`, to(`float64, format: quantity`), `1024`},
		"JSON to an object":            {"text", `c`, text(`fmt: '{"k/%s": "true"}'`) + ", " + to(`object, format: json`), `{k/c: "true"}`},
		"JSON to a list":               {"text", `'[1, "a"]'`, to(`array, format: json`), `[1, a]`},
	}, func(t *testing.T, c transformCase) {
		spec := `{` + c.field + `: ` + c.input + `}`
		if parent, child, nested := strings.Cut(c.field, "."); nested {
			spec = `{` + parent + `: {` + child + `: ` + c.input + `}}`
		}
		input := native(t, `resources: [`+widget("a", `{}`, `patches: [`+from(c.field, "out", `transforms: [`+c.transforms+`]`)+`]`)+`]`)
		for instance, want := range map[string]string{spec: c.want, `{}`: `null`} {
			var w world
			outcome := w.walk(t, input, thing(instance))
			require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
			w.has(t, "a", "spec.forProvider.out", want)
		}
	})
}

func TestASecretIsReadAsBase64AndShownOnPurpose(t *testing.T) {
	secret := `{name: login, base: {apiVersion: v1, kind: Secret, metadata: {namespace: apps}, data: {user: YWRtaW4=}}, patches: [
		{type: ToCompositeFieldPath, fromFieldPath: data.user, toFieldPath: status.id},
		{type: ToCompositeFieldPath, fromFieldPath: data.user, toFieldPath: status.peer, transforms: [{type: string, string: {type: Convert, convert: FromBase64}}]}]}`
	outcome := new(world).walk(t, native(t, resources(strings.ReplaceAll(secret, "\t", " "))), thing(`{}`))
	same(t, `{id: YWRtaW4=, peer: admin}`, outcome.Status)
}

func TestAPatchThatCannotApplyHoldsBackOnlyItsResource(t *testing.T) {
	type failureCase struct {
		patch, spec, message string
		waits                bool
	}
	each(t, map[string]failureCase{
		"a required field is missing": {from("text", "a", `policy: {fromFieldPath: Required}`), `{}`, "spec.text", true},
		"a map lacks the key":         {from("text", "a", `transforms: [{type: map, map: {a: b}}]`), `{text: z}`, "a: ", false},
	}, func(t *testing.T, c failureCase) {
		var w world
		outcome := w.walk(t, native(t, `resources: [`+widget("a", `{}`, `patches: [`+c.patch+`]`)+`, `+widget("b", `{}`, ``)+`]`), thing(c.spec))
		require.Contains(t, outcome.Message, c.message)
		require.Equal(t, c.waits, outcome.State == api.InstanceInProgress, outcome.State)
		require.NotContains(t, w.children, "a")
		require.Contains(t, w.children, "b")
	})
}
