package redact_test

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/internal/engine/redact"
)

func secret(value string) map[string]any {
	return map[string]any{"data": map[string]any{"key": base64.StdEncoding.EncodeToString([]byte(value))}}
}

func TestClean(t *testing.T) {
	for name, c := range map[string]struct {
		values        []string
		message, want string
	}{
		"raw, each time":                 {[]string{"hunter2hunter"}, "a hunter2hunter b xhunter2hunterx", "a [redacted] b x[redacted]x"},
		"in base64, padded or not":       {[]string{"hunter2"}, "aHVudGVyMg== or aHVudGVyMg", "[redacted] or [redacted]"},
		"in the base64 of URLs":          {[]string{"???>>>???"}, "got Pz8_Pj4-Pz8_", "got [redacted]"},
		"as Go quotes it":                {[]string{"pa\"ss\x01word"}, `got "pa\"ss\x01word"`, `got "[redacted]"`},
		"as JSON quotes it":              {[]string{"pass<word>"}, `got "pass\u003cword\u003e"`, `got "[redacted]"`},
		"without the newline of a file":  {[]string{"abc\n"}, "got abc.", "got [redacted]."},
		"one line of a key":              {[]string{"-----\nMIIEvQIBADAN\n-----"}, "bad line MIIEvQIBADAN", "bad line [redacted]"},
		"values that overlap":            {[]string{"abcdefgh", "efghijkl"}, "<abcdefghijkl>", "<[redacted]>"},
		"a value that overlaps itself":   {[]string{"abababab"}, "<ababababab>", "<[redacted]>"},
		"a short one only as a word":     {[]string{"on"}, "condition is on", "condition is [redacted]"},
		"never inside a mask":            {[]string{"password", "redacted"}, "password", "[redacted]"},
		"an empty or blank one not ever": {[]string{"", " "}, "a - b", "a - b"},
	} {
		t.Run(name, func(t *testing.T) {
			var redactor redact.Redactor
			for _, value := range c.values {
				redactor.Add(secret(value))
			}
			assert.Equal(t, c.want, redactor.Clean(c.message))
		})
	}
}

func TestCleanLearnsBetweenMessages(t *testing.T) {
	const message = "checkout: hunter2"
	var redactor redact.Redactor
	redactor.Add(map[string]any{"data": "no map"})
	redactor.Add(secret("checkout"))
	assert.Equal(t, "[redacted]: hunter2", redactor.Clean(message))
	redactor.Add(secret("hunter2"))
	assert.Equal(t, "[redacted]: [redacted]", redactor.Clean(message))
	redactor.Allow("checkout")
	assert.Equal(t, "checkout: [redacted]", redactor.Clean(message))
}

func TestQuotedValues(t *testing.T) {
	for message, want := range map[string]string{
		`a: Invalid value: "HUN\"TER": too long`:               `a: Invalid value: [redacted]: too long`,
		`a: Invalid value: -1234: too low`:                     `a: Invalid value: [redacted]: too low`,
		`a: Invalid value: []string{"hun", "ter"}: too many`:   `a: Invalid value: [redacted]: too many`,
		`a: Invalid value: {"b":["hunter"]}: is wrong`:         `a: Invalid value: [redacted]: is wrong`,
		`a: Duplicate value: "hunter"; b: Not found: "hunter"`: `a: Duplicate value: [redacted]; b: Not found: [redacted]`,
		`a: Required value`:                                    `a: Required value`,
	} {
		assert.Equal(t, want, redact.QuotedValues(message))
	}
}

// The server says this when a value does not fit a built-in kind, or its Go type.
func TestQuotedValuesOfDecoders(t *testing.T) {
	for _, message := range []string{
		`failed to create typed patch object: .spec.replicas: expected numeric (int or float), got &value.valueUnstructured{Value:"HUNTER"}`,
		`failed to create typed patch object: .spec.paused: expected boolean, got &{HUNTER}`,
		`parsing time "HUNTER" as "2006-01-02T15:04:05Z07:00": cannot parse "HUNTER" as "2006"`,
		`strconv.ParseInt: parsing "HUNTER": invalid syntax`,
	} {
		assert.NotContains(t, redact.QuotedValues(message), "HUNTER")
	}
}
