package integration

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/test/internal/harness"
)

func TestBrokenDefinitionListsEveryCause(t *testing.T) {
	s := start(t)
	rgd := s.submit(`
schema: {spec: {image: string}}
resources:
- {id: a, template: {data: {k: $<schema.spec.imge>}}}
- {id: b, template: {dta: {k: v}}}`)
	s.Condition(rgd, "GraphAccepted", "False", `(?s)imge.*image.*dta.*data`)
	s.has(rgd, `status: {state: Inactive, topologicalOrder: null}`)
	s.absent(s.crd(), s.revision(1))
	s.remove(rgd)
}

func TestSchemaEditsReachTheCRD(t *testing.T) {
	s := start(t)
	s.define(`schema: {spec: {size: 'string | enum="s,m"'}}`)
	s.define(`schema: {spec: {size: string}}`)
	s.has(s.crd(), `spec: {versions: [{schema: {openAPIV3Schema: {properties: {spec: {properties: {size: {enum: null}}}}}}}]}`)
	s.define(`
schema:
  spec: {size: string}
  shortNames: [short]
  categories: [things]
  metadata: {labels: {team: a}, annotations: {note: x}}
  additionalPrinterColumns: [{name: Size, type: string, jsonPath: .spec.size}]`)
	s.has(s.crd(), `
metadata: {labels: {team: a, kro.run/resource-graph-definition-name: {{ns}}-app}, annotations: {note: x}}
spec: {names: {shortNames: [short], categories: [things]}, versions: [{additionalPrinterColumns: [{name: Size}]}]}`)
	s.annotate(s.crd(), "theirs: x")
	s.define(`schema: {spec: {size: string}}`)
	s.has(s.crd(), `{metadata: {labels: {team: null}, annotations: {note: null, theirs: x}}, spec: {names: {shortNames: null}}}`)
}

func TestNewFieldsReachExistingInstances(t *testing.T) {
	s := start(t)
	s.define(`{schema: {spec: {a: string}}, resources: [{id: a, template: {}}]}`)
	app := s.readyApp("one", "a: x")
	s.define(`
schema: {spec: {a: string, b: string | default=fresh}, status: {b: $<a.data.b>}}
resources: [{id: a, template: {data: {b: $<schema.spec.b>}}}]`)
	s.Eventually(app, `status: {state: ACTIVE, b: fresh}`)
}

func TestBreakingChangeIsRefusedUntilAllowed(t *testing.T) {
	s := start(t)
	const spec = `{schema: {spec: {size: string, tags: 'map[string]string', old: string}}, resources: [{id: a, template: {data: {k: first}}}]}`
	rgd := s.define(spec)
	s.readyApp("one", "old: kept")
	crd := s.sameVersion(s.crd())
	next := s.edit(spec, "first", "second")
	for _, change := range []struct{ from, to, path string }{
		{"size: string", "size: integer", `spec\.size`},
		{"size: string", "size: string | required=true", `size`},
		{"size: string", `size: 'string | enum="a,b"'`, `spec\.size`},
		{"map[string]string", "map[string]integer", `spec\.tags`},
		{", old: string", "", `spec\.old`},
	} {
		s.submit(s.edit(next, change.from, change.to))
		s.Condition(rgd, "KindReady", "False", change.path)
		s.has(rgd, `status: {state: Inactive, lastIssuedRevision: 1}`)
	}
	s.has(s.crd(), crd)
	s.Stays(s.ConfigMap("a"), `data: {k: first}`)
	s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
	s.Active(rgd)
	s.Eventually(s.ConfigMap("a"), `data: {k: second}`)
}

