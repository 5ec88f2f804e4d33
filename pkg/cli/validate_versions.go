package cli

import (
	"fmt"
	"slices"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/project"
	"example.com/weft/internal/tool/versions"
)

// checkVersions adds to a project's problems those of its conversions, and its breaking changes since the paths in against.
func checkVersions(p *project.Project, options project.Options, against []string) error {
	problems := versions.Check(p)
	if len(against) > 0 {
		if slices.Contains(against, "-") && slices.Contains(slices.Concat(options.Paths, options.CRDs), "-") {
			return usagef("standard input can be read only once")
		}
		documents, unreadable := source.Read(against, options.Stdin)
		options.DefinitionsOnly, options.CRDs = true, slices.DeleteFunc(slices.Clone(options.CRDs), func(path string) bool { return path == "-" })
		old := project.FromDocuments(documents, options)
		// A pass with nothing compared would hide a wrong path for good.
		if len(old.Definitions) == 0 && diagnostic.Err(unreadable) == nil {
			return fmt.Errorf("--against: no ResourceGraphDefinition in %s", against[0])
		}
		problems = slices.Concat(problems, slices.DeleteFunc(unreadable, func(d diagnostic.Diagnostic) bool { return d.Warning }), versions.Against(p, old))
	}
	p.Problems = diagnostic.Sort(append(p.Problems, problems...))
	return nil
}
