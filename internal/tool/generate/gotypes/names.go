package gotypes

import (
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// initialisms are the words that Go writes in capitals.
var initialisms = strings.Fields("ACL API ARN AWS CA CIDR CPU DB DNS GPU HTTP HTTPS IAM ID IP JSON KMS SQL SSH SSL TCP TLS TTL UDP UID URI URL UUID VPC YAML")

// symbols spell the enum values that have no letters, such as comparisons.
var symbols = map[rune]string{
	'=': "Equal", '!': "Not", '<': "Less", '>': "Greater", '~': "Tilde", '*': "Star",
	'+': "Plus", '-': "Minus", '/': "Slash", '.': "Dot", '%': "Percent",
}

// camel joins the words of text, each with a capital. The result is never
// empty, but may start with a digit.
func camel(text string) string {
	var name strings.Builder
	for _, word := range words(text) {
		if upper := strings.ToUpper(string(word)); slices.Contains(initialisms, upper) {
			name.WriteString(upper)
		} else {
			name.WriteString(string(unicode.ToUpper(word[0])) + string(word[1:]))
		}
	}
	if name.Len() == 0 {
		for _, r := range text {
			name.WriteString(symbols[r])
		}
	}
	switch {
	case name.Len() > 0:
		return name.String()
	case text == "":
		return "Empty"
	default:
		return "X"
	}
}

// words splits at all that cannot be in an identifier, and where lower case turns to upper.
func words(text string) [][]rune {
	var all [][]rune
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes, start := []rune(part), 0
		for i := 1; i < len(runes); i++ {
			if unicode.IsLower(runes[i-1]) && unicode.IsUpper(runes[i]) {
				all, start = append(all, runes[start:i]), i
			}
		}
		all = append(all, runes[start:])
	}
	return all
}

// exported makes an exported identifier of text.
func exported(text string) string {
	name := camel(text)
	if !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// scope holds the names that are taken in a package or a struct.
type scope map[string]bool

func newScope(reserved ...string) scope {
	s := scope{}
	for _, name := range reserved {
		s[name] = true
	}
	return s
}

// claim takes name, or else the first free one of name_2, name_3 and so on.
// camel drops underscores, so these never rob another field of its own name.
func (s scope) claim(name string) string {
	free := name
	for n := 2; s[free]; n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	s[free] = true
	return free
}

// fitsTag says whether encoding/json and apimachinery's converter both read
// name from a struct tag as it stands.
func fitsTag(name string) bool {
	return name != "" && name != "-" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

// ValidPackage says whether name can name a package that others import.
func ValidPackage(name string) bool {
	return token.IsIdentifier(name) && name != "_" && name != "main" && name != "init"
}
