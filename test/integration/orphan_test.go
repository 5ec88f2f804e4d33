package integration

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

func TestOrphanSurvivesPruningRenamingAndDeletion(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {name: string, extra: boolean | default=true}}
resources:
- id: a
  deletionPolicy: Orphan
  includeWhen: [$<schema.spec.extra>]
  template: {metadata: {name: $<schema.spec.name>, labels: {tier: data}}, data: {k: v}}`)
	app := s.readyApp("one", "name: first")
	first := s.sameUID(s.ConfigMap("first"))
	s.readyApp("one", "name: first, extra: false")
	s.has(s.ConfigMap("first"), released)
	s.readyApp("one", "name: first")
	s.has(s.ConfigMap("first"), `metadata: {labels: {kro.run/node-id: a}}`)
	s.readyApp("one", "name: second")
	s.remove(app)
	for _, name := range []string{"first", "second"} {
		s.has(s.ConfigMap(name), released)
		s.has(s.ConfigMap(name), `{metadata: {labels: {tier: data}}, data: {k: v}}`)
	}

	s.notReady(s.app("stranger", "name: first"), "^a: ")
	s.readyApp("one", "name: first")
	s.has(s.ConfigMap("first"), first)
}

func TestOrphanOutlivesItsResourceInTheDefinition(t *testing.T) {
	s := start(t)
	s.define(`{deletionPolicy: Orphan, resources: [{id: a, template: {}}, {id: b, deletionPolicy: Delete, template: {}}]}`)
	s.readyApp("one", "")
	s.define(`resources: [{id: c, template: {}}]`)
	s.Gone(s.ConfigMap("b"))
	s.Eventually(s.ConfigMap("a"), released)
}

func TestOrphanIsRecordedOnChildrenThatAreNotApplied(t *testing.T) {
	s := start(t)
	const spec = `
schema: {spec: {by: integer | default=1}}
resources:
- {id: db, template: {kind: Gadget}}
- {id: waiting, template: {data: {k: $<db.status.host>}}}
- {id: failing, template: {data: {k: '${string(1 / schema.spec.by)}'}}}
- {id: once, updatePolicy: CreateOnly, template: {}}`
	s.define(spec)
	app := s.app("one", "")
	s.PatchStatus(s.gadget("db"), `host: h`)
	s.Ready(app)
	s.PatchStatus(s.gadget("db"), `host: null`)
	s.notReady(s.app("one", "by: 0"), "")
	s.define(spec + "\ndeletionPolicy: Orphan")
	s.Eventually(app, `status: {graph: {revision: 2}}`)
	s.define(`schema: {spec: {by: integer | default=1}}`)
	for _, id := range []string{"waiting", "failing", "once"} {
		s.Eventually(s.ConfigMap(id), released)
	}
}

func TestDeletionPolicyExpressionFollowsTheSpec(t *testing.T) {
	s := startAlone(t)
	s.define(`
schema: {spec: {keep: boolean, extra: boolean | default=true}}
resources:
- id: a
  includeWhen: [$<schema.spec.extra>]
  deletionPolicy: '${schema.spec.keep ? "Orphan" : "Delete"}'
  template: {metadata: {name: $<schema.metadata.name>}}`)
	s.readyApp("dropped", "keep: true")
	s.remove(s.readyApp("dropped", "keep: false"))
	s.absent(s.ConfigMap("dropped"))

	s.readyApp("pruned", "keep: false")
	s.readyApp("pruned", "keep: true, extra: false")
	s.has(s.ConfigMap("pruned"), released)

	app := s.readyApp("hasty", "keep: false")
	s.restart(func() { s.Delete(s.app("hasty", "keep: true")) })
	s.Gone(app)
	s.has(s.ConfigMap("hasty"), released)
}

func TestOrphanAnnotationSparesEveryChild(t *testing.T) {
	s := startAlone(t)
	s.define(named)
	app := s.readyApp("one", "names: [a, b]")
	s.restart(func() {
		s.annotate(app, "weft.kro.run/deletion-policy: Orphan")
		s.Delete(app)
	})
	s.Gone(app)
	s.has(s.ConfigMap("a"), released)
	s.has(s.ConfigMap("b"), released)

	// Taken back without the annotation, they are ordinary children again.
	s.remove(s.readyApp("one", "names: [a]"))
	s.absent(s.ConfigMap("a"))
	s.has(s.ConfigMap("b"), released)
}

func TestMisspeltOrphanAnnotationDeletesNothing(t *testing.T) {
	s := start(t)
	s.define(plain)
	app := s.readyApp("one", "")
	s.annotate(app, "weft.kro.run/deletion-policy: Retain")
	s.Delete(app)
	s.Condition(app, "ResourcesReady", "Unknown", "Retain")
	s.has(s.ConfigMap("a"), notTerminating)
	s.annotate(app, "weft.kro.run/deletion-policy: Orphan")
	s.Gone(app)
	s.has(s.ConfigMap("a"), released)
}

func TestOrphanKeepsTheChildNamespaceThatHoldsIt(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- {id: home, template: {kind: Namespace, metadata: {name: {{ns}}-home}}}
- {id: kept, deletionPolicy: Orphan, template: {metadata: {namespace: $<home.metadata.name>}}}
- {id: lost, template: {metadata: {namespace: $<home.metadata.name>}}}`)
	s.remove(s.readyApp("one", ""))
	s.has(s.ref("Namespace", "{{ns}}-home"), released)
	s.has(s.in("{{ns}}-home", s.ConfigMap("kept")), released)
	s.absent(s.in("{{ns}}-home", s.ConfigMap("lost")))
}

