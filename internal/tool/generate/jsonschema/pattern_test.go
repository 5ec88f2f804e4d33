package jsonschema

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed asks for others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestPortablePattern(t *testing.T) {
	for name, c := range map[string]struct{ pattern, want string }{
		"common syntax stays as written": {`^[a-z]([-a-z0-9]{0,61}\w)?(?:\.\d+)*$`, `^[a-z]([-a-z0-9]{0,61}\w)?(?:\.\d+)*$`},
		"a needless escape":              {`^a\_b\-c$`, `^a_b-c$`},
		"a flag":                         {`(?i)^no$`, `^[Nn][Oo]$`},
		"a POSIX class":                  {`[[:alpha:]]+`, `[A-Za-z]+`},
		"a negated one":                  {`[^[:digit:]]`, `[^0-9]`},
		"a hyphen after a class":         {`[\d-_]`, `[\-0-9_]`},
		"the ends of the text":           {`\Aa|b\z`, `(?:^a|b$)`},
		"a named group":                  {`(?P<pair>ab){2,}`, `(?:ab){2,}`},
		"a bare brace":                   {`a{b}`, `a\{b\}`},
		"multi-line mode has none":       {`(?m)^a$`, ``},
		"nor has a broken pattern":       {`(`, ``},
	} {
		assert.Equal(t, c.want, portablePattern(c.pattern), name)
	}
}

func TestPortablePatternKeepsTheMeaning(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Fields(`a B - \_ \] . (?i) (?s) (a|B-) (?P<n>aB) | * + ? {2} {1,2} ^ \z \b [[:upper:]] [^a-] [\w-.] [\^-] \S \x00`))
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("aAbB-_].^\n\x00é")), 0, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "pattern"), "")
		original, err := regexp.Compile(pattern)
		if err != nil {
			t.Skip("not a pattern")
		}
		portable := regexp.MustCompile(portablePattern(pattern))
		for _, text := range rapid.SliceOfN(texts, 30, 30).Draw(t, "texts") {
			require.Equal(t, original.MatchString(text), portable.MatchString(text), "%s as %s on %q", original, portable, text)
		}
	})
}
