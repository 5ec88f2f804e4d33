package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"example.com/weft/internal/source/diagnostic"
)

const (
	quoteExpression = "put the whole value in quotes, or in a block that starts with >-"
	saveAsUTF8      = "save the file as UTF-8"
	noBreakSpace    = "a no-break space (U+00A0) stands where YAML needs a space"
	replaceSpace    = "replace it; text copied from a web page often has them"

	// beforeValue matches a line's indentation, dashes and key.
	beforeValue = `^ *(?:- +)*(?:(?:[\w./-]+|"[^"]*"): +)?`
	afterKey    = `^ *(?:- +)*(?:[\w./-]+|"[^"]*"): +`
)

// lineMistakes are the usual ways in which one line breaks YAML. The group in each pattern marks the place.
var lineMistakes = []struct {
	pattern             *regexp.Regexp
	code, message, hint string
}{
	{regexp.MustCompile(`([\x00-\x08\x0b-\x1f\x7f])`), "encoding", "a control character is not allowed", "remove it, and " + saveAsUTF8},
	{regexp.MustCompile(`^ *(\t)`), "tab", "a tab in the indentation", "YAML indents with spaces only; replace the tab"},
	{regexp.MustCompile(`^ *(?:-|[\w./-]+:)?(\x{a0})`), "encoding", noBreakSpace, replaceSpace},
	{regexp.MustCompile("^(```)"), "syntax", "a Markdown code fence is not YAML", "remove the lines that start with ```"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "syntax", "neither JSON nor YAML has comments that start with /", "remove the comment"},
	{regexp.MustCompile(beforeValue + `(\{\{)`), "syntax", "{{ starts a Go template, which is not YAML", "render the template first, or put the value in quotes"},
	{regexp.MustCompile(beforeValue + `("(?:[^"\\]|\\.)*"[^\s:,\]}].*"|'[^']*'[^\s:,\]}'].*')`), "syntax", "the quoted value has the same quotes inside",
		"use the other kind of quotes around it, or a block that starts with >-"},
	{regexp.MustCompile(beforeValue + `[{\[](?:[^"']|"(?:[^"\\]|\\.)*"|'[^']*')*?(\$[{<])`), "unquoted-expression", "this unquoted expression breaks the YAML", quoteExpression},
	{regexp.MustCompile(beforeValue + `[^"'#$]*(\$[{<])(?:.*:(?: |$)|[^}>]*$)`), "unquoted-expression", "this unquoted expression breaks the YAML", quoteExpression},
	{regexp.MustCompile(beforeValue + `(\[\])\S`), "syntax", "YAML reads an unquoted [] as an empty list", `put the whole value in quotes, as in "[]string"`},
	{regexp.MustCompile(afterKey + `[^"'{\[#][^#]*?(: )`), "syntax", `": " is not allowed in an unquoted value`, "put the whole value in quotes"},
}

var (
	errorStart = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	// openExpression matches an unquoted expression that goes on below its line.
	openExpression = regexp.MustCompile(`(?m)` + beforeValue + `(\$\{)[^}]*\z`)
)

