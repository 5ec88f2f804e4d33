package controller

import (
	"context"
	"fmt"
	"log/slog"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/crds"
	"example.com/weft/internal/kube"
)

// ensurePolicy reports whether the cluster has the admission policy that refuses an orphaning
// deletion, after creating or upgrading it if install is set. Without it the controller
// starts all the same, and the engine asks about each deletion that it has not seen begin.
func ensurePolicy(ctx context.Context, client kube.Client, install bool, log *slog.Logger) (found bool, err error) {
	policy, binding := crds.OrphanPolicy()
	err = ensure(ctx, client, install, "validatingadmissionpolicies", policy.Name, policy, func(live *admissionv1.ValidatingAdmissionPolicy) bool {
		return equality.Semantic.DeepDerivative(policy.Spec, live.Spec)
	})
	if err == nil {
		err = ensure(ctx, client, install, "validatingadmissionpolicybindings", binding.Name, binding, func(live *admissionv1.ValidatingAdmissionPolicyBinding) bool {
			return equality.Semantic.DeepDerivative(binding.Spec, live.Spec)
		})
	}
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		log.Warn("cannot find or install the admission policy, so an instance that is deleted while no controller runs will wait to be confirmed; "+
			"give the controller the right to install it, or apply crds/orphan-policy.yaml and let it get that, and restart it", "error", err)
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("installing admission policy %s: %w", policy.Name, err)
	}
	return true, nil
}

func ensure[T any](ctx context.Context, client kube.Client, install bool, resource, name string, want *T, same func(live *T) bool) error {
	ref := kube.Ref{Resource: admissionv1.SchemeGroupVersion.WithResource(resource), Name: name}
	object, err := client.Get(ctx, ref)
	if !install || err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if live := new(T); err == nil && object.Decode(live) == nil && same(live) {
		return nil
	}
	_, err = client.Apply(ctx, ref, kube.Manager, want)
	return err
}
