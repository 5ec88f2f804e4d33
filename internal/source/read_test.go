package source

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

const clean = "kind: Thing\nspec:\n  name: é\n  size: 3\n"

func one(t *testing.T, text string) *Document {
	t.Helper()
	documents, problems := Parse("f", []byte(text))
	require.Empty(t, problems)
	require.Len(t, documents, 1)
	return documents[0]
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	for name, tc := range map[string]struct{ text, size string }{
		"CRLF":              {strings.ReplaceAll(clean, "\n", "\r\n"), "f:4:9"},
		"BOM":               {"\ufeff" + clean, "f:4:9"},
		"PowerShell":        {utf16(unicode.LittleEndian, unicode.UseBOM), "f:4:9"},
		"UTF-16, big end":   {utf16(unicode.BigEndian, unicode.UseBOM), "f:4:9"},
		"joined with cat":   {"# none\r\n---\r\n\ufeff" + clean, "f:6:9"},
		"separators first":  {"---\n---\n---\n" + clean + "---", "f:7:9"},
		"after the ---":     {"--- {kind: Thing, spec: {name: é, size: 3}}", "f:1:41"},
		"U+2028 above":      {"# a\u2028# b\n" + clean, "f:5:9"},
		"empty documents":   {"%YAML 1.2\n---\n# none\n--- # one\n" + clean + "...\n---\n", "f:8:9"},
		"merged anchor":     {"kind: Thing\nspec:\n  <<: &a {name: x, size: 3}\n  name: é\n", "f:3:26"},
		"JSON, not YAML":    {"{\n\t\"kind\": \"Thing\",\n\t\"spec\": {\"name\": \"\\u00e9\", \"size\": 3}}", "f:3:37"},
		"a JSON array":      {`[{"kind": "Thing", "spec": {"name": "é", "size": 3}}]`, "f:1:50"},
		"kubectl get, List": {"items:\n- kind: Thing\n  spec: {name: é, size: 3}\nkind: List\n", "f:3:25"},
	} {
		t.Run(name, func(t *testing.T) {
			d := one(t, tc.text)
			assert.Equal(t, map[string]any{"kind": "Thing", "spec": map[string]any{"name": "é", "size": int64(3)}}, d.Object)
			assert.Equal(t, tc.size, d.Position(fieldpath.Of("spec", "size")).String())
		})
	}
}

func TestProblemsNameTheLineAndTheRemedy(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x]\n")
	for i := range 40 {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, tc := range map[string]struct{ text, want string }{
		"tab":                 {"a:\n  b: 1\n\tc: 2\n", "f:5:1: a tab in the indentation"},
		"missing separator":   {"kind: A\nkind: B\n", "put a line with --- before it"},
		"ternary":             {"a: 1\nb: ${x ? y : z}\nc: 1\n", "f:4:4: this unquoted expression"},
		"expression in flow":  {"a: 1\nb: {c: ${x}}\nc: 1\n", "f:4:8: this unquoted expression"},
		"after a quoted one":  {"a: 1\nb: {c: \"${x}\", d: ${y[\"k\"]}}\n", "f:4:19: this unquoted expression"},
		"over several lines":  {"a: ${x\n  ? y\n  : z}\n", "f:3:4: this unquoted expression"},
		"ternary in a list":   {"a:\n- ${x ? y : z}\n", "f:4:3: YAML splits this unquoted expression"},
		"quotes in quotes":    {"a: 1\nb: \"${x[\"k\"]}\"\n", "f:4:4: the quoted value has the same quotes inside"},
		"colon in a value":    {"a: 1\nb: note: this\n", `f:4:8: ": " is not allowed`},
		"comment in JSON":     {"// note\n{\n  \"a\": 1\n}\n", "f:3:1: neither JSON nor YAML has comments"},
		"Go template":         {"a: 1\nb: {{ .Values.b }}\n", "f:4:4: {{ starts a Go template"},
		"list type":           {"a:\n  x: 1\n  y: 1\n  b: []string\n  c: 1\n", `f:6:6: YAML reads an unquoted []`},
		"indentation":         {"a:\n  b: 1\n  c:\n    d: 1\n   e: 1\nf: 1\n", "f:7:4: invalid YAML"},
		"less indented":       {"  a: 1\nb: 1\n", "f:4:1: invalid YAML"},
		"unknown anchor":      {"a: 1\nb: *c\nd: 1\n", "f:4:1: invalid YAML: unknown anchor"},
		"no-break space":      {"a:\n\u00a0 b: 1\n", "f:4:1: a no-break space"},
		"pasted Markdown":     {"```yaml\na: 1\n```\n", "f:3:1: a Markdown code fence"},
		"infinity":            {"a: 1\nb: .inf\n", "f:4:1: invalid YAML: JSON has no such key or number"},
		"not an object":       {"hello\n", "f:3:1: the document is not an object"},
		"alias bomb":          {string(bomb), "with its aliases expanded"},
		"alias inside itself": {"a: &a [*a]\n", "with its aliases expanded"},
		"oversized":           {"a: " + strings.Repeat("x", maxDocumentBytes), "limit of 4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			documents, problems := Parse("f", []byte("kind: Good\n---\n"+tc.text))
			assert.Len(t, documents, 1, "the other document is still read")
			require.Len(t, problems, 1)
			assert.Contains(t, problems[0].Error(), tc.want)
		})
	}
}