func TestOrphanPrunedEarlierStillKeepsItsNamespace(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {extra: boolean}}
resources:
- {id: home, template: {kind: Namespace, metadata: {name: {{ns}}-home}}}
- {id: kept, includeWhen: [$<schema.spec.extra>], deletionPolicy: Orphan, template: {metadata: {namespace: $<home.metadata.name>}}}`)
	s.readyApp("one", "extra: true")
	s.Delete(s.readyApp("one", "extra: false"))
	s.Eventually(s.ref("Namespace", "{{ns}}-home"), released)
}

func TestOrphanOfAnInnerInstanceKeepsTheOuterOnesNamespace(t *testing.T) {
	s := start(t)
	s.define(`{schema: {kind: Inner}, resources: [{id: kept, deletionPolicy: Orphan, template: {}}]}`)
	s.define(`
readiness: Healthy
resources:
- {id: home, template: {kind: Namespace, metadata: {name: {{ns}}-home}}}
- {id: inner, template: {kind: Inner, metadata: {namespace: $<home.metadata.name>}}}`)
	s.Delete(s.readyApp("one", ""))
	s.Gone(s.in("{{ns}}-home", s.ref("Inner", "inner")))
	s.Stays(s.ref("Namespace", "{{ns}}-home"), notTerminating)
}

func TestOrphanOfAnInnerInstanceKeepsTheOuterOnesPassword(t *testing.T) {
	s := start(t)
	s.define(`{schema: {kind: Inner}, resources: [{id: kept, deletionPolicy: Orphan, template: {}}]}`)
	s.define(`
resources:
- {id: login, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}
- {id: other, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}
- {id: inner, dependsOn: [login], template: {kind: Inner}}`)
	s.remove(s.readyApp("one", ""))
	s.has(s.Secret("login"), released)
	s.absent(s.Secret("other"))
}

func TestOrphanedInnerInstanceGoesOnBeingServed(t *testing.T) {
	s := start(t)
	s.define(`{schema: {kind: Inner}, resources: [{id: a, template: {}}]}`)
	s.define(`{readiness: Healthy, resources: [{id: inner, deletionPolicy: Orphan, template: {kind: Inner}}]}`)
	s.remove(s.readyApp("one", ""))
	s.has(s.ref("Inner", "inner"), released)
	s.Delete(s.ConfigMap("a"))
	s.Exists(s.ConfigMap("a"))
	s.remove(s.ref("Inner", "inner"))
	s.absent(s.ConfigMap("a"))
}

func TestOrphanRecordedDuringAWaitCanBeWithdrawn(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {keep: boolean}}
resources:
- {id: db, template: {kind: Gadget}}
- {id: a, deletionPolicy: '${schema.spec.keep ? "Orphan" : "Delete"}', template: {data: {k: $<db.status.host>}}}`)
	app := s.app("one", "keep: false")
	s.PatchStatus(s.gadget("db"), `host: h`)
	s.Ready(app)
	s.PatchStatus(s.gadget("db"), `host: null`)
	s.notReady(app, "")
	s.notReady(s.app("one", "keep: true"), "")
	s.PatchStatus(s.gadget("db"), `host: h`)
	s.Ready(app)
	s.remove(s.readyApp("one", "keep: false"))
	s.absent(s.ConfigMap("a"))
}

const keepable = `
schema: {spec: {keep: boolean}}
resources: [{id: a, deletionPolicy: '${schema.spec.keep ? "Orphan" : "Delete"}', template: {}}]`

func TestLastWishForOrphanOutlastsAFailedLookup(t *testing.T) {
	s := startAlone(t)
	s.define(keepable)
	app := s.readyApp("one", "keep: false")
	var failures atomic.Int32
	s.restart(func() {
		s.Delete(s.app("one", "keep: true"))
		s.fail(func(r harness.Request) bool {
			return r.Resource == "" && strings.HasSuffix(r.Path, "api/v1") && failures.Add(1) <= 2
		})
	})
	s.Gone(app)
	assert.Positive(t, failures.Load())
	s.has(s.ConfigMap("a"), released)
}

func TestLastWishForOrphanOutlastsABadPin(t *testing.T) {
	s := start(t)
	s.define(keepable)
	app := s.readyApp("one", "keep: false")
	s.annotate(app, `weft.kro.run/revision: "9"`)
	s.remove(s.app("one", "keep: true"))
	s.has(s.ConfigMap("a"), released)
}

func TestPolicyThatCannotBeEvaluatedDoesNotUndoOrphan(t *testing.T) {
	s := start(t)
	s.define(keepable)
	app := s.readyApp("one", "keep: true")
	s.Patch(app, `spec: {keep: null}`)
	s.notReady(app, "keep")
	s.remove(app)
	s.has(s.ConfigMap("a"), released)
}

func TestItemDroppedFromAnOrphanCollectionIsReleased(t *testing.T) {
	s := start(t)
	s.define(named + "\ndeletionPolicy: Orphan")
	s.readyApp("one", "names: [a, b]")
	s.readyApp("one", "names: [b]")
	s.has(s.ConfigMap("a"), released)
	s.has(s.ConfigMap("a"), `metadata: {labels: {}}`)
}
