package graph_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
)

const secrets = `
  spec: {token: string | sensitive=true, word: string, outer: string, plain: string, title: string, flag: boolean}
resources:
- {id: login, externalRef: {apiVersion: v1, kind: Secret, metadata: {name: login}}}
- {id: all, externalRef: {apiVersion: v1, kind: Secret, metadata: {namespace: home, selector: {}}}}
- {id: own, template: {apiVersion: v1, kind: Secret, metadata: {name: "${schema.spec.title}"}, stringData: {a: "${schema.spec.word}${schema.spec.title}${schema.spec.flag}"}}}
- id: copy
  template:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: copy}
    data: {url: "db://${string(login.data.k)}@host", user: "${reveal(string(login.data.user))}", token: "${schema.spec.token}", word: "${schema.spec.word}", plain: "${schema.spec.plain}"}
- {id: second, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: second}, data: {url: "${copy.data.url}", plain: "${copy.data.plain}"}}}
- {id: keyed, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: keyed}, data: {"${string(login.data.k)}": a}}}
- {id: many, forEach: [{s: "${all}"}], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "of-${s.metadata.name}"}, data: {k: "${string(s.data.k)}"}}}
- {id: later, forEach: [{name: "${many.map(m, m.metadata.name)}"}], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${name}-2"}}}
- {id: d, def: {url: "${copy.data.url}", names: "${many.map(m, m.metadata.name)}", values: "${many.map(m, m.data.k)}"}}
- {id: inner, template: {apiVersion: example.com/v1, kind: Unicorn, metadata: {name: inner}, spec: "${schema.spec}"}, cluster: {kubeconfigSecret: {name: a}}}
`

func walkSecrets(t *testing.T, status string) (*frontend.Definition, *memory, *graph.Outcome) {
	g, cluster := compile(t, "schema:\n  status: {a: \""+status+"\"}"+secrets), newMemory()
	cluster.external = append(cluster.external, configMap(t, "login", `{k: aHVudGVyMg==, user: cm9vdA==}`))
	cluster.external[0]["metadata"].(map[string]any)["annotations"] = object(t, `{kubectl.kubernetes.io/last-applied-configuration: hunter2, team: a}`)
	owner := instance(t, `{token: hunter3, word: fed, outer: hunter4, plain: seen, title: own, flag: true}`)
	owner.Sensitive = []graph.FieldPath{{{Name: "spec"}, {Name: "outer"}}}
	owner.Kinds = func(_ context.Context, _ graph.ClusterRef, gvk schema.GroupVersionKind) (graph.Kind, error) {
		return graph.Kind{GroupVersionKind: gvk}, nil
	}
	out := cluster.walk(g, owner)
	require.Empty(t, out.Message)
	return g, cluster, out
}

func TestStatusShowsNoSecretThatWasNotRevealed(t *testing.T) {
	for expression, want := range map[string]string{
		"${reveal(string(login.data.user))}":         `root`,
		"${reveal(copy.data.url)}":                   `"db://hunter2@host"`,
		"${copy.data.user}":                          `root`,
		"${copy.data.plain} ${second.data.plain}":    `seen seen`,
		"${schema.spec.word} ${copy.data.word}":      `fed fed`,
		"${many.map(m, m.metadata.name)}":            `[of-login]`,
		"${later.map(m, m.metadata.name)}":           `[of-login-2]`,
		"${d.names}":                                 `[of-login]`,
		"${size(all)}":                               `1`,
		"${copy.data.url}":                           `"***"`,
		"at ${second.data.url}":                      `"at ***"`,
		"${base64.encode(bytes(d.url))}":             `"***"`,
		"${size(copy.data.url)}":                     `null`,
		"${second.data}":                             `{url: "***", plain: seen}`,
		"${keyed.data}":                              `null`,
		"${many.map(m, m.data.k)}":                   `["***"]`,
		"${d.values}":                                `["***"]`,
		"${many.map(m, reveal(m.data.k))}":           `[hunter2]`,
		"${all.map(s, reveal(string(s.data.user)))}": `[root]`,
		"${login.metadata.annotations}":              `{kubectl.kubernetes.io/last-applied-configuration: "***", team: a}`,
		"${login.metadata.annotations.team}":         `a`,
		"${json.marshal(all).contains('aHVu')}":      `null`,
		"${schema.spec.token}":                       `"***"`,
		"${schema.spec.outer}":                       `"***"`,
		"${copy.data.token}":                         `"***"`,
		"${inner.spec.outer} ${inner.spec.plain}":    `"*** seen"`,
	} {
		t.Run(expression, func(t *testing.T) {
			_, _, out := walkSecrets(t, expression)
			assert.Equal(t, object(t, "a: "+want)["a"], out.Status["a"])
		})
	}
}

