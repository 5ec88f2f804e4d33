package delta

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLines(t *testing.T) {
	clean := strings.NewReplacer("secret-1", "***", "secret-2", "***").Replace
	for name, c := range map[string]struct {
		before, after any
		want          []string
	}{
		"a number is told from its text":          {1, "1", []string{`~ f: 1 -> "1"`}},
		"a new field":                             {nil, "<a>", []string{`+ f: "<a>"`}},
		"a longer list shows only what is new":    {[]any{"a", "b"}, []any{"a", "a", "b"}, []string{"~ f:", `    + "a"`}},
		"a longer list shows a new order too":     {[]any{"a", "b"}, []any{"b", "a", "c"}, []string{"~ f:", `    + "b"`, `    - "b"`, `    + "c"`}},
		"a text shows only the lines that vary":   {"a\nb\nc", "a\nsecret-1\nc", []string{"~ f:", "    - b", "    + ***"}},
		"a change that masking hides still shows": {"a\nsecret-1", "a\nsecret-2", []string{"~ f:", "    ~ [redacted]"}},
		"a no-break space is told from a space":   {"a b", "a\u00a0b", []string{`~ f: "a b" -> "a\u00a0b"`}},
		"so is one line end from another":         {"a\nb", "a\r\nb", []string{"~ f:", "    - a", `    + a\r`}},
	} {
		t.Run(name, func(t *testing.T) {
			differences, err := Between(map[string]any{"f": c.before}, map[string]any{"f": c.after})
			require.NoError(t, err)
			require.Len(t, differences, 1)
			assert.Equal(t, c.want, Lines(differences[0], clean))
		})
	}
}
