package graph_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

func TestWhoChoseTheNamespace(t *testing.T) {
	into := func(namespace string) string {
		return `template: {apiVersion: v1, kind: ConfigMap, metadata: {name: out, namespace: "` + namespace + `"}}`
	}
	read := func(kind, metadata string) string {
		return `externalRef: {apiVersion: v1, kind: ` + kind + `, metadata: {` + metadata + `}}`
	}
	patch := func(kind, metadata string) string {
		return `patch: {apiVersion: v1, kind: ` + kind + `, metadata: {labels: {a: b}, ` + metadata + `}}`
	}
	for steered, tests := range map[bool]map[string]string{
		false: {
			"a literal":                      into("other"),
			"its own":                        into("${schema.spec.own}"),
			"one named after its own":        into("${schema.metadata.namespace}-data"),
			"a default":                      into("${schema.spec.defaulted}"),
			"an enum's member":               into("team-${schema.spec.tier}"),
			"a fallback":                     into("${schema.spec.?unset.orValue('other')}"),
			"an arm of a conditional":        into("${schema.spec.to == 'x' ? 'left' : 'right'}"),
			"an entry of a table":            into("${d.table[schema.spec.to]}"),
			"a def beside a chosen one":      into("${d.fixed}"),
			"the platform's settings":        into("${platform.data.to}"),
			"those that the instance picks":  into("${picked.data.to}"),
			"a literal list":                 `forEach: [{ns: "${['a', 'b'].filter(x, x != schema.spec.to)}"}], ` + into("${ns}"),
			"a list of an enum":              `forEach: [{ns: "${schema.spec.tiers}"}], ` + into("${ns}"),
			"where a selector found objects": `forEach: [{c: "${all}"}], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "x${c.metadata.name}", namespace: "${c.metadata.namespace}"}}`,
			"a name in a fixed namespace":    read("ConfigMap", `name: "${schema.spec.to}", namespace: other`),
			"a Secret at home":               read("Secret", `name: "${schema.spec.to}"`),
			"a fixed Secret":                 read("Secret", `name: a, namespace: other`),
			"its own Namespace":              patch("Namespace", `name: "${schema.spec.own}"`),
		},
		true: {
			"its spec":                        into("${schema.spec.to}"),
			"its name":                        into("${schema.metadata.name}"),
			"a label":                         into("${schema.metadata.labels.?a.orValue(schema.spec.to)}"),
			"a default that it overrides":     into("${schema.spec.overridden}"),
			"a value that the enum lacks":     into("${schema.spec.stale}"),
			"a field named like a keyword":    into("${schema.spec.__namespace__}"),
			"a literal that is only compared": into("${schema.spec.to == 'victim' ? schema.spec.to : 'x'}"),
			"a def":                           into("${d.chosen}"),
			"an object at home":               into("${mine.data.to}"),
			"the name of what it picks":       into("${picked.metadata.name}"),
			"a child's name":                  into("${made.metadata.name}"),
			"a child's labels":                into("${made.metadata.labels.to}"),
			"a list":                          `forEach: [{ns: "${schema.spec.list}"}], ` + into("${ns}"),
			"the keys of a map":               `forEach: [{ns: "${schema.spec.flags.map(k, k)}"}], ` + into("${ns}"),
			"a read":                          read("ConfigMap", `name: a, namespace: "${schema.spec.to}"`),
			"a Secret's name":                 read("Secret", `name: "${schema.spec.to}", namespace: other`),
			"a Secret's labels":               read("Secret", `selector: {matchLabels: {a: "${schema.spec.to}"}}, namespace: "*"`),
			"the target of a patch":           patch("ConfigMap", `name: "${schema.spec.to}", namespace: other`),
			"a Namespace to patch":            patch("Namespace", `name: "${schema.spec.to}"`),
		},
	} {
		for name, resource := range tests {
			t.Run(name, func(t *testing.T) {
				spec := `
schema:
  types: {Tier: 'string | enum="gold,lead"'}
  spec: {to: string, own: string, unset: string, namespace: string, defaulted: string | default=a, overridden: string | default=a,
    tier: Tier, stale: Tier, tiers: "[]Tier", list: "[]string", flags: "map[string]boolean"}
resources:
- {id: d, def: {fixed: other, chosen: "${schema.spec.to}", table: {victim: safe}}}
- {id: mine, ` + read("ConfigMap", "name: mine") + `}
- {id: platform, ` + read("ConfigMap", "name: victim, namespace: platform") + `}
- {id: picked, ` + read("ConfigMap", `name: "${schema.spec.to}", namespace: platform`) + `}
- {id: all, ` + read("ConfigMap", `selector: {}, namespace: "*"`) + `}
- {id: made, template: {apiVersion: v1, kind: Namespace, metadata: {name: "${schema.spec.to}-made", labels: {to: "${schema.spec.to}"}}}}
- {id: out, ` + resource + `}`
				owner := instance(t, `{to: victim, own: home, namespace: victim, overridden: b, tier: gold, stale: tin, tiers: [lead], list: [a], flags: {a: true}}`)
				assert.Equal(t, steered, isSteered(t, spec, owner))
				if steered {
					assert.False(t, isSteered(t, spec+"\ncrossNamespace: Allow", owner))
					owner.CrossNamespace = api.CrossNamespaceAllow
					assert.False(t, isSteered(t, spec, owner))
					assert.True(t, isSteered(t, spec+"\ncrossNamespace: Deny", owner))
				}
			})
		}
	}
	assert.False(t, isSteered(t, `{schema: {scope: Cluster, spec: {to: string}}, resources: [{id: out, `+into("${schema.spec.to}")+`}]}`, instance(t, `{to: a}`)))
}

// isSteered reports whether any call of the resource out is steered.
func isSteered(t *testing.T, spec string, owner graph.Instance) bool {
	cluster := newMemory()
	cluster.external = append(cluster.external, configMap(t, "mine", `{to: victim}`), object(t, `{metadata: {name: victim, namespace: platform}, data: {to: other}}`))
	out := cluster.walk(compile(t, spec), owner)
	var calls []bool
	for _, child := range cluster.children {
		if child.ID == "out" {
			calls = append(calls, child.Steered)
		}
	}
	for _, read := range cluster.reads {
		if read.ID == "out" {
			calls = append(calls, read.Steered)
		}
	}
	require.NotEmpty(t, calls, out.Message)
	return slices.Contains(calls, true)
}
