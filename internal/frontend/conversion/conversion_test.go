package conversion_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/pkg/api"
)

const app = `
types:
  Port: {name: string, number: integer, protocol: string}
  OldPort: {name: string, port: integer}
  Host: {name: string, tls: boolean}
spec:
  scale: {min: integer, max: integer}
  memory: quantity | default=64Mi
  db: {size: integer, engine: string}
  ports: "[]Port"
  hosts: "[]Host"
  image: string
  timeout: integer
previousVersions:
  - apiVersion: v1alpha1
    spec: {replicas: integer, memoryMi: integer, db: {size: integer}, ports: "[]OldPort", hosts: "[]string", image: string, legacy: string, timeout: string}
    renamed: {replicas: scale.min, "ports[*].port": "ports[*].number", "hosts[*]": "hosts[*].name"}
    dropped: [legacy]
    toCurrent: {memory: "${self.spec.memoryMi}Mi", timeout: "${int(self.spec.timeout)}"}
    fromCurrent: {memoryMi: "${int(self.spec.memory.asApproximateFloat() / 1048576.0)}", timeout: "${string(self.spec.timeout)}"}
  - apiVersion: v1beta1
    spec: {picture: string}
    renamed: {picture: image}
  - apiVersion: v1beta2
`

func compile(t testing.TB, schema string) (*frontend.Definition, []graph.Diagnostic) {
	t.Helper()
	rgd := &api.ResourceGraphDefinition{Spec: api.DefinitionSpec{Schema: api.Schema{Kind: "App", APIVersion: "v1"}}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(schema), &rgd.Spec.Schema))
	return frontend.CompileDefinition(rgd, &kinds.Set{}, graph.Limits{})
}

// converter is made from the CRD alone, as the webhook's is.
func converter(t testing.TB, schema string) *conversion.Converter {
	t.Helper()
	definition, diagnostics := compile(t, schema)
	require.NotNil(t, definition, "%v", diagnostics)
	c, err := conversion.FromCRD(definition.CRD(), graph.Limits{})
	require.NoError(t, err)
	return c
}

func fields(t testing.TB, text string) (out map[string]any) {
	t.Helper()
	require.NoError(t, utilyaml.Unmarshal([]byte(text), &out))
	return out
}

func instance(version string, spec map[string]any) map[string]any {
	return map[string]any{"apiVersion": "kro.run/" + version, "kind": "App", "metadata": map[string]any{"name": "one"}, "spec": spec}
}

func convert(t require.TestingT, c *conversion.Converter, object map[string]any, to string) map[string]any {
	before := runtime.DeepCopyJSON(object)
	converted, err := c.Convert(object, to)
	require.NoError(t, err)
	require.Equal(t, before, object, "the input was changed")
	require.Empty(t, validation.ValidateAnnotations((&unstructured.Unstructured{Object: converted}).GetAnnotations(), nil))
	return runtime.DeepCopyJSON(converted)
}

