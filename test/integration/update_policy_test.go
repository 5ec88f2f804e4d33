package integration

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

const job = `
readiness: Exists
schema: {spec: {image: string}}
resources:
- id: job
  updatePolicy: Apply
  template: {kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: run, image: $<schema.spec.image>}]}}}}`

func TestImmutableChangeIsReportedUnlessReplaceIsAsked(t *testing.T) {
	s := start(t)
	s.define(job)
	app := s.readyApp("one", "image: first")
	uid := s.sameUID(s.ref("Job", "job"))
	s.notReady(s.app("one", "image: second"), `^job: [^{}]*immutable.*Replace`)
	s.has(s.ref("Job", "job"), uid)

	s.define(s.edit(job, "Apply", "Replace"))
	s.Ready(app)
	s.has(s.ref("Job", "job"), `spec: {template: {spec: {containers: [{image: second}]}}}`)
	uid = s.sameUID(s.ref("Job", "job"))
	s.notReady(s.app("one", `image: ""`), "^job: .*image")
	s.Stays(s.ref("Job", "job"), uid)
}

func TestReplaceTellsTextsApartThatAreEqualAsNumbers(t *testing.T) {
	s := start(t)
	s.define(`{schema: {spec: {v: string}}, resources: [{id: a, updatePolicy: Replace, template: {immutable: true, data: {k: $<schema.spec.v>}}}]}`)
	s.readyApp("one", `v: "1.1"`)
	s.readyApp("one", `v: "1.10"`)
	s.has(s.ConfigMap("a"), `data: {k: "1.10"}`)
}

func TestReplaceOnlyWhenTheServerRefusesAndWaitsForFinalizers(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {zone: string, size: string}}
resources:
- {id: a, updatePolicy: Replace, template: {kind: Gadget, spec: {zone: $<schema.spec.zone>, size: $<schema.spec.size>}}}
- {id: b, updatePolicy: Replace, template: {immutable: true, data: {k: $<a.metadata.uid>}}}
- {id: c, updatePolicy: Replace, template: {kind: Secret, type: $<schema.spec.zone>}}`)
	app := s.readyApp("one", "zone: east, size: s")
	s.readyApp("one", "zone: east, size: l")
	assert.Empty(t, s.written(harness.Verb("delete")))
	s.hold(s.gadget("a"))
	s.notReady(s.app("one", "zone: west, size: l"), "^a: .*fixture.test/hold")
	s.letGo(s.gadget("a"))
	s.Ready(app)
	s.has(s.ConfigMap("b"), "data: {k: "+string(s.Get(s.gadget("a")).GetUID())+"}")
	s.has(s.Secret("c"), `type: west`)
}

func TestReplaceNeverDeletesAnOrphan(t *testing.T) {
	s := start(t)
	replaced := s.edit(job, "Apply", "Replace")
	rgd := s.submit(replaced + "\n  deletionPolicy: Orphan")
	s.notReady(rgd, "Replace")
	s.define(replaced)
	app := s.readyApp("one", "image: first")
	uid := s.sameUID(s.ref("Job", "job"))
	s.annotate(app, "weft.kro.run/deletion-policy: Orphan")
	s.notReady(s.app("one", "image: second"), "Orphan")
	s.has(s.ref("Job", "job"), uid)
}

func TestCreateOnlyChildIsNeverChangedButIsRecreatedAndDeleted(t *testing.T) {
	s := start(t)
	once := s.edit(plain, "template:", "updatePolicy: CreateOnly, template:")
	s.define(once)
	app := s.readyApp("one", "v: a")
	s.Patch(s.ConfigMap("a"), `data: {k: theirs}`)
	s.readyApp("one", "v: b")
	s.Stays(s.ConfigMap("a"), `data: {k: theirs}`)
	s.Delete(s.ConfigMap("a"))
	s.Eventually(s.ConfigMap("a"), `data: {k: b}`)
	s.readyApp("one", "v: c")
	s.define(plain)
	s.Eventually(s.ConfigMap("a"), `data: {k: c}`)
	s.define(once)
	s.remove(app)
	s.absent(s.ConfigMap("a"))
}

func TestIgnoredFieldsAreSetOnceAndThenLeft(t *testing.T) {
	s := start(t)
	const spec = `
readiness: Exists
schema: {spec: {v: string}}
resources:
- id: web
  ignoreFields: [spec.replicas, 'metadata.annotations["a.b/c"]', 'spec.template.spec.containers[name=app].image']
  template:
    kind: Deployment
    metadata: {annotations: {a.b/c: $<schema.spec.v>}}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: side, image: $<schema.spec.v>}, {name: app, image: $<schema.spec.v>}]}
