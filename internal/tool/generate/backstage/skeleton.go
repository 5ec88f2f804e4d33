package backstage

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/weft/internal/tool/generate/outdir"
)

// skeleton writes the manifest's template. It keeps to what Nunjucks and its
// successor in Backstage, Nunjitsu, have in common.
//
// Every line of output starts with its line break, and every tag eats the
// space before it, so a tag leaves no trace in the manifest.
func skeleton(a api, fields []*field) []byte {
	var w skeletonWriter
	w.WriteString("{# " + outdir.Marker + " -#}\n")
	w.WriteString("{# Each value is written as JSON, so it stays text. YAML needs a few more characters escaped. -#}\n")
	w.WriteString("{% macro json(value) %}${{ value | dump" + moreEscapes() + " }}{% endmacro -%}\n")
	w.WriteString(`{% set nothing = [undefined, "null", '""'] -%}` + "\n")
	w.WriteString(`{% set empty = [undefined, "null", '""', "[]", "{}"] -%}` + "\n")
	w.WriteString("apiVersion: " + yamlText(a.apiVersion()))
	w.line(0, "kind: "+yamlText(a.Kind))
	w.line(0, "metadata:")
	w.line(1, "name: ${{ json(values.name) }}")
	if a.namespaced {
		w.line(1, "namespace: ${{ json(values.namespace) }}")
	}
	for _, f := range fields {
		w.field(f, "values.fields", 0)
	}
	w.WriteByte('\n')
	return []byte(w.String())
}

// moreEscapes returns filters for the characters that JSON leaves bare, but
// that YAML refuses or reads as line breaks.
func moreEscapes() string {
	chars := []rune{0x2028, 0x2029, 0xfeff, 0xfffe, 0xffff}
	for r := rune(0x7f); r <= 0x9f; r++ {
		chars = append(chars, r)
	}
	var filters strings.Builder
	for row := range slices.Chunk(chars, 4) {
		filters.WriteString("\n ")
		for _, r := range row {
			fmt.Fprintf(&filters, ` | replace(r/\u%04x/g, "\\u%04[1]x")`, r)
		}
	}
	return filters.String()
}

type skeletonWriter struct {
	strings.Builder
	variables int
}

func (w *skeletonWriter) line(depth int, text string) {
	w.WriteString("\n" + strings.Repeat("  ", depth) + text)
}

func (w *skeletonWriter) tag(depth int, format string, args ...any) {
	w.line(depth, "{%- "+fmt.Sprintf(format, args...)+" %}")
}

func (w *skeletonWriter) variable(prefix string) string {
	w.variables++
	return prefix + strconv.Itoa(w.variables)
}

// field writes the member f of the object parent, unless it is optional and empty.
func (w *skeletonWriter) field(f *field, parent string, depth int) {
	value, key := memberOf(parent, f.name), keyOf(f.name)
	blank, composite := blankOf(f)
	switch {
	case composite:
		w.composite(f, key, value, depth)
		return
	case isAlwaysWritten(f):
		w.line(depth, fmt.Sprintf("%s: ${{ json(%s or %s) }}", key, value, blank))
		return
	case f.mustBeGiven():
		w.tag(depth, "if %s | dump", value)
	case hasContentByDefault(f):
		w.tag(depth, "if (%s | dump) not in nothing", value)
	default:
		w.tag(depth, "if (%s | dump) not in empty", value)
	}
	w.line(depth, fmt.Sprintf("%s: ${{ json(%s) }}", key, value))
	w.tag(depth, "endif")
}

// composite writes a list or an object line by line. Whether an object is empty
// shows only once its own empty fields are left out.
func (w *skeletonWriter) composite(f *field, key, value string, depth int) {
	blank, _ := blankOf(f)
	body := w.body(f, value, depth+1)
	if !f.mustBeGiven() && slices.ContainsFunc(f.fields, isAlwaysWritten) {
		untouched := w.variable("untouched")
		w.tag(depth, "set %s", untouched)
		w.blanks(f, depth+1)
		w.tag(depth, "endset")
		w.tag(depth, "if %s != %s", body, untouched)
	} else {
		w.tag(depth, "if %s", body)
	}
	w.line(depth, fmt.Sprintf("%s:${{ %s }}", key, body))
	switch {
	case f.mustBeGiven():
		w.tag(depth, "else")
		w.line(depth, key+": "+blank)
	case hasContentByDefault(f):
		w.tag(depth, "elif (%s | dump) == %q", value, blank)
		w.line(depth, key+": "+blank)
	}
	w.tag(depth, "endif")
}

