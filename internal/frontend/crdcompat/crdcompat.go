// Package crdcompat finds the changes to a CRD that can break its stored objects or its clients.
package crdcompat

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/frontend/conversion"
)

type props = apiextensionsv1.JSONSchemaProps

// Change is one breaking change.
type Change struct {
	// Path is a field of the custom object, such as status.x[*].y. For a change
	// to the CRD itself it is plural, kind, scope, versions or scale.
	Path    string
	Message string
}

// String gives the path and the message.
func (c Change) String() string { return c.Path + ": " + c.Message }

// InStatus reports whether the change loses only what is computed.
func (c Change) InStatus() bool { return c.Path == "status" || strings.HasPrefix(c.Path, "status.") }

// Breaking lists what would break if next replaced old, in a stable order.
// A change that only allows more is never breaking.
func Breaking(old, next *apiextensionsv1.CustomResourceDefinition) []Change {
	c := &comparison{seen: map[Change]bool{}}
	for _, v := range next.Spec.Versions {
		if v.Storage {
			c.carried = conversion.CarriedSuffix(v.Name)
		}
	}
	c.changed("plural", "changed", old.Spec.Names.Plural, next.Spec.Names.Plural)
	c.changed("kind", "changed", old.Spec.Names.Kind, next.Spec.Names.Kind)
	c.changed("scope", "changed", string(old.Spec.Scope), string(next.Spec.Scope))
	for _, was := range old.Spec.Versions {
		if !was.Served {
			continue
		}
		i := slices.IndexFunc(next.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Name == was.Name && v.Served
		})
		if i < 0 {
			c.add("versions", "version %s is no longer served", was.Name)
			continue
		}
		now := next.Spec.Versions[i]
		if scales(was) && !scales(now) {
			c.add("scale", "the scale subresource is removed")
		}
		if was.Schema != nil && now.Schema != nil {
			c.schema("", was.Schema.OpenAPIV3Schema, now.Schema.OpenAPIV3Schema)
		}
	}
	return c.changes
}

func scales(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return v.Subresources != nil && v.Subresources.Scale != nil
}

type comparison struct {
	changes []Change
	// seen keeps versions that share a schema from repeating its changes.
	seen map[Change]bool
	// carried ends the message of a rule that comes from the stored version, and is judged there.
	carried string
}

func (c *comparison) add(path, format string, args ...any) {
	if change := (Change{Path: path, Message: fmt.Sprintf(format, args...)}); !c.seen[change] {
		c.seen[change] = true
		c.changes = append(c.changes, change)
	}
}

func (c *comparison) changed(path, what, old, next string) {
	if old != next {
		c.add(path, "%s from %s to %s", what, old, next)
	}
}

func (c *comparison) schema(path string, old, next *props) {
	if old == nil || next == nil {
		return
	}
	if !accepts(next, old) {
		c.changed(path, "type changed", typeName(old), typeName(next))
		return
	}
	if open(old) && !open(next) {
		c.add(path, "unknown fields are no longer kept")
	}
	c.constraints(path, old, next)
	c.fields(path, old, next)
	if old.Items != nil && next.Items != nil {
		c.schema(path+"[*]", old.Items.Schema, next.Items.Schema)
	}
	if values(old) != nil && values(next) == nil && (!open(next) || len(next.Properties) > 0) {
		c.add(path, "is no longer a map")
	}
	c.schema(path+"[*]", values(old), values(next))
}

func typeName(s *props) string {
	switch {
	case s.XIntOrString:
		return "int-or-string"
	case s.Type == "":
		return "any"
	}
	return s.Type
}

// accepts says whether every value of old's type is one of next's.
func accepts(next, old *props) bool {
	was := typeName(old)
	switch now := typeName(next); now {
	case "any", was:
		return true
	case "number":
		return was == "integer"
	case "int-or-string":
		return was == "integer" || was == "string"
	}
	return false
}

func open(s *props) bool { return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields }

func values(s *props) *props {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}

