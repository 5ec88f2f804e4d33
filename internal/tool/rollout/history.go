package rollout

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/duration"

	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/findings"
)

const summarisedChanges = 3

// History prints a table of the revisions, with the instances on each and a summary of what it changed.
func (d *Definition) History(ctx context.Context, client kube.Client, w io.Writer) error {
	if len(d.Revisions) == 0 {
		return fmt.Errorf("%s has no revision yet; weft rollout status %[1]s says why", d.RGD.Name)
	}
	instances, err := Instances(ctx, client, d.Accepted())
	if err != nil {
		return err
	}
	served := definition.Serving(d.RGD, d.Revisions)
	on, pinned := map[int64]int{}, map[int64]int{}
	for _, object := range instances {
		// A pin to a revision that does not exist counts as revision 0.
		r, _ := served.RevisionOf(object)
		on[r.Number]++
		if _, isPinned := rollout.Pin(object); isPinned {
			pinned[r.Number]++
		}
	}

	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "REVISION\tAGE\tSTATE\tINSTANCES\tCHANGES")
	for n, r := range d.Revisions {
		number := r.Number
		count := fmt.Sprint(on[number])
		if pinned[number] > 0 {
			count += fmt.Sprintf(" (%d pinned)", pinned[number])
		}
		summary, err := d.summary(n)
		if err != nil {
			return err
		}
		age := duration.HumanDuration(time.Since(gjson.Get(r.Object.JSON(), "metadata.creationTimestamp").Time()))
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", number, age, d.stateOf(r, served.Complete), count, source.Printable(summary))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if on[0] > 0 {
		fmt.Fprintf(w, "Pinned to a revision that does not exist: %s.\n", findings.Count(on[0], "instance"))
	}
	if !d.IsAccepted(d.RGD.Spec) {
		fmt.Fprintf(w, "The current spec is not a revision; weft rollout status %s says why.\n", d.RGD.Name)
	}
	return nil
}

func (d *Definition) stateOf(r revision.Stored, complete int64) string {
	status := d.RGD.Status.Rollout
	switch {
	case r.Number == complete:
		return "Complete"
	case !r.Unfinished():
		return "Superseded"
	case r.Number != d.Revisions.Newest().Number:
		return "Abandoned"
	case status != nil && status.Revision == r.Number:
		return string(status.State)
	default:
		return "Progressing"
	}
}

func (d *Definition) summary(n int) (string, error) {
	if n == 0 {
		return "-", nil
	}
	spec := d.Revisions[n].Definition().Spec
	for _, earlier := range slices.Backward(d.Revisions[:n]) {
		if earlier.Hash == d.Revisions[n].Hash {
			return fmt.Sprintf("back to revision %d", earlier.Number), nil
		}
	}
	differences, err := compareSpecs(d.Revisions[n-1].Definition().Spec, spec)
	var parts []string
	for _, difference := range differences[:min(len(differences), summarisedChanges)] {
		sign := "~"
		if difference.Before == nil {
			sign = "+"
		} else if difference.After == nil {
			sign = "-"
		}
		parts = append(parts, sign+difference.Path.String())
	}
	if more := len(differences) - summarisedChanges; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", "), err
}

// Describe words what a revision changed, with the values.
func (d *Definition) Describe(number int64) ([]string, error) {
	r, err := d.Revision(number)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(d.Revisions, func(other revision.Stored) bool { return other.Number == number })
	if at == 0 {
		return []string{fmt.Sprintf("Revision %d is the oldest that is kept. To see it, run: kubectl get graphrevision %s -o yaml", number, r.Object.Name)}, nil
	}
	earlier := d.Revisions[at-1]
	changes, err := Changes(earlier.Definition().Spec, r.Definition().Spec)
	lines := []string{fmt.Sprintf("%s: revision %d, against revision %d", d.RGD.Name, number, earlier.Number)}
	for _, change := range changes {
		lines = append(lines, "  "+change)
	}
	return lines, err
}
