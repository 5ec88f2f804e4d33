package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A Job with a time to live deletes itself when it has finished. Making it again
// would run a migration over and over, so the record keeps how it ended, and
// expressions go on reading that until the Job renders differently.

var jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}

// clockSkew is how far the control plane's clock may be ahead of ours.
const clockSkew = 30 * time.Second

// noteJob records a live Job that will clear itself away. It reports whether that is happening now.
func (w writer) noteJob(live *kube.Object) (clearing bool) {
	if w.want.Kind.GroupKind() != jobKind {
		return false
	}
	hash := w.key().nameHash()
	ttl := gjson.Get(live.JSON(), "spec.ttlSecondsAfterFinished")
	// A CreateOnly Job stands for whatever is rendered now. Any other has its own rendering on it.
	ours := w.want.Update == api.UpdateCreateOnly || w.want.IsAppliedOn(live)
	job := record.Job{Rendering: w.want.Work(), UID: string(live.UID), Status: finalStatus(live)}
	if !ttl.Exists() || live.Deleting && (job.Status == nil || !w.hasExpired(job, ttl.Int())) {
		// Somebody has deleted it by hand, which is how people ask for another run.
		w.record.edit(func(r *record.Record) { delete(r.Jobs, hash) })
		return false
	}
	if !ours {
		return false
	}
	w.record.edit(func(r *record.Record) {
		if r.Jobs == nil {
			r.Jobs = map[string]record.Job{}
		}
		if earlier := r.Jobs[hash]; earlier.UID != job.UID || earlier.Rendering != job.Rendering || earlier.Status == nil {
			r.Jobs[hash] = job
		}
	})
	return live.Deleting
}

// finalStatus returns the part of a Job's status that says how it ended, or nil if it has not.
func finalStatus(job *kube.Object) map[string]any {
	status := gjson.Get(job.JSON(), "status")
	var conditions []any
	for _, condition := range status.Get("conditions").Array() {
		if kind := condition.Get("type").Str; (kind == "Complete" || kind == "Failed") && condition.Get("status").Str == "True" {
			conditions = append(conditions, condition.Value())
		}
	}
	if len(conditions) == 0 {
		return nil
	}
	final := map[string]any{"conditions": conditions}
	for _, field := range []string{"startTime", "completionTime", "succeeded", "failed"} {
		if value := status.Get(field); value.Exists() {
			final[field] = value.Value()
		}
	}
	return final
}

func (w writer) hasExpired(job record.Job, ttl int64) bool {
	text, _ := job.Status["completionTime"].(string)
	if conditions, _ := job.Status["conditions"].([]any); text == "" && len(conditions) > 0 {
		condition, _ := conditions[0].(map[string]any)
		text, _ = condition["lastTransitionTime"].(string)
	}
	finished, _ := time.Parse(time.RFC3339, text) // without a time, it finished long ago
	return !w.now.Add(clockSkew).Before(finished.Add(time.Duration(ttl) * time.Second))
}

// clearedJob returns a Job as it ended, if it has cleared itself away. With neither that nor an error, the child is to be created.
func (w writer) clearedJob() (*kube.Object, error) {
	if w.want.Kind.GroupKind() != jobKind {
		return nil, nil
	}
	hash, memory := w.key().nameHash(), w.owner.Memory
	// With a short time to live, only the watch has seen it finish.
	uid := types.UID(w.record.current().Jobs[hash].UID)
	if last := locked(memory, func() *kube.Object { return memory.departedJobs[uid] }); last != nil {
		if w.noteJob(last); finalStatus(last) == nil {
			w.record.edit(func(r *record.Record) { delete(r.Jobs, hash) })
		}
	}
	job, recorded := w.record.current().Jobs[hash]
	ttl, _, _ := unstructured.NestedInt64(w.want.Object, "spec", "ttlSecondsAfterFinished")
	switch {
	case !recorded || job.Rendering != w.want.Work() || w.mayRegenerate(w.want.ID) || job.Status != nil && !w.hasExpired(job, ttl):
		return nil, nil
	case job.Status == nil:
		return nil, &graph.Failure{Reason: api.ReasonResourceFailed, Message: fmt.Sprintf("%s was cleared away before Weft saw how it ended; to run it again: %s",
			apply.Describe(w.want.Kind, w.want.Name), w.regenerateCommand(w.want.ID))}
	}
	ended := w.want.Manifest()
	metadata := maps.Clone(ended["metadata"].(map[string]any))
	metadata["uid"] = job.UID
	ended["metadata"], ended["status"] = metadata, job.Status
	return kube.Encode(ended)
}

// retryAdvice says how to run a failed hook again that is no longer there to be deleted, or returns "".
func (p *pass) retryAdvice(walked *walked) (advice string) {
	jobs, members := p.record.current().Jobs, p.members()
	for key, v := range walked.visits {
		result := walked.result(v.child.ID)
		if v.child.Hook && key.GroupKind == jobKind && jobs[key.nameHash()].Status != nil && result != nil && result.State == api.ResourceFailed &&
			!slices.ContainsFunc(members, func(m member) bool { return m.key() == key }) {
			advice = max(advice, "; to run it again: "+p.regenerateCommand(v.child.ID))
		}
	}
	return advice
}

func (p *pass) regenerateCommand(id string) string {
	command := p.owner.annotateCommand(api.AnnotationRegenerate, id)
	if slices.Contains(p.record.current().Regenerated, id) {
		return "remove the annotation " + api.AnnotationRegenerate + ", which has had its turn, and run " + command
	}
	return command
}

// useRegenerate notes which ids in the regenerate annotation have had their turn.
func (p *pass) useRegenerate(r *record.Record, unfinished map[string]bool) {
	r.Regenerated = slices.DeleteFunc(record.Split(p.owner.Object.Annotation(api.AnnotationRegenerate)), func(id string) bool {
		return unfinished[id] && !slices.Contains(r.Regenerated, id)
	})
}

// forgetDepartedJobs drops the last states that the record no longer needs.
func (m *Memory) forgetDepartedJobs(jobs map[string]record.Job) {
	m.update(func() {
		maps.DeleteFunc(m.departedJobs, func(uid types.UID, _ *kube.Object) bool {
			for _, job := range jobs {
				if job.UID == string(uid) && job.Status == nil {
					return false
				}
			}
			return true
		})
	})
}