// isAlwaysWritten is true for a required list or object.
func isAlwaysWritten(f *field) bool {
	blank, _ := blankOf(f)
	return f.mustBeGiven() && blank != ""
}

// blanks writes what the object f comes to when nothing in it is filled.
func (w *skeletonWriter) blanks(f *field, depth int) {
	for _, child := range f.fields {
		switch blank, _ := blankOf(child); {
		case !isAlwaysWritten(child):
		case slices.ContainsFunc(child.fields, isAlwaysWritten):
			w.line(depth, keyOf(child.name)+":")
			w.blanks(child, depth+1)
		default:
			w.line(depth, keyOf(child.name)+": "+blank)
		}
	}
}

// blankOf returns the empty value of a list or an object, and whether the
// skeleton goes into it, rather than writing it whole on one line.
func blankOf(f *field) (blank string, composite bool) {
	switch f.schema.Type {
	case "array":
		return "[]", f.element != nil
	case "object":
		return "{}", f.element != nil || len(f.fields) > 0
	default:
		return "", false
	}
}

// hasContentByDefault is true for a list or map that a person can only have
// emptied on purpose. Leaving it out would bring its default back.
func hasContentByDefault(f *field) bool {
	blank, _ := blankOf(f)
	return blank != "" && len(f.fields) == 0 && f.prefilled && string(f.schema.Default.Raw) != blank
}

// body captures the lines of a list or an object in a variable, and returns its name.
func (w *skeletonWriter) body(f *field, value string, depth int) string {
	body := w.variable("lines")
	w.tag(depth-1, "set %s", body)
	switch {
	case f.element == nil:
		w.members(f, value, depth)
	case f.schema.Type == "array":
		item := w.variable("item")
		w.tag(depth, "for %s in %s or []", item, value)
		w.element(f.element, "-", item, depth)
		w.tag(depth, "endfor")
	default:
		key, item := w.variable("key"), w.variable("item")
		w.tag(depth, "for %s, %s in %s or {}", key, item, value)
		w.element(f.element, "${{ json("+key+") }}:", item, depth)
		w.tag(depth, "endfor")
	}
	w.tag(depth-1, "endset")
	return body
}

// members writes an object's fields, and then any others that it may have.
func (w *skeletonWriter) members(f *field, value string, depth int) {
	var known []string
	for _, child := range f.fields {
		w.field(child, value, depth)
		known = append(known, nunjucksText(child.name))
	}
	if isOpen(f.schema) {
		key, item := w.variable("key"), w.variable("item")
		w.tag(depth, "for %s, %s in %s or {}", key, item, value)
		w.tag(depth, "if %s not in [%s]", key, strings.Join(known, ", "))
		w.line(depth, fmt.Sprintf("${{ json(%s) }}: ${{ json(%s) }}", key, item))
		w.tag(depth, "endif")
		w.tag(depth, "endfor")
	}
}

// element writes an item of a list or a value of a map, which stays even if it is empty.
func (w *skeletonWriter) element(f *field, lead, value string, depth int) {
	blank, composite := blankOf(f)
	if !composite {
		w.line(depth, fmt.Sprintf("%s ${{ json(%s) }}", lead, value))
		return
	}
	body := w.body(f, value, depth+1)
	if lead == "-" {
		w.line(depth, fmt.Sprintf("- ${{ (%s | trim) or %q }}", body, blank))
	} else {
		w.line(depth, fmt.Sprintf("%s${{ %s or %q }}", lead, body, " "+blank))
	}
}

var (
	identifier = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]*$`)
	// templateWords are not read as names after a dot.
	templateWords = []string{"true", "false", "null", "none"}
)

func memberOf(parent, name string) string {
	if identifier.MatchString(name) && !slices.Contains(templateWords, name) {
		return parent + "." + name
	}
	return parent + "[" + nunjucksText(name) + "]"
}

// keyOf spells a field's name so that neither the template nor YAML reads anything into it.
func keyOf(name string) string {
	if isPlain(name) && identifier.MatchString(name) {
		return name
	}
	return "${{ json(" + nunjucksText(name) + ") }}"
}

func nunjucksText(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(text) + `"`
}

// yamlText spells a name that holds nothing but letters, digits and punctuation.
func yamlText(name string) string {
	if isPlain(name) {
		return name
	}
	return strconv.Quote(name)
}
