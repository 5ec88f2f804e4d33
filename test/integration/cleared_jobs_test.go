package integration

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/test/internal/harness"
)

const shortLivedJob = `{kind: Job, spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: run, image: run}]}}}}`

// clear deletes a Job, as its time to live would.
func (s *scene) clear(job harness.Ref) {
	s.t.Helper()
	s.Must(s.client(job).Delete(context.Background(), job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func TestClearedJobIsNotRunAgainForItsOwnerReference(t *testing.T) {
	s := start(t)
	const spec = `{ownerReferences: true, resources: [{id: job, template: ` + shortLivedJob + `}]}`
	s.define(spec)
	app, job := s.app("one", ""), s.ref("Job", "job")
	s.PatchStatus(job, jobCompleted)
	s.Ready(app)
	s.clear(job)
	s.define(s.edit(spec, "ownerReferences: true", "ownerReferences: false"))
	s.Eventually(app, `status: {graph: {revision: 2}}`)
	s.absent(job)
	s.Ready(app)
}

func TestClearedHookRunsAgainOnceWhenAsked(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}, {id: first, runOn: Delete, template: ` + shortLivedJob + `},
  {id: second, runOn: Delete, dependsOn: [first], template: ` + shortLivedJob + `}]`)
	app, first, second := s.readyApp("one", ""), s.ref("Job", "first"), s.ref("Job", "second")
	s.Delete(app)
	s.PatchStatus(first, jobFailed)
	s.notReady(app, "^first: .*failed")
	s.clear(first)
	s.notReady(app, "to run it again: .*regenerate=first")
	s.annotate(app, "weft.kro.run/regenerate: first")
	s.PatchStatus(first, jobCompleted)
	s.Exists(second)
	s.clear(first)
	s.StaysAbsent(first)
	s.PatchStatus(second, jobCompleted)
	s.Gone(app)
}
