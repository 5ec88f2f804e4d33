package diff

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/tool/delta"
	"example.com/weft/internal/tool/status"
	"example.com/weft/pkg/api"
)

// section orders effects, the most dangerous first.
type section int

const (
	refusals section = iota
	breaking
	deletions
	replacements
	failures
	releases
	definitions
	instances
	creations
	updates
	// Those from here on are not known to be changes.
	unforeseen
	notes
)

// effect is one thing that would happen. Those that differ in nothing but their place are shown together.
type effect struct {
	section section
	title   string
	details []string
	// instance is empty for an effect on a definition. child is empty unless the effect is on one.
	instance, child string
	// uncertain is set if the effect depends on what cannot be foreseen.
	uncertain bool
	// held is set for a deletion that waits to be confirmed, for what waits with it, and for a change behind a failure.
	held bool
}

// effectsOn words the preview of one instance.
func (d *differ) effectsOn(s *subject) ([]effect, error) {
	var effects []effect
	if s.live == nil && s.parent == nil {
		effects = append(effects, effect{section: instances, title: "create"})
	}
	effects = append(effects, d.edits(s)...)
	if s.preview == nil {
		effects = append(effects, s.untried)
	} else {
		changes, err := d.changeEffects(s)
		if err != nil {
			return nil, err
		}
		effects = slices.Concat(effects, changes, s.preview.moves, d.consequences(s), s.preview.added)
	}
	for n := range effects {
		effects[n].instance = s.String()
	}
	return effects, nil
}

// edits words the changes to an instance or a Graph itself.
func (d *differ) edits(s *subject) (effects []effect) {
	var secrets []graph.FieldPath
	if s.kind == graphs {
		secrets = secretNodes(s.live, s.object)
	} else {
		// An instance that no pass runs over has had no revision compiled, and only that can say which of its fields are secrets.
		if _, err := s.kind.servingTrial(cmp.Or(s.live, s.object), d.project.Kinds()); err != nil && s.kind.input == nil {
			s.sensitive = true
		}
		secrets = s.sensitiveFields(s.kind.programs()...)
	}
	for _, edit := range s.edits {
		masked := secrets
		if s.sensitive && edit.Path[0].Name == "spec" {
			masked = everything
		}
		effects = append(effects, effect{section: instances, title: "change", details: s.word(edit, masked)})
	}
	return effects
}

// on starts an effect on a child.
func (s *subject) on(change engine.Change, section section, verb, remark string) effect {
	object := cmp.Or(change.Before, change.After)
	what := change.Kind.Kind
	if change.ID != "" {
		what = fmt.Sprintf("%s (%s)", change.ID, what)
	}
	e := s.onObject(section, verb+" "+what+remark, object.Namespace, object.Name, change.Sensitive)
	if change.Cluster.Name != "" {
		e.child += " in cluster " + change.Cluster.Name
	}
	return e
}

func (s *subject) onObject(section section, title, namespace, name string, sensitive bool) effect {
	if namespace != "" && namespace != s.object.Namespace {
		name = namespace + "/" + name
	}
	if sensitive || s.sensitive {
		name = s.clean(name)
	}
	return effect{section: section, title: title, child: name}
}

func (s *subject) removal(change engine.Change, prefix, remark string) effect {
	if change.Action == engine.Release {
		return s.on(change, releases, prefix+"release", ", which stays but is no longer managed"+remark)
	}
	if change.Before.Label(api.LabelApplySetID) != "" {
		remark = ", an instance, with its own children" + remark
	}
	return s.on(change, deletions, prefix+"delete", remark)
}

func (s *subject) effectsOf(change engine.Change) ([]effect, error) {
	switch change.When {
	case engine.Later:
		return []effect{s.removal(change, "", ", once the other resources are ready")}, nil
	case engine.OnceConfirmed:
		e := s.removal(change, "held: ", ", which has data, and stays until its deletion is confirmed")
		e.held = true
		return []effect{e}, nil
	case engine.Perhaps:
		e := s.removal(change, "perhaps ", ": that depends on what cannot be foreseen")
		if e.uncertain = true; !s.changes() {
			e.section = unforeseen
		}
		return []effect{e}, nil
	}
	switch change.Action {
	case engine.Create:
		return []effect{s.on(change, creations, "create", "")}, nil
	case engine.Delete, engine.Release:
		return []effect{s.removal(change, "", "")}, nil
	case engine.Replace:
		return []effect{s.on(change, replacements, "delete and recreate", ", because an immutable field changes")}, nil
	}
	differences, err := differencesOf(change)
	var details [][]string
	verb := map[engine.Action]string{engine.Update: "change", engine.Patch: "patch", engine.Withdraw: "stop patching"}[change.Action]
	if change.Action == engine.Update && change.Before.Label(api.LabelPartOf) == "" {
		details = append(details, []string{"it exists already, and is adopted"})
	}
	// A policy that is recorded for the first time has held before, as a default.
	before, after := apply.Member{Object: change.Before}, apply.Member{Object: change.After}
	if policyOf(before) != policyOf(after) && (before.RecordedPolicy() != "" || after.RecordedPolicy() != api.DeletionConfirm) {
		details = append(details, []string{fmt.Sprintf("deletion policy: %s -> %s", policyOf(before), policyOf(after))})
	}
	for _, difference := range differences {
		details = append(details, s.word(difference, s.maskedFields(change)))
	}
	effects := make([]effect, len(details))
	for n := range details {
		effects[n] = s.on(change, updates, verb, "")
		effects[n].details = details[n]
	}
	return effects, err
}

