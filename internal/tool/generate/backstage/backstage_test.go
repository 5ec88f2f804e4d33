package backstage

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed asks for others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// What Backstage makes of the skeleton is tested with Backstage, in test/backstage.

func crdWith(t *testing.T, spec string) *apiextensionsv1.CustomResourceDefinition {
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.UnmarshalStrict([]byte(`spec: {group: a.test, names: {kind: Box, plural: boxes}, versions: [
		{name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, `+spec+`}}}}}]}`), &crd))
	return &crd
}

func template(t *testing.T, crd *apiextensionsv1.CustomResourceDefinition, options Options) gjson.Result {
	options.Owner = "platform"
	files, _, err := Generate(crd, options)
	require.NoError(t, err)
	data, err := yaml.YAMLToJSON(files["template.yaml"])
	require.NoError(t, err)
	return gjson.ParseBytes(data)
}

func TestInputs(t *testing.T) {
	// An empty want means that the form shows the schema as it is.
	for name, c := range map[string]struct{ schema, want string }{
		"bounds, a default and a description": {schema: `{type: integer, minimum: 0, maximum: 9, default: 2, description: "a: ${{ b }}"}`},
		"an enum of look-alikes":              {schema: `{type: string, enum: ["no", "012", "null", ""]}`},
		"a list of objects":                   {schema: `{type: array, maxItems: 3, items: {type: object, required: [a], properties: {a: {type: string}}}}`},
		"a map":                               {schema: `{type: object, additionalProperties: {type: integer}}`},
		"a boolean that may stay unset":       {`{type: boolean}`, `{type: boolean, "ui:widget": select}`},
		"a default of several lines":          {`{type: string, default: "a\nb"}`, `{type: string, default: "a\nb", "ui:widget": textarea}`},
		"a free-form object":                  {`{type: object, x-kubernetes-preserve-unknown-fields: true}`, `{type: object, additionalProperties: true}`},
		"a pattern in Go's own syntax":        {`{type: string, pattern: '[[:digit:]]\z'}`, `{type: string, pattern: '[0-9]$'}`},
		"a default that the catalog would read as a file": {
			`{type: object, additionalProperties: {type: string}, default: {$text: ./a}}`,
			`{type: object, additionalProperties: {type: string}, description: 'The default is {"$text":"./a"}.'}`,
		},
		"an optional list may be empty, or else long enough": {
			`{type: array, minItems: 2, items: {type: string}}`,
			`{type: array, items: {type: string}, if: {type: array, minItems: 1}, then: {minItems: 2}}`,
		},
		"an optional object asks for nothing until it is touched": {
			`{type: object, required: [host], properties: {host: {type: string}, port: {type: integer, default: 80}}}`,
			`{type: object, properties: {host: {type: string}, port: {type: integer, description: The default is 80.}},
			  if: {properties: {host: {enum: [""]}, port: {enum: [""]}}}, else: {required: [host]}}`,
		},
		"nor does a list within it, which the form starts as []": {
			`{type: object, required: [ids], properties: {ids: {type: array, minItems: 1, items: {type: string}}}}`,
			`{type: object, properties: {ids: {type: array, items: {type: string}}},
			  if: {properties: {ids: {maxItems: 0}}}, else: {required: [ids], properties: {ids: {minItems: 1}}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.want == "" {
				c.want = c.schema
			}
			got := template(t, crdWith(t, "properties: {x: "+c.schema+"}"), Options{Repository: "github.com"})
			assert.YAMLEq(t, c.want, got.Get("spec.parameters.1.properties.spec.properties.x").Raw)
		})
	}
}

func TestWhereTheRequestGoes(t *testing.T) {
	for name, c := range map[string]struct {
		options              Options
		action, repo, folder string
	}{
		"GitHub by its URL": {
			Options{Repository: "https://github.com/acme/gitops.git", Folder: "./apps/"},
			"publish:github:pull-request", "github.com?owner=acme&repo=gitops", "apps/boxes",
		},
		"a subgroup on GitLab, as git clone names it": {
			Options{Repository: "git@gitlab.com:acme/infra/gitops.git"},
			"publish:gitlab:merge-request", "gitlab.com?owner=acme%2Finfra&repo=gitops", "boxes",
		},
		"a host alone leaves the rest to the form": {
			Options{Repository: "git.example.com", Provider: "gitlab"},
			"publish:gitlab:merge-request", "${{ parameters.repoUrl }}", "boxes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := template(t, crdWith(t, ""), c.options).Get("spec")
			assert.Equal(t, c.action, spec.Get("steps.1.action").Str)
			assert.Equal(t, c.repo, spec.Get("steps.1.input.repoUrl").Str)
			assert.Equal(t, c.folder+"/${{ parameters.namespace }}", spec.Get("steps.0.input.targetPath").Str)
			assert.Equal(t, strings.Contains(c.repo, "parameters"), strings.Contains(spec.Get("parameters").Raw, "RepoUrlPicker"))
		})
	}
}

func TestBadOptions(t *testing.T) {
	for want, options := range map[string]Options{
		"must be HOST/OWNER/NAME":   {Repository: "https://user:token@github.com/a/b", Owner: "a"},
		"such as github.com/acme":   {Repository: "acme/gitops", Owner: "a"},
		"with nothing after it":     {Repository: "github.com/a/b/tree/main", Owner: "a"},
		"runs GitHub or GitLab":     {Repository: "git.example.com", Owner: "a"},
		"not a reference":           {Repository: "github.com", Owner: "the team"},
		"a path within":             {Repository: "github.com", Owner: "a", Folder: "../up"},
		`the branch "${{ main }}" `: {Repository: "github.com", Owner: "a", Branch: "${{ main }}"},
	} {
		err := options.Validate()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "token")
	}
}

func TestNamesThatBackstageReserves(t *testing.T) {
	options := Options{Repository: "github.com", Owner: "a"}
	files, warnings, err := Generate(crdWith(t, "properties: {prototype: {type: string}}"), options)
	require.NoError(t, err)
	assert.Equal(t, []string{"the form leaves out spec.prototype, since it cannot hold a field of that name"}, warnings)
	assert.NotContains(t, string(files["template.yaml"]), "prototype")

	_, _, err = Generate(crdWith(t, "required: [prototype], properties: {prototype: {type: string}}"), options)
	assert.ErrorContains(t, err, "the required field spec.prototype")
}

func TestLongNamesStayApartInTheCatalog(t *testing.T) {
	name := func(end string) string {
		crd := crdWith(t, "")
		crd.Spec.Group = strings.Repeat("a.", 40) + end
		return template(t, crd, Options{Repository: "github.com"}).Get("metadata.name").Str
	}
	assert.Regexp(t, `^[a-z.]{1,54}[a-z]-[0-9a-f]{8}$`, name("one"))
	assert.NotEqual(t, name("one"), name("two"))
}

func TestTextSurvivesYAML(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "no", "N", "null", "1e3", "0o7", " ", "\n", "\t", ":", "#", "-", ",", `"`, `\`, "<<", "---", "\u0085", "\u2028", "\ufeff", "😀"})
	texts := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(pieces, 0, 5), func(s []string) string { return strings.Join(s, "") }))
	rapid.Check(t, func(t *rapid.T) {
		want := map[string][]string{texts.Draw(t, "key"): {texts.Draw(t, "value")}}
		text, err := toYAML(want)
		require.NoError(t, err)
		data, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err, text)
		var got map[string][]string
		require.NoError(t, json.Unmarshal(data, &got), text)
		require.Equal(t, want, got, text)
	})
}