// explain turns a parser's complaint into a place, a cause and a remedy.
// inValues says that the YAML is well formed, but cannot be converted to JSON.
func (c *Chunk) explain(err error, inValues bool) diagnostic.Diagnostic {
	if jsonStart.MatchString(c.text) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(c.text), new(json.RawMessage))); ok {
			return c.file.problem(c.start+max(int(syntax.Offset)-1, 0), "syntax", "invalid JSON: "+syntax.Error(), "")
		}
	}
	text, _, _ := strings.Cut(err.Error(), "\n")
	match := errorStart.FindStringSubmatch(text)
	message := text[len(match[0]):]
	reported, _ := strconv.Atoi(match[1])

	// The parser names the line where a block began, the line before, or none at
	// all. The line at fault ends the shortest start of the chunk that fails in the same way.
	lines := lineOffsets(strings.TrimSuffix(c.text, "\n")+"\n", "\n")
	line := sort.Search(len(lines)-2, func(i int) bool { return i >= reported-2 && c.failsWith(message, lines[i+1], inValues) })
	if found := openExpression.FindStringSubmatchIndex(c.text[:lines[line]]); found != nil && !strings.Contains(message, "tab") {
		return c.file.problem(c.start+found[2], "unquoted-expression", "this unquoted expression breaks the YAML", quoteExpression)
	}
	for i := line; i >= max(line-2, 0); i-- {
		for _, mistake := range lineMistakes {
			if found := mistake.pattern.FindStringSubmatchIndex(c.text[lines[i] : lines[i+1]-1]); found != nil {
				return c.file.problem(c.start+lines[i]+found[2], mistake.code, mistake.message, mistake.hint)
			}
		}
	}
	hint := "check the indentation and the quotes, here and just above"
	if strings.Contains(message, "unknown anchor") {
		hint = "define the anchor earlier in the same document, or put a value that starts with * in quotes"
	} else if strings.Contains(message, "unsupported") || strings.Contains(message, "invalid map key") {
		message, hint = "JSON has no such key or number", "put it in quotes"
	}
	start := len(c.text) - len(strings.TrimLeft(c.text[lines[line]:], " "))
	return c.file.problem(c.start+start, "syntax", "invalid YAML: "+message, hint)
}

func (c *Chunk) failsWith(message string, length int, inValues bool) bool {
	part := &Chunk{file: c.file, start: c.start, text: c.text[:length]}
	_, err := part.nodes()
	if inValues {
		_, err = yaml.YAMLToJSON([]byte(part.text))
	}
	return err != nil && strings.Contains(err.Error(), message)
}

// checkKeys adds the mistakes that YAML reads without complaint, and that show in a key.
func (f *file) checkKeys(n *node, isRoot bool, problems []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	seen := map[string]*node{}
	for i, key := range n.content {
		if len(problems) >= MaxProblems {
			break
		}
		// An alias leads back to a node that has been checked.
		if i == 0 && key.start >= n.start || i > 0 && key.start > n.content[i-1].start {
			problems = f.checkKeys(key, false, problems)
		}
		if n.kind != yamlv3.MappingNode || i%2 == 1 || key.kind != yamlv3.ScalarNode || key.isMerge() {
			continue
		}
		name := key.sent()
		switch first := seen[name]; {
		case key.style == 0 && (strings.HasPrefix(name, "\u00a0") || strings.HasPrefix(name, "-\u00a0")):
			problems = append(problems, f.problem(key.start, "encoding", noBreakSpace, replaceSpace))
		case len(n.content) == 2 && key.style == 0 && splitsExpression(name, n.content[1].value):
			problems = append(problems, f.problem(key.start, "unquoted-expression", `YAML splits this unquoted expression at ": "`, quoteExpression))
		case first == nil:
			seen[name] = key
		default:
			// kubectl takes the last of two keys, and working definitions rely on that. Losing a whole object that way is an error.
			problem := diagnostic.Diagnostic{
				Position: f.position(key), Warning: true, Code: CodeDuplicateKey,
				Message: fmt.Sprintf("duplicate key %q: it is already set on line %d", name, f.position(first).Line), Hint: "only the last counts; merge them, or remove one",
			}
			if isRoot && (name == "apiVersion" || name == "kind") {
				problem.Warning, problem.Hint = false, "if another object starts here, put a line with --- before it"
			}
			problems = append(problems, problem)
		}
	}
	return problems
}

// splitsExpression recognises "- ${a ? b : c}", which YAML reads as a key and a value.
func splitsExpression(key, value string) bool {
	brace := strings.Contains(key, "${") && strings.Count(key, "{") > strings.Count(key, "}") && strings.Contains(value, "}")
	angle := strings.Contains(key, "$<") && strings.Contains(key, " ? ") && !strings.HasSuffix(key, ">") && strings.Contains(value, ">")
	return brace || angle
}
