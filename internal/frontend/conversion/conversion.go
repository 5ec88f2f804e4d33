// Package conversion turns an instance from one version of its kind into another. It does no I/O.
//
// The current version is the hub: each previous version has a mapping to it
// and one from it, and two previous versions convert through it. A mapping
// carries over the fields that have the same path and type, moves the renamed
// ones, and evaluates the author's expressions.
//
// A mapping may lose something: one version lacks a field, or an expression
// rounds or fails. So each conversion also maps its result back, and keeps
// whatever came back different in annotations, as remainders. Converting the
// other way puts a remainder back, unless somebody has since changed the fields
// that it was derived from. A round trip therefore loses nothing, and an edit always wins.
//
// Conversion applies no defaults. Server-side apply removes a field by
// converting an object that lacks it, and a default would bring it back.
package conversion

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Converter converts between the versions of one kind. It is immutable and safe for concurrent use.
type Converter struct {
	group   string
	current *version
	// previous has the versions whose form differs from the current one. All others are in same.
	previous map[string]*link
	same     map[string]bool
	// carried has the transition rules that each previous version takes from the current one.
	carried map[string][]carriedRule
	// digest tells the marks that this Converter has left from those that somebody wrote beforehand.
	digest string
}

// link joins a previous version to the current one.
type link struct {
	toCurrent, fromCurrent *mapping
	dropped                []path
	carried                []carriedRule
	held                   []heldField
}

// Current returns the version that templates read.
func (c *Converter) Current() string { return c.current.name }

// Serves reports whether the kind has a version.
func (c *Converter) Serves(version string) bool { return c.same[version] || c.previous[version] != nil }

// Converted returns the versions whose form differs from the current one, in
// order. Without any, the API server needs no webhook.
func (c *Converter) Converted() []string { return slices.Sorted(maps.Keys(c.previous)) }

// VersionOf returns the version alone from an object's apiVersion.
func VersionOf(object map[string]any) string {
	apiVersion, _ := object["apiVersion"].(string)
	return apiVersion[strings.LastIndex(apiVersion, "/")+1:]
}

// Convert returns an object in another version. The object is not changed, but
// the result shares values with it. An expression that fails is no error.
func (c *Converter) Convert(object map[string]any, to string) (map[string]any, error) {
	converted, _, err := c.ConvertHeld(object, "", to)
	return converted, err
}

// ConvertHeld is Convert for the API server. It takes and returns the text of HeldField.
func (c *Converter) ConvertHeld(object map[string]any, held, to string) (_ map[string]any, nowHeld string, _ error) {
	from := VersionOf(object)
	for _, name := range []string{from, to} {
		if !c.Serves(name) {
			return nil, "", fmt.Errorf("the kind has no version %q", name)
		}
	}
	if from == to {
		return object, held, nil
	}
	if l := c.previous[from]; l != nil {
		if annotations(object)[incompleteKey(c.current.name)] == c.digest {
			return nil, "", fmt.Errorf("this object has more than %d KiB that %s cannot express, which a write would lose; write it as %s",
				maxAnnotationBytes>>10, from, c.current.name)
		}
		if object = c.step(object, l.toCurrent, l.fromCurrent); held != "" {
			object = withSpec(object, c.group+"/"+c.current.name, l.putBack(object["spec"], held))
		}
	}
	if l := c.previous[to]; l != nil {
		nowHeld = l.hold(object)
		object = c.step(object, l.fromCurrent, l.toCurrent)
	}
	return Relabel(object, c.group+"/"+to), nowHeld, nil
}

// Relabel returns an object under another apiVersion that has the same fields.
func Relabel(object map[string]any, apiVersion string) map[string]any {
	if object["apiVersion"] == apiVersion {
		return object
	}
	return withSpec(object, apiVersion, object["spec"])
}

// step converts across one link.
func (c *Converter) step(object map[string]any, forward, back *mapping) map[string]any {
	source, target := forward.source.name, forward.target.name
	spec, _ := forward.apply(object)
	for _, r := range remaindersOf(object, target) {
		spec = r.restore(spec, forward.target.shape)
	}
	converted := withoutAnnotations(object, func(key string) bool { return belongsTo(key, source) || belongsTo(key, target) })
	converted = withSpec(converted, c.group+"/"+target, spec)
	return withRemainders(converted, source, back.remainders(object["spec"], converted), c.digest)
}

func withSpec(object map[string]any, apiVersion string, spec any) map[string]any {
	object = maps.Clone(object)
	object["apiVersion"], object["spec"] = apiVersion, spec
	if spec == nil {
		delete(object, "spec")
	}
	return object
}

// Default returns an object of the current version with the defaults of its
// spec, which an object that is still stored in a previous version lacks.
func (c *Converter) Default(object map[string]any) map[string]any {
	return withSpec(object, c.group+"/"+c.current.name, c.current.defaulted(object["spec"]))
}

// PathIn returns where a version has a field of the current spec, or nil if it is not a plain copy.
func (c *Converter) PathIn(version string, field []string) []string {
	if l := c.previous[version]; l != nil {
		return l.fromCurrent.destination(field)
	}
	return field
}

// Move returns where one version has a field of another's spec, or nil if it is
// not a plain copy. The step "*" is every item of a list or value of a map.
func (c *Converter) Move(field []string, from, to string) []string {
	if l := c.previous[from]; l != nil && from != to {
		if field = l.toCurrent.destination(field); field == nil {
			return nil
		}
	}
	if from == to {
		return field
	}
	return c.PathIn(to, field)
}

// Origin is Move backwards: it returns the field of from that a field of to
// comes from. For a computed field, that is the first one that its expression reads.
func (c *Converter) Origin(field []string, from, to string) []string {
	if l := c.previous[to]; l != nil {
		field = l.fromCurrent.origin(field)
	}
	if l := c.previous[from]; l != nil && field != nil {
		field = l.toCurrent.origin(field)
	}
	return field
}