func TestProblemsOfAWholeFile(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: caf\xe9\n":                "f:2:7: the text here is not UTF-8",
		"\ufeff{\"a\": \"\xe9\"}":           "f:1:8: the text here is not UTF-8",
		"a\x00:\x00":                        "f:1:2: a control character is not allowed; remove it, and save the file as UTF-8",
		"{\"a\": 1\n \"b\": 2}":             "f:2:2: invalid JSON",
		strings.Repeat(" ", MaxFileBytes+1): "limit of 32 MiB",
	} {
		_, problems := Parse("f", []byte(text))
		assert.ErrorContains(t, diagnostic.Err(problems), want)
	}
}

func TestTheLastOfTwoKeysCounts(t *testing.T) {
	for text, at := range map[string]string{"a: 1\na: 2\n": "f:2:1", "{\"a\": 1,\n \"a\": 2}": "f:2:2"} {
		documents, problems := Parse("f", []byte(text))
		require.Len(t, problems, 1)
		assert.True(t, problems[0].Warning)
		assert.ErrorContains(t, problems[0], at+`: duplicate key "a": it is already set on line 1`)
		assert.Equal(t, int64(2), documents[0].Object["a"])
		assert.Equal(t, at, documents[0].KeyPosition(fieldpath.Of("a")).String())
	}
}

func TestProblemsShowNoLineOfASecret(t *testing.T) {
	for text, shown := range map[string]bool{
		"kind: Secret\nstringData: {a: one, a: hunter2}":                                 false,
		"kind: Secret\nstringData:\n  a: b: hunter2":                                     false,
		`{"kind": "Secret", "stringData": {"a": "hunter2" "b": ""}}`:                     false,
		"kind: List\nitems:\n- {kind: Secret, stringData: {a: b: hunter2}}":              false,
		"kind: ConfigMap\ndata: {about: Secret, a: b: hunter2}":                          true,
		"kind: ResourceGraphDefinition\nspec: {template: {kind: Secret, a: b: hunter2}}": true,
	} {
		_, problems := Parse("in.yaml", []byte(text))
		require.Len(t, problems, 1, text)
		assert.Equal(t, shown, strings.Contains(problems[0].Source, "hunter2"), text)
	}
}

func TestPositionInAString(t *testing.T) {
	for _, text := range []string{
		"a: é ${XY}", `a: "\"q\"\n\u0020 ${XY}"`, "a: 'it''s ${XY}'", "a: |\n  one\n    two ${XY}\n", "a: >- # note\n  one\n\n  ${XY}\n", "a: one\n  ${XY}",
		"b: &b ${XY}\na: *b", "a: !!str '${XY}'", "a: \"one\\\n  ${XY}\"", `{"a": "\ud83d\ude00 ${XY}"}`,
	} {
		d := one(t, text)
		offset := strings.Index(d.Text("a"), "XY")
		at := d.PositionIn(fieldpath.Of("a"), false, offset, offset+2)
		assert.Equal(t, "XY", string([]rune(at.Source)[at.Column-1:at.EndColumn-1]), text)
	}
}

