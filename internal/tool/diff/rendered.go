package diff

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/target/memory"
	"example.com/weft/internal/tool/defaults"
	"example.com/weft/internal/tool/status"
)

// previewRendered serves a developer, who may write an instance but seldom all of
// its children, and so can make no dry runs of them. It runs the engine in memory
// over the instance as it is, and returns what the edit then changes there.
func (d *differ) previewRendered(ctx context.Context, s *subject) (*preview, error) {
	def := d.project.Defining(s.kind.GroupKind())
	if def == nil {
		return nil, errors.New("you may not write its children, and its definition does not compile here")
	}
	world := d.project.World(def.InMemory())
	// Each nested instance that changes gets a preview of its own.
	world.Defaults, world.Now, world.AssumeReady, world.Nested = d.Defaults, d.Now, true, nil
	var result *memory.Result
	cleanEarlier := func(text string) string { return text }
	for _, object := range []*kube.Object{s.live, s.object} {
		if object == nil {
			continue
		}
		view, err := apply.View(object)
		if err != nil {
			return nil, err
		}
		if result != nil {
			cleanEarlier = result.Last.Clean
		}
		// The cluster's record speaks of children that the memory does not have.
		defaults.RemoveKeys(view, nil, "annotations", "applyset.kubernetes.io/", "internal.kro.run/")
		result = world.Settle(ctx, memory.MergePatch(view, map[string]any{"status": nil, "metadata": map[string]any{"finalizers": nil}}))
	}
	p := &preview{Result: result.Last, verdict: result.Last.Report().Verdict(), rendered: true}
	p.Changes, p.Members = netChanges(result.Changes), nil
	p.Clean = func(text string) string { return cleanEarlier(result.Last.Clean(text)) }
	p.verdict.Message = p.Clean(p.verdict.Message)
	return p, nil
}

// netChanges joins the writes that several passes have made to one object.
func netChanges(changes []engine.Change) (net []engine.Change) {
	for _, change := range changes {
		at := slices.IndexFunc(net, func(earlier engine.Change) bool { return identityOf(earlier) == identityOf(change) })
		switch {
		case at < 0:
			net = append(net, change)
		case change.Action == engine.Update:
			net[at].After, net[at].Sensitive = change.After, net[at].Sensitive || change.Sensitive
		default:
			net[at] = change
		}
	}
	return net
}

// listItem matches the step into a list, by index or by key.
var listItem = regexp.MustCompile(`\[[^"\]][^\]]*\]`)

// changesField reports whether the pass writes a field, which others then have not added but taken from us.
func changesField(changes []engine.Change, member engine.Member, field string) bool {
	return slices.ContainsFunc(changes, func(change engine.Change) bool {
		if change.Action != engine.Update || change.Before.UID != member.UID {
			return false
		}
		differences, _ := apply.Differences(change.Before, change.After) // wording the change reports the error
		return slices.ContainsFunc(differences, func(d apply.Difference) bool {
			return listItem.ReplaceAllString(d.Path.String(), "") == listItem.ReplaceAllString(field, "")
		})
	})
}

// addedFields notes the fields that others added to an instance's children, which no change will remove.
func (d *differ) addedFields(ctx context.Context, s *subject) (effects []effect) {
	found := s.preview
	for _, member := range found.Members {
		if member.LastWriter() == "" || member.Cluster != (graph.ClusterRef{}) {
			continue
		}
		object, err := d.Dynamic.Resource(member.Kind.Resource()).Namespace(member.Namespace).Get(ctx, member.Name, metav1.GetOptions{})
		if err != nil {
			continue
		}
		for _, field := range status.AddedFields(object) {
			if name, _, _ := strings.Cut(field, ", by "); !strings.HasSuffix(name, "]") && changesField(found.Changes, member, name) {
				continue
			}
			e := s.onObject(notes, fmt.Sprintf("others added to %s (%s), and Weft leaves that alone", member.ID, member.Kind.Kind), member.Namespace, member.Name, true)
			e.details = []string{found.Clean(field)}
			effects = append(effects, e)
		}
	}
	return effects
}
