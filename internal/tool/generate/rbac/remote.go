package rbac

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

// RemoteRoles returns the role that the user of a kubeconfig needs in another cluster. The warnings are about rights that it lacks.
func RemoteRoles(rgd *api.ResourceGraphDefinition, g *frontend.Definition) (roles []rbacv1.ClusterRole, warnings []string) {
	return remoteRolesFor("weft:"+rgd.Name, rgd.Name, g.Resources(), func(patch graph.Resource) bool { return patchesStatus(rgd, patch) })
}

// GraphRemoteRoles is RemoteRoles for a Graph.
func GraphRemoteRoles(object map[string]any, program *graph.Program) (roles []rbacv1.ClusterRole, warnings []string) {
	g := readGraph(object)
	return remoteRolesFor(g.roleName(), "Graph "+g.Get("metadata.name").Str, program.Resources(), g.patchesStatus)
}

// remoteRolesFor calls the definition or the Graph by subject in its warnings.
func remoteRolesFor(roleName, subject string, resources []graph.Resource, isStatusPatch func(graph.Resource) bool) (roles []rbacv1.ClusterRole, warnings []string) {
	if !slices.ContainsFunc(resources, func(resource graph.Resource) bool { return resource.Remote }) {
		return nil, []string{subject + " has no resource with cluster, so it needs no role in another one"}
	}
	user := rights{}
	// The catalog follows these, to notice a kind that arrives or changes.
	user.grant(graph.Kind{GroupVersionKind: schema.GroupVersionKind{Group: "apiextensions.k8s.io"}, Plural: "customresourcedefinitions"}, "", "get", "list", "watch")
	user.grant(graph.Kind{GroupVersionKind: schema.GroupVersionKind{Group: "apiregistration.k8s.io"}, Plural: "apiservices"}, "", "list", "watch")
	for _, resource := range resources {
		switch {
		case !resource.Remote:
			continue
		case resource.ComputedKind:
			warnings = append(warnings, computedKindWarning(resource))
			continue
		case resource.Kind.Plural == "":
			warnings = append(warnings, fmt.Sprintf("%s is left out, since its kind %s is unknown; give its CRD with --crds", resource.ID, resource.Kind.Kind))
			continue
		case resource.Role == graph.RolePatch && isStatusPatch(resource):
			user.grant(resource.Kind, "/status", "patch")
		case resource.Role == graph.RoleTemplate && resource.Kind.Group == rbacv1.GroupName:
			warnings = append(warnings, escalationWarning(resource))
		}
		user.grant(resource.Kind, "", append(verbsFor(resource), "get", "list", "watch")...)
	}
	remote := role(roleName+":remote", user)
	remote.Rules = append(remote.Rules, rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"namespaces"}, ResourceNames: []string{"kube-system"}, Verbs: []string{"get"},
	})
	return []rbacv1.ClusterRole{remote}, warnings
}

func escalationWarning(resource graph.Resource) string {
	return fmt.Sprintf("%s is a %s: whoever writes it must hold the rights that it grants, or else escalate and bind; add those yourself", resource.ID, resource.Kind.Kind)
}

func computedKindWarning(resource graph.Resource) string {
	return resource.ID + " is left out, since its kind is computed; add the rights for each kind that it may have"
}