- {id: token, ignoreFields: [stringData.k], template: {kind: Secret, stringData: {k: $<schema.spec.v>, l: $<schema.spec.v>}}}`
	s.define(spec)
	app, web := s.readyApp("one", "v: a"), s.ref("Deployment", "web")
	s.readyApp("one", "v: b")
	s.has(web, `{metadata: {annotations: {a.b/c: a}}, spec: {replicas: 3, template: {spec: {containers: [{name: side, image: b}, {name: app, image: a}]}}}}`)
	s.has(s.Secret("token"), `data: {k: YQ==, l: Yg==}`)
	assert.Empty(t, s.cost(func() { s.Patch(web, `{metadata: {annotations: {a.b/c: null}}, spec: {replicas: 9}}`) }))
	s.readyApp("one", "v: c")
	s.has(web, `{metadata: {annotations: {a.b/c: null}}, spec: {replicas: 9}}`)
	s.define(s.edit(spec, "      replicas: 3\n", ""))
	s.Eventually(app, `status: {graph: {revision: 2}}`)
	s.has(web, `spec: {replicas: 9}`)
}

func TestPasswordIsMadeOnceAndCanBeRotatedByHand(t *testing.T) {
	s := startAlone(t)
	s.define(`
schema: {spec: {v: string}}
resources:
- {id: login, template: {kind: Secret, stringData: {password: $<random.password(24)>, user: $<schema.spec.v>}}}
- {id: url, template: {kind: Secret, stringData: {url: 'db://${string(login.data.password)}'}}}`)
	s.readyApp("one", "v: a")
	first := s.text(s.Secret("login"), "data", "password")
	decoded, err := base64.StdEncoding.DecodeString(first)
	require.NoError(t, err)
	assert.Regexp(t, `^[A-Za-z0-9]{24}$`, string(decoded))
	s.restart()
	s.readyApp("one", "v: b")
	assert.Equal(t, first, s.text(s.Secret("login"), "data", "password"))

	s.Patch(s.Secret("login"), `stringData: {password: rotated}`)
	s.Eventually(s.Secret("url"), "data: {url: '"+encode("db://rotated")+"'}")
	s.readyApp("one", "v: c")
	s.Patch(s.Secret("login"), `metadata: {labels: null}`)
	s.Eventually(s.Secret("login"), "{metadata: {labels: {kro.run/node-id: login}}, data: {password: '"+encode("rotated")+"'}}")
	s.Patch(s.Secret("login"), `data: {password: null}`)
	app := s.ref("App", "one")
	s.Eventually(app, `status: {conditions: [{type: Ready, status: "False", reason: SecretLost}]}`)
	s.annotate(app, "weft.kro.run/regenerate: login")
	s.Eventually(s.Secret("login"), `data: {password: "~^.{32}$"}`)
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestAdoptionKeepsWhatThePoliciesProtect(t *testing.T) {
	s := start(t)
	s.put("ConfigMap", "once", "data: {k: theirs}")
	s.put("ConfigMap", "partly", "data: {k: theirs}")
	s.put("Secret", "login", "stringData: {password: theirs}")
	s.define(`
resources:
- {id: once, adoptionPolicy: IfUnowned, updatePolicy: CreateOnly, template: {data: {k: ours}}}
- {id: partly, adoptionPolicy: IfUnowned, ignoreFields: [data.k], template: {data: {k: ours, l: ours}}}
- {id: login, adoptionPolicy: IfUnowned, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}`)
	app := s.readyApp("one", "")
	s.has(s.ConfigMap("once"), `data: {k: theirs}`)
	s.has(s.ConfigMap("partly"), `data: {k: theirs, l: ours}`)
	s.has(s.Secret("login"), "data: {password: '"+encode("theirs")+"'}")
	s.remove(app)
	s.absent(s.ConfigMap("once"), s.ConfigMap("partly"))
	s.has(s.Secret("login"), "{metadata: {labels: {kro.run/owned: null}}, data: {password: '"+encode("theirs")+"'}}")
}

func TestPasswordOutlivesTheReplacementOfItsSecret(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {v: string}}
resources: [{id: login, updatePolicy: Replace, template: {kind: Secret, immutable: true, stringData: {password: $<random.password(16)>, user: $<schema.spec.v>}}}]`)
	s.readyApp("one", "v: a")
	password := s.text(s.Secret("login"), "data", "password")
	s.readyApp("one", "v: b")
	s.has(s.Secret("login"), "data: {user: Yg==, password: '"+password+"'}")
}

func TestRemovingAFieldFromIgnoreFieldsAppliesIt(t *testing.T) {
	s := start(t)
	s.define(s.edit(plain, "template:", "ignoreFields: [data], template:"))
	s.readyApp("one", "v: a")
	s.readyApp("one", "v: b")
	s.has(s.ConfigMap("a"), `data: {k: a}`)
	s.define(plain)
	s.Eventually(s.ConfigMap("a"), `data: {k: b}`)
}

func TestReplaceKeepsTheOldChildWhenTheAccountCannotCreate(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	s.define(s.edit(asDeployer, "template: {", "updatePolicy: Replace, template: {immutable: true, "))
	s.readyApp("one", "v: a")
	uid := s.sameUID(s.ConfigMap("a"))
	s.grant("configmaps", "patch", "delete")
	s.notReady(s.app("one", "v: b"), "cannot")
	s.has(s.ConfigMap("a"), uid)
}
