package convert_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/convert"
	"example.com/weft/internal/tool/project"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGolden(t *testing.T) {
	for _, name := range []string{"database", "namespaced"} {
		result := run(t, file(t, name+".in.yaml"))
		require.Empty(t, result.Findings)
		for _, problem := range project.FromDocuments(parse(t, string(result.YAML)), project.Options{}).Problems {
			require.NotEqual(t, "unused-field", problem.Code, problem)
		}
		if *update {
			require.NoError(t, os.WriteFile("testdata/"+name+".golden.yaml", result.YAML, 0o644))
		}
		require.Equal(t, file(t, name+".golden.yaml"), string(result.YAML))
	}
}

// here starts a line of its own, at which the finding must stand.
const here = "\n  # here\n  "

// finds checks that the input's only finding of this sort is at the marked line, and shows in the output.
func finds(t *testing.T, result convert.Result, input, message string, note bool) {
	findings := slices.DeleteFunc(slices.Clone(result.Findings), func(f diagnostic.Diagnostic) bool {
		return f.Warning != note || strings.HasPrefix(f.Message, "no patch sets")
	})
	require.Len(t, findings, 1, "%v", result.Findings)
	require.Contains(t, findings[0].Message, message)
	before, _, _ := strings.Cut(input, "# here\n")
	require.Equal(t, strings.Count(before, "\n")+2, findings[0].Line)
	require.Equal(t, note, result.Whole())
	require.Contains(t, string(result.YAML), fmt.Sprintf("(in.yaml:%d): ", findings[0].Line))
}

func TestWhatCannotBeConvertedIsMarkedAndListed(t *testing.T) {
	one := func(patch string) string { return native(t, resources(widget("a", `{m: text}`, patches(patch)))) }
	transform := func(field, config string) string { return one(from(field, "a", `transforms: [`+here+config+`]`)) }
	xrd := func(old, changed string) string { return strings.Replace(one(``), old, changed, 1) }
	type findingCase struct{ input, message string }
	each(t, map[string]findingCase{
		"another function":                {pipeline(t, resources(), here+`{step: go, functionRef: {name: function-go-templating}}`), "function-go-templating"},
		"an unknown patch type":           {one(here + `{type: Teleport}`), "Teleport"},
		"a misspelt field":                {one(from("text", "a", here+`transform: []`)), "did you mean transforms"},
		"a missing patch set":             {one(here + `{type: PatchSet, patchSetName: none}`), `"none"`},
		"a broken path":                   {one(`{fromFieldPath: spec.text, ` + here + `toFieldPath: 'a[0'}`), "lacks a ]"},
		"a huge index":                    {one(`{fromFieldPath: spec.text, ` + here + `toFieldPath: 'a[99999]'}`), "limit"},
		"a wildcard to read":              {one(`{` + here + `fromFieldPath: 'spec.rules[*].port'}`), "wildcards"},
		"a path through a text":           {one(here + from("text", "m.key")), "no object"},
		"a required field that cannot be": {one(here + from("nothing", "a", required)), "spec.nothing"},
		"an unknown transform":            {transform("text", `{type: rot13}`), "rot13"},
		"a format with no verb":           {transform("text", `{type: string, string: {fmt: fixed}}`), "EXTRA"},
		"a format of an object":           {transform("tags", `{type: string, string: {fmt: "%v"}}`), "json.marshal"},
		"a broken regexp":                 {transform("text", `{type: string, string: {type: Regexp, regexp: {match: "("}}}`), "missing closing )"},
		"math on a string":                {transform("text", `{type: math, math: {multiply: 2}}`), "needs a number"},
		"a write to the spec":             {one(here + `{type: ToCompositeFieldPath, fromFieldPath: status.id, toFieldPath: spec.text}`), "only an instance's status"},
		"Weft's own status":               {one(here + toStatus("status.id", "state")), "status.state"},
		"a list that is a map":            {native(t, here+`resources: {a: b}`), "must be a list"},
		"a resource with no kind":         {native(t, resources(here+`{name: a, base: {}}`)), "no base"},
		"an unknown check":                {native(t, resources(widget("a", `{}`, `readinessChecks: [`+here+`{type: Soon}]`))), "Soon"},
		"merged selections": {
			native(t, `environment: {environmentConfigs: [{type: Selector, selector: {matchLabels: [{key: a, type: Value, value: b}], maxMatch: 2, `+here+`mode: Multiple}}]}`), "top-level keys",
		},
		"a Composition without its XRD": {
			one(``) + "---\n{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: b}, spec: {" + here + "compositeTypeRef: {kind: XOther}}}", "XOther",
		},
		"a kind in lower case":            {xrd(`{kind: Thing,`, `{`+here+`  kind: thing,`), "capital letter"},
		"a missing default":               {one(``) + here + `defaultCompositionRef: {name: gone}`, "gone"},
		"a claim in fullwidth letters":    {xrd(`{kind: Thing,`, `{`+here+`  kind: Ｔhing,`), "ASCII letters"},
		"a wildcard that matches nothing": {native(t, resources(widget("a", `{l: [{a: 1}]}`, patches(here+from("text", "l[*].b"))))), "matches nothing"},
		"a precision on an integer":       {transform("count", `{type: string, string: {fmt: "%.3d"}}`), "precision"},
		"a merge without any schema":      {one(from("free", "a") + ", " + here + from("free.a", "a", policy("MergeObjects"))), "3 levels"},
		"a choice between fields":         {xrd(`days: {`, `days: {`+here+`                   oneOf: [], `), "oneOf"},
		"a field that changes its type":   {one(``) + version("v1alpha1", here+`      count: {type: string}`), "toCurrent"},
	}, func(t *testing.T, c findingCase) {
		result := run(t, c.input)
		finds(t, result, c.input, c.message, false)
		p := project.FromDocuments(parse(t, string(result.YAML)), project.Options{})
		require.False(t, p.Failed(), "the rest must still be valid: %v", p.Problems)
	})
}

