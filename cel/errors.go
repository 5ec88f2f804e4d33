package cel

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"example.com/weft/internal/source/diagnostic"
)

// Problem is one mistake found while compiling. Its Offset and End are bytes of
// the compiled text, and its Message gives the remedy too. The caller knows the
// rest of the Diagnostic, and may word it better with the help of the other fields.
type Problem struct {
	diagnostic.Diagnostic
	// Variable is the unknown name, or the variable that lacks a field.
	Variable string
	// Field is that field's path below Variable, such as status.host.
	Field string
	// Limit is "length", "shared length" or "depth" if the source is past that limit.
	Limit string
}

func problemAt(offset int, format string, args ...any) Problem {
	return Problem{Diagnostic: diagnostic.Diagnostic{Offset: offset, Message: fmt.Sprintf(format, args...)}}
}

func (p Problem) pastLimit(limit string) Problem {
	p.Limit = limit
	return p
}

// MissingError says that an expression read data that is not there.
type MissingError struct {
	// Variable is empty if the gap is in a computed value, such as a filtered list.
	Variable string
	// Path is what was read below Variable, such as spec.ports[0].name, and is
	// empty if the variable itself is absent. Without a Variable it is the
	// source of the expression.
	Path string
	// Awaited is set if the read is inside await(), which asks to wait even for
	// data that nothing in the cluster will fill in.
	Awaited bool

	// redactedPath is Path without computed keys, if it has any.
	redactedPath string
	// key is the step that failed in a computed value.
	key string
}

func (e *MissingError) Error() string {
	if e.Variable == "" {
		return fmt.Sprintf("%s reads %s, which does not exist", e.Path, cmp.Or(e.key, "a key or an item"))
	}
	return joinPath(e.Variable, e.Path) + " is not set"
}

// LimitError says that an evaluation was stopped at a limit.
type LimitError struct {
	// Limit is "cost", "shared cost", "result size" or "depth".
	Limit string
	Max   int64
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the expression exceeds the %s limit of %d; give it less to do, or raise the limit", e.Limit, e.Max)
}

// failure is any other error of an evaluation. Only its detail may hold values.
type failure struct {
	source   string
	function string
	detail   string
}

func (e *failure) Error() string {
	if e.function == "" {
		return fmt.Sprintf("%s: %s", brief(e.source), e.detail)
	}
	return fmt.Sprintf("%s: %s: %s", brief(e.source), e.function, e.detail)
}

// Redact returns an error from Eval without any of the values involved, for an
// expression that reads a Secret. The error keeps its type.
func Redact(err error) error {
	if missing, ok := errors.AsType[*MissingError](err); ok {
		return &MissingError{Variable: missing.Variable, Path: cmp.Or(missing.redactedPath, missing.Path), Awaited: missing.Awaited}
	}
	if failed, ok := errors.AsType[*failure](err); ok {
		return &failure{source: failed.source, function: failed.function, detail: "failed; the details are withheld, as they may be secret"}
	}
	return err
}

// brief fits text into one line of a message.
func brief(text string) string {
	const most = 200
	if len(text) > most {
		end := most
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

func joinPath(head, tail string) string {
	if head == "" || tail == "" || tail[0] == '[' {
		return head + tail
	}
	return head + "." + tail
}
