package simpleschema

import "slices"

// Word is a name of the language, with one sentence that explains it.
type Word struct{ Name, Doc string }

var typeWords = []Word{
	{"string", "A text."},
	{"integer", "A whole number."},
	{"float", "A number that may have a fraction."},
	{"boolean", "Either true or false."},
	{"object", "A mapping whose fields are not checked."},
	{"quantity", "An amount as Kubernetes writes it, such as 500m or 1Gi."},
	{"duration", "A length of time, such as 90s, 1h30m or 7d."},
	{"timestamp", "A moment as RFC 3339 writes it, such as 2030-01-01T00:00:00Z."},
	{"intOrString", "A whole number or a text, such as a port's number or name."},
}

var markerWords = []Word{
	{"required", "With true, an instance must set the field."},
	{"default", "The value of the field when an instance does not set it."},
	{"description", "What kubectl explain and editors say about the field."},
	{"minimum", "The smallest number that is allowed."},
	{"maximum", "The largest number that is allowed."},
	{"enum", "The values that are allowed, with commas between them."},
	{"pattern", "An RE2 expression that the text must match."},
	{"minLength", "The fewest characters that are allowed."},
	{"maxLength", "The most characters that are allowed."},
	{"minItems", "The fewest items that the list may have."},
	{"maxItems", "The most items that the list may have."},
	{"immutable", "With true, the value cannot change once it is set."},
	{"validation", "A CEL rule that must hold, in which self is the field's value."},
	{"uniqueItems", "With true, no two items of the list may be equal."},
	{"listType", "How server-side apply merges the list: atomic, set or map."},
	{"listMapKey", "A field that tells the items of a list of type map apart."},
	{"message", "What a refusal by the rule before it says."},
	{"deprecated", "Says that the field should no longer be used, and what to use instead."},
	{"sensitive", "With true, the value is masked like a Secret's."},
}

var builtinNames, markerKeys = namesOf(typeWords), namesOf(markerWords)

func namesOf(words []Word) []string {
	names := make([]string, len(words))
	for i, word := range words {
		names[i] = word.Name
	}
	return names
}

// Types returns the built-in types.
func Types() []Word { return slices.Clone(typeWords) }

// Markers returns all markers.
func Markers() []Word { return slices.Clone(markerWords) }

// IsBasic reports whether a name always means a built-in type, whatever is declared under it.
func IsBasic(name string) bool { return scalars[name] != "" || name == "object" }
