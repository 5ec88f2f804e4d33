package conversion

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/api/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// AnnotationPrefix starts the annotations of an instance that hold remainders.
// Each field has its own, because server-side apply keeps or removes an annotation whole.
const AnnotationPrefix = "conversion.weft.kro.run/"

// The API server fails a whole list if the annotations of one converted object pass these limits.
const (
	maxAnnotationBytes = validation.TotalAnnotationSizeLimitB
	maxKeyLength       = 63
	// maxVersionLength leaves room in a key for a digest of the path.
	maxVersionLength = 32
)

var annotationsPath = path{"metadata", "annotations"}

func annotations(object map[string]any) map[string]any {
	found, _ := get(object, annotationsPath).(map[string]any)
	return found
}

// belongsTo reports whether an annotation holds something of a version's spec.
func belongsTo(key, version string) bool {
	rest, ours := strings.CutPrefix(key, AnnotationPrefix)
	rest, same := strings.CutPrefix(rest, version)
	return ours && same && strings.HasPrefix(rest, ".")
}

// incompleteKey marks an object whose remainders for a version did not all fit.
func incompleteKey(version string) string { return AnnotationPrefix + version + ".-incomplete" }

func (r remainder) key(version string) string {
	name := version + "." + strings.Join(r.Path, ".")
	if r.Value == nil {
		name += "-unset"
	}
	odd := func(c rune) bool { return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	if len(name) > maxKeyLength || len(r.Path) == 0 || slices.ContainsFunc(r.Path, func(step string) bool { return step == "" || strings.ContainsFunc(step, odd) }) {
		name = version + ".field-" + digest(encode(r.Path)+name)
	}
	return AnnotationPrefix + name
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func encode(value any) string {
	data, _ := json.Marshal(value) // All values here came from JSON.
	return string(data)
}

// remaindersOf returns what an object keeps for a version, in a stable order.
func remaindersOf(object map[string]any, version string) []remainder {
	var found []remainder
	for key, value := range annotations(object) {
		var r remainder
		if text, _ := value.(string); belongsTo(key, version) && utiljson.Unmarshal([]byte(text), &r) == nil {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b remainder) int { return slices.Compare(a.Path, b.Path) })
	return found
}

// withRemainders annotates an object. If there is no room for all, it leaves out the largest, and says so.
func withRemainders(object map[string]any, version string, remainders []remainder, digest string) map[string]any {
	if len(remainders) == 0 {
		return object
	}
	all, room := map[string]any{}, maxAnnotationBytes
	add := func(key string, value any) bool {
		text, _ := value.(string)
		if len(key)+len(text) > room {
			return false
		}
		all[key], room = value, room-len(key)-len(text)
		return true
	}
	for key, value := range annotations(object) {
		add(key, value)
	}
	// The mark claims its room first, and is taken back if it is not needed.
	complete := add(incompleteKey(version), digest)
	entries := make([][2]string, len(remainders))
	for i, r := range remainders {
		entries[i] = [2]string{r.key(version), encode(r)}
	}
	slices.SortStableFunc(entries, func(a, b [2]string) int { return cmp.Compare(len(a[1]), len(b[1])) })
	for _, entry := range entries {
		complete = complete && add(entry[0], entry[1])
	}
	if complete {
		delete(all, incompleteKey(version))
	}
	return put(object, annotationsPath, all).(map[string]any)
}

// WithoutRemainders returns an object without the annotations that conversion has added.
func WithoutRemainders(object map[string]any) map[string]any {
	return withoutAnnotations(object, func(key string) bool { return strings.HasPrefix(key, AnnotationPrefix) })
}

// withoutAnnotations returns the object itself if it has none of them.
func withoutAnnotations(object map[string]any, unwanted func(key string) bool) map[string]any {
	for key := range annotations(object) {
		if unwanted(key) {
			rest := maps.Clone(annotations(object))
			maps.DeleteFunc(rest, func(key string, _ any) bool { return unwanted(key) })
			if len(rest) == 0 {
				return put(object, annotationsPath, nil).(map[string]any)
			}
			return put(object, annotationsPath, rest).(map[string]any)
		}
	}
	return object
}
