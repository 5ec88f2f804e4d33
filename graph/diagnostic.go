package graph

import (
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

// These types are part of this package's API, and are shared with all of Weft.
type (
	// Diagnostic is one mistake, or likely mistake, in a definition.
	Diagnostic = diagnostic.Diagnostic
	// FieldPath leads to a field of an object.
	FieldPath = fieldpath.Path
	// Step is one step of a FieldPath.
	Step = fieldpath.Step
)

func namesPath(names []string) FieldPath { return fieldpath.Names(names) }

func parseFieldPath(text string) (FieldPath, error) { return fieldpath.Parse(text) }