func TestLastAcceptedRevisionServesThroughRefusalAndRestart(t *testing.T) {
	const spec = `{schema: {spec: {v: string, old: string}}, resources: [{id: a, template: {metadata: {name: $<schema.metadata.name>}, data: {k: first-$<schema.spec.v>}}}]}`
	for name, edit := range map[string][2]string{"invalid": {"schema.spec.v", "schema.spec.nope"}, "breaking": {", old: string", ""}} {
		t.Run(name, func(t *testing.T) {
			s := startAlone(t)
			rgd := s.define(spec)
			app := s.readyApp("one", "v: a")
			s.submit(s.edit(s.edit(spec, "first", "second"), edit[0], edit[1]))
			s.notReady(rgd, "")
			s.restart()
			s.readyApp("one", "v: b")
			s.readyApp("two", "v: c")
			s.has(s.ConfigMap("one"), `data: {k: first-b}`)
			s.has(s.ConfigMap("two"), `data: {k: first-c}`)
			s.remove(app)
			s.define(spec)
			s.has(rgd, `status: {lastIssuedRevision: 1}`)
		})
	}
}

func TestRevisionThatStopsCompilingIsReportedOnItsInstances(t *testing.T) {
	s := startAlone(t)
	rgd := s.define(`resources: [{id: a, template: {}}, {id: b, template: {}}]`)
	app := s.readyApp("one", "")
	s.restart(func() { s.Controller.Flags = append(s.Controller.Flags, "--rgd-max-resources=1") })
	s.notReady(rgd, "limit")
	s.notReady(app, "revision 1")
	s.has(app, `status: {state: ERROR}`)
	s.remove(app)
	s.absent(s.ConfigMap("a"), s.ConfigMap("b"))
}

func TestReorderingResourcesUpdatesTheOrder(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}, {id: b, template: {}}]`)
	rgd := s.define(`resources: [{id: b, template: {}}, {id: a, template: {}}]`)
	assert.Equal(t, []any{"b", "a"}, s.Get(rgd).Object["status"].(map[string]any)["topologicalOrder"])
}

func TestOldRevisionsAreCollectedUnlessInUse(t *testing.T) {
	s := start(t)
	version := func(n int) harness.Ref {
		return s.define(fmt.Sprintf(`resources: [{id: a, template: {data: {k: "%d"}}}]`, n))
	}
	rgd := version(1)
	s.Eventually(s.revision(1), `
metadata: {ownerReferences: [{name: {{ns}}-app, controller: true}], labels: {kro.run/resource-graph-definition-name: {{ns}}-app, kro.run/graph-revision-hash: "~."}}
spec: {revision: 1, snapshot: {name: {{ns}}-app, generation: 1}}
status: {topologicalOrder: [a], conditions: [{type: GraphVerified, status: "True"}, {type: Ready, status: "True"}]}`)
	app := s.putWith("App", `name: one, annotations: {weft.kro.run/revision: "1"}`, "")
	s.Ready(app)
	for n := 2; n <= 7; n++ {
		version(n)
	}
	s.Gone(s.revision(2))
	s.has(s.revision(3), notTerminating)
	s.has(s.revision(1), notTerminating)
	s.annotate(app, "weft.kro.run/revision: null")
	s.Eventually(s.ConfigMap("a"), `data: {k: "7"}`)
	s.Gone(s.revision(1))
	s.has(rgd, `status: {lastIssuedRevision: 7}`)
}

func TestRequiredFieldsCannotBeSkippedWithTheWholeSpec(t *testing.T) {
	s := start(t)
	s.define(`schema: {spec: {image: string | required=true}}`)
	_, err := s.TryApply(`{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: one}}`)
	require.ErrorContains(t, err, "spec")
	s.readyApp("one", "image: x")
}

func TestCRDOfSomebodyElseIsLeftAlone(t *testing.T) {
	s := start(t)
	crd := s.ownCRD("App")
	s.Eventually(crd, `status: {conditions: [{type: Established, status: "True"}]}`)
	theirs := s.put("App", "theirs", "")
	versions := []string{s.sameVersion(crd), s.sameVersion(theirs)}
	rgd := s.submit(`resources: [{id: a, template: {}}]`)
	s.Condition(rgd, "KindReady", "False", "apps.{{ns}}.test")
	s.StaysAbsent(s.ConfigMap("a"))
	s.remove(rgd)
	s.has(crd, versions[0])
	s.has(theirs, versions[1])
}

func TestSecondDefinitionOfAKindIsRefused(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}]`)
	app := s.readyApp("one", "")
	second := s.definition(`resources: [{id: b, template: {}}]`)
	second.SetName(s.Namespace + "-second")
	rgd := s.Apply(s.json(second))
	s.Condition(rgd, "KindReady", "False", "{{ns}}-app")
	s.remove(rgd)
	s.absent(s.ConfigMap("b"))
	s.remove(app)
}

