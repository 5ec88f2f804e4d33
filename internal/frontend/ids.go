package frontend

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/weft/graph"
)

// idRules say which words can be an id, or the name of an iterator. They are kro's:
// a word that Weft adds to the language must not make an id illegal.
type idRules struct {
	pattern *regexp.Regexp
	// first words what pattern demands of the first character.
	first    string
	reserved []string
}

const celKeywords = "true false null in as break const continue else for function if import let loop package namespace return var void while"

var (
	definitionIDs = idRules{pattern: regexp.MustCompile(`^[a-z][a-zA-Z0-9]*$`), first: "a lower-case letter", reserved: strings.Fields(`
		apiVersion context dependency dependencies each externalRef externalReference externalRefs externalReferences
		graph instance item items kind kro metadata object resource resourcegraphdefinition
		resourceGraphDefinition resources root runtime schema self serviceAccountName spec status this variables vars version ` + celKeywords)}
	graphIDs = idRules{pattern: regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`), first: "a letter", reserved: strings.Fields(
		"apiVersion kind metadata spec status graph graphengine kro each item items object self this context " + celKeywords)}
)

func (r idRules) check(id, what string, at graph.Place) {
	switch {
	case id == "":
		at.Errorf(graph.CodeMissing, "the %s is missing", what)
	case !r.pattern.MatchString(id):
		at.Suggesting(r.lowerCamel(id)).Errorf(graph.CodeInvalid, "the %s %q must be %s followed by letters and digits", what, id, r.first)
	case slices.Contains(r.reserved, id):
		at.Errorf(graph.CodeReserved, "%q is a reserved word; choose another %s", id, what)
	}
}

// lowerCamel turns my-db into myDb. It gives "" if that is no id either.
func (r idRules) lowerCamel(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		first := strings.ToUpper(word[:1])
		if i == 0 {
			first = strings.ToLower(first)
		}
		words[i] = first + word[1:]
	}
	if id := strings.Join(words, ""); r.pattern.MatchString(id) && !slices.Contains(r.reserved, id) {
		return id
	}
	return ""
}