func TestPositionsHaveAnEnd(t *testing.T) {
	d := one(t, "plain: a b # note\nquoted: 'it''s ' \nlist: [1]\nempty:\n")
	for name, want := range map[string]string{"plain": "a b", "quoted": "'it''s '", "list": "list", "empty": "empty"} {
		at := d.Position(fieldpath.Of(name))
		assert.Equal(t, want, at.Source[at.Column-1:at.EndColumn-1])
	}
}

func TestValuesAreThoseThatKubectlReads(t *testing.T) {
	for _, text := range []string{"a: |\n  text", "a: >\r\n  text", "a: |-\n  text", "a: |+\n  text\n\n", "a: |\n  text\n---", "a: [no, 010, 1e3, 2001-01-01]"} {
		var raw json.RawMessage
		require.NoError(t, utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096).Decode(&raw))
		got, err := json.Marshal(one(t, text).Object)
		require.NoError(t, err)
		assert.JSONEq(t, string(raw), string(got), text)
	}
}

func TestRetyped(t *testing.T) {
	assert.Equal(t, []Retyped{
		{Path: fieldpath.Of("a"), Written: "no", Sent: "false"},
		{Path: fieldpath.Of("b", 0), Written: "1.10", Sent: "1.1"},
		{Path: fieldpath.Of("true"), Key: true, Written: "on", Sent: "true"},
	}, one(t, "a: no\nb: [1.10, '1.10', 1.5, true, 1.2.3]\non: x\n").Retyped())
}

func TestDecode(t *testing.T) {
	var into struct {
		Items []struct {
			Name string `json:"name"`
			Size int    `json:"size"`
		} `json:"items"`
	}
	err := diagnostic.Err(one(t, "items:\n- namr: a\n  size: 2\n- name: 3\n").Decode(&into))
	assert.EqualError(t, err, `f:2:3: unknown field "items[0].namr"; did you mean "name"?`+"\n"+
		"f:4:9: items[1].name must be a string, not an integer; put it in quotes")
	assert.Equal(t, 2, into.Items[0].Size)
}

func TestReadFolderAndStdin(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"a b/x.YML": "kind: A", "z.json": `{"kind": "B"} {"kind": "C"}`, "patch.yaml": "- op: add", ".git/x.yaml": "{", "x.md": "{"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	documents, problems := Read([]string{dir, "-", filepath.Join(dir, "z.json"), "absent.yaml"}, strings.NewReader("kind: D"))
	var kinds []string
	for _, d := range documents {
		kinds = append(kinds, d.Kind())
	}
	assert.Equal(t, []string{"A", "B", "C", "D"}, kinds)
	assert.EqualError(t, diagnostic.Err(problems), "absent.yaml: no such file or directory")
}

func TestPeek(t *testing.T) {
	for _, text := range []string{
		"---\nkind: CRD\nspec:\n  versions:\n  - names:\n      kind: Wrong\n  # note\n  names:\n    kind: \"Right\" # note\n",
		`{"spec": {"names": {"kind": "Right"}}}`,
	} {
		chunks, _ := Scan([]string{"-"}, strings.NewReader(text))
		assert.Equal(t, "Right", chunks[0].Peek("spec", "names", "kind"))
		assert.Empty(t, chunks[0].Peek("spec", "kind"))
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("a: &a {b: \"${x}\\n\"}\n---\nc:\n  <<: {d: no}\n  e: |\n    text\n"))
	f.Add([]byte(`{"kind": "List", "items": [{"a": "b"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, problems := Parse("f", data)
		for _, d := range documents {
			d.Retyped()
			for key := range d.Object {
				assert.Positive(t, d.PositionIn(fieldpath.Of(key), false, 1, 0).Line)
			}
		}
		for _, problem := range problems {
			assert.NotEmpty(t, problem.Message)
		}
	})
}
