// Package rbac works out the least rights with which a definition can be served.
package rbac

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

// labelAggregate hands a role to a controller that is installed with rbac.mode=aggregation.
const labelAggregate = "rbac.kro.run/aggregate-to-controller"

// verbOrder lists the verbs as they are printed.
var verbOrder = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}

// rights holds the verbs for each resource.
type rights map[schema.GroupResource][]string

func (r rights) grant(kind graph.Kind, subresource string, verbs ...string) {
	key := schema.GroupResource{Group: kind.Group, Resource: kind.Plural + subresource}
	r[key] = append(r[key], verbs...)
}

// Roles returns the controller's role for a definition and, if that names a
// service account, the account's. The warnings are about rights that they lack.
func Roles(rgd *api.ResourceGraphDefinition, g *frontend.Definition) (roles []rbacv1.ClusterRole, warnings []string) {
	controller := rights{}
	controller.grant(g.Kind(), "", "get", "list", "watch", "patch")
	controller.grant(g.Kind(), "/status", "update")
	if len(rgd.Spec.DeleteWhen) > 0 {
		controller.grant(g.Kind(), "", "delete")
	}
	return rolesFor("weft:"+rgd.Name, rgd.Spec.ServiceAccountName, controller, g.Resources(), func(patch graph.Resource) bool { return patchesStatus(rgd, patch) })
}

// GraphRoles is Roles for a Graph, which always has an account. The controller has its rights to Graphs themselves already.
func GraphRoles(object map[string]any, program *graph.Program) (roles []rbacv1.ClusterRole, warnings []string) {
	g := readGraph(object)
	return rolesFor(g.roleName(), cmp.Or(g.Get("spec.serviceAccountName").Str, "default"), rights{}, program.Resources(), g.patchesStatus)
}

// graphText is a Graph as JSON.
type graphText struct{ gjson.Result }

func readGraph(object map[string]any) graphText {
	text, _ := json.Marshal(object) // it came from JSON
	return graphText{gjson.ParseBytes(text)}
}

func (g graphText) roleName() string {
	return "weft:graph:" + strings.TrimPrefix(g.Get("metadata.namespace").Str+":"+g.Get("metadata.name").Str, ":")
}

func (g graphText) patchesStatus(patch graph.Resource) bool {
	// An id has only letters and digits, so it cannot break out of the query.
	return g.Get(`spec.nodes.#(id=="` + strings.ReplaceAll(patch.ID, "/", `").graph.nodes.#(id=="`) + `").patch.status`).Exists()
}

// rolesFor adds to the controller's rights what the resources need. accountName may be empty.
func rolesFor(roleName, accountName string, controller rights, resources []graph.Resource, isStatusPatch func(graph.Resource) bool) (roles []rbacv1.ClusterRole, warnings []string) {
	account := rights{}
	for _, resource := range resources {
		// In another cluster the kubeconfig's own rights hold. Here, only its Secret is read.
		if resource.Remote {
			resource = graph.Resource{Role: graph.RoleReference, Kind: graph.Kind{Plural: "secrets"}}
		}
		if resource.ComputedKind {
			warnings = append(warnings, computedKindWarning(resource))
			continue
		}
		if resource.NotInstalled {
			warnings = append(warnings, fmt.Sprintf("%s is left out, since its kind %s is unknown; give its CRD with --crds", resource.ID, resource.Kind.Kind))
			continue
		}
		if resource.Role == graph.RoleDef {
			continue
		}
		verbs := verbsFor(resource)
		account.grant(resource.Kind, "", verbs...)
		controller.grant(resource.Kind, "", "get", "list", "watch")
		if resource.Role == graph.RolePatch && isStatusPatch(resource) {
			account.grant(resource.Kind, "/status", "patch")
			controller.grant(resource.Kind, "/status", "patch")
		}
		if accountName == "" {
			controller.grant(resource.Kind, "", verbs...)
		} else if resource.Role != graph.RoleReference {
			// Deleting a namespace takes the account with it, and the controller has to finish.
			controller.grant(resource.Kind, "", slices.DeleteFunc(verbs, func(verb string) bool { return verb == "create" })...)
		}
		if resource.Role == graph.RoleTemplate && resource.Kind.Group == rbacv1.GroupName {
			warnings = append(warnings, escalationWarning(resource))
		}
	}

	if accountName != "" {
		// It looks whether the namespace is being deleted before it acts for the account.
		controller.grant(graph.Kind{Plural: "namespaces"}, "", "get")
	}
	own := role(roleName, controller)
	own.Labels = map[string]string{labelAggregate: "true"}
	if accountName == "" {
		return []rbacv1.ClusterRole{own}, warnings
	}
	name := accountName[strings.LastIndex(accountName, "/")+1:]
	own.Rules = append(own.Rules, rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"serviceaccounts"}, ResourceNames: []string{name}, Verbs: []string{"impersonate"},
	})
	return []rbacv1.ClusterRole{own, role(own.Name+":account", account)}, warnings
}

func patchesStatus(rgd *api.ResourceGraphDefinition, patch graph.Resource) bool {
	resources := rgd.Spec.Resources
	for _, variant := range rgd.Spec.Variants {
		if variant.Name == patch.Variant {
			resources = variant.Resources
		}
	}
	return slices.ContainsFunc(resources, func(r api.Resource) bool { return r.ID == patch.ID && gjson.GetBytes(r.Patch.Raw, "status").Exists() })
}

func verbsFor(resource graph.Resource) []string {
	switch {
	case resource.Role == graph.RoleReference && resource.Collection:
		return []string{"list"}
	case resource.Role == graph.RoleReference:
		return []string{"get"}
	case resource.Role == graph.RolePatch:
		return []string{"get", "patch"}
	case resource.Deletion == api.DeletionOrphan:
		return []string{"get", "create", "patch"}
	}
	// An apply that makes an object needs create as well as patch.
	return []string{"get", "create", "patch", "delete"}
}

// role has one rule for the resources of a group that need the same verbs.
func role(name string, r rights) rbacv1.ClusterRole {
	out := rbacv1.ClusterRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
	}
	for _, resource := range slices.SortedFunc(maps.Keys(r), func(a, b schema.GroupResource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	}) {
		verbs := slices.DeleteFunc(slices.Clone(verbOrder), func(verb string) bool { return !slices.Contains(r[resource], verb) })
		i := slices.IndexFunc(out.Rules, func(rule rbacv1.PolicyRule) bool {
			return rule.APIGroups[0] == resource.Group && slices.Equal(rule.Verbs, verbs)
		})
		if i < 0 {
			i, out.Rules = len(out.Rules), append(out.Rules, rbacv1.PolicyRule{APIGroups: []string{resource.Group}, Verbs: verbs})
		}
		out.Rules[i].Resources = append(out.Rules[i].Resources, resource.Resource)
	}
	return out
}
