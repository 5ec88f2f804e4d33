package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Resumed says what Resume did, and what still holds the rollout back.
type Resumed struct {
	Result string
	Notes  []string
}

// Resume ends a pause and a wait for the rest of a restore. With now, it also ends the newest revision's wait for a window.
func (d *Definition) Resume(ctx context.Context, reader kube.Client, client dynamic.Interface, now bool) (Resumed, error) {
	name, spec := d.RGD.Name, d.RGD.Spec.Rollout
	if spec == nil {
		return Resumed{}, errNoRollout(name)
	}
	resumed := Resumed{Result: name + " is not paused"}
	restored, err := d.endRestore(ctx, reader, client)
	if err != nil {
		return Resumed{}, err
	}
	if restored || spec.Paused {
		resumed.Result = name + " resumed"
	}
	if now {
		number, err := d.ignoreWindows(ctx, client)
		if err != nil {
			return Resumed{}, err
		}
		resumed.Result = fmt.Sprintf("%s resumed: revision %d does not wait for a window", name, number)
	}
	switch status := d.RGD.Status.Rollout; {
	case status == nil:
	case status.State == api.RolloutHalted && (!restored || len(status.Failures) > 0):
		resumed.Notes = []string{"The rollout has halted, which resume does not lift; weft rollout status " + name + " says what does."}
	case !now && len(spec.Windows) > 0 && d.Revisions.RollingOut():
		resumed.Notes = []string{"Instances move only inside a window. To go on at once, run: weft rollout resume --now " + name}
	}
	if spec.Paused {
		err = SetPaused(ctx, client, d.RGD, false)
	}
	return resumed, err
}

// ignoreWindows lets the rollout of the newest revision go on at any time, and returns that revision's number.
func (d *Definition) ignoreWindows(ctx context.Context, client dynamic.Interface) (int64, error) {
	number := d.Revisions.Newest().Number
	switch {
	case !d.IsAccepted(d.RGD.Spec):
		return 0, fmt.Errorf("the current spec of %s is not a revision yet; weft rollout status %[1]s says why", d.RGD.Name)
	case !d.Revisions.RollingOut():
		return 0, fmt.Errorf("%s has no rollout under way; --now holds for one revision, so apply the change first", d.RGD.Name)
	}
	return number, annotate(ctx, client.Resource(api.Definitions), d.RGD.Name, api.AnnotationRolloutNow, fmt.Sprint(number))
}

// endRestore lets a restored rollout go on with the instances that are there. It reports whether the rollout was waiting for more.
func (d *Definition) endRestore(ctx context.Context, reader kube.Client, client dynamic.Interface) (bool, error) {
	newest := d.Revisions.Newest()
	if !d.Revisions.RollingOut() || !definition.Restored(newest, d.RGD.UID) {
		return false, nil
	}
	instances, err := Instances(ctx, reader, d.Accepted())
	present := len(slices.DeleteFunc(instances, func(instance *kube.Object) bool { return instance.Deleting }))
	if err != nil || definition.AwaitedInstances(d.RGD, newest, present) == "" {
		return false, err
	}
	return true, annotate(ctx, client.Resource(api.Revisions), newest.Object.Name, revision.AnnotationInstances, fmt.Sprint(present))
}

func annotate(ctx context.Context, objects dynamic.ResourceInterface, name, key, value string) error {
	patch, err := json.Marshal(map[string]kube.Metadata{"metadata": {Annotations: map[string]*string{key: &value}}})
	if err == nil {
		_, err = objects.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return err
}
