package integration

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/test/internal/harness"
)

const (
	firstVersion = `
schema: {apiVersion: v1alpha1, spec: {count: integer | default=1, memoryMi: string, legacy: string, note: string}}
resources:
  - {id: out, template: {metadata: {name: "${schema.metadata.name}"}, data: {count: "${schema.spec.count}"}}}`
	previousVersion = `
  previousVersions:
    - apiVersion: v1alpha1
      spec: {count: integer | default=1, memoryMi: string, legacy: string, note: string}
      renamed: {count: crew.size}
      dropped: [legacy]
      toCurrent: {memory: "${int(self.spec.memoryMi)}Mi"}
      fromCurrent: {memoryMi: "${string(int(self.spec.memory.asApproximateFloat() / 1048576.0))}"}`
	secondVersion = `
resources:
  - {id: out, template: {metadata: {name: "${schema.metadata.name}"}, data: {count: "${schema.spec.crew.size}"}}}
schema:
  spec: {crew: {size: integer | default=1 maximum=500, chief: string}, memory: quantity, note: string}` + previousVersion
)

// oldApp applies an instance of App as v1alpha1.
func (s *scene) oldApp(name, spec string) harness.Ref {
	s.t.Helper()
	return s.Apply(fmt.Sprintf("{apiVersion: {{ns}}.test/v1alpha1, kind: App, metadata: {name: %s}, spec: {%s}}", name, spec))
}

func (s *scene) migrated() { s.Eventually(s.crd(), `status: {storedVersions: [v1]}`) }

func TestAVersionIsReplacedAndRetired(t *testing.T) {
	s := start(t)
	s.define(firstVersion)
	old, app := s.oldApp("one", `count: 7, memoryMi: "512", legacy: kept, note: a`), s.ref("App", "one")
	s.Ready(old)
	child := s.sameVersion(s.ConfigMap("one"))

	rgd := s.submit(s.edit(secondVersion, previousVersion, ""))
	s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
	s.Eventually(rgd, `status: {conditions: [{type: KindReady, reason: VersionRemovalBlocked, message: "~stored as v1alpha1"}]}`)

	s.annotate(rgd, `kro.run/allow-breaking-changes: null`)
	s.define(secondVersion)
	s.Eventually(rgd, `status: {migration: {from: [v1alpha1], to: v1}}`)
	s.has(app, `spec: {crew: {size: 7}, memory: 512Mi}`)
	s.migrated()
	s.Ready(app)
	s.has(old, `spec: {count: 7, memoryMi: "512", legacy: kept}`)
	s.has(s.ConfigMap("one"), child)

	// An apply through the old version sets and removes its own fields, and leaves the others' alone.
	s.Patch(app, `spec: {crew: {chief: Ada}}`)
	s.oldApp("one", `memoryMi: "64", note: a`)
	s.has(app, `spec: {crew: {size: 1, chief: Ada}, memory: 64Mi}`)
	assert.NotContains(t, s.Get(old).Object["spec"], "legacy")
	s.oldApp("one", `count: 3, note: a`)
	s.Eventually(s.ConfigMap("one"), `data: {count: "3"}`)

	// Nothing needs the old version now, so it goes without a permission.
	s.define(s.edit(secondVersion, previousVersion, ""))
	s.Eventually(s.crd(), `spec: {conversion: {strategy: None}}`)
	s.app("one", `memory: 1Gi`)
	assert.Equal(t, map[string]any{"crew": map[string]any{"size": int64(1), "chief": "Ada"}, "memory": "1Gi"}, s.Get(app).Object["spec"],
		"the applier still owned what it had set through the old version")
	s.Ready(app)
}

func TestAnInstanceThatCannotBeConvertedStopsOnlyItself(t *testing.T) {
	s := start(t)
	rgd := s.define(secondVersion)
	s.oldApp("good", `count: 2`)
	s.oldApp("large", `count: 501`)
	words := s.oldApp("words", `memoryMi: plenty`)
	s.Ready(s.ref("App", "good"))
	s.notReady(s.ref("App", "words"), "cannot be converted from v1alpha1 to v1: spec.memory")
	s.notReady(s.ref("App", "large"), "spec.crew.size")
	s.absent(s.ConfigMap("words"), s.ConfigMap("large"))
	assert.Len(t, s.List(words.APIVersion, "App"), 3)
	s.has(words, `spec: {memoryMi: plenty}`)

	s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
	s.submit(s.edit(secondVersion, previousVersion, ""))
	s.Condition(rgd, "KindReady", "False", "words: its spec.memory could not be converted")

	s.Patch(s.ref("App", "words"), `spec: {memory: 1Gi}`)
	s.Ready(s.ref("App", "words"))
}