func TestWhatNeverHadAnEffectIsOnlyNoted(t *testing.T) {
	each(t, map[string]string{
		"never applies":             from("undeclared", "a"),
		"does not declare":          toStatus("status.id", "undeclared"),
		"only a composite's status": `{type: ToCompositeFieldPath, fromFieldPath: status.id, toFieldPath: spec.text}`,
	}, func(t *testing.T, patch string) {
		input := pipeline(t, resources(widget("a", `{}`, patches(here+patch))))
		_, name, _ := strings.Cut(t.Name(), "/")
		finds(t, run(t, input), input, strings.ReplaceAll(name, "_", " "), true)
	})
}

func TestCRDsTypeCheckTheOutput(t *testing.T) {
	crds := parse(t, file(t, "database.crds.yaml"))
	catalog := project.FromDocuments(crds, project.Options{}).Kinds()
	convertWith := func(t *testing.T, old, changed string) (convert.Result, string) {
		input := strings.Replace(file(t, "database.in.yaml"), old, changed, 1)
		require.True(t, run(t, input).Whole(), "without CRDs there is nothing to check against")
		result, err := convert.Crossplane(parse(t, input), catalog)
		require.NoError(t, err)
		return result, input
	}
	t.Run("a sound Composition passes", func(t *testing.T) {
		result, _ := convertWith(t, "", "")
		require.Empty(t, result.Findings)
	})
	t.Run("an unknown field is left out", func(t *testing.T) {
		result, input := convertWith(t, "forProvider: {cidr: 10.0.0.0/24}", "# here\n          forProvider: {cidrs: 10.0.0.0/24}")
		finds(t, result, input, `did you mean "cidr"`, false)
		p := project.FromDocuments(append(parse(t, string(result.YAML)), crds...), project.Options{})
		require.False(t, p.Failed(), "%v", p.Problems)
	})
	t.Run("a wrong type is blamed on its patch", func(t *testing.T) {
		result, input := convertWith(t, "- fromFieldPath: status.networkID", "# here\n        - fromFieldPath: spec.parameters\n"+
			"          toFieldPath: spec.forProvider.region\n        - fromFieldPath: status.networkID")
		finds(t, result, input, "does not compile", false)
	})
}

func TestAKindThatCannotBeServedIsReported(t *testing.T) {
	result := run(t, strings.ReplaceAll(native(t, resources()), "XThing", "ＸThing"))
	require.False(t, result.Whole())
	require.Contains(t, result.Report(), `not converted: the kind "ＸThing" is left out`)
}

func TestInputWithoutCrossplaneIsRefused(t *testing.T) {
	_, err := convert.Crossplane(parse(t, `{apiVersion: v1, kind: ConfigMap}`), &kinds.Set{})
	require.ErrorIs(t, err, convert.ErrNothingToConvert)
}
