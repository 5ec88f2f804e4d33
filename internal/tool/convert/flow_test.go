package convert_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/pkg/api"
)

const (
	notReady = `conditions: [{type: Ready, status: "False"}]`
	required = `policy: {fromFieldPath: Required}`
)

func toStatus(field, to string) string {
	return `{type: ToCompositeFieldPath, fromFieldPath: '` + field + `', toFieldPath: 'status.` + to + `'}`
}

func fromStatus(field, to, more string) string {
	return `{fromFieldPath: 'status.` + field + `', toFieldPath: spec.forProvider.` + to + `, ` + more + `}`
}

func patches(list ...string) string { return `patches: [` + strings.Join(list, ", ") + `]` }

func resources(list ...string) string { return `resources: [` + strings.Join(list, ", ") + `]` }

func TestAValueTravelsThroughTheStatus(t *testing.T) {
	input := native(t, resources(
		widget("reader", `{}`, patches(fromStatus("id", "id", required), fromStatus("ids", "all", ""), toStatus("status.id", "ids[1]"))),
		widget("writer", `{}`, patches(toStatus("status.id", "id"), toStatus("status.id", "ids[0]"), toStatus("status.size", "size"), toStatus("status.absent", "free.a"))),
	))
	t.Run("the reader waits", func(t *testing.T) {
		w := world{status: map[string]string{"writer": `{` + notReady + `}`}}
		outcome := w.walk(t, input, thing(`{}`))
		require.Equal(t, api.InstanceInProgress, outcome.State)
		require.NotContains(t, w.children, "reader")
	})
	t.Run("the value arrives", func(t *testing.T) {
		w := world{status: map[string]string{"writer": `{id: w-1, size: 4}`, "reader": `{id: r-1}`}}
		outcome := w.walk(t, input, thing(`{}`))
		require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
		w.has(t, "reader", "spec.forProvider", `{id: w-1, all: [w-1, r-1]}`)
		same(t, `{id: w-1, size: 4, ids: [w-1, r-1]}`, outcome.Status)
	})
}

func TestResourcesThatReadEachOtherBothGetMade(t *testing.T) {
	w := world{status: map[string]string{"a": `{id: a-1}`, "b": `{id: b-1}`}}
	outcome := w.walk(t, native(t, resources(
		widget("a", `{}`, patches(toStatus("status.id", "id"), fromStatus("peer", "peer", ""))),
		widget("b", `{}`, patches(toStatus("status.id", "peer"), fromStatus("id", "peer", required))),
	)), thing(`{}`))
	require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
	w.has(t, "a", "spec.forProvider", `{peer: b-1}`)
	w.has(t, "b", "spec.forProvider", `{peer: a-1}`)
}

func TestWhatATemplateSetsIsReadWithoutWaiting(t *testing.T) {
	w := world{status: map[string]string{"a": `{` + notReady + `}`}}
	w.walk(t, native(t, resources(
		widget("a", `{}`, patches(toStatus("metadata.name", "id"), fromStatus("id", "self", ""))),
		widget("b", `{}`, patches(fromStatus("id", "peer", required))),
	)), thing(`{}`))
	w.has(t, "a", "spec.forProvider", `{self: demo-a}`)
	w.has(t, "b", "spec.forProvider", `{peer: demo-a}`)
}

