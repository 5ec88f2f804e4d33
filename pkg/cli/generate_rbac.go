package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/internal/tool/generate/rbac"
	"example.com/weft/internal/tool/project"
)

func generateRBACCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rbac PATH",
		Short: "Print the roles that a definition needs, for the controller or for its users",
		Long: `Print the least ClusterRole that a definition needs, for a controller that is
installed with rbac.mode=aggregation. For a definition with serviceAccountName,
and for a Graph, a second one is for that account.

With --for users, print roles that add the new kind to view, edit and admin, and
one to read the definition, which render --live and diff need. --group binds that one.

With --for cluster, print the role that a kubeconfig's user needs in another cluster.`,
		Example: "  weft generate rbac examples/webapp\n  weft generate rbac examples/webapp --for users --group developers",
	}
	whom := choiceFlag(cmd, "for", "", "whose roles to print", "controller", "users", "cluster")
	groups := cmd.Flags().StringArray("group", nil, "with --for users, a `GROUP` that may read the definition; repeatable")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(*groups) > 0 && whom.String() != "users" {
			return usagef("--group needs --for users")
		}
		return nil
	}
	return manifestCommand(func(_ *project.Project, def *project.Definition, stderr io.Writer) ([]printed, error) {
		var roles []rbacv1.ClusterRole
		var warnings []string
		switch whom.String() {
		case "users":
			roles = rbac.UserRoles(def.RGD, def.Kind)
		case "cluster":
			roles, warnings = rbac.RemoteRoles(def.RGD, def.Graph)
		default:
			roles, warnings = rbac.Roles(def.RGD, def.Graph)
		}
		if whom.String() == "users" && !def.Kind.Namespaced {
			warnings = append(warnings, fmt.Sprintf("%s is cluster-scoped, so only a ClusterRoleBinding grants these roles", def.Kind.Kind))
		}
		if len(*groups) > 0 {
			return printRoles(stderr, roles, warnings, new(rbac.DefinitionBinding(def.RGD, *groups)))
		}
		return printRoles(stderr, roles, warnings)
	}, cmd, func(g *project.Graph, stderr io.Writer) ([]printed, error) {
		rolesOf := rbac.GraphRoles
		switch whom.String() {
		case "users":
			return printRoles(stderr, nil, []string{fmt.Sprintf("Graph %s is left out, since it makes no kind for others to use", g.Document.Name())})
		case "cluster":
			rolesOf = rbac.GraphRemoteRoles
		}
		roles, warnings := rolesOf(g.Object, g.Program)
		return printRoles(stderr, roles, warnings)
	})
}

// printRoles writes the warnings, and returns the roles and then the other objects.
func printRoles(stderr io.Writer, roles []rbacv1.ClusterRole, warnings []string, others ...any) ([]printed, error) {
	for _, text := range warnings {
		printLines(stderr, "warning: "+text)
	}
	var all []any
	for i := range roles {
		all = append(all, &roles[i])
	}
	all = append(all, others...)
	objects := make([]printed, len(all))
	for i, each := range all {
		var err error
		if objects[i].object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(each); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