func TestSensitiveFieldsAreExact(t *testing.T) {
	g, cluster, _ := walkSecrets(t, "")
	assert.Equal(t, "[spec.token spec.word]", fmt.Sprint(g.SensitiveFields()))
	for name, want := range map[string]string{
		"own":        "[data] [data]",
		"copy":       "[data.token data.url] [data.token data.url data.word]",
		"second":     "[data.url] [data.url]",
		"keyed":      "[data] [data]",
		"of-login":   "[data.k] [data.k]",
		"of-login-2": "[] []",
		"inner":      "[spec.token spec.outer] [spec.token spec.outer spec.word]",
	} {
		child := cluster.children[name]
		assert.Equal(t, want, fmt.Sprint(child.SensitiveFields, child.MaskedFields), name)
		assert.Equal(t, want != "[] []", child.Sensitive, name)
	}
}

func TestValueFromACollectionStaysSecretInASecondChild(t *testing.T) {
	const spec = `
schema: {status: {a: "${second.map(s, s.data.k)}"}}
resources:
- {id: all, externalRef: {apiVersion: v1, kind: Secret, metadata: {namespace: home, selector: {}}}}
- id: many
  forEach: [{s: "${all}"}]
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "of-${s.metadata.name}", annotations: {a: "${string(s.data.k)}"}}, data: {k: "${string(s.data.k)}"}}
- {id: second, forEach: [{i: "${%s}"}], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "second${%s}"}, data: {k: "${%s}"}}}`
	for _, c := range []struct{ list, value, want string }{
		{"[0]", "many[i].metadata.annotations.a", "***"},
		{"[0]", "many.map(m, m.metadata.annotations.a).join()", "***"},
		{"[0]", "dyn(many.filter(m, m.metadata.name != '')[0])['da' + 'ta'].k", "***"},
		{"[0]", "cel.bind(m, many[0], json.marshal(m.metadata))", "***"},
		{"many.filter(m, m.metadata.name != '')", "i.data.k", "***"},
		{"all.filter(s, s.metadata.name != '')", "string(i.data.k)", "***"},
		{"many.filter(m, m.metadata.name != '')", "i.metadata.name", "of-login"},
		{"[0]", "many.sortBy(m, m.metadata.name).map(m, m.metadata.name + '/data').join()", "of-login/data"},
		{"[0]", "string(size(many.filter(m, m.metadata.name != '')))", "1"},
	} {
		t.Run(c.list+" "+c.value, func(t *testing.T) {
			suffix := "i.metadata.name"
			if c.list == "[0]" {
				suffix = "i"
			}
			cluster := newMemory()
			cluster.external = append(cluster.external, configMap(t, "login", `{k: aHVudGVyMg==}`))
			out := cluster.walk(compile(t, fmt.Sprintf(spec, c.list, suffix, c.value)), instance(t, `{}`))
			require.Empty(t, out.Message)
			assert.Equal(t, []any{c.want}, out.Status["a"])
			second := cluster.children[wantedNames(result(t, out, "second"))[0]]
			assert.Equal(t, c.want == "***", len(second.MaskedFields) > 0)
		})
	}
}

func TestNameFromACopyOfASecretIsSecret(t *testing.T) {
	var names []string
	for _, r := range compile(t, "schema:"+secrets+`- {id: named, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${second.data.url}"}}}`).Resources() {
		if r.SecretName {
			names = append(names, r.ID)
		}
	}
	assert.Equal(t, []string{"named"}, names)
}

