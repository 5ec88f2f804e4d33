package apply

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"

	"example.com/weft/internal/kube"
)

// Comparison is how a live child stands to its rendering.
type Comparison struct {
	Object *kube.Object
	// SameRendering says that the child renders as when it was last applied.
	SameRendering bool
	// OtherValues says that a Secret has a value which is not as rendered. If that is no
	// longer ours, as after a restore, nothing tells whether the Secret or the rendering has changed.
	OtherValues bool
	// Intact says that nobody has changed what we applied.
	Intact bool
	// Marked says that our labels and annotations are right, and Tampered that somebody else has changed them.
	Marked, Tampered bool

	live map[string]any
}

// Current reports whether applying the child would change nothing.
func (c Comparison) Current() bool { return c.SameRendering && c.Intact && c.Marked }

// View is like the function View, without decoding the object again. The Comparison is of no use afterwards.
func (c Comparison) View() map[string]any { return HideMarks(c.live) }

// Compare compares a live object with the rendering.
func (d *Desired) Compare(object *kube.Object) (Comparison, error) {
	c := Comparison{Object: object}
	if err := object.Decode(&c.live); err != nil {
		return c, err
	}
	fields := parseFields(object.AppliedFields())
	content, metadata := withOwnMetadata(withoutIgnored(d.content, d.Ignore))
	if d.isBuiltin() {
		dropUnstoredMaps(content, c.live)
	}
	// Our marks overrule a template's, and are compared by value.
	for field, marks := range map[string]map[string]string{"labels": d.labels, "annotations": d.annotations} {
		written := maps.Clone(mapAt(metadata, field))
		maps.DeleteFunc(written, func(key string, _ any) bool { _, ours := marks[key]; return ours })
		if metadata[field] = written; len(written) == 0 {
			delete(metadata, field)
		}
	}
	c.SameRendering = d.IsAppliedOn(object)
	c.Intact = object.Claimed && coversObject(fields, content, c.live)
	c.Marked = d.isMarkedOn(object)
	c.Tampered = !c.Marked && !fields.Empty() && !coversObject(fields, d.MarksOnly(), c.live)
	if d.IsSecret() {
		// The hash leaves values out. One that we still own is as we last rendered it.
		data, _ := field(fields, "data")
		for key, value := range mapAt(content, "data") {
			if live := mapAt(c.live, "data")[key]; live != value {
				_, owned := field(data, key)
				c.SameRendering, c.OtherValues = c.SameRendering && !owned, c.OtherValues || live != nil
			}
		}
		for key := range d.Passwords {
			c.Intact = c.Intact && mapAt(c.live, "data")[key] != nil
		}
	}
	return c, nil
}

func (d *Desired) isMarkedOn(object *kube.Object) bool {
	labels := object.Labels()
	for key, value := range d.labels {
		if labels[key] != value && !slices.Contains(passiveLabels, key) {
			return false
		}
	}
	annotations := object.Annotations()
	for key, value := range d.annotations {
		if annotations[key] != value {
			return false
		}
	}
	return true
}

// Fingerprint identifies a rendering together with its live object, but for status.
type Fingerprint [sha256.Size]byte

// Fingerprint returns the fingerprint of a comparison.
func (d *Desired) Fingerprint(c Comparison) Fingerprint {
	return fingerprint(c.live, d.content, d.annotations, d.labels, c.Object.AppliedFields())
}

func fingerprint(live map[string]any, rest ...any) Fingerprint {
	live, metadata := withOwnMetadata(live)
	delete(live, "status")
	delete(metadata, "resourceVersion")
	data, _ := json.Marshal([]any{live, rest}) // all came from JSON
	return sha256.Sum256(data)
}