func TestAnImmutableFieldCannotBeChangedThroughAnOldVersion(t *testing.T) {
	s := start(t)
	s.define(firstVersion)
	fixed := s.edit(secondVersion, "maximum=500, chief: string}, memory: quantity", "immutable=true, chief: string | default=Bo immutable=true}, memory: quantity | immutable=true")
	s.define(fixed)
	const spec = `crew: {size: 2, chief: Ada}, memory: 1536Ki`
	app, old := s.readyApp("one", spec), s.Ref(s.Namespace+".test/v1alpha1", "App", "one")
	replace := func(spec string) error {
		object := s.Get(old)
		object.SetAnnotations(nil)
		object.Object["spec"] = s.Objects("{apiVersion: v1, kind: App, spec: {" + spec + "}}")[0].Object["spec"]
		delete(object.Object, "status")
		_, err := s.client(old).Update(t.Context(), object, metav1.UpdateOptions{})
		return err
	}
	assert.ErrorContains(t, replace(`count: 3, memoryMi: "1"`), "field is immutable (a rule of v1)")
	assert.ErrorContains(t, replace(`count: 2, memoryMi: "2"`), "field is immutable (a rule of v1)")

	require.NoError(t, replace(`count: 2, memoryMi: "1", note: replaced`))
	s.has(app, `spec: {`+spec+`, note: replaced}`)
	s.oldApp("one", `count: 2, note: applied`)
	s.has(app, `spec: {`+spec+`, note: applied}`)
	assert.NotContains(t, s.Ready(app).Object["status"], "immutableFields")
}

func TestAPinHoldsAcrossVersions(t *testing.T) {
	s := start(t)
	s.define(firstVersion)
	old, app := s.oldApp("one", `count: 7`), s.ref("App", "one")
	s.annotate(old, `weft.kro.run/revision: "1"`)
	s.Ready(old)
	changed := s.edit(secondVersion, `data: {count`, `data: {second: "yes", count`)
	rgd := s.define(changed)

	s.Patch(app, `spec: {crew: {size: 8}}`)
	assert.NotContains(t, s.Eventually(s.ConfigMap("one"), `data: {count: "8"}`).Object["data"], "second")
	s.Patch(app, `spec: {crew: {chief: Ada}}`)
	s.notReady(app, "spec.crew.chief")

	s.migrated()
	s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
	s.submit(s.edit(changed, previousVersion, ""))
	s.Condition(rgd, "KindReady", "False", "one is on revision 1, which reads it as v1alpha1")

	s.annotate(app, `weft.kro.run/revision: null`)
	s.Eventually(s.ConfigMap("one"), `data: {second: "yes"}`)
	s.Ready(app)
}

func TestConversionOutlivesARefusedEditAndARestart(t *testing.T) {
	s := startAlone(t)
	s.define(secondVersion)
	s.readyApp("one", `crew: {size: 2}`)
	rgd := s.submit(s.edit(secondVersion, "count: crew.size", "count: crew.nope"))
	s.Condition(rgd, "GraphAccepted", "False", "v1 has no field crew.nope")
	s.restart()
	s.readable(s.Ref(s.Namespace+".test/v1alpha1", "App", "one"), `spec: {count: 2}`)
}