func TestDeletedOrEditedCRDIsPutBack(t *testing.T) {
	s := start(t)
	rgd := s.define(`{schema: {shortNames: [short]}, resources: [{id: a, template: {}}]}`)
	s.Patch(s.crd(), `spec: {names: {shortNames: null}}`)
	s.Eventually(s.crd(), `spec: {names: {shortNames: [short]}}`)
	s.readyApp("one", "")
	old, child := s.Get(s.crd()).GetUID(), s.sameUID(s.ConfigMap("a"))
	s.Delete(s.crd())
	s.Until("a new CRD", func() error { return expect(s.Exists(s.crd()).GetUID() != old, "it is the old one") })
	s.has(s.ConfigMap("a"), child)
	s.Active(rgd)
	s.Until("an instance to be admitted", func() error {
		_, err := s.TryApply(`{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: one}}`)
		return err
	})
	s.Ready(s.ref("App", "one"))
	s.has(s.ConfigMap("a"), child)
	s.remove(s.ref("App", "one"))
	s.absent(s.ConfigMap("a"))
}

func TestKindThatArrivesChangesOrGoesWakesItsDefinitions(t *testing.T) {
	s := start(t)
	rgd := s.submit(`{schema: {status: {port: $<a.status.port>}}, resources: [{id: a, template: {kind: Widget}}]}`)
	s.Condition(rgd, "GraphAccepted", "False", "Widget")
	crd := s.ownCRD("Widget")
	s.Condition(rgd, "GraphAccepted", "False", "port")
	_, err := s.client(crd).Patch(context.Background(), crd.Name, types.JSONPatchType,
		[]byte(`[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/port","value":{"type":"integer"}}]`), metav1.PatchOptions{})
	s.Must(err)
	s.Active(rgd)
	app := s.readyApp("one", "")

	s.remove(crd)
	s.notReady(rgd, "Widget")
	s.notReady(app, "Widget")
	s.remove(app)
}

func TestChildComesBackWithItsKind(t *testing.T) {
	s := start(t)
	crd := s.ownCRD("Widget")
	s.define(`resources: [{id: a, template: {kind: Widget}}]`)
	app := s.readyApp("one", "")
	s.remove(crd)
	s.notReady(app, "Widget")
	s.ownCRD("Widget")
	s.Ready(app)
	s.Delete(s.ref("Widget", "a"))
	s.Exists(s.ref("Widget", "a"))
}

func TestConditionalResourceMayNameAMissingKind(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {extra: boolean}, status: {host: $<widget.status.host>}}
resources: [{id: a, template: {}}, {id: widget, includeWhen: [$<schema.spec.extra>], template: {kind: Widget}}]`)
	app := s.readyApp("one", "extra: false")
	s.notReady(s.app("one", "extra: true"), "^widget: .*Widget")
	s.ownCRD("Widget")
	s.PatchStatus(s.ref("Widget", "widget"), `host: h`)
	s.Eventually(app, `status: {state: ACTIVE, host: h}`)
}

func TestWarningsLeaveADefinitionActive(t *testing.T) {
	s := start(t)
	rgd := s.define(`{schema: {spec: {idle: string}}, resources: [{id: all, externalRef: {metadata: {selector: {matchLabels: {a: b}}}}}]}`)
	warnings := s.json(s.Get(rgd).Object["status"].(map[string]any)["warnings"])
	for _, topic := range []string{"idle", "namespace"} {
		assert.Contains(t, warnings, topic)
	}
	s.define(`schema: {spec: {idle: string}, status: {token: $<schema.spec.idle>}}`)
	s.has(rgd, `status: {warnings: []}`)
}

func TestDeadAggregatedAPIDisturbsNothingElse(t *testing.T) {
	s := start(t)
	// The Service does not exist, so the API server has nowhere to send anything.
	api := s.Apply(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dead.{{ns}}.test}
spec: {group: dead.{{ns}}.test, version: v1, groupPriorityMinimum: 100, versionPriority: 1, insecureSkipTLSVerify: true, service: {name: none, namespace: {{ns}}}}`)
	t.Cleanup(func() { s.Delete(api) })
	s.Eventually(api, `status: {conditions: [{type: Available, status: "False"}]}`)
	s.Must(s.ownController().Start())
	dependent := s.submit(`{schema: {kind: Dependent}, resources: [{id: a, template: {apiVersion: dead.{{ns}}.test/v1, kind: Ghost}}]}`)
	s.define(`resources: [{id: a, template: {}}, {id: b, template: {kind: Gadget}}]`)
	s.remove(s.readyApp("one", ""))
	s.notReady(dependent, "dead")
}