func TestEnvironment(t *testing.T) {
	existing := `
{kind: EnvironmentConfig, metadata: {name: one, labels: {tier: basic, all: "1"}}, data: {a: one, deep: {a: one, b: one}}}
---
{kind: EnvironmentConfig, metadata: {name: two, labels: {all: "1"}}, data: {deep: {b: two}}}`
	read := func(field, to string) string {
		return `{type: FromEnvironmentFieldPath, fromFieldPath: ` + field + `, toFieldPath: spec.forProvider.` + to + `}`
	}
	reader := widget("a", `{}`, patches(read("a", "a"), read("deep", "deep")))
	function := func(spec string) string {
		return `{step: env, functionRef: {name: env}, input: {apiVersion: environmentconfigs.fn.crossplane.io/v1beta1, kind: Input, spec: {` + spec + `}}}`
	}
	type environmentCase struct{ input, want string }
	each(t, map[string]environmentCase{
		"one by name": {
			native(t, `environment: {environmentConfigs: [{ref: {name: one}}]}, `+resources(reader)), `{a: one, deep: {a: one, b: one}}`,
		},
		"later ones win, over the defaults": {
			pipeline(t, resources(reader), function(`defaultData: {a: default, deep: {c: default}}, environmentConfigs: [{ref: {name: one}}, {ref: {name: two}}]`)),
			`{a: one, deep: {a: one, b: two, c: default}}`,
		},
		"an optional one may be missing": {
			pipeline(t, resources(reader), function(`policy: {resolution: Optional}, environmentConfigs: [{ref: {name: none}}]`)), `{}`,
		},
		"by a label from the composite": {
			pipeline(t, resources(reader), function(`environmentConfigs: [{type: Selector, selector: {matchLabels: [{key: tier, valueFromFieldPath: spec.tier}]}}]`)),
			`{a: one, deep: {a: one, b: one}}`,
		},
		"patched from the composite": {
			pipeline(t, `environment: {patches: [{type: FromCompositeFieldPath, fromFieldPath: spec.tier, toFieldPath: deep.a}]}, `+resources(reader),
				function(`environmentConfigs: [{ref: {name: two}}]`)),
			`{deep: {a: basic, b: two}}`,
		},
		"patched from an earlier resource": {
			pipeline(t, resources(widget("b", `{}`, patches(`{type: ToEnvironmentFieldPath, fromFieldPath: status.id, toFieldPath: a}`)), reader)), `{a: b-1}`,
		},
		"not patched from a later resource": {
			pipeline(t, resources(reader, widget("b", `{}`, patches(`{type: ToEnvironmentFieldPath, fromFieldPath: status.id, toFieldPath: a}`)))), `{}`,
		},
	}, func(t *testing.T, c environmentCase) {
		w := world{existing: existing, status: map[string]string{"b": `{id: b-1}`}}
		outcome := w.walk(t, c.input, thing(`{}`))
		require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
		w.has(t, "a", "spec.forProvider", c.want)
	})
}

func TestReadiness(t *testing.T) {
	type readinessCase struct{ check, ready, unready string }
	each(t, map[string]readinessCase{
		"by default the Ready condition": {``, `{}`, `{conditions: [{type: Synced, status: "True"}]}`},
		"MatchString":                    {`{type: MatchString, fieldPath: status.a, matchString: up}`, `{a: up}`, `{a: down}`},
		"MatchInteger":                   {`{type: MatchInteger, fieldPath: status.a, matchInteger: 2}`, `{a: 2}`, `{a: 1}`},
		"MatchTrue":                      {`{type: MatchTrue, fieldPath: status.a}`, `{a: true}`, `{}`},
		"MatchFalse":                     {`{type: MatchFalse, fieldPath: status.a}`, `{a: false}`, `{a: true}`},
		"NonEmpty":                       {`{type: NonEmpty, fieldPath: 'status.a[0]'}`, `{a: [x]}`, `{a: []}`},
		"MatchCondition":                 {`{type: MatchCondition, matchCondition: {type: Up, status: "True"}}`, `{conditions: [{type: Up, status: "True"}]}`, `{}`},
		"None adds nothing":              {`{type: None}, {type: NonEmpty, fieldPath: status.a}`, `{a: 1, ` + notReady + `}`, `{}`},
	}, func(t *testing.T, c readinessCase) {
		input := native(t, resources(widget("a", `{}`, `readinessChecks: [`+c.check+`]`)))
		for status, want := range map[string]api.InstanceState{c.ready: api.InstanceActive, c.unready: api.InstanceInProgress} {
			w := world{status: map[string]string{"a": status}}
			require.Equal(t, want, w.walk(t, input, thing(`{}`)).State, status)
		}
	})
}

