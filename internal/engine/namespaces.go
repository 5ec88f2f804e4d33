package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// mayReach returns an error unless the owner's input may lead into a namespace,
// or into all if that is empty. Without a service account a pass has Weft's own
// rights, which would otherwise be lent to anybody who can create an instance.
func (p *pass) mayReach(ctx context.Context, name string) error {
	from := p.owner.Object.Namespace
	if p.home.owner.Account != "" {
		return nil
	}
	const definitionWays = "have the definition set serviceAccountName or crossNamespace: Allow"
	if name == "" {
		return &graph.Failure{Reason: api.ReasonNamespaceNotAllowed, Message: "this instance's input may not pick objects in all namespaces; " + definitionWays}
	}
	namespace, err := p.home.watchObject(ctx, namespaceKind, "", name)
	if err != nil {
		return err
	}
	makesNamespaces := slices.ContainsFunc(p.resources, func(r graph.Resource) bool {
		return r.Role == graph.RoleTemplate && r.Kind.GroupKind() == apply.NamespaceKind
	})
	allowed := []string{from}
	if namespace == nil && makesNamespaces {
		// The watch by name may be behind our own write.
		if namespace = p.home.children(namespaceKind).Get("", name); namespace == nil {
			return &graph.Wait{Message: "waiting for namespace " + name + " to be created"}
		}
	}
	if namespace != nil {
		allowed = record.Split(namespace.Annotation(api.AnnotationAllowInstancesFrom))
		if slices.Contains(allowed, "*") || slices.Contains(allowed, from) {
			return nil
		}
		if made, err := p.madeNamespace(ctx, namespace); made || err != nil {
			return err
		}
	}
	return &graph.Failure{Reason: api.ReasonNamespaceNotAllowed, Message: fmt.Sprintf(
		"this instance's input leads into namespace %s, which has not agreed to that; its owner can, with: kubectl annotate --overwrite namespace %[1]s %s=%s; or %s",
		name, api.AnnotationAllowInstancesFrom, strings.Join(record.With(allowed, from), ","), definitionWays)}
}

// madeNamespace reports whether the owner, or one that it is nested in, created a namespace.
func (p *pass) madeNamespace(ctx context.Context, namespace *kube.Object) (bool, error) {
	set := namespace.Label(api.LabelPartOf)
	if set == "" || namespace.Annotation(apply.AnnotationAdopted) != "" {
		return false, nil
	}
	if set == p.home.owner.ID {
		return p.home.owner.Made(apply.Member{Kind: namespaceKind, Object: namespace}), nil
	}
	ancestors, err := p.verifiedAncestors(ctx)
	if errors.Is(err, errNotYetListed) {
		p.journal.retry(err)
		return false, &graph.Wait{Message: "waiting for the instance that this one is nested in to list it in its status"}
	}
	return slices.Contains(ancestors, set), p.retryIfDenied(err)
}

// terminatingSince returns when the deletion of the owner's namespace was asked for, or the zero time.
// A controller that may not read namespaces gets the zero time and so goes on waiting, which loses nothing.
func (p *pass) terminatingSince(ctx context.Context) time.Time {
	if p.owner.Object.Namespace == "" {
		return time.Time{}
	}
	namespace, _ := p.home.watchObject(ctx, namespaceKind, "", p.owner.Object.Namespace)
	if namespace == nil {
		return time.Time{}
	}
	return gjson.Get(namespace.JSON(), "metadata.deletionTimestamp").Time()
}

// isNamespaceGoing reports whether the owner's namespace is being deleted. It returns an error if that is not known yet.
func (p *pass) isNamespaceGoing(ctx context.Context) (bool, error) {
	since := p.terminatingSince(ctx)
	if p.journal.isIncomplete() {
		return false, dynamiccontroller.ErrSyncing
	}
	return !since.IsZero(), nil
}
