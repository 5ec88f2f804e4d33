// Package library is the set of functions and macros that expressions may
// use: cel-go's, Kubernetes' and our own.
package library

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	kubernetes "k8s.io/apiserver/pkg/cel/library"
)

// Library is shared by every expression of the process, and never changes.
type Library struct {
	Macros    []cel.Macro
	Functions map[string]*Function
}

// Function is one name with all of its signatures.
type Function struct {
	Name      string
	Overloads []*decls.OverloadDecl
	bindings  map[string]*functions.Overload
}

// Load builds the library on first use.
var Load = sync.OnceValues(func() (*Library, error) {
	env, err := cel.NewEnv(Options()...)
	if err != nil {
		return nil, fmt.Errorf("declaring the CEL functions: %w", err)
	}
	lib := &Library{Macros: macros(env), Functions: map[string]*Function{}}
	for name, decl := range env.Functions() {
		if decl.IsDeclarationDisabled() {
			continue
		}
		bindings, err := decl.Bindings()
		if err != nil {
			return nil, fmt.Errorf("binding the CEL function %s: %w", name, err)
		}
		fn := &Function{Name: name, Overloads: decl.OverloadDecls(), bindings: map[string]*functions.Overload{}}
		for _, binding := range bindings {
			fn.bindings[binding.Operator] = binding
		}
		lib.Functions[name] = fn
	}
	return lib, nil
})

// Options declares the whole library to cel-go.
func Options() []cel.EnvOption {
	return slices.Concat([]cel.EnvOption{
		cel.OptionalTypes(),
		ext.Strings(),
		// The caller's limits bound a range, and say so in their own words.
		ext.Lists(ext.ListsMaxRangeSize(math.MaxInt32)),
		// Version 1 adds a json.encode whose spacing differs from build to build.
		ext.Encoders(ext.EncodersVersion(0)),
		ext.Bindings(),
		ext.TwoVarComprehensions(),
		ext.Math(),
		ext.Sets(),
		ext.Regex(),
		kubernetes.Lists(kubernetes.ListsVersion(0)),
		kubernetes.Regex(),
		kubernetes.URLs(),
		kubernetes.Quantity(),
		kubernetes.IP(),
		kubernetes.CIDR(),
		kubernetes.SemverLib(kubernetes.SemverVersion(1)),
		kubernetes.Format(),
	}, randomFunctions(), hashFunctions(), jsonFunctions(), encodingFunctions(),
		collectionFunctions(), quantityFunctions(), resourceFunctions())
}

// Binding returns the code of one overload or, for "", code that picks the
// overload by the values it is given. It is nil for the few functions that the
// evaluator must provide, because they do not evaluate all their arguments.
func (f *Function) Binding(overloadID string) *functions.Overload {
	if binding, ok := f.bindings[overloadID]; ok {
		return binding
	}
	return f.bindings[f.Name]
}

// Call applies a binding to arguments that hold no error.
func Call(binding *functions.Overload, args []ref.Val) ref.Val {
	switch {
	case binding == nil, binding.OperandTrait != 0 && !args[0].Type().HasTrait(binding.OperandTrait):
		return types.NoSuchOverloadErr()
	case len(args) == 1 && binding.Unary != nil:
		return binding.Unary(args[0])
	case len(args) == 2 && binding.Binary != nil:
		return binding.Binary(args[0], args[1])
	case binding.Function != nil:
		return binding.Function(args...)
	}
	return types.NoSuchOverloadErr()
}

// Size is the length of a list or a map.
func Size(v traits.Sizer) int {
	n, _ := v.Size().(types.Int)
	return int(n)
}

// The three below read arguments whose types cel-go has checked against the signature.

func text(v ref.Val) string {
	s, _ := v.(types.String)
	return string(s)
}

func integer(v ref.Val) int64 {
	n, _ := v.(types.Int)
	return int64(n)
}

func elements(v ref.Val) []ref.Val {
	list, ok := v.(traits.Lister)
	if !ok {
		return nil
	}
	return appendElements(make([]ref.Val, 0, Size(list)), list)
}

// Concat copies two lists into one.
func Concat(a, b traits.Lister) ref.Val {
	return NewList(appendElements(appendElements(make([]ref.Val, 0, Size(a)+Size(b)), a), b))
}

func appendElements(to []ref.Val, list traits.Lister) []ref.Val {
	for i := range Size(list) {
		to = append(to, list.Get(types.Int(i)))
	}
	return to
}

// NewList makes a list of the given items.
func NewList(items []ref.Val) ref.Val {
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

// NewMap makes a map of the given entries.
func NewMap(entries map[ref.Val]ref.Val) traits.Mapper {
	return types.NewRefValMap(types.DefaultTypeAdapter, entries)
}