func TestConnectionDetails(t *testing.T) {
	resource := resources(widget("a", `{}`, `connectionDetails: [{fromConnectionSecretKey: password}, {name: absent, fromConnectionSecretKey: none},
  {name: port, type: FromFieldPath, fromFieldPath: status.port}, {name: user, value: admin}], `+patches(
		`{fromFieldPath: metadata.uid, toFieldPath: spec.writeConnectionSecretToRef.name}`,
		`{fromFieldPath: spec.writeConnectionSecretToRef.namespace, toFieldPath: spec.writeConnectionSecretToRef.namespace}`)))
	input := native(t, `writeConnectionSecretsToNamespace: system, `+resource)
	status := map[string]string{"a": `{port: 5432}`}

	t.Run("the composite gathers them", func(t *testing.T) {
		w := world{status: status, existing: `{kind: Secret, metadata: {name: uid-1, namespace: mine}, data: {password: +/8=}}`}
		outcome := w.walk(t, input, thing(`{writeConnectionSecretToRef: {name: out, namespace: mine}}`))
		require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
		w.has(t, "connectionSecret", "data", `{password: +/8=, port: NTQzMg==, user: YWRtaW4=}`)
		same(t, `{connectionSecretRef: {name: out, namespace: mine}}`, outcome.Status)
	})
	t.Run("the Composition picks the place", func(t *testing.T) {
		w := world{status: status}
		w.walk(t, input, thing(`{}`))
		w.has(t, "connectionSecret", "metadata", `{name: uid-1, namespace: system}`)
	})
	t.Run("without a place there is no Secret", func(t *testing.T) {
		w := world{status: status}
		outcome := w.walk(t, native(t, resources(widget("a", `{}`, `connectionDetails: [{name: user, value: admin}]`))), thing(`{}`))
		require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
		require.NotContains(t, w.children, "connectionSecret")
	})
	t.Run("the XRD's keys filter them", func(t *testing.T) {
		w := world{status: status}
		w.walk(t, input+"  connectionSecretKeys: [user]\n", thing(`{}`))
		w.has(t, "connectionSecret", "data", `{user: YWRtaW4=}`)
	})
	t.Run("the claim gets a copy", func(t *testing.T) {
		w := world{
			status:   map[string]string{"composite": `{connectionSecretRef: {name: gathered, namespace: system}}`},
			existing: `{kind: Secret, metadata: {name: gathered, namespace: system}, data: {password: +/8=}}`,
		}
		w.walk(t, input, `{apiVersion: example.org/v1, kind: Thing, metadata: {name: demo, namespace: team}, spec: {writeConnectionSecretToRef: {name: out}}}`)
		w.has(t, "composite", "spec.writeConnectionSecretToRef", `null`)
		w.has(t, "connectionSecret", "metadata", `{name: out, namespace: team}`)
		w.has(t, "connectionSecret", "data", `{password: +/8=}`)
	})
}

func TestAClaimMakesItsComposite(t *testing.T) {
	input := native(t, resources(widget("a", `{}`, patches(toStatus("status.id", "id")))))
	claim := func(namespace string) string {
		return `{apiVersion: example.org/v1, kind: Thing, spec: {text: x, compositeDeletePolicy: Foreground, compositionRef: {name: main}},
  metadata: {name: demo, namespace: ` + namespace + `, labels: {team: a, kro.run/owned: "true", app.kubernetes.io/name: x, crossplane.io/claim-namespace: forged}}}`
	}
	w := world{status: map[string]string{"composite": `{id: a-1}`}}
	same(t, `{id: a-1}`, w.walk(t, input, claim("red")).Status)
	name := w.children["composite"]["metadata"].(map[string]any)["name"].(string)
	require.Regexp(t, `^demo-\w{5}$`, name)
	w.has(t, "composite", "metadata.labels", `{team: a, crossplane.io/claim-name: demo, crossplane.io/claim-namespace: red, crossplane.io/composite: `+name+`}`)
	w.has(t, "composite", "spec", `{text: x, tier: basic, compositionRef: {name: main}, claimRef: {apiVersion: example.org/v1, kind: Thing, namespace: red, name: demo}}`)

	w.walk(t, input, claim("blue"))
	require.NotEqual(t, name, w.children["composite"]["metadata"].(map[string]any)["name"])
}

func TestTheVariantIsChosenAsTheCompositionWas(t *testing.T) {
	composition := func(name, labels string) string {
		return `{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: ` + name + `, labels: ` + labels + `},
  spec: {compositeTypeRef: {apiVersion: example.org/v1, kind: XThing}, ` + resources(widget("a", `{}`, ``)) + "}}\n---\n"
	}
	input := composition("plain", `{}`) + composition("dev", `{cloud: aws, tier: dev}`) + composition("prod", `{cloud: aws, tier: prod}`) + file(t, "thing.yaml")
	type selectionCase struct{ xrd, spec, want string }
	each(t, map[string]selectionCase{
		"without a wish, the first":     {``, `{}`, "plain"},
		"by some of its labels":         {``, `{compositionSelector: {matchLabels: {tier: prod}}}`, "prod"},
		"all wanted labels must match":  {``, `{compositionSelector: {matchLabels: {tier: prod, cloud: gcp}}}`, ""},
		"a name beats a selector":       {``, `{compositionRef: {name: dev}, compositionSelector: {matchLabels: {tier: prod}}}`, "dev"},
		"the default":                   {`defaultCompositionRef: {name: prod}`, `{}`, "prod"},
		"a selector beats the default":  {`defaultCompositionRef: {name: prod}`, `{compositionSelector: {matchLabels: {tier: dev}}}`, "dev"},
		"the enforced one beats a name": {`enforcedCompositionRef: {name: prod}`, `{compositionRef: {name: dev}}`, "prod"},
	}, func(t *testing.T, c selectionCase) {
		var w world
		require.Equal(t, c.want, w.walk(t, input+"  "+c.xrd+"\n", thing(c.spec)).Variant)
	})
}