// differencesOf includes the status for a patch, which may be for that.
func differencesOf(change engine.Change) ([]apply.Difference, error) {
	differences, err := apply.Differences(change.Before, change.After)
	differences = withoutOldAccountField(differences)
	if err != nil || change.Action == engine.Update {
		return differences, err
	}
	var sides [2]map[string]any
	for n, object := range []*kube.Object{change.Before, change.After} {
		var fields struct {
			Status map[string]any `json:"status"`
		}
		if err := object.Decode(&fields); err != nil {
			return nil, err
		}
		sides[n] = map[string]any{"within": map[string]any{"status": fields.Status}}
	}
	more, err := delta.Between(sides[0], sides[1])
	for n := range more {
		more[n].Path = more[n].Path[1:]
	}
	return append(differences, more...), err
}

// withoutOldAccountField leaves out serviceAccount where it only repeats serviceAccountName, since the server stores one name under both.
func withoutOldAccountField(differences []apply.Difference) []apply.Difference {
	return slices.DeleteFunc(slices.Clone(differences), func(old apply.Difference) bool {
		return old.Path[len(old.Path)-1].Name == "serviceAccount" && slices.ContainsFunc(differences, func(other apply.Difference) bool {
			return other.Path.String() == old.Path.String()+"Name" && reflect.DeepEqual([]any{other.Before, other.After}, []any{old.Before, old.After})
		})
	})
}

func policyOf(member apply.Member) api.DeletionPolicy {
	return cmp.Or(member.RecordedPolicy(), api.DeletionDelete)
}

// consequences are what one pass does not do: what waits, and what fails.
func (d *differ) consequences(s *subject) (effects []effect) {
	found := s.preview
	explained := false
	for _, result := range found.Unapplied {
		title := fmt.Sprintf("%s (%s)", result.ID, result.Kind)
		missing := d.missingFor(s, result)
		switch {
		case slices.Contains(found.taking, result.ID):
		case result.Reason == api.ReasonDeletionUnconfirmed:
			effects = append(effects, effect{section: deletions, held: true, title: fmt.Sprintf("held: %s is not applied until a deletion is confirmed", title)})
		case result.State == api.ResourceWaiting:
			effects = append(effects, effect{section: unforeseen, title: title + ": " + s.clean(result.Message)})
		case missing != "":
			for _, id := range result.Wanted {
				effects = append(effects, s.onObject(creations, fmt.Sprintf("apply %s, unchecked because its %s is new", title, missing), id.Namespace, id.Name, true))
			}
		default:
			effects = append(effects, s.failure(result.ID+": "+result.Message))
		}
		explained = explained || result.State == api.ResourceFailed && strings.HasPrefix(found.verdict.Message, result.ID+": ")
	}
	if found.verdict.State == api.InstanceError && !explained {
		effects = append(effects, s.failure(found.verdict.Message))
	}
	if found.verdict.Reason == api.ReasonDeletionUnconfirmed {
		effects = append(effects, effect{section: notes, title: found.verdict.Message})
	}
	if found.rendered {
		effects = append(effects, effect{section: notes, title: "you may not write all of its children, so their renderings are compared, with made-up status and without the API server's checks"})
	}
	for _, hook := range found.hooks {
		effects = append(effects, effect{section: notes, title: fmt.Sprintf("%s (%s) has runOn: Delete, so the deletion waits for it unless it is excluded", hook.ID, hook.Kind.Kind)})
	}
	if found.Expired {
		effects = append(effects, effect{section: deletions, title: "delete the instance itself, because deleteWhen holds"})
	}
	if found.TakeoverHeld {
		effects = append(effects, effect{section: notes, title: fmt.Sprintf("the takeover from kro would hold these changes until the instance is annotated %s=approved", api.AnnotationTakeover)})
	}
	return effects
}

// changes reports whether anything that the instance is rendered from would.
func (s *subject) changes() bool {
	return s.live == nil || s.parent != nil || len(s.edits) > 0 || s.kind.input != nil && !s.kind.unchanged
}

// failure is no change if the instance reports it already.
func (s *subject) failure(message string) effect {
	message = s.clean(message)
	if s.live != nil {
		standing := status.Summarize(s.live)
		if standing.Cause == message || slices.ContainsFunc(standing.Graph.Resources, func(r api.ResourceStatus) bool { return r.ID+": "+r.Message == message }) {
			return effect{section: notes, title: "fails already: " + message}
		}
	}
	return effect{section: failures, title: addressedToUser(message)}
}