func TestConversion(t *testing.T) {
	c := converter(t, app)
	for name, tc := range map[string]struct {
		from, spec, to, want string
		exact                bool
	}{
		"a field is renamed into an object": {"v1alpha1", `{replicas: 2, image: a}`, "v1", `{scale: {min: 2}, image: a}`, true},
		"and back":                          {"v1", `{scale: {min: 2}}`, "v1alpha1", `{replicas: 2}`, true},
		"expressions compute":               {"v1alpha1", `{memoryMi: 512, timeout: "30"}`, "v1", `{memory: 512Mi, timeout: 30}`, true},
		"unset stays unset, undefaulted":    {"v1alpha1", `{}`, "v1", `{}`, true},
		"items are renamed": {
			"v1alpha1", `{ports: [{name: a, port: 1}, {name: b}], hosts: [a]}`, "v1", `{ports: [{name: a, number: 1}, {name: b}], hosts: [{name: a}]}`, true,
		},
		"a failure leaves its field unset": {"v1alpha1", `{timeout: soon, image: a}`, "v1", `{image: a}`, false},
		"a dropped field rides along":      {"v1alpha1", `{legacy: a}`, "v1", `{}`, false},
		"two previous versions":            {"v1alpha1", `{image: a, replicas: 1, legacy: b}`, "v1beta1", `{picture: a}`, false},
		"a version without a spec":         {"v1alpha1", `{replicas: 1}`, "v1beta2", `{scale: {min: 1}}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			object := instance(tc.from, fields(t, tc.spec))
			converted := convert(t, c, object, tc.to)
			assert.Equal(t, instance(tc.to, fields(t, tc.want)), conversion.WithoutRemainders(converted))
			assert.Equal(t, tc.exact, converted["metadata"].(map[string]any)["annotations"] == nil)
			assert.Equal(t, object, convert(t, c, converted, tc.from))
		})
	}
}

func TestAnEditInAnOldVersionKeepsTheRest(t *testing.T) {
	c := converter(t, app)
	for name, tc := range map[string]struct{ stored, edited, want string }{
		"a sibling":             {`{scale: {min: 1, max: 5}}`, `{replicas: 2}`, `{scale: {min: 2, max: 5}}`},
		"a removed sibling":     {`{scale: {min: 1, max: 5}}`, `{}`, `{scale: {max: 5}}`},
		"an untouched spelling": {`{memory: 1Gi}`, `{memoryMi: 1024, image: b}`, `{memory: 1Gi, image: b}`},
		"the edit wins":         {`{memory: 1536Ki}`, `{memoryMi: 2}`, `{memory: 2Mi}`},
		"a removed object":      {`{db: {size: 1, engine: pg}}`, `{}`, `{}`},
		"reordered, edited and new items": {
			`{ports: [{name: a, number: 1, protocol: UDP}, {name: b, number: 2, protocol: SCTP}, {name: c, protocol: TCP}]}`,
			`{ports: [{name: new}, {name: b, port: 3}, {name: a, port: 1}]}`,
			`{ports: [{name: new}, {name: b, number: 3, protocol: SCTP}, {name: a, number: 1, protocol: UDP}]}`,
		},
		"a replaced item": {`{hosts: [{name: a, tls: true}]}`, `{hosts: [b]}`, `{hosts: [{name: b}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			old := convert(t, c, instance("v1", fields(t, tc.stored)), "v1alpha1")
			old["spec"] = fields(t, tc.edited)
			assert.Equal(t, instance("v1", fields(t, tc.want)), convert(t, c, old, "v1"))
		})
	}
}

func TestADefaultIsNoEdit(t *testing.T) {
	c := converter(t, `
spec: {size: integer | default=1}
previousVersions: [{apiVersion: v1alpha1, spec: {size: string}, toCurrent: {size: "${int(self.spec.size)}"}, fromCurrent: {size: "${string(self.spec.size)}"}}]`)
	old := instance("v1alpha1", fields(t, `{size: large}`))
	stored := c.Default(convert(t, c, old, "v1"))
	assert.Equal(t, old["spec"], convert(t, c, stored, "v1alpha1")["spec"])
	from, failures := c.Unconverted(stored)
	assert.Equal(t, "v1alpha1", from)
	assert.Len(t, failures, 1)

	stored["spec"] = fields(t, `{size: 3}`)
	_, failures = c.Unconverted(stored)
	assert.Empty(t, failures)
}

func TestAnObjectWithoutASpecGetsWhatNeedsNone(t *testing.T) {
	c := converter(t, `
spec: {size: integer, tier: string, title: string}
previousVersions: [{apiVersion: v1alpha1, spec: {size: integer}, toCurrent: {tier: legacy, title: "${self.metadata.name}"}}]`)
	bare := instance("v1alpha1", nil)
	delete(bare, "spec")
	converted := convert(t, c, bare, "v1")
	assert.Equal(t, fields(t, `{tier: legacy, title: one}`), converted["spec"])
	assert.Equal(t, bare, convert(t, c, converted, "v1alpha1"))
	assert.NotContains(t, convert(t, converter(t, app), bare, "v1"), "spec")
}

func TestBadAnnotationsAreIgnored(t *testing.T) {
	c := converter(t, app)
	for _, text := range []string{
		`not JSON`, `{"path":["nope"],"value":1}`, `{"path":["image"],"value":{"a":1}}`, `{"path":["ports","*"],"value":{}}`,
		`{"path":["image"],"value":"a","within":9}`, `{"path":["image"],"value":"a","within":-1}`, `{"path":[],"value":7,"when":[{}]}`,
	} {
		object := instance("v1alpha1", map[string]any{})
		object["metadata"].(map[string]any)["annotations"] = map[string]any{conversion.AnnotationPrefix + "v1.x": text}
		assert.Equal(t, instance("v1", map[string]any{}), convert(t, c, object, "v1"), text)
	}
}

func TestTooLargeARemainderCanBeReadButNotWritten(t *testing.T) {
	c := converter(t, app)
	old := convert(t, c, instance("v1", map[string]any{"db": map[string]any{"engine": strings.Repeat("x", 300<<10)}}), "v1alpha1")
	_, err := c.Convert(old, "v1")
	assert.ErrorContains(t, err, "write it as v1")
}

func TestRoundTripsLoseNothing(t *testing.T) {
	definition, _ := compile(t, app)
	c, crd := converter(t, app), definition.CRD()
	texts := rapid.SampledFrom([]any{"", "a", "b", "7", "007", "\"\n"})
	var draw func(t *rapid.T, schema map[string]any) any
	draw = func(t *rapid.T, schema map[string]any) any {
		switch schema["type"] {
		case "object":
			object := map[string]any{}
			properties := schema["properties"].(map[string]any)
			for name := range strings.FieldsSeq("db engine hosts image legacy max memory memoryMi min name number picture port ports protocol replicas scale size timeout tls") {
				if property, ok := properties[name].(map[string]any); ok && rapid.Bool().Draw(t, name) {
					object[name] = draw(t, property)
				}
			}
			return object
		case "array":
			items := make([]any, rapid.IntRange(0, 3).Draw(t, "items"))
			for i := range items {
				items[i] = draw(t, schema["items"].(map[string]any))
			}
			return items
		case "integer":
			return rapid.Int64().Draw(t, "integer")
		case "boolean":
			return rapid.Bool().Draw(t, "boolean")
		case "string":
			return texts.Draw(t, "text")
		}
		return rapid.SampledFrom([]any{"1Gi", "1536Ki", "5Mi", "100m", int64(3)}).Draw(t, "quantity")
	}
	rapid.Check(t, func(r *rapid.T) {
		versions := rapid.SampledFrom(definition.Versions())
		from := versions.Draw(r, "from")
		schema, err := json.Marshal(conversion.SpecOf(crd, from))
		require.NoError(r, err)
		object := instance(from, draw(r, fields(t, string(schema))).(map[string]any))
		converted := object
		for _, to := range append(rapid.SliceOfN(versions, 1, 3).Draw(r, "through"), from) {
			converted = convert(r, c, converted, to)
		}
		assert.Equal(r, object, converted)
	})
}

func TestMistakes(t *testing.T) {
	for rules, want := range map[string]string{
		`spec: {gone: string}`:                                                "previousVersions[0].spec.gone: gone of v1alpha1 has no place in v1",
		`spec: {db: {size: integer, gone: {a: string}}}`:                      "db.gone of v1alpha1 has no place",
		`spec: {name: integer}`:                                               "is integer, but string in v1",
		`spec: {name: strng}`:                                                 `previousVersions[0].spec.name: unknown type "strng"`,
		`spec: {name: "string | validation=self.nope()"}`:                     "previousVersions[0].spec.name: the API server would refuse",
		`spec: {name: string}, toCurrent: {name: fixed}`:                      "name of v1alpha1 has no place",
		`spec: {a: string}, renamed: {a: nme}`:                                "v1 has no field nme; did you mean name?",
		`spec: {a: string}, renamed: {spec.a: name}`:                          "paths start below spec",
		`spec: {a: integer}, renamed: {a: name}`:                              "a is integer in v1alpha1, but name is string in v1",
		`spec: {a: string, b: string}, renamed: {a: name, b: name}`:           "renamed twice",
		`spec: {a: string}, renamed: {a: "tags[*]"}`:                          "same lists and maps",
		`spec: {a: string}, renamed: {a: name}, dropped: [a]`:                 "both renamed and dropped",
		`spec: {a: string}, renamed: {a: name}, toCurrent: {name: x}`:         "another rule gives name",
		`spec: {a: string}, toCurrent: {db: {size: "${self.spec.a}"}}`:        "the field takes int",
		`spec: {a: string}, toCurrent: {name: "${self.spec.b}"}`:              "toCurrent.name",
		`spec: {a: string}, toCurrent: {tags: ["${self.spec.a}"]}`:            "as one expression",
		`spec: {name: string}, toCurrent: {db.size: many}`:                    "db.size takes integer",
		`spec: {name: string}, fromCurrent: {name: "${random.password(20)}"}`: "cannot be used here",
	} {
		t.Run(rules, func(t *testing.T) {
			definition, diagnostics := compile(t, `{spec: {name: string, tags: "[]string", db: {size: integer}}, previousVersions: [{apiVersion: v1alpha1, `+rules+`}]}`)
			assert.Nil(t, definition)
			var texts []string
			for _, d := range diagnostics {
				texts = append(texts, d.String())
			}
			assert.Contains(t, strings.Join(texts, "\n"), want)
		})
	}
}

func TestWhatAnOldVersionCannotMeetIsAWarning(t *testing.T) {
	definition, diagnostics := compile(t, `
spec: {owner: string | required=true, db: {zone: string | immutable=true}, tier: string | required=true, extra: {id: string | required=true}}
previousVersions: [{apiVersion: v1alpha1, spec: {zone: string}, renamed: {zone: db.zone}, toCurrent: {tier: small}}]`)
	require.NotNil(t, definition)
	diagnostics = slices.DeleteFunc(diagnostics, func(d graph.Diagnostic) bool { return d.Code != conversion.CodeConversion })
	require.Len(t, diagnostics, 1)
	assert.Contains(t, diagnostics[0].Message, "v1 requires owner")
}

func BenchmarkConvert(b *testing.B) {
	c := converter(b, app)
	for _, tc := range []struct{ from, to, spec string }{
		{"v1alpha1", "v1", `{replicas: 2, memoryMi: 512, image: nginx, timeout: "30", db: {size: 1}, ports: [{name: http, port: 80}], hosts: [a, b]}`},
		{"v1", "v1alpha1", `{scale: {min: 2, max: 5}, memory: 1Gi, image: nginx, timeout: 30, db: {size: 1}, ports: [{name: http, number: 80, protocol: TCP}]}`},
	} {
		object := instance(tc.from, fields(b, tc.spec))
		b.Run("to "+tc.to, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := c.Convert(object, tc.to); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
