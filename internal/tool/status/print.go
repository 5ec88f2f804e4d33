package status

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/source"
	"example.com/weft/pkg/api"
)

// Report words the tree, with the root cause first.
func (t *Tree) Report() Report {
	found := Report{Lines: []string{t.headline()}, Verdict: t.verdict()}
	if t.State != api.ResourceReady {
		found.Lines = append(found.Lines, t.rootCause()...)
	}
	found.Lines = append(found.Lines, t.confirmations()...)
	if len(t.Resources) == 0 {
		if t.State != Pending && t.Graph.Revision == 0 && t.Kind != api.GraphKind {
			found.Lines = append(found.Lines, "It has no status.graph to list its resources: kro serves it, or its definition has a status field of that name.")
		}
		return found
	}
	found.Lines = append(append(found.Lines, ""), table(t.rows(""))...)
	return found
}

func table(rows []row) (lines []string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for n := range row {
			row[n] = source.Printable(row[n])
		}
		fmt.Fprintln(columns, strings.Join(row[:], "\t"))
	}
	_ = columns.Flush() // a Builder takes everything
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

func (t *Tree) name() string {
	return t.Kind + " " + strings.TrimPrefix(t.Object.Namespace+"/"+t.Object.Name, "/")
}

func (t *Tree) headline() string {
	var facts []string
	if t.Graph.Revision != 0 {
		facts = append(facts, fmt.Sprintf("revision %d", t.Graph.Revision))
	}
	if _, pinned := rollout.Pin(t.Object); pinned {
		facts = append(facts, "pinned")
	}
	if t.Graph.Variant != "" {
		facts = append(facts, "variant "+t.Graph.Variant)
	}
	headline := fmt.Sprintf("%s: %s", t.name(), t.State)
	if len(facts) > 0 {
		headline += " (" + strings.Join(facts, ", ") + ")"
	}
	return headline
}

// rootCause follows the resource that the cause names into nested instances, as far as they are not Ready.
func (t *Tree) rootCause() []string {
	var way, notes []string
	for deeper := true; deeper; {
		deeper = false
		for _, node := range t.Resources {
			if !strings.HasPrefix(t.Cause, node.ID+": ") {
				continue
			}
			if node.Unreadable != "" {
				notes = append(notes, fmt.Sprintf("  %s may say more, but %s.", node.object(), node.Unreadable))
			}
			// A node that has failed by itself, as when its object is refused, is the cause whatever is below it.
			if deeper = node.State != api.ResourceFailed && len(node.Nested) > 0 && node.Nested[0].State != api.ResourceReady; deeper {
				t, way = node.Nested[0], append(way, node.ID)
			}
			break
		}
	}
	lines := []string{"Cause: " + t.Cause}
	if len(way) > 0 {
		lines = append(lines, fmt.Sprintf("  in %s, reached through %s", t.name(), strings.Join(way, " > ")))
	}
	return append(lines, notes...)
}

// confirmCommand matches the end of the controller's message about a held deletion.
var confirmCommand = regexp.MustCompile(`kubectl annotate [-\w .]+ ` + regexp.QuoteMeta(api.AnnotationConfirmDelete) + `=[-\w./@:,]+`)

// confirmations puts the command that lets each held deletion go on in a line of its own, also where another failure is the cause.
func (t *Tree) confirmations() (lines []string) {
	for pending := []*Tree{t}; len(pending) > 0; pending = pending[1:] {
		messages := []string{pending[0].Cause}
		for _, resource := range pending[0].Resources {
			// The cause's command covers all of an instance's objects at once.
			if pending = append(pending, resource.Nested...); !confirmCommand.MatchString(messages[0]) {
				messages = append(messages, resource.Message)
			}
		}
		for _, command := range confirmCommand.FindAllString(strings.Join(messages, "\n"), -1) {
			if !slices.Contains(lines, "  "+command) {
				lines = append(lines, "  "+command)
			}
		}
	}
	if lines == nil {
		return nil
	}
	return append([]string{"A deletion is held, because data would be lost. To let it go on:"}, lines...)
}

func (r Resource) object() string {
	if r.Cluster != "" {
		return r.localObject() + " in cluster " + r.Cluster
	}
	return r.localObject()
}

func (r Resource) localObject() string {
	switch {
	case r.Count != nil && r.Ready != nil:
		return fmt.Sprintf("%s (%d of %d ready)", r.Kind, *r.Ready, *r.Count)
	case r.Count != nil:
		return fmt.Sprintf("%s (%d)", r.Kind, *r.Count)
	case r.Namespace != "":
		return r.Kind + " " + r.Namespace + "/" + r.Name
	default:
		return strings.TrimSpace(r.Kind + " " + r.Name)
	}
}

// row is an id, an object, a state and a message.
type row [4]string

func prefixes(indent string, last bool) (own, below string) {
	if last {
		return indent + "└─ ", indent + "   "
	}
	return indent + "├─ ", indent + "│  "
}

func (t *Tree) rows(indent string) (rows []row) {
	for n, node := range t.Resources {
		own, below := prefixes(indent, n == len(t.Resources)-1)
		rows = append(rows, row{own + node.ID, node.object(), string(node.State), node.Message})
		if node.Name == "" {
			rows = append(rows, node.itemRows(below)...)
			continue
		}
		for _, nested := range node.Nested {
			// Without readyWhen, an instance is ready for its parent as soon as it exists.
			if nested.State != api.ResourceReady && node.State == api.ResourceReady {
				rows[len(rows)-1][3] = fmt.Sprintf("but itself %s: %s", nested.State, nested.Cause)
			}
			rows = append(rows, nested.rows(below)...)
		}
	}
	return rows
}

// itemRows shows the instances in a collection, and the resources of those that are not Ready.
func (r Resource) itemRows(indent string) (rows []row) {
	for n, item := range r.Nested {
		own, below := prefixes(indent, n == len(r.Nested)-1 && r.Omitted == 0)
		rows = append(rows, row{own + item.Object.Name, item.Kind + " " + item.Object.Name, string(item.State), item.Cause})
		if item.State != api.ResourceReady {
			rows = append(rows, item.rows(below)...)
		}
	}
	if r.Omitted > 0 {
		own, _ := prefixes(indent, true)
		rows = append(rows, row{fmt.Sprintf("%sand %d more", own, r.Omitted)})
	}
	return rows
}
