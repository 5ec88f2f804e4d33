package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

func TestRendering(t *testing.T) {
	for name, test := range map[string]struct{ body, want string }{
		"an empty optional leaves no key": {`data: {a: "${schema.spec.?unset}", b: c}`, `{b: c}`},
		"scalars become text":             {`data: {a: "${schema.spec.size}", b: "${1.5}", c: "${true}"}`, `{a: "3", b: "1.5", c: "true"}`},
		"keys hold expressions":           {`data: {"k${schema.spec.size}": a, "${schema.spec.?unset}": b}`, `{k3: a}`},
		"an instance always has labels":   {`data: {a: "${size(schema.metadata.labels) + size(schema.metadata.annotations)}"}`, `{a: "0"}`},
		"a def serves as a table":         {`data: {a: "${tables.names[string(schema.spec.size)]}"}`, `{a: three}`},
		"a def serves as a map":           {`data: "${tables.names.merge({'x': 'z'})}"`, `{"3": three, x: z}`},
		"a def may read a later def":      {`data: {a: "${tables.next}"}`, `{a: "7"}`},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newMemory()
			out := cluster.walk(compile(t, `
schema: {spec: {unset: string, size: integer | default=3}}
resources:
- {id: out, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: out}, `+test.body+`}}
- {id: tables, def: {names: {"3": three}, next: "${later.twice + 1}"}}
- {id: later, def: {twice: "${schema.spec.size * 2}"}}`), instance(t, `null`))
			require.Empty(t, out.Message)
			assert.Equal(t, object(t, test.want), cluster.live["out"]["data"])
		})
	}
}

func TestRenderingFailures(t *testing.T) {
	for template, want := range map[string]string{
		`metadata: {name: "${''}"}`:                                    "out: the ConfigMap has no name: metadata.name is empty",
		`metadata: {name: "${'..'}"}`:                                  `out: ".." is not a name`,
		`metadata: {name: a, namespace: "${'a%2Fb'}"}`:                 `out: "a%2Fb" is not a namespace`,
		`metadata: {name: a}, data: {"${'k'}": a, k: b}`:               `out: two keys of one map come out as "k"`,
		`metadata: {name: a}, data: {a: "${tables.names['x' + 'z']}"}`: `out: data.a: tables.names.xz is not set`,
	} {
		cluster := newMemory()
		out := cluster.walk(compile(t, `
resources:
- {id: tables, def: {names: {a: b}}}
- {id: out, template: {apiVersion: v1, kind: ConfigMap, `+template+`}}`), instance(t, `{}`))
		assert.Equal(t, api.InstanceError, out.State, template)
		assert.Contains(t, out.Message, want)
		assert.Empty(t, cluster.children)
	}
}

func TestOmittedListItemsVanish(t *testing.T) {
	cluster := newMemory()
	cluster.walk(compile(t, `resources: [{id: out, template: {apiVersion: example.com/v1, kind: Database, metadata: {name: out}, spec: {extra: [a, "${omit()}", null]}}}]`), instance(t, `{}`))
	assert.Equal(t, []any{"a", nil}, get(cluster.live["out"], "spec.extra"))
}

func TestDefaultsReachEveryDepthWithoutChangingTheInstance(t *testing.T) {
	g, app := compile(t, `
schema:
  types: {Port: {number: integer | default=80}}
  spec: {ports: "[]Port", named: "map[string]Port", deep: {word: string | default=hi}}
  status: {all: "${schema.spec}"}`), instance(t, `{ports: [{}], named: {a: {}}}`)
	out := newMemory().walk(g, app)
	assert.Equal(t, object(t, `{ports: [{number: 80}], named: {a: {number: 80}}, deep: {word: hi}}`), out.Status["all"])
	assert.Equal(t, instance(t, `{ports: [{}], named: {a: {}}}`), app)
}

