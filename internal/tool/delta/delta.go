// Package delta words the differences between two objects, a field at a time.
package delta

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"unicode"

	"github.com/pmezard/go-difflib/difflib"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/redact"
	"example.com/weft/internal/kube"
)

// Between compares two values as apply.Differences compares objects. Each must
// encode as a JSON object, whose top-level metadata and status are treated as a child's.
func Between(before, after map[string]any) ([]apply.Difference, error) {
	was, err := Object(before)
	if err != nil {
		return nil, err
	}
	now, err := Object(after)
	if err != nil {
		return nil, err
	}
	return apply.Differences(was, now)
}

// Object encodes fields as an object, with empty metadata if they have none.
func Object(fields map[string]any) (*kube.Object, error) {
	whole := map[string]any{"metadata": map[string]any{}}
	maps.Copy(whole, fields)
	return kube.Encode(whole)
}

// Masked words a difference without its values.
func Masked(d apply.Difference) string {
	switch {
	case d.Before == nil:
		return fmt.Sprintf("+ %s: %s", d.Path, redact.Mask)
	case d.After == nil:
		return fmt.Sprintf("- %s: %s", d.Path, redact.Mask)
	default:
		return fmt.Sprintf("~ %s: %s -> %[2]s", d.Path, redact.Mask)
	}
}

// Lines words a difference. Every value passes through clean before it is cut into lines.
func Lines(d apply.Difference, clean func(string) string) []string {
	lines := word(d, clean)
	for n := range lines {
		lines[n] = visible(lines[n])
	}
	return lines
}

// visible writes as escapes the characters that cannot be seen. A value that differs only in a
// no-break space, a tab or a carriage return would otherwise look the same before and after.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func word(d apply.Difference, clean func(string) string) []string {
	path := clean(d.Path.String())
	beforeList, wasList := d.Before.([]any)
	afterList, isList := d.After.([]any)
	beforeText, wasText := d.Before.(string)
	afterText, isText := d.After.(string)
	switch {
	case d.Before == nil:
		return []string{fmt.Sprintf("+ %s: %s", path, clean(value(d.After)))}
	case d.After == nil:
		return []string{fmt.Sprintf("- %s: %s", path, clean(value(d.Before)))}
	case wasList && isList:
		return append([]string{"~ " + path + ":"}, changed(values(beforeList), values(afterList), clean)...)
	case wasText && isText && strings.Contains(beforeText+afterText, "\n"):
		was, now := strings.Split(clean(beforeText), "\n"), strings.Split(clean(afterText), "\n")
		return append([]string{"~ " + path + ":"}, changed(was, now, func(line string) string { return line })...)
	default:
		return []string{fmt.Sprintf("~ %s: %s -> %s", path, clean(value(d.Before)), clean(value(d.After)))}
	}
}

func value(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it came from JSON
	return strings.TrimSpace(text.String())
}

func values(items []any) []string {
	texts := make([]string, len(items))
	for n, item := range items {
		texts[n] = value(item)
	}
	return texts
}

// changed lists the entries that go and come. One that has moved does both, since order matters in arguments and in rules.
func changed(was, now []string, clean func(string) string) []string {
	var lines []string
	for _, op := range difflib.NewMatcher(was, now).GetOpCodes() {
		if op.Tag == 'e' {
			continue
		}
		for _, line := range was[op.I1:op.I2] {
			lines = append(lines, "    - "+clean(line))
		}
		for _, line := range now[op.J1:op.J2] {
			lines = append(lines, "    + "+clean(line))
		}
	}
	if len(lines) == 0 {
		return []string{"    ~ " + redact.Mask}
	}
	return lines
}