func TestFailureMessageOfAnItemIsMasked(t *testing.T) {
	out := newMemory().walk(compile(t, `
schema: {spec: {token: string | sensitive=true}}
resources:
- id: many
  forEach: [{name: "${['a']}"}]
  failedWhen: [{condition: "${has(each.data)}", message: "${each.metadata.name} has ${each.data.k.upperAscii()}"}]
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${name}"}, data: {k: "${schema.spec.token}"}}`), instance(t, `{token: hunter2}`))
	assert.Regexp(t, `: a has \*\*\*$`, out.Message)
}

func TestSecretThatAnOperatorRepeatsIsMaskedInStatus(t *testing.T) {
	cluster := newMemory()
	cluster.status["db"] = object(t, `{host: "root:Swordfish-42@db"}`)
	out := cluster.walk(compile(t, `
schema:
  spec: {version: string | sensitive=true}
  status: {direct: "${db.status.host}", whole: "${db.status}", shared: "${d.host}", shown: "${reveal(d.host)}"}
resources:
- {id: d, def: {host: "${db.status.host}"}}
- {id: db, `+database+`}`), instance(t, `{version: Swordfish-42}`))
	assert.Equal(t, object(t, `{direct: "root:***@db", whole: {host: "root:***@db"}, shared: "root:***@db", shown: "root:Swordfish-42@db"}`), out.Status)
}

func TestEarlierSecretThatAnOperatorStillRepeatsStaysMasked(t *testing.T) {
	g := compile(t, `
schema:
  spec: {version: string | sensitive=true}
  status: {host: "${db.status.host}", hosts: ["${db.status.host}"], shown: "${reveal(db.status.host)}", conditions: ["${db.status.conditions}"]}
resources: [{id: db, `+database+`}]`)
	for _, c := range []struct{ earlier, says, want string }{
		{"root:***@db", "root:Swordfish-41@db", "root:***@db"},
		{"root:***@db", "root:Swordfish-42@other", "root:***@other"},
		{"a=*** b=***", "a=Swordfish-42 b=Swordfish-41", "a=*** b=***"},
		{"root:***@db", "connected", "connected"},
		{"root:***@db", "root:@other", "root:@other"},
	} {
		cluster, owner := newMemory(), instance(t, `{version: Swordfish-42}`)
		cluster.status["db"] = object(t, fmt.Sprintf(`{host: %q, conditions: [{type: Up, status: "True", message: %[1]q}]}`, c.says))
		owner.Object["status"] = object(t, fmt.Sprintf(`{host: %q, hosts: [%[1]q], shown: %[1]q, conditions: [{type: Up, message: %[1]q}]}`, c.earlier))
		out := cluster.walk(g, owner)
		assert.Equal(t, map[string]any{"host": c.want, "hosts": []any{c.want}, "shown": c.says}, out.Status)
		assert.Equal(t, c.want, out.Conditions[0].Message)
	}
}

func TestWhatAChildSaysOfItselfIsMasked(t *testing.T) {
	for _, rule := range []string{"", `failedWhen: [{condition: "${true}", message: "bad ${base64.encode(bytes(db.spec.version))}"}], `} {
		cluster := newMemory()
		cluster.status["db"] = object(t, `{conditions: [{type: Ready, status: "False", message: bad hunter2}]}`)
		out := cluster.walk(compile(t, `{schema: {spec: {version: string | sensitive=true}}, resources: [{id: db, `+rule+database+`}]}`), instance(t, `{version: hunter2}`))
		assert.Regexp(t, `: (bad )?\*\*\*$`, out.Message)
	}
}

func TestAnAcceptedRevisionServesAsItDid(t *testing.T) {
	g, _ := frontend.CompileRevision(definition(t, `
schema: {status: {user: "${string(login.data.user)}"}}
resources:
- {id: login, template: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: root, port: 1.50, k: "${random.seededString(8, 'a')}"}}}
- {id: old, externalRef: {apiVersion: v1, kind: ConfigMap, name: a, namespace: b}}`), catalog(t), graph.Limits{})
	require.NotNil(t, g)
	cluster := newMemory()
	assert.Equal(t, "root", cluster.walk(g, instance(t, `{}`)).Status["user"])
	assert.Equal(t, []string{"k"}, cluster.children["login"].Seeded)
	assert.Equal(t, "MS41", get(cluster.live["login"], "data.port"))
	assert.Equal(t, []string{"b", "a"}, []string{cluster.reads[0].Namespace, cluster.reads[0].Name})
}
