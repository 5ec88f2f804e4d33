package library

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// PatternFunction is a function of a text, a pattern and perhaps more, whose
// pattern is compiled already. The arguments have the declared types.
type PatternFunction func(re *regexp.Regexp, args []ref.Val) ref.Val

// PatternFunctions do what the functions of these names do, which compile their
// pattern at every call and offer no way to keep it.
var PatternFunctions = map[string]PatternFunction{
	"matches": func(re *regexp.Regexp, args []ref.Val) ref.Val { return types.Bool(re.MatchString(text(args[0]))) },
	"find":    func(re *regexp.Regexp, args []ref.Val) ref.Val { return types.String(re.FindString(text(args[0]))) },
	"findAll": func(re *regexp.Regexp, args []ref.Val) ref.Val {
		return types.NewStringList(types.DefaultTypeAdapter, re.FindAllString(text(args[0]), countAt(args, 2)))
	},
	"regex.extract": func(re *regexp.Regexp, args []ref.Val) ref.Val {
		found, err := extract(re, text(args[0]), 1)
		switch {
		case err != nil:
			return types.WrapErr(err)
		case len(found) == 0:
			return types.OptionalNone
		}
		return types.OptionalOf(types.String(found[0]))
	},
	"regex.extractAll": func(re *regexp.Regexp, args []ref.Val) ref.Val {
		found, err := extract(re, text(args[0]), -1)
		if err != nil {
			return types.WrapErr(err)
		}
		return types.NewStringList(types.DefaultTypeAdapter, found)
	},
	"regex.replace": replaceMatches,
}

// countAt reads an optional last argument that limits the number of matches.
func countAt(args []ref.Val, position int) int {
	if len(args) <= position {
		return -1
	}
	return int(integer(args[position]))
}

// extract gives the first matches or, for a pattern with a group, what that group has in them if it is not empty.
func extract(re *regexp.Regexp, from string, most int) ([]string, error) {
	group := re.NumSubexp()
	if group > 1 {
		return nil, fmt.Errorf("the pattern %q has more than one capturing group; write the others as (?:…)", re)
	}
	var found []string
	for _, match := range re.FindAllStringSubmatch(from, most) {
		if group == 0 || match[group] != "" {
			found = append(found, match[group])
		}
	}
	return found, nil
}

// replacementPart matches a backslash with what follows it, or a run of plain text.
var replacementPart = regexp.MustCompile(`(?s)\\.?|[^\\]+`)

func replaceMatches(re *regexp.Regexp, args []ref.Val) ref.Val {
	from, parts := text(args[0]), replacementPart.FindAllString(text(args[2]), -1)
	var out strings.Builder
	copied := 0
	for _, match := range re.FindAllStringSubmatchIndex(from, countAt(args, 3)) {
		out.WriteString(from[copied:match[0]])
		copied = match[1]
		for _, part := range parts {
			switch group := int(part[len(part)-1] - '0'); {
			case part[0] != '\\':
				out.WriteString(part)
			case part == `\\`:
				out.WriteByte('\\')
			case group > min(re.NumSubexp(), 9):
				return types.NewErr(`%s in the replacement is neither \\ nor one of the pattern's %d groups`, part, re.NumSubexp())
			case match[2*group] >= 0:
				out.WriteString(from[match[2*group]:match[2*group+1]])
			}
		}
	}
	return types.String(out.String() + from[copied:])
}