func (c *comparison) fields(path string, old, next *props) {
	join := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	for _, name := range slices.Sorted(maps.Keys(old.Properties)) {
		was := old.Properties[name]
		now, kept := next.Properties[name]
		switch {
		case kept:
			c.schema(join(name), &was, &now)
		case values(next) != nil:
			c.schema(join(name), &was, values(next))
		case !open(next) && join(name) != "status."+conversion.HeldField:
			c.add(join(name), "the field is removed")
		}
	}
	for _, name := range slices.Sorted(slices.Values(next.Required)) {
		was, existed := old.Properties[name]
		defaulted := next.Properties[name].Default != nil
		switch {
		case existed && !slices.Contains(old.Required, name):
			c.add(join(name), "the field is now required")
		case !existed && !defaulted && !slices.Contains(old.Required, name):
			c.add(join(name), "the new field is required and has no default")
		case was.Default != nil && !defaulted:
			c.add(join(name), "the required field loses its default")
		}
	}
}

func (c *comparison) constraints(path string, old, next *props) {
	c.enum(path, old.Enum, next.Enum)
	if next.Pattern != "" && next.Pattern != old.Pattern {
		c.add(path, "values must now match %s", next.Pattern)
	}
	if next.Format != "" && next.Format != old.Format {
		c.add(path, "values must now have the format %s", next.Format)
	}
	if old.Nullable && !next.Nullable {
		c.add(path, "null is no longer allowed")
	}
	bound(c, path, "minimum", old.Minimum, next.Minimum)
	bound(c, path, "maximum", old.Maximum, next.Maximum)
	bound(c, path, "minLength", old.MinLength, next.MinLength)
	bound(c, path, "maxLength", old.MaxLength, next.MaxLength)
	bound(c, path, "minItems", old.MinItems, next.MinItems)
	bound(c, path, "maxItems", old.MaxItems, next.MaxItems)
	bound(c, path, "minProperties", old.MinProperties, next.MinProperties)
	bound(c, path, "maxProperties", old.MaxProperties, next.MaxProperties)
	for _, rule := range next.XValidations {
		if c.carried != "" && strings.HasSuffix(rule.Message, c.carried) {
			continue
		}
		if !slices.ContainsFunc(old.XValidations, func(was apiextensionsv1.ValidationRule) bool { return was.Rule == rule.Rule }) {
			c.add(path, "the validation rule %q is added", rule.Rule)
		}
	}
	// An atomic list allows any items, and more keys tell more items apart.
	if now := listType(next); now != "atomic" {
		c.changed(path, "list type changed", listType(old), now)
		if listType(old) == now && slices.ContainsFunc(old.XListMapKeys, func(key string) bool { return !slices.Contains(next.XListMapKeys, key) }) {
			c.changed(path, "list keys changed", strings.Join(old.XListMapKeys, ", "), strings.Join(next.XListMapKeys, ", "))
		}
	}
}

func listType(s *props) string {
	if s.XListType == nil {
		return "atomic"
	}
	return *s.XListType
}

func bound[T int64 | float64](c *comparison, path, name string, old, next *T) {
	lower := strings.HasPrefix(name, "min")
	switch {
	case next == nil:
	case old == nil && lower && name != "minimum" && *next == 0: // No size is below zero.
	case old == nil:
		c.add(path, "%s %v is added", name, *next)
	case lower && *next > *old, !lower && *next < *old:
		c.add(path, "%s is tightened from %v to %v", name, *old, *next)
	}
}

func (c *comparison) enum(path string, old, next []apiextensionsv1.JSON) {
	if len(next) == 0 {
		return
	}
	allowed := canonical(next)
	if len(old) == 0 {
		c.add(path, "an enum now allows only %s", strings.Join(allowed, ", "))
	}
	for _, value := range canonical(old) {
		if !slices.Contains(allowed, value) {
			c.add(path, "the enum value %s is removed", value)
		}
	}
}

// canonical spells values one way, since the API server escapes strings as it sees fit.
func canonical(values []apiextensionsv1.JSON) []string {
	out := make([]string, len(values))
	for i, value := range values {
		var text string
		if out[i] = string(value.Raw); json.Unmarshal(value.Raw, &text) == nil {
			out[i] = fmt.Sprintf("%q", text)
		}
	}
	return out
}