func TestNamesAndLabels(t *testing.T) {
	named := `{name: a, base: {apiVersion: cloud.example.org/v1, kind: Widget, metadata: {name: fixed}}}`
	type nameCase struct{ input, id, metadata string }
	each(t, map[string]nameCase{
		"a reserved word gets a prefix":        {native(t, resources(widget("function", `{}`, ``))), "cloudFunction", `{name: demo-function}`},
		"nameless ones go by their kind":       {native(t, resources(widget(`""`, `{}`, ``), widget(`""`, `{}`, ``))), "widget2", `{name: demo-widget2}`},
		"Resources mode ignores a base's name": {native(t, resources(named)), "a", `{name: demo-a}`},
		"the function keeps a base's name":     {pipeline(t, resources(named)), "a", `{name: fixed}`},
		"a skipped patch leaves the name":      {native(t, resources(widget("a", `{}`, patches(`{fromFieldPath: spec.text, toFieldPath: metadata.name}`)))), "a", `{name: demo-a}`},
		"Weft's own labels are not copied":     {native(t, resources(widget("a", `{}`, patches(`{fromFieldPath: metadata.labels}`)))), "a", `{name: demo-a, labels: {team: a}}`},
		"the composite's label is there to select by": {
			native(t, resources(widget("a", `{}`, patches(`{fromFieldPath: 'metadata.labels[crossplane.io/composite]', toFieldPath: metadata.annotations.top}`)))),
			"a", `{name: demo-a, labels: {crossplane.io/composite: demo}, annotations: {top: demo}}`,
		},
	}, func(t *testing.T, c nameCase) {
		var w world
		w.walk(t, c.input, `{apiVersion: example.org/v1, kind: XThing, metadata: {name: demo, labels: {team: a, kro.run/owned: "true"}}}`)
		w.has(t, c.id, "metadata", c.metadata)
	})
}

func TestALaterStepPatchesAnEarlierOnesResource(t *testing.T) {
	first := `{step: one, functionRef: {name: pt}, input: {apiVersion: pt.fn.crossplane.io/v1beta1, ` + resources(widget("a", `{a: 1}`, ``)) + `}}`
	var w world
	w.walk(t, pipeline(t, resources(`{name: a, `+patches(from("tier", "b"))+`}`), first, `{step: ready, functionRef: {name: function-auto-ready}}`), thing(`{}`))
	w.has(t, "a", "spec.forProvider", `{a: 1, b: basic}`)
}

func TestANamespacedCompositeOfCrossplane2(t *testing.T) {
	var w world
	outcome := w.walk(t, file(t, "namespaced.in.yaml"), `{apiVersion: example.org/v1beta1, kind: Site, metadata: {name: demo, namespace: team},
  spec: {title: Hello, crossplane: {compositionRef: {name: static}}}}`)
	require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
	w.has(t, "page", "metadata", `{name: demo-page, namespace: team}`)
	w.has(t, "connectionSecret", "metadata", `{name: demo-details, namespace: team}`)
}

func TestANestedCompositeGetsOnlyTheFieldsThatItHas(t *testing.T) {
	inner := `
---
{apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, spec: {group: example.org, names: {kind: XInner},
  versions: [{name: v1, served: true, schema: {openAPIV3Schema: {properties: {spec: {properties: {
    size: {type: integer}, backup: {properties: {days: {type: integer}}}, rules: {type: array, items: {properties: {port: {type: integer}}}}}}}}}}]}}
---
{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: inner}, spec: {compositeTypeRef: {apiVersion: example.org/v1, kind: XInner},
  writeConnectionSecretsToNamespace: system, ` + resources(widget("b", `{}`, `connectionDetails: [{name: a, value: b}]`)) + `}}`
	input := native(t, resources(`{name: a, base: {apiVersion: example.org/v1, kind: XInner, spec: {}}, connectionDetails: [{fromConnectionSecretKey: a}], `+
		patches(`{fromFieldPath: spec.backup}`, `{fromFieldPath: spec.rules}`, `{fromFieldPath: spec.ratio, toFieldPath: spec.size}`)+`}`)) + inner
	w := world{
		status:   map[string]string{"a": `{connectionSecretRef: {name: inner, namespace: system}}`},
		existing: `{kind: Secret, metadata: {name: inner, namespace: system}, data: {a: Yg==}}`,
	}
	w.walk(t, input, thing(`{ratio: 2, backup: {vault: v}, rules: [{port: 1, cidr: c}, {cidr: c}], writeConnectionSecretToRef: {name: out, namespace: mine}}`))
	w.has(t, "a", "spec", `{size: 2, backup: {days: 7}, rules: [{port: 1}, {}]}`)
	w.has(t, "connectionSecret", "data", `{a: Yg==}`)

	w.walk(t, input, thing(`{}`))
	w.has(t, "a", "spec", `{}`)
}
