// Package names makes ids, type names and object names from the names in a Composition.
package names

import (
	"regexp"
	"strconv"
	"strings"
)

// Set hands out names that differ. Its zero value is empty.
type Set struct{ taken map[string]bool }

// Take returns the name, with a number after it if it is taken.
func (s *Set) Take(name string) string {
	if s.taken == nil {
		s.taken = map[string]bool{}
	}
	free := name
	for n := 2; s.taken[free]; n++ {
		free = name + strconv.Itoa(n)
	}
	s.taken[free] = true
	return free
}

var (
	hump      = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	separator = regexp.MustCompile(`[^a-zA-Z0-9]+`)
)

func words(name string) []string {
	return strings.Fields(strings.ToLower(separator.ReplaceAllString(hump.ReplaceAllString(name, "$1$3 $2$4"), " ")))
}

// Kebab returns DBSubnetGroup as db-subnet-group.
func Kebab(name string) string { return strings.Join(words(name), "-") }

// Pascal returns public-subnet as PublicSubnet. The result starts with a letter.
func Pascal(name string) string {
	var b strings.Builder
	for _, word := range words(name) {
		b.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	if b.Len() == 0 || b.String()[0] <= '9' {
		return "X" + b.String()
	}
	return b.String()
}

// Camel returns public-subnet as publicSubnet. The result starts with a letter.
func Camel(name string) string {
	pascal := Pascal(name)
	return strings.ToLower(pascal[:1]) + pascal[1:]
}

// reserved has the words that are no legal id, the names of CEL's types and
// libraries, and the variables of the converter's own macros.
var reserved = regexp.MustCompile(`^(apiVersion|context|dependency|dependencies|each|externalRef(erence)?s?|graph|instance|` +
	`items?|kind|kro|metadata|namespace|object|resources?|resourcegraphdefinition|resourceGraphDefinition|root|runtime|` +
	`schema|self|serviceAccountName|spec|status|this|variables|vars|version|` +
	`true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|return|var|void|while|` +
	`bool|bytes|double|dyn|int|list|map|string|type|uint|` +
	`base64|cel|hash|json|lists|math|optional|random|regex|sets|strings|[cdeiklv]|e\d+)$`)

// ID returns a legal resource id. A reserved word gets the qualifier before it.
func ID(name, qualifier string) string {
	id := Camel(name)
	if reserved.MatchString(id) {
		id = Camel(qualifier + "-" + name)
	}
	if reserved.MatchString(id) {
		id += "Resource"
	}
	return id
}
