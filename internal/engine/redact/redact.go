// Package redact keeps the values of Secrets out of messages.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Mask stands where a value was.
const Mask = "[redacted]"

// A value shorter than this is masked only as a word of its own, or a Secret
// that holds "1" or "on" would make every message unreadable.
const shortValue = 8

// Redactor masks the values of the Secrets that it has been shown. The zero
// value is ready, and it is safe for concurrent use.
type Redactor struct {
	mu      sync.Mutex
	secrets []map[string]any
	public  []string
	forms   []string
}

// Add shows the Redactor a Secret. The work is put off until there is a message.
func (r *Redactor) Add(secret map[string]any) {
	data, _ := secret["data"].(map[string]any)
	if len(data) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secrets, r.forms = append(r.secrets, data), nil
}

// Hide shows the Redactor a value that was computed from a Secret.
func (r *Redactor) Hide(value string) {
	r.Add(map[string]any{"data": map[string]any{"": base64.StdEncoding.EncodeToString([]byte(value))}})
}

// Allow names words that stand beside every message anyway, such as the
// instance's name. Masking them would only tell that a Secret holds them.
func (r *Redactor) Allow(words ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.public, r.forms = append(r.public, words...), nil
}

// Clean returns a message without any of the values: raw, quoted or in base64.
func (r *Redactor) Clean(message string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if message == "" || len(r.secrets) == 0 {
		return message
	}
	if r.forms == nil {
		r.forms = r.allForms()
	}
	// Marking first lets values overlap, and keeps one from matching inside a mask.
	hidden := make([]bool, len(message))
	for _, form := range r.forms {
		for from := 0; ; from++ {
			at := strings.Index(message[from:], form)
			if at < 0 {
				break
			}
			from += at
			if end := from + len(form); len(form) >= shortValue || !isWordByte(message, from-1) && !isWordByte(message, end) {
				for n := from; n < end; n++ {
					hidden[n] = true
				}
				from = max(from, end-shortValue)
			}
		}
	}
	var clean strings.Builder
	for n := range len(message) {
		if !hidden[n] {
			clean.WriteByte(message[n])
		} else if n == 0 || !hidden[n-1] {
			clean.WriteString(Mask)
		}
	}
	return clean.String()
}

func isWordByte(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

func (r *Redactor) allForms() []string {
	forms := []string{}
	for _, data := range r.secrets {
		for _, value := range data {
			encoded, _ := value.(string)
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			raw := string(decoded)
			quoted := strconv.Quote(raw)
			escaped, _ := json.Marshal(raw) // a string always can be
			forms = append(forms, encoded, strings.TrimRight(encoded, "="), base64.RawURLEncoding.EncodeToString(decoded),
				raw, strings.TrimSpace(raw), quoted[1:len(quoted)-1], string(escaped[1:len(escaped)-1]))
			for line := range strings.Lines(raw) {
				if line = strings.TrimSpace(line); len(line) >= shortValue {
					forms = append(forms, line)
				}
			}
		}
	}
	slices.Sort(forms)
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool {
		return strings.TrimSpace(form) == "" || slices.Contains(r.public, form)
	})
}

// How the API server quotes the value that it refuses.
var quotedValue = regexp.MustCompile(`((?i:(?:value|not found): ?|\b(?:got|pars(?:e|ing)(?: time)?):? ))(?:"(?:[^"\\]|\\.)*"|-?[0-9][0-9.e+]*|[\w.*&\[\]]*[{\[].*[}\]])`)

// QuotedValues masks every value that the API server quotes in a refusal. It is
// for objects made from a Secret, whose values may have been cut or re-encoded.
func QuotedValues(message string) string {
	return quotedValue.ReplaceAllString(message, "${1}"+Mask)
}