// readable waits until an object can be read, and holds want.
func (s *scene) readable(ref harness.Ref, want string) {
	s.t.Helper()
	s.Until("a conversion", func() error { return s.Contains(ref, want) })
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestAnyShardConvertsForAnyKind(t *testing.T) {
	s := start(t)
	// Only the other shard listens where the API server is sent.
	address := freeAddress(t)
	shared := []string{"--conversion-url=https://" + address, "--leader-election-namespace=" + s.Namespace}
	other := s.StartController(append(shared, "--conversion-bind-address="+address, "--shard=other-"+s.Namespace)...)
	s.Controller = s.ownController(append(shared, "--conversion-bind-address=127.0.0.1:0")...)
	s.Must(s.Controller.Start())
	secret := s.Secret("weft-conversion")
	s.absent(secret)

	s.define(secondVersion)
	old := s.oldApp("one", `count: 2`)
	s.Ready(s.ref("App", "one"))

	token := s.text(secret, "data", "token")
	s.Delete(secret)
	s.Eventually(secret, fmt.Sprintf("data: {token: %q}", token))

	// Emptying the Secret replaces the keys, in the replicas and in the CRD.
	bundle := s.text(s.crd(), "spec", "conversion", "webhook", "clientConfig", "caBundle")
	s.Patch(secret, `data: null`)
	s.Until("a new authority", func() error {
		return expect(s.text(s.crd(), "spec", "conversion", "webhook", "clientConfig", "caBundle") != bundle, "the CRD has the old one")
	})
	s.Controller.Kill()
	other.Kill()
	s.Must(other.Start())
	s.readable(old, `spec: {count: 2}`)
}

func TestAnUnreachableWebhookLeavesTheKindAsItWas(t *testing.T) {
	s := start(t)
	s.Must(s.ownController("--conversion-url=https://"+freeAddress(t), "--conversion-bind-address=127.0.0.1:0", "--leader-election-namespace="+s.Namespace).Start())
	s.define(firstVersion)
	old := s.oldApp("one", `count: 7`)
	s.Ready(old)

	rgd := s.submit(secondVersion)
	refusal := s.Condition(rgd, "KindReady", "False", "cannot convert instances to v1")
	assert.NotContains(t, s.json(refusal.Object["status"]), "/convert/")
	s.Eventually(s.crd(), `{spec: {conversion: {strategy: None}}, status: {storedVersions: [v1alpha1]}}`)
	s.oldApp("one", `count: 8`)
	s.Eventually(s.ConfigMap("one"), `data: {count: "8"}`)
}

func TestImportsAreFrozenInTheRevision(t *testing.T) {
	s := startAlone(t)
	source := s.ownCRD("Widget")
	const spec = `
schema: {spec: {widget: Widget}, imports: {Widget: {apiVersion: "{{ns}}.test/v1", kind: Widget, path: spec}}}
resources: [{id: out, template: {data: {mode: "${schema.spec.widget.mode}"}}}]`
	rgd := s.define(spec)
	_, err := s.TryApply(`{apiVersion: "{{ns}}.test/v1", kind: App, metadata: {name: one}, spec: {widget: {mode: reckless}}}`)
	require.ErrorContains(t, err, "reckless")
	schema := s.sameVersion(s.crd())

	s.restart(func() { s.remove(source) })
	s.readyApp("one", `widget: {}`)
	s.has(s.ConfigMap("out"), `data: {mode: safe}`)
	s.Active(rgd)
	s.has(s.crd(), schema)
}

func TestKubernetesTypesKeepTheirText(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {memory: quantity, ttl: duration, at: timestamp, port: intOrString}}
resources:
  - id: out
    template:
      data:
        all: "${schema.spec.memory} ${schema.spec.ttl} ${schema.spec.at} ${schema.spec.port}"
        large: "${schema.spec.memory.isGreaterThan(quantity('1Gi')) && schema.spec.ttl > duration('24h')}"`)
	s.readyApp("one", `memory: 2048Mi, ttl: 7d, at: "2030-01-01T01:00:00+01:00", port: http`)
	s.has(s.ConfigMap("out"), `data: {all: "2048Mi 7d 2030-01-01T01:00:00+01:00 http", large: "true"}`)
}

func TestAPermissionToBreakWorksOnce(t *testing.T) {
	s := startAlone(t)
	withFields := func(names ...string) string {
		return "schema: {spec: {" + strings.Join(names, ": string, ") + ": string}}"
	}
	rgd := s.define(withFields("a", "b", "c", "d", "e"))
	s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
	s.define(withFields("a", "b", "c", "d"))

	refusedWith := func(fields ...string) (digest string) {
		s.submit(withFields(fields...))
		return regexp.MustCompile(`sha256-\w+\b"`).FindString(s.json(s.Condition(rgd, "KindReady", "False", "allow-breaking-changes=sha256-").Object["status"]))
	}
	s.restart()
	digest := strings.TrimSuffix(refusedWith("a", "b", "c"), `"`)
	refusedWith("a", "b")
	s.annotate(rgd, "kro.run/allow-breaking-changes: "+digest)
	s.Stays(rgd, `status: {state: Inactive}`)
	s.define(withFields("a", "b", "c"))

	// An earlier release kept no record, so what was left on then allows nothing.
	s.restart(func() {
		s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
		s.annotate(s.crd(), `internal.weft.kro.run/allow-breaking-changes: null`)
	})
	refusedWith("a", "b")
	s.annotate(rgd, `kro.run/allow-breaking-changes: null`)
	s.Eventually(s.crd(), `metadata: {annotations: {internal.weft.kro.run/allow-breaking-changes: unused}}`)
	s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
	s.Active(rgd)
}

func TestUndoGoesBackAcrossAVersion(t *testing.T) {
	s := start(t)
	const rollout = "\nrollout: {maxInFlight: 1}"
	s.define(firstVersion + rollout)
	old, app := s.oldApp("one", `count: 7, legacy: kept`), s.ref("App", "one")
	s.Ready(old)
	rgd := s.define(s.edit(secondVersion, `data: {count`, `data: {second: "yes", count`) + rollout)
	s.Eventually(s.ConfigMap("one"), `data: {second: "yes", count: "7"}`)
	s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 2}}`)
	s.Patch(app, `spec: {crew: {chief: Ada}, memory: 1Gi}`)

	harness.Output(t, s.Command(harness.Weft(t), "rollout", "undo", rgd.Name))
	s.Eventually(rgd, `{spec: {schema: {apiVersion: v1alpha1}}, status: {rollout: {state: Complete, revision: 3}}}`)
	assert.NotContains(t, s.Get(s.ConfigMap("one")).Object["data"], "second")
	s.Eventually(s.crd(), `status: {storedVersions: [v1alpha1]}`)
	s.has(old, `spec: {count: 7, legacy: kept, memoryMi: "1024"}`)
	s.has(app, `spec: {crew: {size: 7, chief: Ada}, memory: 1Gi}`)
}
