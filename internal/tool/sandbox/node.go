package sandbox

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/internal/target/standin"
)

const nodeName = "simulated"

// registerNode gives DaemonSets somewhere to go. The node has no address, so nothing can dial it.
func registerNode(ctx context.Context, c *client) error {
	obj, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: map[string]string{corev1.LabelHostname: nodeName, corev1.LabelOSStable: "linux"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated"}}},
	})
	if err != nil {
		return err
	}
	return c.create(ctx, nodes, &unstructured.Unstructured{Object: obj})
}

// node reports on Pods as a kubelet would, but for those that have a stand-in.
// It leaves them unscheduled, so the API server deletes them without waiting.
type node struct {
	client   *client
	standIns standin.Set
}

func (n node) reconcile(ctx context.Context, obj *unstructured.Unstructured) (time.Duration, error) {
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &pod); err != nil {
		return 0, err
	}
	switch {
	case pod.DeletionTimestamp != nil && pod.Spec.NodeName != "":
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		return 0, n.client.Resource(pods).Namespace(pod.Namespace).Delete(ctx, pod.Name, now)
	case pod.DeletionTimestamp != nil, pod.Status.Phase != corev1.PodPending, len(pod.Spec.SchedulingGates) > 0, n.standIns.For(obj.Object) != nil:
		return 0, nil
	}
	_, err := n.client.setStatus(ctx, servedKind{resource: pods, hasStatus: true}, obj, podStatus(&pod, metav1.Now()))
	return 0, err
}

// podStatus says that a Job's Pod has succeeded, and that any other is running and ready.
func podStatus(pod *corev1.Pod, now metav1.Time) corev1.PodStatus {
	phase, ready := corev1.PodRunning, corev1.ConditionTrue
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.APIVersion == "batch/v1" && owner.Kind == "Job" {
		phase, ready = corev1.PodSucceeded, corev1.ConditionFalse
		state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}}
	}
	status := corev1.PodStatus{Phase: phase, Message: "simulated: no container runs", StartTime: &now, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: now},
	}}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses,
			corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Ready: phase == corev1.PodRunning})
	}
	return status
}
