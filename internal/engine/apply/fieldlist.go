package apply

import (
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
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
			if object["protocol"] != nil && strings.HasSuffix(strings.ToLower(key), "port") {
				keys = append(keys, "protocol", object["protocol"])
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
					if step := itemStep(item); step != "" {
						next = append(next, place{at.path + "\n" + step, item})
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

// With returns the leftovers together with the unrendered fields that a live object still has.
func (l Leftovers) With(gone Unrendered, c Comparison, entries []metav1.ManagedFieldsEntry) Leftovers {
	found := newLeftovers()
	found.addListed(gone, "", nil, ownedFields(entries), c.live)
	return Leftovers{l.fields.Union(found.fields), l.subtrees.Union(found.subtrees)}
}

func (l Leftovers) addListed(gone Unrendered, text string, path fieldpath.Path, known *fieldpath.Set, live any) {
	switch live := live.(type) {
	case map[string]any:
		for name, value := range live {
			inner, owned := field(known, name)
			text, path := text+"\n."+name, append(slices.Clip(path), fieldpath.PathElement{FieldName: &name})
			// Of a map or a list that has gone, only what we had in it goes. Others may have added theirs.
			if entries, _ := value.(map[string]any); gone[fieldHash(text)] && inner.Empty() && (owned || len(entries) == 0) {
				l.fields.Insert(path)
				continue
			}
			if list, isList := value.([]any); isList && !owned {
				inner = guessItems(list)
			}
			l.addListed(gone, text, path, inner, value)
		}
	case []any:
		for _, element := range elements(known) {
			at := indexOfItem(live, element)
			if at < 0 {
				continue
			}
			inner, _ := below(known, element)
			text, path := text+"\n"+itemStep(live[at]), append(slices.Clip(path), element)
			if gone[fieldHash(text)] {
				l.subtrees.Insert(path)
			} else {
				l.addListed(gone, text, path, inner, live[at])
			}
		}
	}
}