func TestMetadataOfChildren(t *testing.T) {
	g, cluster := compile(t, `
metadataPropagation: {labels: [team, tier, absent], annotations: [note]}
resources:
- {id: fixed, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: fixed, labels: {tier: mine}}}}
- {id: copied, template: {apiVersion: v1, kind: Namespace, metadata: {name: copied, labels: "${schema.metadata.?labels}"}}}
`), newMemory()
	cluster.walk(g, graph.Instance{Object: object(t, `
metadata: {name: one, namespace: away, annotations: {note: hi}, labels: {team: a, tier: b, other: c, kro.run/owned: "true", applyset.kubernetes.io/id: x}}`)})
	assert.Equal(t, object(t, `{name: fixed, namespace: away, labels: {team: a, tier: mine}, annotations: {note: hi}}`), cluster.live["fixed"]["metadata"])
	assert.Equal(t, object(t, `{name: copied, labels: {team: a, tier: b, other: c}, annotations: {note: hi}}`), cluster.live["copied"]["metadata"])

	cluster.walk(g, instance(t, `{}`))
	assert.Equal(t, object(t, `{name: fixed, namespace: home, labels: {tier: mine}}`), cluster.live["fixed"]["metadata"], "nothing stays from another instance")
}

func TestSecretsAreFoldedAndReadBack(t *testing.T) {
	g, cluster := compile(t, `
resources:
- id: login
  ignoreFields: [stringData.user]
  template:
    apiVersion: v1
    kind: Secret
    metadata: {name: login}
    data: {odd: +/+/, user: b2xk}
    stringData: {user: me, password: "${random.password(12)}"}
- {id: copy, template: {apiVersion: v1, kind: Secret, metadata: {name: copy}, data: {odd: "${login.data.odd}"}}}
- {id: length, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: length}, data: {a: "${size(login.data.password)}"}}}
- {id: plain, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {a: "${login.metadata.name}"}}}
`), newMemory()
	require.Empty(t, cluster.walk(g, instance(t, `{}`)).Message)
	login := cluster.children["login"]
	assert.Equal(t, object(t, `{odd: +/+/, user: bWU=}`), login.Object["data"])
	assert.NotContains(t, login.Object, "stringData")
	assert.Equal(t, map[string]int{"password": 12}, login.Passwords)
	assert.Equal(t, []graph.FieldPath{{{Name: "data"}, {Name: "user"}}}, login.Ignore)
	assert.Equal(t, "+/+/", get(cluster.live["copy"], "data.odd"))
	assert.Equal(t, "12", get(cluster.live["length"], "data.a"))
	for name, child := range cluster.children {
		assert.Equal(t, name != "plain", child.Sensitive, name)
	}
}

func TestErrorsQuoteNothingFromASecret(t *testing.T) {
	const cm = `template: {apiVersion: v1, kind: ConfigMap, metadata: {name: `
	for name, rest := range map[string]string{
		"directly":            `- {id: out, ` + cm + `a}, data: {a: "${ip(string(login.data.k)).family()}"}}}`,
		"as a key":            `- {id: out, ` + cm + `a}, data: {a: "${login.metadata.labels[string(login.data.k)]}"}}}`,
		"as a name":           `- {id: out, ` + cm + `"${string(login.data.k)}/"}}}`,
		"through a def":       `- {id: d, def: {k: "${string(login.data.k)}"}}` + "\n" + `- {id: out, ` + cm + `a}, data: {a: "${ip(d.k).family()}"}}}`,
		"through an iterator": `- {id: out, forEach: [{s: "${all.filter(s, true)}"}], ` + cm + `"${ip(string(s.data.k)).family()}"}}}`,
		"in includeWhen":      `- {id: out, includeWhen: ["${ip(string(login.data.k)).isLoopback()}"], def: {}}`,
		"in a selector":       `- {id: out, externalRef: {apiVersion: v1, kind: Node, metadata: {selector: {matchLabels: {a: "${string(login.data.k)}!"}}}}}`,
		"in status":           `schema: {status: {a: "${reveal(ip(string(login.data.k)).family())}"}}`,
		"on its way into one": `- {id: out, template: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: "${ip(schema.spec.word).family()}"}}}` + "\nschema: {spec: {word: string}}",
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newMemory()
			cluster.external = append(cluster.external, configMap(t, "login", `{k: aHVudGVyMg==}`))
			out := cluster.walk(compile(t, `
resources:
- {id: login, externalRef: {apiVersion: v1, kind: Secret, metadata: {name: login}}}
- {id: all, externalRef: {apiVersion: v1, kind: Secret, metadata: {selector: {}}}}
`+rest), instance(t, `{word: hunter2}`))
			assert.NotEmpty(t, out.Message)
			assert.NotContains(t, asYAML(t, out), "hunter2")
		})
	}
	out := newMemory().walk(compile(t, `{schema: {spec: {word: string}, status: {a: "${ip(schema.spec.word).family()}"}}}`), instance(t, `{word: hunter2}`))
	assert.Contains(t, out.Message, "hunter2", "other errors do quote values")
}

