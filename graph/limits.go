package graph

import (
	"cmp"
	"errors"
	"math"

	"example.com/weft/cel"
)

// Limits bounds the work that a definition can ask for. A zero field takes its default.
type Limits struct {
	// Cost bounds the work of one expression, and a multiple of it that of one walk.
	Cost uint64
	// ResultBytes bounds the value of one expression.
	ResultBytes int
	// Resources bounds the ids of one definition, variants included.
	Resources int
	// CollectionSize bounds the objects of one forEach.
	CollectionSize int
	// Dimensions bounds the entries of one forEach.
	Dimensions int
	// Depth bounds the nesting of schemas, templates, expressions and values.
	Depth int
	// Length bounds the bytes of source in one expression, and a multiple of it the tokens in all of a definition's.
	Length int
}

// The controller's flags for the limits, which messages name.
const (
	flagCost           = "--max-expression-cost"
	flagResultBytes    = "--max-result-bytes"
	flagResources      = "--rgd-max-resources"
	flagCollectionSize = "--rgd-max-collection-size"
	flagDimensions     = "--rgd-max-collection-dimension-size"
	flagDepth          = "--max-nesting-depth"
	flagLength         = "--max-expression-length"
)

// DefaultLimits returns limits that are well above real use.
func DefaultLimits() Limits {
	expressions := cel.DefaultLimits()
	return Limits{
		Cost:           uint64(expressions.Cost),
		ResultBytes:    int(expressions.ResultSize),
		Resources:      1000,
		CollectionSize: 1000,
		Dimensions:     10,
		Depth:          expressions.Depth,
		Length:         expressions.Length,
	}
}

// WithDefaults fills in the fields that are zero.
func (l Limits) WithDefaults() Limits {
	defaults := DefaultLimits()
	return Limits{
		Cost:           cmp.Or(l.Cost, defaults.Cost),
		ResultBytes:    cmp.Or(max(l.ResultBytes, 0), defaults.ResultBytes),
		Resources:      cmp.Or(max(l.Resources, 0), defaults.Resources),
		CollectionSize: cmp.Or(max(l.CollectionSize, 0), defaults.CollectionSize),
		Dimensions:     cmp.Or(max(l.Dimensions, 0), defaults.Dimensions),
		Depth:          cmp.Or(max(l.Depth, 0), defaults.Depth),
		Length:         cmp.Or(max(l.Length, 0), defaults.Length),
	}
}

// ForExpressions returns the limits that bound one expression.
func (l Limits) ForExpressions() cel.Limits {
	return cel.Limits{Cost: int64(min(l.Cost, math.MaxInt64)), ResultSize: int64(l.ResultBytes), Depth: l.Depth, Length: l.Length}
}

// withFlag returns an error's text, and for a limit the flag that raises it.
func withFlag(err error) string {
	limit, ok := errors.AsType[*cel.LimitError](err)
	if !ok {
		return err.Error()
	}
	return err.Error() + " (" + flagOf(limit.Limit) + ")"
}

// flagOf gives the flag that raises one of the limits on expressions.
func flagOf(limit string) string {
	switch limit {
	case "result size":
		return flagResultBytes
	case "depth":
		return flagDepth
	case "length", sharedLength:
		return flagLength
	}
	return flagCost
}

// sharedLength is what cel calls the limit on all expressions of a definition.
const sharedLength = "shared length"
