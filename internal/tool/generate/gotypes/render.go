package gotypes

import (
	"bytes"
	"embed"
	"fmt"
	"go/format"
	"go/scanner"
	"go/token"
	"strconv"
	"strings"
	"text/template"
	"unicode"

	"example.com/weft/internal/tool/generate/outdir"
)

//go:embed templates
var templates embed.FS

// imports are all that generated code may use, in gofmt's order. An empty one parts the groups.
var imports = []struct{ name, spec string }{
	{"json", `"encoding/json"`},
	{"maps", `"maps"`},
	{"slices", `"slices"`},
	{},
	{"resource", `"k8s.io/apimachinery/pkg/api/resource"`},
	{"metav1", `metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"`},
	{"runtime", `"k8s.io/apimachinery/pkg/runtime"`},
	{"schema", `"k8s.io/apimachinery/pkg/runtime/schema"`},
	{"intstr", `"k8s.io/apimachinery/pkg/util/intstr"`},
	{"utiljson", `utiljson "k8s.io/apimachinery/pkg/util/json"`},
}

// render always writes the same files, so that a later run leaves none stale.
func (m *model) render() (outdir.Files, error) {
	all, err := template.New("").Funcs(template.FuncMap{
		"comment": comment,
		"quote":   strconv.Quote,
		"copy":    copyOf,
	}).ParseFS(templates, "templates/*")
	if err != nil {
		return nil, err
	}
	files := outdir.Files{}
	for _, name := range []string{"types.go", "deepcopy.go", "register.go"} {
		var body, file bytes.Buffer
		if err := all.ExecuteTemplate(&body, name+".tmpl", m); err != nil {
			return nil, err
		}
		fmt.Fprintf(&file, "// %s\n\n", outdir.Marker)
		if name == "register.go" {
			fmt.Fprintln(&file, comment(fmt.Sprintf("Package %s holds Go types for %s/%s.", m.Package, m.Group, m.Version)))
		}
		fmt.Fprintf(&file, "package %s\n\nimport (\n%s)\n%s", m.Package, importsOf(body.Bytes()), body.Bytes())
		if files[name], err = gofmt(file.Bytes()); err != nil {
			return nil, fmt.Errorf("formatting %s: %w", name, err)
		}
	}
	return files, nil
}

// gofmt formats until nothing changes, as one pass over a doc comment's lists
// and indented lines may leave work for the next.
func gofmt(source []byte) ([]byte, error) {
	for range 5 {
		formatted, err := format.Source(source)
		if err != nil || bytes.Equal(formatted, source) {
			return formatted, err
		}
		source = formatted
	}
	return source, nil
}

// importsOf lists the packages that code names outside its comments and strings.
func importsOf(code []byte) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(code)), code, nil, 0)
	used := map[string]bool{"": true}
	for _, tok, text := s.Scan(); tok != token.EOF; _, tok, text = s.Scan() {
		if tok == token.IDENT {
			used[text] = true
		}
	}
	var list strings.Builder
	for _, imp := range imports {
		if used[imp.name] {
			list.WriteString(imp.spec + "\n")
		}
	}
	return list.String()
}

// comment makes line comments of any text, such that no tool takes it for a directive.
func comment(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		// gofmt would hoist "+build" into a build constraint, and generators obey other markers.
		if rest := strings.TrimSpace(line); strings.HasPrefix(rest, "+") && !strings.HasPrefix(rest, "+ ") {
			line = `\` + rest
		}
		lines[i] = strings.TrimRightFunc("// "+line, unicode.IsSpace)
	}
	return strings.Join(lines, "\n")
}

// copyOf returns an expression for a deep copy of value, which has type t.
func copyOf(t goType, value string) string {
	switch {
	case t.shape == plain:
		return value
	case t.shape == object:
		return "*" + value + ".DeepCopy()"
	case t.shape == quantity, t.shape == pointer && t.elem.shape == object:
		return value + ".DeepCopy()"
	case t.elem.shape == plain:
		shallow := map[shape]string{pointer: "clonePointer", slice: "slices.Clone", mapping: "maps.Clone"}
		return fmt.Sprintf("%s(%s)", shallow[t.shape], value)
	default:
		deep := map[shape]string{pointer: "deepCopyPointer", slice: "deepCopySlice", mapping: "deepCopyMap"}
		return fmt.Sprintf("%s(%s, func(v %s) %[3]s { return %s })", deep[t.shape], value, t.elem, copyOf(*t.elem, "v"))
	}
}

// Tag is the field's struct tag. Unlike omitempty, omitzero keeps an empty list or map.
func (f field) Tag() string {
	option := ""
	switch {
	case f.Optional && f.Type.shape == pointer:
		option = ",omitempty"
	case f.Optional:
		option = ",omitzero"
	}
	return "`json:\"" + f.Key + option + "\"`"
}

// Shared says whether assignment would leave two copies sharing the field's memory.
func (f field) Shared() bool { return f.Type.shape != plain }

// HasExtra says whether any struct needs the functions for extraField.
func (m *model) HasExtra() bool {
	for _, t := range m.Structs {
		if t.ExtraDoc != "" {
			return true
		}
	}
	return false
}
