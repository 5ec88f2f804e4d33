package standin

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func object(t *testing.T, text string) map[string]any {
	t.Helper()
	var obj map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &obj))
	return obj
}

func decode(t *testing.T, spec string) (StandIn, error) {
	t.Helper()
	return Decode(object(t, "{apiVersion: weft.kro.run/v1alpha1, kind: StandIn, spec: {"+spec+"}}"))
}

const (
	match    = "match: {apiVersion: a.io/v1, kind: DB}, "
	database = `{apiVersion: a.io/v1, kind: DB, metadata: {name: db, namespace: shop, generation: 4}, spec: {ports: [{port: 5432}]}}`
)

func TestDecodeNamesEachMistake(t *testing.T) {
	for name, c := range map[string]struct{ spec, want string }{
		"a misspelt key":             {match + "staus: {}", `unknown field "spec.staus"`},
		"no kind to match":           {"match: {apiVersion: v1}, status: {}", "spec.match.kind"},
		"no version to match":        {"match: {kind: DB}, status: {}", "spec.match.apiVersion"},
		"nothing to do":              {match, "give a status, a finalizer or a secret"},
		"a negative delay":           {match + "delay: -1s, status: {}", "spec.delay"},
		"a finalizer with no domain": {match + "finalizer: {name: x}", "spec.finalizer.name"},
		"a reference that is CEL":    {match + `status: {a: ["${spec.n + 1}"]}`, "spec.status.a[0]: ${spec.n + 1} is not a field path"},
		"a Secret with no name":      {match + "secret: {}", "spec.secret.name"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := decode(t, c.spec)
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestStatusFor(t *testing.T) {
	for name, c := range map[string]struct{ status, want, err string }{
		"a lone reference keeps its type": {status: `{g: "${metadata.generation}", p: "${spec.ports}"}`, want: `{g: 4, p: [{port: 5432}]}`},
		"references join into text":       {status: `{a: ["${metadata.name}:${spec.ports.0.port}"]}`, want: `{a: ["db:5432"]}`},
		"constants stay":                  {status: `{i: 1, ok: true, s: $HOME}`, want: `{i: 1, ok: true, s: $HOME}`},
		"a missing field is named":        {status: `{a: "${spec.ports.1.port}"}`, err: "spec.status.a: the object has no field spec.ports.1.port"},
		"a list is not text":              {status: `{a: "x${spec.ports}"}`, err: "cannot be part of a text"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := decode(t, match+"status: "+c.status)
			require.NoError(t, err)
			got, err := s.StatusFor(object(t, database))
			if c.err != "" {
				require.ErrorContains(t, err, c.err)
				return
			}
			require.NoError(t, err)
			require.Equal(t, object(t, c.want), got)
		})
	}
}

func TestSecretGoesBesideItsObject(t *testing.T) {
	s, err := decode(t, match+`secret: {name: "${metadata.name}-conn", stringData: {port: "${spec.ports.0.port}"}}`)
	require.NoError(t, err)
	got, err := s.SecretFor(object(t, database))
	require.NoError(t, err)
	require.Equal(t, &Secret{Name: "db-conn", Namespace: "shop", StringData: map[string]string{"port": "5432"}}, got)
}

func TestANamedStandInWinsOverItsKind(t *testing.T) {
	named := func(kind, name string) StandIn {
		return StandIn{Spec: Spec{Match: Match{APIVersion: "a.io/v1", Kind: kind, Name: name}}}
	}
	set := Set{named("DB", ""), named("DB", "db"), named("DB", ""), named("DB", "other"), named("Cache", "db")}
	require.Same(t, &set[1], set.For(object(t, database)))
	require.Same(t, &set[2], set.For(object(t, `{apiVersion: a.io/v1, kind: DB, metadata: {name: x}}`)))
	require.Nil(t, set.For(object(t, `{apiVersion: a.io/v2, kind: DB, metadata: {name: db}}`)))
}

func TestTheManualsExampleIsValid(t *testing.T) {
	page, err := os.ReadFile("../../../docs/sandbox.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, block)
	_, err = Decode(object(t, string(block[1])))
	require.NoError(t, err)
}
