package simpleschema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// mistake is a diagnostic that lacks its path.
type mistake struct {
	message, hint string
	// word is a misspelt name, and meant the one that it should probably be.
	word, meant string
}

func mistakef(hint, format string, args ...any) *mistake {
	return &mistake{message: fmt.Sprintf(format, args...), hint: hint}
}

// marker is one key=value.
type marker struct {
	key, value string
	// extra has the words that follow the first of an unquoted value, which value includes.
	extra []string
}

var (
	keyPattern = regexp.MustCompile(`^([A-Za-z_][\w-]*)(\s*)=`)
	unescape   = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// cutKey splits "key=" off text. A word before " =" or "==" may be part of a
// text, so there only a known key counts.
func cutKey(text string) (key, rest string, ok bool) {
	match := keyPattern.FindStringSubmatch(text)
	if match == nil {
		return "", text, false
	}
	key, rest = match[1], text[len(match[0]):]
	return key, rest, slices.Contains(markerKeys, key) || match[2] == "" && !strings.HasPrefix(rest, "=")
}

// scanMarkers returns the markers up to the first that cannot be read.
func scanMarkers(text string) ([]marker, *mistake) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, mistakef("remove the |, or add a marker such as required=true", "nothing follows the |")
	}
	var markers []marker
	for text != "" {
		key, rest, ok := cutKey(text)
		if !ok {
			return markers, notAMarker(strings.Fields(text)[0])
		}
		next, rest, err := scanValue(rest)
		if err != nil {
			return markers, err
		}
		next.key, text = key, rest
		markers = append(markers, next)
	}
	return markers, nil
}

func notAMarker(word string) *mistake {
	switch {
	case strings.HasPrefix(word, "|"):
		return mistakef("separate markers with spaces", "a declaration has only one |")
	case isFlag(word):
		return mistakef("write "+word+"=true", "marker %s has no value", word)
	}
	return mistakef("markers are written key=value, and separated by spaces", "%.80q is not a marker", word)
}

func isFlag(word string) bool {
	return word == "required" || word == "immutable" || word == "uniqueItems" || word == "sensitive"
}

// scanValue reads from just after "=" to the next marker.
func scanValue(text string) (m marker, rest string, err *mistake) {
	start := skipSpace(text)
	if _, _, isKey := cutKey(start); isKey && start != text {
		return m, start, nil
	}
	end, err := wordEnd(start)
	if err != nil {
		return m, "", err
	}
	if word := start[:end]; len(word) > 1 && word[0] == '"' && word[end-1] == '"' {
		return marker{value: unescape.Replace(word[1 : end-1])}, skipSpace(start[end:]), nil
	}
	for {
		rest = skipSpace(start[end:])
		if _, _, isKey := cutKey(rest); isKey || rest == "" || rest[0] == '|' && !strings.HasPrefix(rest, "||") {
			m.value = start[:end]
			return m, rest, nil
		}
		length, err := wordEnd(rest)
		if err != nil {
			return m, "", err
		}
		m.extra = append(m.extra, rest[:length])
		end = len(start) - len(rest) + length
	}
}

func skipSpace(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

// wordEnd finds the first space outside double quotes and brackets.
func wordEnd(text string) (int, *mistake) {
	depth, quoted, escaped := 0, false, false
	for i, r := range text {
		switch {
		case escaped:
			escaped = false
		case quoted && r == '\\':
			escaped = true
		case r == '"':
			quoted = !quoted
		case quoted:
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			if depth--; depth < 0 {
				return 0, mistakef("put the value in double quotes", "%q closes nothing", r)
			}
		case depth == 0 && unicode.IsSpace(r):
			return i, nil
		}
	}
	if quoted {
		return 0, mistakef(`close it, or write \" inside a quoted value; YAML cuts an unquoted line at " #"`, "a double quote is not closed")
	}
	if depth > 0 {
		return 0, mistakef("close it, or put the value in double quotes", "a bracket is not closed")
	}
	return len(text), nil
}
