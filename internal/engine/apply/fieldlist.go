package apply

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"example.com/weft/cel"
)

// Our entry in managedFields does not always tell which fields we applied. A hand edit
// takes a field out of it, and a restore may drop the whole entry. If the rendering loses
// such a field before it is repaired, nothing would remove it. So each child also lists its
// applied fields in an annotation, which both accidents leave alone, as hashes of their paths.

const (
	// fieldHashLength is in characters. Only the few fields that have just left a rendering
	// are looked for among those of one object, so 30 bits make a mix-up very unlikely.
	fieldHashLength = 5
	// maxListedFields keeps the annotation of a very large object small. The outermost fields are listed.
	maxListedFields = 1000
)

// itemKeys are the fields by which Kubernetes' own kinds, and most others, tell the items of a list apart.
// A port or a mount also has a name, but that is not its key.
var itemKeys = []string{"containerPort", "port", "mountPath", "devicePath", "ip", "uid", "topologyKey", "name", "type", "key"}

// keyOf returns the first of them that an item has, or "".
func keyOf(item map[string]any) string {
	if at := slices.IndexFunc(itemKeys, func(key string) bool { return item[key] != nil }); at >= 0 {
		return itemKeys[at]
	}
	return ""
}

// itemStep names an item in a path, and returns "" if nothing in it does.
func itemStep(item any) string {
	object, isObject := item.(map[string]any)
	if !isObject {
		return fmt.Sprint("[", item)
	}
	if key := keyOf(object); key != "" {
		return fmt.Sprint("[", key, "=", object[key])
	}
	return ""
}

// secondKey returns the name and value of the field that tells apart the items which have the same first key, or "".
func secondKey(item any) (name string, value any) {
	object, _ := item.(map[string]any)
	switch keyOf(object) {
	case "containerPort", "port":
		if protocol := object["protocol"]; protocol != nil {
			return "protocol", protocol
		}
		return "protocol", "TCP"
	case "topologyKey":
		if action := object["whenUnsatisfiable"]; action != nil {
			return "whenUnsatisfiable", action
		}
	}
	return "", nil
}

// itemPaths returns the paths under which an item is listed. The first is the one that its fields are under.
func itemPaths(list string, item any) []string {
	path := list + "\n" + itemStep(item)
	if name, value := secondKey(item); name != "" {
		return []string{path, fmt.Sprint(path, ",", name, "=", value)}
	}
	return []string{path}
}

// guessItems names the items of a list that nobody owns, as after managedFields were cleared.
// The server passes over an item whose keys were guessed wrong.
func guessItems(list []any) *fieldpath.Set {
	items := fieldpath.NewSet()
	for _, item := range list {
		object, isObject := item.(map[string]any)
		switch key := keyOf(object); {
		case !isObject:
			items.Members.Insert(fieldpath.PathElement{Value: new(value.NewValueInterface(item))})
		case key != "":
			keys := []any{key, object[key]}
			if name, second := secondKey(item); object[name] != nil {
				keys = append(keys, name, second)
			}
			items.Members.Insert(fieldpath.PathElement{Key: fieldpath.KeyByFields(keys...)})
		}
	}
	return items
}

func fieldHash(path string) string {
	hash := fnv.New64a()
	hash.Write([]byte(path))
	// The low bytes of this hash are the ones that a short text mixes well.
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[4:])[:fieldHashLength]
}

// unlistedPaths are what every child has, and the replicas, which stay for an autoscaler when they leave a template.
var unlistedPaths = []string{
	"\n.apiVersion", "\n.kind", "\n.metadata", "\n.metadata\n.name", "\n.metadata\n.namespace",
	"\n.metadata\n.labels", "\n.metadata\n.annotations", "\n.spec", "\n.spec\n.replicas",
}

// fieldHashes returns the hashes of an object's fields, level by level.
func fieldHashes(object map[string]any) (hashes []string) {
	type place struct {
		path  string
		value any
	}
	for level := []place{{"", object}}; len(level) > 0; {
		var next []place
		for _, at := range level {
			switch value := at.value.(type) {
			case map[string]any:
				for name, inner := range value {
					next = append(next, place{at.path + "\n." + name, inner})
				}
			case []any:
				for _, item := range value {
					if itemStep(item) == "" {
						continue
					}
					for _, path := range itemPaths(at.path, item) {
						next, item = append(next, place{path, item}), nil
					}
				}
			}
		}
		start := len(hashes)
		for _, at := range next {
			if !slices.Contains(unlistedPaths, at.path) {
				hashes = append(hashes, fieldHash(at.path))
			}
		}
		slices.Sort(hashes[start:])
		level = next
	}
	return hashes
}

// fieldList returns the value of annotationFields.
func (d *Desired) fieldList() string {
	hashes := fieldHashes(withoutFields(d.content, d.Ignore))
	return strings.Join(hashes[:min(len(hashes), maxListedFields)], "")
}

// listedFields returns the hashes that a live object lists.
func (c Comparison) listedFields() (hashes []string) {
	for list := c.Object.Annotation(annotationFields); len(list) >= fieldHashLength; list = list[fieldHashLength:] {
		hashes = append(hashes, list[:fieldHashLength])
	}
	return hashes
}

