package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/weft/graph"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/target/memory"
	"example.com/weft/internal/tool/project"
	"example.com/weft/pkg/api"
)

func renderCommand() *cobra.Command {
	var in inputFlags
	var pass passFlags
	cmd := &cobra.Command{
		Use:   "render PATH...",
		Short: "Print the children that each instance or Graph would get",
		Long: `Print the children of each instance or Graph as the controller would apply them,
in order. A child that is an instance itself is followed by its own children, if
its definition is at hand. What still waits, and for what, goes to standard error.

--observed supplies what a cluster would: the status of children, the objects
that an externalRef reads, and stand-ins for other operators. --assume-ready makes
up whatever is still missing, so its output is for reading and not for applying.

A comment marks each patch, and each object in another cluster. To give such an
object to --observed, annotate it weft.kro.run/cluster with its Secret's name.`,
		Example: `  weft render examples/webapp --assume-ready
  weft render examples/webapp --observed examples/webapp/stand-ins.yaml`,
	}
	in.bind(cmd)
	pass.bindDefaults(cmd)
	pass.bindNow(cmd, "the present")
	paths := cmd.Flags().StringArray("observed", nil, "a `PATH` with objects that exist, or stand-ins; repeatable")
	assume := cmd.Flags().Bool("assume-ready", false, "wait for nothing, and make up the values that only a cluster could give")
	nested := cmd.Flags().Bool("nested", true, "also print the children of nested instances")
	only := cmd.Flags().String("cluster", "", "print only the objects in the cluster of this kubeconfig `SECRET`, or with . those in the instance's own")
	output := outputFlag(cmd, "yaml", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(*paths, "-") && slices.Contains(slices.Concat(args, in.files, in.crds), "-") {
			return usagef("standard input can be read only once")
		}
		p, err := in.load(cmd, args, false)
		if err != nil {
			return err
		}
		switch owners := len(p.Instances) + len(p.Graphs); {
		case owners == 0 && len(p.Definitions) == 0:
			return cmp.Or(p.Hidden(), fmt.Errorf("%w; give an instance together with its definition", in.lack("instance of a known definition", args)))
		case owners == 0:
			return errors.New("no instance among the inputs; 'weft generate instance' makes one")
		}
		observed, problems := source.Read(*paths, cmd.InOrStdin())
		if err := failOn(cmd, problems); err != nil {
			return err
		}
		var children []printed
		var verdict error
		clusters := map[string]bool{".": true}
		for _, owner := range ownersIn(p) {
			world := p.World(owner.definition)
			if world.Defaults, world.Now, world.AssumeReady = pass.defaults, cmp.Or(pass.now, time.Now()), *assume; !*nested {
				world.Nested = nil
			}
			if err := failOn(cmd, world.Observe(observed)); err != nil {
				return err
			}
			result := world.Settle(cmd.Context(), owner.object)
			result.Children = slices.DeleteFunc(result.Children, func(child *memory.Child) bool {
				cluster := cmp.Or(child.Cluster.Name, ".")
				clusters[cluster] = true
				return *only != "" && *only != cluster
			})
			for _, child := range result.Children {
				children = append(children, printed{object: child.Manifest, comments: source.Comments{"apiVersion": remarkOn(child)}})
			}
			explainRendering(cmd.ErrOrStderr(), owner.document, result, *assume)
			if result.State == api.InstanceError || slices.ContainsFunc(result.Resources, func(r graph.Result) bool { return r.State == api.ResourceFailed }) {
				verdict = errFindings
			}
		}
		if *only != "" && !clusters[*only] {
			return fmt.Errorf("no object is in the cluster %q; give one of: %s", *only, strings.Join(slices.Sorted(maps.Keys(clusters)), " "))
		}
		if err := printObjects(cmd.OutOrStdout(), output.String(), children); err != nil {
			return err
		}
		return verdict
	}
	return cmd
}

// owner is an instance or a Graph among the inputs.
type owner struct {
	document   *source.Document
	object     map[string]any
	definition memory.Definition
}

func ownersIn(p *project.Project) (owners []owner) {
	for _, instance := range p.Instances {
		owners = append(owners, owner{instance.Document, instance.Object, instance.Definition.InMemory()})
	}
	for _, g := range p.Graphs {
		owners = append(owners, owner{g.Document, g.Object, g.InMemory()})
	}
	return owners
}

// remarkOn says how a child differs from an object to apply in the owner's own cluster, if it does.
func remarkOn(child *memory.Child) string {
	var remarks []string
	if child.Patch {
		remarks = append(remarks, "a patch, with only the fields that it adds")
	}
	if child.Cluster.Name != "" {
		remarks = append(remarks, "in the cluster of Secret "+child.Cluster.Name)
	}
	if len(remarks) == 0 {
		return ""
	}
	return child.ID + ": " + strings.Join(remarks, ", ")
}

// explainRendering says what the output lacks, and what in it is not real.
func explainRendering(w io.Writer, d *source.Document, result *memory.Result, assumeReady bool) {
	var notes []string
	for _, resource := range result.Resources {
		printed := slices.ContainsFunc(result.Children, func(child *memory.Child) bool { return child.ID == resource.ID })
		if resource.Hook {
			notes = append(notes, resource.ID+": made only on deletion; weft test can show it")
		} else if resource.State != api.ResourceReady && (!assumeReady || resource.State != api.ResourceWaiting || !printed && !resource.External) {
			notes = append(notes, strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", resource.ID, resource.State, resource.Message), ": "))
		}
	}
	if result.Message != "" && !slices.ContainsFunc(result.Resources, func(r graph.Result) bool { return r.Message != "" && strings.Contains(result.Message, r.Message) }) {
		notes = append(notes, result.Message)
	}
	if len(result.Assumed) > 0 {
		notes = append(notes, "made up: "+strings.Join(result.Assumed, ", "))
	}
	for _, child := range result.Children {
		// JSON has no comments, and whoever pipes the output on does not read them.
		if remark := remarkOn(child); remark != "" && !slices.Contains(notes, remark) {
			notes = append(notes, remark)
		}
		for _, key := range slices.Sorted(maps.Keys(child.Passwords)) {
			if assumeReady {
				notes = append(notes, fmt.Sprintf("%s: %s is a placeholder, where the controller makes a random one", child.ID, key))
			} else if fieldpath.Of("data", key).In(child.Manifest) == nil {
				notes = append(notes, fmt.Sprintf("%s: the controller adds a random %s", child.ID, key))
			}
		}
	}
	if slices.ContainsFunc(result.Children, func(c *memory.Child) bool { return strings.Contains(fmt.Sprint(c.Object), memory.PlaceholderUID) }) {
		notes = append(notes, "the instance has no metadata.uid yet, so "+memory.PlaceholderUID+" stands for it")
	}
	if result.Last.Expired {
		notes = append(notes, "deleteWhen holds, so the controller would delete the instance")
	}
	state := string(result.State)
	if assumeReady && result.State != api.InstanceError {
		state = "assumed to be ready"
	}
	if len(notes) > 0 {
		printLines(w, fmt.Sprintf("%s %s: %s", d.Kind(), d.Name(), state))
	}
	for _, note := range notes {
		printLines(w, "  "+note)
	}
}
