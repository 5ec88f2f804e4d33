package rbac

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

// aggregateTo starts the labels that add a role's rules to Kubernetes' roles view, edit and admin.
const aggregateTo = "rbac.authorization.k8s.io/aggregate-to-"

// UserRoles returns the roles for the people who use a definition's kind: one
// to read instances, one to write them, and one to read the definition itself.
// None lets them write status, which Weft trusts.
func UserRoles(rgd *api.ResourceGraphDefinition, kind graph.Kind) []rbacv1.ClusterRole {
	read, write := rights{}, rights{}
	read.grant(kind, "", "get", "list", "watch")
	read.grant(kind, "/status", "get")
	write.grant(kind, "", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
	if rgd.Spec.Schema.Scale != nil {
		read.grant(kind, "/scale", "get")
		write.grant(kind, "/scale", "get", "update", "patch")
	}
	view, edit, definition := role("weft:"+rgd.Name+":view", read), role("weft:"+rgd.Name+":edit", write), role(definitionRole(rgd), nil)
	view.Labels = map[string]string{aggregateTo + "view": "true", aggregateTo + "edit": "true", aggregateTo + "admin": "true"}
	edit.Labels = map[string]string{aggregateTo + "edit": "true", aggregateTo + "admin": "true"}
	definition.Rules = []rbacv1.PolicyRule{{
		APIGroups: []string{api.Definitions.Group}, Resources: []string{api.Definitions.Resource}, ResourceNames: []string{rgd.Name}, Verbs: []string{"get"},
	}}
	return []rbacv1.ClusterRole{view, edit, definition}
}

func definitionRole(rgd *api.ResourceGraphDefinition) string {
	return "weft:" + rgd.Name + ":definition"
}

// DefinitionBinding lets groups read a definition. That takes a binding of its
// own, since one in a namespace grants nothing on a cluster-scoped object.
func DefinitionBinding(rgd *api.ResourceGraphDefinition, groups []string) rbacv1.ClusterRoleBinding {
	binding := rbacv1.ClusterRoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRoleBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: definitionRole(rgd)},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: definitionRole(rgd)},
	}
	for _, group := range groups {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group})
	}
	return binding
}
