package diff

import (
	"cmp"
	"context"
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/redact"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/tool/delta"
)

// A secret value is kept out of a diff in two ways. A field that is computed from one is shown
// without its values. And any other text goes through clean, in case the server has copied the value there.

// everything is the path that all fields are below.
var everything = []graph.FieldPath{{}}

func identityOf(change engine.Change) graph.Identity {
	id := apply.Member{Kind: change.Kind, Object: cmp.Or(change.Before, change.After)}.Identity()
	id.Cluster = change.Cluster
	return id
}

// maskedIn returns the fields that a walk says to mask in each object that it has rendered.
func maskedIn(children []graph.Child) map[graph.Identity][]graph.FieldPath {
	fields := map[graph.Identity][]graph.FieldPath{}
	for _, child := range children {
		fields[child.Identity()] = append(fields[child.Identity()], child.MaskedFields...)
	}
	return fields
}

// findMasked notes the fields of each changed object that hold a secret value, before or after.
// The new program cannot tell about the old side, since the edit may be the very one that stops copying the value.
func (d *differ) findMasked(ctx context.Context, t trial, s *subject, p *preview) error {
	if len(p.Changes) == 0 {
		return nil
	}
	var secrets redact.Redactor
	earlier, plain := engine.Result{Clean: secrets.Clean}, t.earlier != nil && !mayHandleSecrets(t.earlier, s)
	if t.earlier != nil && !plain {
		if owner, _ := d.owner(s.kind, t, t.earlier, cmp.Or(s.live, s.object)); owner.View != nil {
			var err error
			if earlier, err = d.run(ctx, engine.Observe, t.earlier, owner); err != nil {
				return err
			}
		}
	}
	before := maskedIn(earlier.Children)
	p.masked = maskedIn(p.Children)
	for n := range p.Changes {
		change := &p.Changes[n]
		if change.Before == nil {
			continue
		}
		id := identityOf(*change)
		fields, known := before[id]
		if !known && !plain && (change.Action != engine.Patch || t.earlier == nil) {
			fields = everything
		}
		p.masked[id] = append(p.masked[id], fields...)
		change.Sensitive = change.Sensitive || len(fields) > 0
		if view, err := apply.View(change.Before); err == nil && id.GroupKind == apply.SecretKind {
			secrets.Add(view)
		}
	}
	clean := p.Clean
	p.Clean = func(text string) string { return secrets.Clean(earlier.Clean(clean(text))) }
	return nil
}

func mayHandleSecrets(compiled *frontend.Definition, s *subject) bool {
	return len(s.sensitiveFields(compiled)) > 0 ||
		slices.ContainsFunc(compiled.Resources(), func(r graph.Resource) bool { return r.ComputedKind || r.Kind.GroupKind() == apply.SecretKind })
}

// sensitiveFields returns the fields of the instance that hold secrets, before or after the change. A program may be nil.
func (s *subject) sensitiveFields(programs ...*frontend.Definition) []graph.FieldPath {
	fields := apply.SensitiveFields(s.object)
	if s.live != nil {
		fields = append(fields, apply.SensitiveFields(s.live)...)
	}
	for _, compiled := range programs {
		if compiled != nil {
			fields = append(fields, compiled.SensitiveFields()...)
		}
	}
	return fields
}

// maskedFields returns the fields of a changed child to show without their values.
func (s *subject) maskedFields(change engine.Change) []graph.FieldPath {
	switch kind := change.Kind.GroupKind(); {
	case s.sensitive || kind == apply.SecretKind || s.preview.masked == nil && change.Sensitive:
		return everything
	case kind == apply.GraphKind && len(secretNodes(change.Before, change.After)) > 0:
		return everything
	}
	return s.preview.masked[identityOf(change)]
}

// word words a difference, without its values if it is in or around any of some fields.
func (s *subject) word(difference apply.Difference, masked []graph.FieldPath) []string {
	for _, field := range masked {
		if !overlap(difference.Path, field) {
			continue
		}
		// The keys of a map may be as secret as its values.
		if len(field) > 0 && len(difference.Path) > len(field) {
			difference.Path = difference.Path[:len(field)]
		}
		return []string{s.clean(delta.Masked(difference))}
	}
	return delta.Lines(difference, s.clean)
}

// overlap reports whether a path leads to, or into, a field. An item of a list may have moved, so any matches.
func overlap(path, field graph.FieldPath) bool {
	for n := range min(len(path), len(field)) {
		if field[n].Name != "" && field[n].Name != path[n].Name {
			return false
		}
	}
	return true
}

// clean masks the values of the Secrets that the instance, or one above it, reads or writes.
func (s *subject) clean(text string) string {
	for ; s != nil; s = s.parent {
		if s.preview != nil {
			text = s.preview.Clean(text)
		}
	}
	return text
}
