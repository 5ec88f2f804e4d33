package integration

import (
	"testing"
)

// plainJob is a template.
const plainJob = `{kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: run, image: run}]}}}}`

const backedUpItems = `
schema: {spec: {names: "[]string"}}
resources:
- {id: disks, deletionPolicy: Confirm, forEach: [{name: $<schema.spec.names>}], template: {metadata: {name: $<name>}}}
- {id: backups, runOn: Delete, readyWhen: ['${false}'], forEach: [{disk: $<disks>}], template: {metadata: {name: 'of-${disk.metadata.name}'}}}`

func TestHookWaitsForAnItemThatLeftItsCollectionUnconfirmed(t *testing.T) {
	s := start(t)
	s.define(backedUpItems)
	s.readyApp("one", "names: [a, b]")
	app := s.app("one", "names: [a]")
	s.Delete(app)
	s.notReady(app, "^backups cannot run for ConfigMap b")
	s.absent(s.ConfigMap("of-a"))
	s.Patch(app, `spec: {names: [a, b]}`)
	s.Exists(s.ConfigMap("of-b"))
}

func TestHookReadsACollectionUnderItsOldNamesWhileARenameIsHeld(t *testing.T) {
	s := start(t)
	s.define(backedUpItems)
	s.readyApp("one", "names: [a, b]")
	app := s.app("one", "names: [c, d]")
	s.waitsFor(app, "DeletionUnconfirmed")
	s.Delete(app)
	s.Exists(s.ConfigMap("of-a"))
	s.Exists(s.ConfigMap("of-b"))
}

func TestHookThatHasStartedFinishes(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(s *scene){
		"excluded":             func(s *scene) { s.put("ConfigMap", "settings", `data: {wanted: "no", name: backup}`) },
		"renamed":              func(s *scene) { s.put("ConfigMap", "settings", `data: {wanted: "yes", name: other}`) },
		"without a reference":  func(s *scene) { s.remove(s.ConfigMap("settings")) },
		"without a dependency": func(s *scene) { s.remove(s.ConfigMap("b")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.put("ConfigMap", "settings", `data: {wanted: "yes", name: backup}`)
			s.define(`
resources:
- {id: settings, externalRef: {}}
- {id: a, template: {}}
- {id: b, template: {}}
- {id: backup, runOn: Delete, dependsOn: [b], includeWhen: ['${settings.data.wanted == "yes"}'], template: ` +
				s.edit(plainJob, "Job,", "Job, metadata: {name: $<settings.data.name>},") + `}`)
			app, backup := s.readyApp("one", ""), s.ref("Job", "backup")
			s.Delete(app)
			s.Exists(backup)
			change(s)
			s.Stays(s.ConfigMap("a"), notTerminating)
			s.PatchStatus(backup, jobCompleted)
			s.Gone(app)
		})
	}
}

func TestProtectHoldsForWhatAHookMakes(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}, {id: backup, runOn: Delete, deletionPolicy: Protect, template: {}}]`)
	app := s.readyApp("one", "")
	s.Delete(app)
	s.waitsFor(app, "DeletionUnconfirmed")
	s.has(s.ConfigMap("backup"), notTerminating)
	s.followAdvice(app)
	s.Gone(app)
}

func TestHookReadsAJobThatHasClearedItselfAway(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- {id: a, template: {}}
- {id: migration, template: ` + s.edit(plainJob, "Job, spec: {", "Job, spec: {ttlSecondsAfterFinished: 0, ") + `}
- {id: backup, runOn: Delete, readyWhen: ['${false}'], template: {data: {runs: '${string(migration.status.succeeded + 1)}'}}}`)
	app, migration := s.app("one", ""), s.ref("Job", "migration")
	s.PatchStatus(migration, jobCompleted)
	s.Ready(app)
	s.remove(migration)
	s.Delete(app)
	s.Eventually(s.ConfigMap("backup"), `data: {runs: "2"}`)
}

func TestHookOfAnInstanceWithoutChildrenWaitsForWhatItReads(t *testing.T) {
	t.Parallel()
	for name, needs := range map[string]string{"reference": "dependsOn: [token]", "kubeconfig": "cluster: {kubeconfigSecret: {name: token}}"} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.define(`resources: [{id: token, externalRef: {kind: Secret}}, {id: farewell, runOn: Delete, ` + needs + `, template: {}}]`)
			app := s.app("one", "")
			s.notReady(app, "token")
			s.Delete(app)
			s.Condition(app, "Ready", "Unknown", "^farewell: .*token.*skip-hooks")
			s.followAdvice(app)
			s.Gone(app)
		})
	}
}

func TestHookIsSkippedWhereNoChildEverCameUp(t *testing.T) {
	s := start(t)
	s.define(s.edit(lastBackup, "{id: a,", "{id: token, externalRef: {}}\n- {id: a, dependsOn: [token],"))
	app := s.app("one", "")
	s.notReady(app, "token")
	s.remove(app)
	s.event(s.Namespace, "one", "HooksSkipped backup did not run")
}

func TestDeletionTakesAPatchBackBetweenItsDependentsAndItsDependencies(t *testing.T) {
	s := start(t)
	board := s.put("ConfigMap", "board", "")
	s.define(`
resources:
- {id: below, template: {}}
- {id: pin, dependsOn: [below], patch: ` + patchOf("board", "pin: here") + `}
- {id: free, patch: ` + patchOf("board", "free: here") + `}
- {id: above, dependsOn: [pin], template: {}}`)
	app, above, below := s.readyApp("one", ""), s.ConfigMap("above"), s.ConfigMap("below")
	s.hold(above)
	s.hold(below)
	s.Delete(app)
	s.Eventually(above, terminating)
	s.Stays(board, `data: {pin: here, free: null}`)
	s.has(below, notTerminating)
	s.letGo(above)
	s.Eventually(below, terminating)
	s.has(board, `data: {pin: null}`)
	s.letGo(below)
	s.Gone(app)
}
