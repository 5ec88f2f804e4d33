package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/pkg/api"
)

// A confirm-delete annotation tends to stay, in a cluster or in Git, long after it
// has served. So each of its entries is bound to the objects that exist when it is
// first seen, and the record keeps that binding for as long as the entry is there.

// definitionEntry starts the record's key for an entry of the definition's annotation.
const definitionEntry = "id:"

// deleteWhenEntry is the entry by which a definition confirms its deleteWhen.
const deleteWhenEntry = "deleteWhen"

// bindConfirmations brings the record up to date with the annotations.
func (p *pass) bindConfirmations() {
	entries := slices.DeleteFunc(record.Split(p.owner.Object.Annotation(api.AnnotationConfirmDelete)), func(entry string) bool {
		return strings.Contains(entry, "@") // it names a uid, so it needs no binding
	})
	for _, id := range record.Split(p.owner.Confirmed) {
		entries = append(entries, definitionEntry+id)
	}
	earlier := p.record.current().Confirmed
	if len(entries)+len(earlier) == 0 {
		return
	}
	members, bound := p.members(), map[string]string{}
	for _, entry := range entries {
		covered, seen := earlier[entry]
		switch {
		case seen:
			bound[entry] = covered
		case entry == definitionEntry+deleteWhenEntry:
			// It is bound after the walk, to the deleteWhen that the program has then.
		case p.owner.isNew() || p.isRestored():
			// Whatever this was written for, it was not for the objects that such an owner finds.
			bound[entry] = ""
		default:
			bound[entry] = p.coveredBy(entry, members)
		}
	}
	p.record.edit(func(r *record.Record) { r.Confirmed = bound })
}

func (p *pass) coveredBy(entry string, members []member) string {
	var covered []string
	names := func(kind, name string) bool { return strings.EqualFold(entry, kind+"/"+name) }
	if names(p.owner.Kind.Kind, p.owner.Object.Name) {
		covered = append(covered, record.UIDHash(p.owner.Object.UID))
	}
	named := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !names(m.Kind.Kind, m.Name) && entry != definitionEntry+m.id })
	// Children in several clusters or namespaces often share a name. The answer is for those that the status asks about.
	status := gjson.Get(p.owner.Object.JSON(), "status").Raw
	isAskedAbout := func(m member) bool { return strings.Contains(status, "@"+string(m.UID)) }
	isAnswer := !strings.HasPrefix(entry, definitionEntry) && slices.ContainsFunc(named, isAskedAbout)
	for _, m := range named {
		if !isAnswer || isAskedAbout(m) {
			covered = append(covered, record.UIDHash(m.UID))
		}
	}
	return strings.Join(covered, " ")
}

// isConfirmed reports whether somebody has confirmed the deletion of the object with a uid.
func (p *pass) isConfirmed(uid types.UID) bool {
	for _, entry := range record.Split(p.owner.Object.Annotation(api.AnnotationConfirmDelete)) {
		if strings.HasSuffix(entry, "@"+string(uid)) {
			return true
		}
	}
	hash := record.UIDHash(uid)
	for _, covered := range p.record.current().Confirmed {
		if strings.Contains(covered, hash) {
			return true
		}
	}
	return false
}

// needsConfirmation reports whether a member that is no longer wanted has to stay until somebody confirms.
func (p *pass) needsConfirmation(ctx context.Context, m member, variant string) bool {
	switch policy := p.policyOf(ctx, m, variant); {
	case m.Deleting || policy == api.DeletionDelete || policy == api.DeletionOrphan || p.isConfirmed(m.UID):
		return false
	case policy == api.DeletionProtect:
		return true
	default:
		// Asking for another variant is consent to losing what the old one made.
		return m.Variant() == "" || m.Variant() == variant || p.owner.Object.Annotation(api.AnnotationVariant) != variant
	}
}

// isCarriedOver reports whether every generated value of a Secret is in another that stays.
func (p *pass) isCarriedOver(m member, staying []member) bool {
	generated := m.Generated()
	if m.Kind.GroupKind() != apply.SecretKind {
		return false
	}
	data := gjson.Get(m.JSON(), "data").Map()
	return slices.ContainsFunc(staying, func(other member) bool {
		keys := generated
		if len(keys) == 0 && other.id == m.id {
			keys = other.Generated() // it is from before the keys were recorded
		}
		if len(keys) == 0 || other.Kind.GroupKind() != apply.SecretKind || other.Deleting {
			return false
		}
		// All placeholders are alike, so there only a rename can have carried them.
		renamed := other.id == m.id || p.resource(m.id, m.Variant()) == nil && p.known.entry(other.id).UIDs == ""
		if p.owner.Passwords == apply.PlaceholderPasswords && !renamed {
			return false
		}
		theirs := gjson.Get(other.JSON(), "data").Map()
		return !slices.ContainsFunc(keys, func(key string) bool { return !data[key].Exists() || data[key].Str != theirs[key].Str })
	})
}