func TestPolicies(t *testing.T) {
	g, cluster := compile(t, `
schema: {spec: {policy: string}}
deletionPolicy: ${schema.spec.policy}
ownerReferences: true
resources:
- {id: data, adoptionPolicy: IfUnowned, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: data}}}
- {id: job, updatePolicy: Replace, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: job}}}
variants:
- {name: a, resources: [{id: cache, deletionPolicy: Delete, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: cache}}}]}
`), newMemory()
	out := cluster.walk(g, instance(t, `{policy: Orphan}`))
	assert.Equal(t, "job: updatePolicy Replace deletes the object, which deletionPolicy Orphan forbids", out.Message)
	assert.NotContains(t, cluster.children, "job")
	policies := func(c graph.Child) []any { return []any{c.Deletion, c.Adoption, c.Update, c.OwnerReference} }
	assert.Equal(t, []any{api.DeletionOrphan, api.AdoptIfUnowned, api.UpdateApply, false}, policies(cluster.children["data"]))
	assert.Equal(t, []any{api.DeletionDelete, api.AdoptionPolicy(""), api.UpdateApply, true}, policies(cluster.children["cache"]))

	assert.Equal(t, `data: deletionPolicy must be Delete, Confirm, Protect or Orphan, but is "Keep"`, cluster.walk(g, instance(t, `{policy: Keep}`)).Message)

	assert.Equal(t, map[string]api.DeletionPolicy{"data": "Orphan", "job": "Orphan"}, g.DeletionPolicies(instance(t, `{policy: Orphan}`).Object, ""))
	assert.Equal(t, map[string]api.DeletionPolicy{"cache": "Delete"}, g.DeletionPolicies(instance(t, `{}`).Object, "a"))
}

func TestIgnoreFields(t *testing.T) {
	for text, want := range map[string]graph.FieldPath{
		`.spec.hostname`:                     {{Name: "spec"}, {Name: "hostname"}},
		`metadata.annotations["a.b/c"]`:      {{Name: "metadata"}, {Name: "annotations"}, {Name: "a.b/c"}},
		`metadata.labels['a.b']`:             {{Name: "metadata"}, {Name: "labels"}, {Name: "a.b"}},
		`spec.containers[name=app].image`:    {{Name: "spec"}, {Name: "containers"}, {Key: "name", Value: "app"}, {Name: "image"}},
		`spec.containers[image="a]b"].ports`: {{Name: "spec"}, {Name: "containers"}, {Key: "image", Value: "a]b"}, {Name: "ports"}},
		`spec.containers[1].args[0]`:         {{Name: "spec"}, {Name: "containers"}, {Index: 1}, {Name: "args"}, {}},
	} {
		for _, spelling := range []string{text, want.String()} {
			cluster := newMemory()
			cluster.walk(compile(t, "resources:\n- id: pod\n  template: {apiVersion: v1, kind: Pod, metadata: {name: pod}}\n  ignoreFields:\n  - "+spelling), instance(t, `{}`))
			assert.Equal(t, []graph.FieldPath{want}, cluster.children["pod"].Ignore, spelling)
		}
	}
}
