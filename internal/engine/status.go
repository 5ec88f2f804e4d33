package engine

import (
	"cmp"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/pkg/api"
)

func (l leftover) message() string {
	if l.err != nil {
		return l.err.Error()
	}
	return l.why
}

// completeStatus adds to the walk's results what only the engine knows: the
// token of each child, and the unwanted children that are still there.
func (p *pass) completeStatus(walked *walked, members []member, leftovers []leftover, allVisible bool) {
	tokens := map[string][]record.Token{}
	for _, m := range members {
		if !m.Deleting || len(m.Generated()) > 0 || !m.cluster.isLabelled(m.Object) {
			id := cmp.Or(walked.wanted[m.key()], m.id)
			tokens[id+" "+m.Kind.Kind] = append(tokens[id+" "+m.Kind.Kind], m.token())
		}
	}
	for n := range walked.Resources {
		if result := &walked.Resources[n]; !result.External && !result.Patch {
			own := tokens[result.ID+" "+result.Kind]
			result.UIDs = record.Join(append(own, p.lostTokens(walked, result, own)...))
		}
	}

	// They do not keep the owner from being Ready.
	for _, entry := range p.leftoverStatus(leftovers) {
		at := slices.IndexFunc(walked.Resources, func(result graph.Result) bool { return result.ID == entry.ID })
		switch {
		case at < 0:
			entry.Message = cmp.Or(entry.Message, "no longer wanted, and kept until the other resources are ready")
			walked.Resources = append(walked.Resources, graph.Result{ResourceStatus: entry})
		case entry.Message == "":
		case walked.Resources[at].State == api.ResourceExcluded:
			walked.Resources[at].ResourceStatus = entry
		case walked.Resources[at].Message == "":
			walked.Resources[at].Message = entry.Message
		}
	}
	if !allVisible {
		p.keepTokens(walked)
	}
	p.hideSecretNames(walked.Outcome)
}

// keepTokens carries the earlier tokens over, after a pass that could not look for every child.
// A token is all that is left to know a child by, once that has lost its labels.
func (p *pass) keepTokens(walked *walked) {
	for _, entry := range p.known.resources {
		at := slices.IndexFunc(walked.Resources, func(result graph.Result) bool { return result.ID == entry.ID && result.Kind == entry.Kind })
		if at < 0 {
			if entry.State = api.ResourceDeleting; entry.UIDs != "" {
				walked.Resources = append(walked.Resources, graph.Result{ResourceStatus: entry})
			}
			continue
		}
		tokens := record.Tokens(walked.Resources[at].UIDs)
		present := map[string]bool{}
		for _, token := range tokens {
			present[token.Name()] = true
		}
		missing := slices.DeleteFunc(record.Tokens(entry.UIDs), func(token record.Token) bool { return present[token.Name()] })
		walked.Resources[at].UIDs = record.Join(append(tokens, missing...))
	}
}

// lostTokens returns the earlier tokens of a resource's Secrets that are missing
// and may still be wanted. They are all that says that a password has been lost.
func (p *pass) lostTokens(walked *walked, result *graph.Result, present []record.Token) []record.Token {
	entry := p.secretEntry(result.ID, result.Wanted)
	if kindOf(entry).GroupKind() != apply.SecretKind || result.Kind != entry.Kind || result.State == api.ResourceExcluded || entry.State == api.ResourceDeleting {
		return nil
	}
	earlier := record.Tokens(entry.UIDs)
	if result.Count == nil && len(result.Wanted) <= 1 && len(present) == 0 {
		if len(earlier) == 0 && entry.State == api.ResourceReady {
			// The status was from before there were tokens.
			return []record.Token{record.NewToken("", "", entry.Name, "")}
		}
		return earlier
	}
	wanted := map[string]bool{}
	for key, id := range walked.wanted {
		wanted[key.nameHash()] = wanted[key.nameHash()] || id == result.ID
	}
	undecided := walked.isUndecided(apply.SecretKind) || walked.unresolved[result.ID]
	return slices.DeleteFunc(earlier, func(token record.Token) bool {
		return !wanted[token.Name()] && !undecided || slices.ContainsFunc(present, func(other record.Token) bool { return other.Name() == token.Name() })
	})
}

// leftoverStatus has one entry a resource id, in the order they are deleted last to first.
func (p *pass) leftoverStatus(leftovers []leftover) []api.ResourceStatus {
	leftovers = slices.Clone(leftovers)
	slices.SortStableFunc(leftovers, func(a, b leftover) int {
		return cmp.Or(a.Wave()-b.Wave(), strings.Compare(a.subject(), b.subject()), strings.Compare(a.Name, b.Name))
	})
	var resources []api.ResourceStatus
	for _, l := range leftovers {
		token := ""
		if !l.Deleting || !l.cluster.isLabelled(l.Object) {
			token = string(l.token())
		}
		if last := len(resources) - 1; last >= 0 && resources[last].ID == l.subject() {
			entry := &resources[last]
			entry.Name, entry.Count = "", new(*cmp.Or(entry.Count, new(int32(1)))+1)
			entry.UIDs, entry.Message = entry.UIDs+token, cmp.Or(entry.Message, l.message())
			continue
		}
		entry := api.ResourceStatus{
			ID: l.subject(), APIVersion: l.Kind.GroupVersion().String(), Kind: l.Kind.Kind, Name: l.Name, Cluster: l.cluster.ref.Name,
			State: api.ResourceDeleting, Message: l.message(), UIDs: token,
		}
		if l.Namespace != p.owner.Object.Namespace {
			entry.Namespace = l.Namespace
		}
		if p.hidesName(l.member) {
			maskNames(&entry)
		}
		resources = append(resources, entry)
	}
	return resources
}