// unconfirmedMessage names the members whose deletion waits, and the command that confirms it.
func (p *pass) unconfirmedMessage(members []member) string {
	// The command has to stay short enough to be shown whole. The rest are named once these are gone.
	const most = 10
	var names, entries []string
	for _, m := range members[:min(len(members), most)] {
		names, entries = append(names, m.String()), append(entries, fmt.Sprintf("%s/%s@%s", m.Kind.Kind, m.Name, m.UID))
	}
	if len(members) > most {
		names = append(names, fmt.Sprintf("and %d more", len(members)-most))
	}
	way := "undo the edit, or confirm with"
	if p.owner.isDeleted() {
		way = "confirm with"
	}
	return fmt.Sprintf("%s would be deleted with its data; %s: %s", strings.Join(names, ", "), way, p.owner.annotateCommand(api.AnnotationConfirmDelete, strings.Join(entries, ",")))
}

// acceptDeleteWhen lets the program's deleteWhen count for an owner that has no data yet. It comes before
// the walk so that it is saved ahead of the first stateful child, which a pass that is cut short leaves behind.
func (p *pass) acceptDeleteWhen(ctx context.Context) {
	r, rule := p.record.current(), p.program.DeleteWhen()
	if r.DeleteWhen == rule {
		return
	}
	if p.owner.isNew() || len(r.Stateful) == 0 && !slices.ContainsFunc(p.members(), func(m member) bool { return p.isStateful(ctx, m) }) {
		p.record.edit(func(r *record.Record) { r.DeleteWhen = rule })
	}
}

// expire decides whether deleteWhen deletes the owner now. It returns a problem if that waits for a confirmation.
func (p *pass) expire(ctx context.Context, outcome *graph.Outcome, members []member) (bool, *report.Problem) {
	const entry = definitionEntry + deleteWhenEntry
	hasData := outcome.DeleteWhen != "" && (len(p.record.current().Awaited) > 0 || slices.ContainsFunc(members, func(m member) bool { return p.isStateful(ctx, m) }))
	restored := p.isRestored()
	asked := slices.Contains(record.Split(p.owner.Confirmed), deleteWhenEntry)
	if r := p.record.current(); outcome.DeleteWhen != r.DeleteWhen || asked {
		p.record.edit(func(r *record.Record) {
			// A confirmation is for the rule that holds when it is first seen, and for one that a rollout is bringing then.
			awaited, seen := r.Confirmed[entry]
			fresh := asked && !seen && !restored
			// An owner that was made under this rule, or has nothing to lose, needs no confirmation.
			if p.owner.isNew() || !hasData || fresh || asked && awaited == outcome.DeleteWhen {
				r.DeleteWhen = outcome.DeleteWhen
			}
			if fresh {
				awaited = p.owner.NextDeleteWhen
			}
			if awaited == outcome.DeleteWhen {
				awaited = ""
			}
			if asked {
				if r.Confirmed == nil {
					r.Confirmed = map[string]string{}
				}
				r.Confirmed[entry] = awaited
			}
		})
	}
	// A child that is restored after its owner has gone would belong to nobody.
	if !outcome.Expired || p.owner.DeleteWhenWithdrawn || outcome.Reason == api.ReasonAwaitingRestore {
		return false, nil
	}
	if p.record.current().DeleteWhen != outcome.DeleteWhen {
		command := fmt.Sprintf("kubectl annotate --overwrite rgd %s %s=%s", p.owner.Definition, api.AnnotationConfirmDelete, deleteWhenEntry)
		if asked {
			command = "remove the definition's annotation " + api.AnnotationConfirmDelete + ", which was for an earlier rule, and run " + command
		}
		return false, report.Waiting(api.ReasonDeletionUnconfirmed, fmt.Sprintf("deleteWhen holds, but it is newer than this %s, which has data; to confirm it for all: %s", p.owner.Kind.Kind, command))
	}
	// A nested instance would guard its own children, but by then this one and its other children would be gone.
	nested := slices.DeleteFunc(slices.Clone(members), func(m member) bool {
		return m.Deleting || !m.keeps(api.DeletionProtect) || p.isConfirmed(m.UID) || apply.MustOutlastCollector(p.policyOf(ctx, m, outcome.Variant))
	})
	if protected := append(p.protected(ctx, members, outcome.Variant), nested...); len(protected) > 0 {
		return false, report.Waiting(api.ReasonDeletionUnconfirmed, "deleteWhen holds, but "+p.unconfirmedMessage(protected))
	}
	return true, nil
}

// protected returns the members that keep even a deleted owner from being taken down.
func (p *pass) protected(ctx context.Context, members []member, variant string) []member {
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool {
		return m.Deleting || p.policyOf(ctx, m, variant) != api.DeletionProtect || p.isConfirmed(m.UID)
	})
}
