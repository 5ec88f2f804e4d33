package engine

import (
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/redact"
	"example.com/weft/pkg/api"
)

// Any message may quote a value, since the API server and webhooks word their own
// refusals. So the pass shows the redactor every secret value that it comes across.

// hideSensitiveFields shows a redactor the owner's own fields that hold secrets.
func (o Owner) hideSensitiveFields(redactor *redact.Redactor, program *graph.Program) {
	redactor.Allow(o.Object.Name, o.Object.Namespace)
	view := o.View
	if view == nil {
		view, _ = apply.View(o.Object) // it came from a server, so it decodes
	}
	redactor.HideAt(view, apply.SensitiveFields(o.Object))
	if program != nil {
		redactor.HideAt(view, program.SensitiveFields())
	}
}

// hideRendering shows the redactor what a child is about to send.
func (p *pass) hideRendering(child graph.Child) {
	if child.Kind.GroupKind() == apply.SecretKind {
		p.redactor.Add(child.Object)
	} else {
		p.redactor.HideAt(child.Object, child.MaskedFields)
	}
}

// maskRefusal takes out of a refusal whatever may be part of a secret value, cut or re-encoded.
func (p *pass) maskRefusal(child graph.Child, message string) string {
	if !child.Sensitive {
		return message
	}
	return redact.QuotedValues(redact.Keys(message, child.Object, child.MaskedFields))
}

// hideMembers shows the redactor the members that the walk has not, since a
// refusal to label or delete a Secret may quote it. walked may be nil.
func (p *pass) hideMembers(members []member, walked *walked) {
	for _, m := range members {
		if p.hidesName(m) {
			p.redactor.Hide(m.Name)
			p.redactor.Hide(m.Namespace)
		}
		if m.Kind.GroupKind() == apply.SecretKind && (walked == nil || !walked.visits[m.key()].current) {
			if view, err := apply.View(m.Object); err == nil {
				p.redactor.Add(view)
			}
		}
	}
}

func (p *pass) hasSecretName(id string) bool {
	return slices.ContainsFunc(p.resources, func(resource graph.Resource) bool { return resource.SecretName && resource.ID == id })
}

// hidesName reports whether a member's name was computed from a Secret, which the program may no longer
// tell. A child that was last written by an earlier release has no mark, but the last status has masked it.
func (p *pass) hidesName(m member) bool {
	return p.hasSecretName(m.id) || apply.HasSecretName(m.Object) || p.resource(m.id, m.Variant()) == nil && p.known.entry(m.id).Name == redact.Mask
}

// hideSecretNames masks the names that were computed from a Secret, in the status and in every message.
func (p *pass) hideSecretNames(outcome *graph.Outcome) {
	for n := range outcome.Resources {
		result := &outcome.Resources[n]
		p.redactor.Allow(result.ID)
		if r := p.resource(result.ID, outcome.Variant); r != nil && r.ComputedKind && len(result.Wanted) == 0 && result.Name == "" {
			// No cluster serves this kind, so it may be any text.
			result.APIVersion, result.Kind = p.redactor.Clean(result.APIVersion), p.redactor.Clean(result.Kind)
		}
		if !p.hasSecretName(result.ID) {
			continue
		}
		for _, identity := range append(slices.Clip(result.Wanted), graph.Identity{Namespace: result.Namespace, Name: result.Name}) {
			p.redactor.Hide(identity.Name)
			p.redactor.Hide(identity.Namespace)
		}
		maskNames(&result.ResourceStatus)
	}
}

func maskNames(resource *api.ResourceStatus) {
	if resource.Name != "" {
		resource.Name = redact.Mask
	}
	if resource.Namespace != "" {
		resource.Namespace = redact.Mask
	}
}
