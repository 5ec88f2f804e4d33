package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"example.com/weft/internal/tool/status"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [KIND[/NAME]]",
		Short: "List instances, or show one's resources and why it is not Ready",
		Long: `Show why an instance is not Ready, then each resource, through nested instances,
and the fields that others added to its children. That needs only the right to
get the instance.

Without a name, list the instances of a kind, or of all kinds, with those in
trouble first. The exit code is 0 if all are Ready, and 1 if not.`,
		Example: "  weft status webapp/checkout\n  weft status webapp/checkout -n shop --watch --timeout 5m\n  weft status webapp -A --not-ready",
		Args:    cobra.MaximumNArgs(2),
	}
	var cluster clusterFlags
	var wait followFlags
	cluster.bind(cmd)
	cluster.bindNamespace(cmd, "the instance's namespace, instead of the context's")
	wait.bind(cmd, false, "follow until all is Ready, or something is Stalled")
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "list the instances of all namespaces")
	notReady := cmd.Flags().Bool("not-ready", false, "list only the instances that are not Ready")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kindName, name, single := strings.Cut(strings.Join(args, "/"), "/")
		if single && (kindName == "" || name == "" || strings.Contains(name, "/")) {
			return usagef("name the instance as KIND/NAME, such as webapp/checkout")
		}
		if single && (*everywhere || *notReady) {
			return usagef("-A and --not-ready are for a list; leave out the instance's name")
		}
		c, err := cluster.connect()
		if err != nil {
			return err
		}
		reader, err := c.reader(cmd)
		if err != nil {
			return err
		}
		kinds := make([]*meta.RESTMapping, 1)
		if kindName == "" {
			kinds, err = reader.DefinedKinds(cmd.Context())
		} else {
			kinds[0], err = reader.Resolve(kindName)
		}
		if err != nil {
			return err
		}
		if *everywhere {
			c.namespace = ""
		}
		var tree *status.Tree
		verdict, err := wait.follow(cmd, "\n", func(ctx context.Context) (found status.Report, err error) {
			if !single {
				return reader.List(ctx, kinds, c.namespace, *notReady)
			}
			if tree, err = reader.Read(ctx, kinds[0], c.namespace, name); err != nil {
				return found, err
			}
			return tree.Report(), nil
		})
		if err != nil {
			return err
		}
		// This reads every child, so it is done once and not at each look.
		if single {
			printLines(cmd.OutOrStdout(), reader.AddedLines(cmd.Context(), tree)...)
		}
		if verdict != status.Good {
			return errFindings
		}
		return nil
	}
	return cmd
}

// reader knows kinds by all the names that kubectl takes.
func (c connection) reader(cmd *cobra.Command) (status.Reader, error) {
	direct, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return status.Reader{}, err
	}
	cached := memory.NewMemCacheClient(direct)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, func(warning string) { printLines(cmd.ErrOrStderr(), warning) })
	client, err := dynamic.NewForConfig(c.config)
	return status.Reader{Client: c.client, Dynamic: client, Mapper: mapper}, err
}