func TestScaleAndAdditionalVersions(t *testing.T) {
	s := start(t)
	s.define(`
schema:
  plural: fleet
  additionalVersions: [{name: v2}]
  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
  spec: {replicas: integer | default=1}
  status: {replicas: $<int(a.data.k)>}
resources: [{id: a, template: {data: {k: $<schema.spec.replicas>}}}]`)
	s.Exists(s.ref("CustomResourceDefinition", "fleet.{{ns}}.test"))
	app := s.Apply(`{apiVersion: {{ns}}.test/v2, kind: App, metadata: {name: one}}`)
	s.Ready(app)
	_, err := s.client(app).Patch(context.Background(), "one", types.MergePatchType, []byte(`{"spec":{"replicas":4}}`), metav1.PatchOptions{}, "scale")
	s.Must(err)
	s.Eventually(s.ref("App", "one"), `status: {replicas: 4}`)
	scale, err := s.client(app).Get(context.Background(), "one", metav1.GetOptions{}, "scale")
	s.Must(err)
	assert.Equal(t, map[string]any{"replicas": int64(4)}, scale.Object["status"])
	s.remove(app)
}

func TestPublishedWebAppHasItsMistakesExplained(t *testing.T) {
	s := start(t)
	const published = `
schema:
  spec: {image: string, replicas: integer | default=2}
  status: {dbHost: $<db.status.FIELD>, ready: $<deployment.status.readyReplicas>}
resources:
- {id: db, template: {kind: Gadget}}
- id: deployment
  template:
    kind: Deployment
    spec:
      replicas: $<schema.spec.replicas>
      template: {spec: {containers: [{name: app, image: $<schema.spec.image>, env: [{name: DB_HOST, value: $<db.status.FIELD>}]}]}}
- {id: service, template: {kind: Service, spec: {selector: $<deployment.spec.template.metadata.labels>, ports: [{port: 80}]}}}`
	rgd := s.submit(s.edit(published, "FIELD", "address"))
	s.notReady(rgd, `status\.address.*host.*size`)
	s.define(s.edit(published, "FIELD", "host"))
	assert.Contains(t, s.json(s.Get(rgd).Object["status"].(map[string]any)["warnings"]), "selector")
	app := s.app("one", "image: app")
	s.PatchStatus(s.gadget("db"), `host: h`)
	s.notReady(app, `^deployment: the API server refused[^{}]*spec\.selector: Required value[^{}]*$`)
	s.has(app, `status: {state: ERROR, dbHost: h}`)
	s.event(s.Namespace, "one", "spec.selector")
}

func TestNewSpecFieldCanBeUsedAtOnce(t *testing.T) {
	s := start(t)
	s.define(plain)
	app := s.readyApp("one", "")
	s.define(`{schema: {spec: {v: string | default=a, added: string}}, resources: [{id: a, template: {data: {k: '${schema.spec.?added.orValue("unset")}'}}}]}`)
	s.Until("the new field to be admitted", func() error {
		s.Patch(app, `spec: {added: set}`)
		return s.Contains(app, `spec: {added: set}`)
	})
	s.Eventually(s.ConfigMap("a"), `data: {k: set}`)
	s.Ready(app)
	s.has(app, `spec: {added: set}`)
}
