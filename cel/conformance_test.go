package cel

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "cel.dev/expr/conformance/proto2" // Some expected values are these messages, and could not be read without them.
	_ "cel.dev/expr/conformance/proto3"
	suite "cel.dev/expr/conformance/test"
	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"

	"example.com/weft/cel/internal/library"
)

// conformanceSkips are the tests that may fail. A pattern is matched against
// "file/section/test: expression: failure", and must excuse at least one.
var conformanceSkips = []struct {
	pattern, why string
	// asCelGo excuses a test only if cel-go gives the same value as we do.
	asCelGo bool
}{
	{
		pattern: `^(dynamic|enums|proto2|proto2_ext|proto3|wrappers)/|TestAllTypes|google\.protobuf\.\w+ ?\{|/legacy_nullable_types/`,
		why:     "values are JSON: there are no protocol buffer messages, nor their rules for null",
	},
	{pattern: `^block_ext/`, why: "cel.block is an optimiser's output, which no author writes"},
	{pattern: `^namespace/|/qualified_identifier_resolution/.*: a\.b\.c:`, why: "no variable has a dot in its name, and there are no containers"},
	{pattern: `^type_deduction/(functions|type_parameters)/`, why: "these declare functions of their own"},
	{pattern: `: refused, and meant to run unchecked`, why: "every expression is checked before it runs"},
	{
		pattern: `/(map_key_float|map_value_repeat_key\w*|map_null_entry_no_such_key|map_present_key_invalid_field|(last)?indexof_out_of_range|get_milliseconds):`,
		why:     "cel-go departs from the specification here, and definitions written for kro rely on cel-go",
		asCelGo: true,
	},
}

// TestConformance runs the test suite of CEL's specification.
func TestConformance(t *testing.T) {
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "cel.dev/expr").Output()
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "tests/simple/testdata/*.textproto"))
	require.NoError(t, err)

	passed, excused := 0, make([]int, len(conformanceSkips))
	judge := func(name string, test *suite.SimpleTest) {
		got, err := conforms(test)
		if err == nil {
			passed++
			return
		}
		failure := fmt.Sprintf("%s: %s: %v", name, test.GetExpr(), err)
		for i, skip := range conformanceSkips {
			if regexp.MustCompile(skip.pattern).MatchString(failure) && (!skip.asCelGo || got == celGoResult(t, test)) {
				excused[i]++
				return
			}
		}
		t.Error(failure)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var file suite.SimpleTestFile
		require.NoError(t, prototext.Unmarshal(text, &file), path)
		for _, section := range file.GetSection() {
			for _, test := range section.GetTest() {
				name := strings.TrimSuffix(filepath.Base(path), ".textproto")
				judge(name+"/"+section.GetName()+"/"+test.GetName(), test)
			}
		}
	}
	t.Logf("%d passed", passed)
	assert.Greater(t, passed, 1600)
	for i, skip := range conformanceSkips {
		t.Logf("%d skipped: %s", excused[i], skip.why)
		assert.Positive(t, excused[i], "no test needs the skip %s", skip.pattern)
	}
}

// conforms runs one test. It returns the value, if it comes to one, and how that differs from what is expected.
func conforms(test *suite.SimpleTest) (ref.Val, error) {
	s, values, err := conformanceScope(test)
	if err != nil {
		return nil, err
	}
	wantsError := test.GetEvalError() != nil || test.GetAnyEvalErrors() != nil
	e, problems := s.Compile("${(" + test.GetExpr() + "\n)}")
	switch {
	case len(problems) > 0 && wantsError:
		return nil, nil
	case len(problems) > 0 && test.GetDisableCheck():
		return nil, fmt.Errorf("refused, and meant to run unchecked: %s", problems[0].Message)
	case len(problems) > 0:
		return nil, fmt.Errorf("refused: %s", problems[0].Message)
	}
	if deduced := test.GetTypedResult().GetDeducedType(); deduced != nil {
		want, err := types.ProtoAsType(deduced)
		if err != nil {
			return nil, err
		}
		if name := typeName(fromDeclared(want, nil)); name != e.Type().Name {
			return nil, fmt.Errorf("the type is %s, not %s", e.Type().Name, name)
		}
	}
	if test.GetCheckOnly() {
		return nil, nil
	}
	// Eval would turn the value into JSON, which has fewer types.
	got := e.root.eval(e.newEvaluation(func(name string) (any, bool) {
		value, ok := values[name]
		return value, ok
	}, nil))
	if wantsError != types.IsError(got) {
		return got, fmt.Errorf("got %v", got)
	}
	if wantsError {
		return got, nil
	}
	return got, matchesExpected(test, got)
}

func celGoResult(t *testing.T, test *suite.SimpleTest) ref.Val {
	t.Helper()
	env, err := celgo.NewEnv(library.Options()...)
	require.NoError(t, err)
	tree, issues := env.Parse(test.GetExpr())
	require.NoError(t, issues.Err())
	program, err := env.Program(tree)
	require.NoError(t, err)
	_, values, err := conformanceScope(test)
	require.NoError(t, err)
	bindings := map[string]any{}
	for name, value := range values {
		bindings[name] = value
	}
	result, _, _ := program.Eval(bindings)
	return result
}

func conformanceScope(test *suite.SimpleTest) (*Scope, map[string]ref.Val, error) {
	s, values := NewScope(Brace, Limits{}), map[string]ref.Val{}
	for name, binding := range test.GetBindings() {
		value, err := celgo.ProtoAsValue(types.DefaultTypeAdapter, binding.GetValue())
		if err != nil {
			return nil, nil, err
		}
		values[name] = value
		s.Declare(name, nil)
	}
	for _, decl := range test.GetTypeEnv() {
		if decl.GetIdent() == nil {
			continue
		}
		declared, err := types.ProtoAsType(decl.GetIdent().GetType())
		if err != nil {
			return nil, nil, err
		}
		s.Declare(decl.GetName(), fromDeclared(declared, nil))
	}
	return s, values, nil
}

func matchesExpected(test *suite.SimpleTest, got ref.Val) error {
	expected := test.GetValue()
	if expected == nil {
		expected = test.GetTypedResult().GetResult()
	}
	var want ref.Val = types.True
	if expected != nil {
		var err error
		if want, err = celgo.ProtoAsValue(types.DefaultTypeAdapter, expected); err != nil {
			return err
		}
	}
	isNaN := func(v ref.Val) bool {
		number, ok := v.(types.Double)
		return ok && math.IsNaN(float64(number))
	}
	if got.Type().TypeName() == want.Type().TypeName() && (got.Equal(want) == types.True || isNaN(got) && isNaN(want)) {
		return nil
	}
	return fmt.Errorf("got %v, want %v", got, want)
}