// wasApplied reports whether our last apply had a field that is in no list.
func (c Comparison) wasApplied(path []string) bool {
	owned, isOwned := parseFields(c.Object.AppliedFields()), false
	for _, name := range path {
		owned, isOwned = field(owned, name)
	}
	return isOwned || slices.Contains(c.listedFields(), fieldHash("\n."+strings.Join(path, "\n.")))
}

// Unrendered is the hashes of the fields that a child lists as applied, and that a manifest no longer has.
type Unrendered map[string]bool

// Unrendered returns what has left the rendering since it was last applied, whoever owns that now.
func (c Comparison) Unrendered(manifest map[string]any) Unrendered {
	if c.SameRendering {
		return nil
	}
	gone := Unrendered{}
	for _, hash := range c.listedFields() {
		gone[hash] = true
	}
	for _, hash := range fieldHashes(manifest) {
		delete(gone, hash)
	}
	return gone
}

// With returns the leftovers together with the unrendered fields that a live object still has. The schema may be nil.
func (l Leftovers) With(gone Unrendered, c Comparison, schema *cel.Schema, entries []metav1.ManagedFieldsEntry) Leftovers {
	if c.Object.Annotation(AnnotationAdopted) != "" {
		// Whoever made an adopted object may have chosen what else its blocks have, so they are treated like maps.
		schema = nil
	}
	search := listedSearch{found: newLeftovers(), gone: gone, entries: entries}
	search.add("", nil, ownedFields(entries), schema, c.live)
	return Leftovers{l.fields.Union(search.found.fields), l.subtrees.Union(search.found.subtrees)}
}

// listedSearch is the search of a live object for the fields that have left its rendering.
type listedSearch struct {
	found   Leftovers
	gone    Unrendered
	entries []metav1.ManagedFieldsEntry
}

func (s listedSearch) isGone(text string) bool { return s.gone[fieldHash(text)] }

func (s listedSearch) add(text string, path fieldpath.Path, known *fieldpath.Set, schema *cel.Schema, live any) {
	schema = cmp.Or(schema, &cel.Schema{})
	switch live := live.(type) {
	case map[string]any:
		for name, value := range live {
			inner, owned := field(known, name)
			text, path := text+"\n."+name, append(slices.Clip(path), fieldpath.PathElement{FieldName: &name})
			schema := cmp.Or(schema.Properties[name], schema.Values)
			entries, _ := value.(map[string]any)
			switch {
			case !s.isGone(text):
			case inner.Empty() && (owned || len(entries) == 0):
				s.found.fields.Insert(path)
				continue
			case len(entries) > 0 && (s.isAllGone(text, entries) || hasFixedFields(schema) && !s.wasAddedTo(text, path, entries)):
				// What else a block has is the server's defaults, which a restore has made its own.
				s.found.subtrees.Insert(path)
				continue
			}
			// Of any other map or list that has gone, only what we had in it goes. Others may have added theirs.
			if list, isList := value.([]any); isList && !owned {
				inner = guessItems(list)
			}
			s.add(text, path, inner, schema, value)
		}
	case []any:
		for _, element := range elements(known) {
			at := indexOfItem(live, element)
			if at < 0 {
				continue
			}
			inner, _ := below(known, element)
			texts, path := itemPaths(text, live[at]), append(slices.Clip(path), element)
			if slices.ContainsFunc(texts, s.isGone) {
				s.found.subtrees.Insert(path)
			} else {
				s.add(texts[0], path, inner, schema.Items, live[at])
			}
		}
	}
}

// isAllGone reports whether a value has nothing in it but what we applied and no longer render.
func (s listedSearch) isAllGone(text string, live any) bool {
	switch live := live.(type) {
	case map[string]any:
		for name, value := range live {
			if !s.isAllGone(text+"\n."+name, value) {
				return false
			}
		}
	case []any:
		if slices.ContainsFunc(live, func(item any) bool { return itemStep(item) != "" && !s.isGone(itemPaths(text, item)[0]) }) {
			return false
		}
	}
	return s.isGone(text)
}

// wasAddedTo reports whether a block has a field that somebody set on purpose. Only
// the write that made the block owns the block itself, and the defaults came with that.
func (s listedSearch) wasAddedTo(text string, path fieldpath.Path, live map[string]any) bool {
	return slices.ContainsFunc(s.entries, func(entry metav1.ManagedFieldsEntry) bool {
		owned := fieldsOf(entry)
		if entry.Operation == metav1.ManagedFieldsOperationUpdate && owned.Has(path) {
			return false
		}
		for _, element := range path {
			owned, _ = below(owned, element)
		}
		return s.ownsMore(text, owned, live)
	})
}

// ownsMore reports whether a set has a part of a live value that we did not apply.
func (s listedSearch) ownsMore(text string, owned *fieldpath.Set, live any) bool {
	object, _ := live.(map[string]any)
	list, _ := live.([]any)
	return slices.ContainsFunc(elements(owned), func(element fieldpath.PathElement) bool {
		if name := element.FieldName; name != nil {
			inner, _ := below(owned, element)
			return !s.isGone(text+"\n."+*name) || s.ownsMore(text+"\n."+*name, inner, object[*name])
		}
		at := indexOfItem(list, element)
		return at >= 0 && !s.isGone(itemPaths(text, list[at])[0])
	})
}

// hasFixedFields tells a block from a map, whose keys anybody may choose.
func hasFixedFields(schema *cel.Schema) bool {
	return schema != nil && len(schema.Properties) > 0 && !schema.Open
}
