// Package rgdtest runs the tests in *.test.yaml files: an instance, what other
// controllers report step by step, and what must result.
package rgdtest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/suggest"
	"example.com/weft/pkg/api"
)

// test is one document. With a single step, it may be that step itself.
type test struct {
	Step  `json:",inline"`
	Files []string `json:"files"`
	// Instance is a file name or an object.
	Instance any    `json:"instance"`
	Steps    []Step `json:"steps"`
}

// Step changes something and checks the result.
type Step struct {
	Name  string         `json:"name"`
	Patch map[string]any `json:"patch"`
	// Definitions, Objects and StandIns hold file names. The last two may hold objects too.
	Definitions []string                  `json:"definitions"`
	Objects     []any                     `json:"objects"`
	StandIns    []any                     `json:"standIns"`
	Healthy     []string                  `json:"healthy"`
	Report      map[string]map[string]any `json:"report"`
	// Unreachable is nil to leave the clusters as they are.
	Unreachable []string `json:"unreachable"`
	// Now sets the clock before the changes above. Delete and then Wait come after them.
	Now    string      `json:"now"`
	Delete bool        `json:"delete"`
	Wait   string      `json:"wait"`
	Expect expectation `json:"expect"`
}

type expectation struct {
	State      api.InstanceState            `json:"state"`
	Reason     string                       `json:"reason"`
	Message    string                       `json:"message"`
	Status     map[string]any               `json:"status"`
	Conditions map[string]any               `json:"conditions"`
	Variant    string                       `json:"variant"`
	Resources  map[string]api.ResourceState `json:"resources"`
	Children   map[string]any               `json:"children"`
	Clusters   map[string][]string          `json:"clusters"`
	Absent     []string                     `json:"absent"`
	Released   []string                     `json:"released"`
	Error      string                       `json:"error"`
}

// placedStep is a step with the part of the document that it came from.
type placedStep struct {
	Step
	at *source.Document
}

// decode returns a test with its steps, and refuses one that could not fail.
func decode(d *source.Document) (t test, steps []placedStep, problems []diagnostic.Diagnostic) {
	if problems = d.Decode(&t); len(problems) > 0 {
		return t, nil, problems
	}
	refuse := func(wrong bool, message, hint string) {
		if wrong {
			problems = append(problems, d.Problem(nil, codeInvalid, message, hint))
		}
	}
	top := t.Step
	top.Name = ""
	if len(t.Steps) == 0 {
		steps = []placedStep{{top, d}}
	}
	for i, step := range t.Steps {
		steps = append(steps, placedStep{step, d.Within(fieldpath.Of("steps", i))})
	}
	refuse(t.Name == "", "the test has no name", "")
	refuse(t.Instance == nil, "the test has no instance", "give an object, or the name of a file")
	refuse(len(t.Steps) > 0 && !reflect.DeepEqual(top, Step{}), "the test has steps, and the keys of a step beside them", "move them into a step")
	refuse(!slices.ContainsFunc(steps, func(s placedStep) bool { return !reflect.DeepEqual(s.Expect, expectation{}) }), "the test expects nothing", "add expect to a step")
	return t, steps, problems
}

// namedIDs returns every resource id that the step mentions.
func (s Step) namedIDs() []string {
	ids := slices.Concat(s.Healthy, s.Expect.Absent, s.Expect.Released)
	ids = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(s.Report)), maps.Keys(s.Expect.Resources))
	return slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(s.Expect.Children)), maps.Keys(s.Expect.Clusters))
}

// checkIDs refuses the ids that the definition lacks: a misspelt one would be absent for ever.
func (s placedStep) checkIDs(known []string) (problems []diagnostic.Diagnostic) {
	check := func(id string, at diagnostic.Position) {
		if !slices.Contains(known, id) {
			problems = append(problems, diagnostic.Diagnostic{
				Position: at, Code: codeInvalid, Message: fmt.Sprintf("the definition has no resource %q", id), Hint: idHint(id, known),
			})
		}
	}
	paths := []fieldpath.Path{fieldpath.Of("healthy"), fieldpath.Of("report")}
	for _, key := range []string{"resources", "children", "clusters", "absent", "released"} {
		paths = append(paths, fieldpath.Of("expect", key))
	}
	for _, path := range paths {
		switch ids := s.at.Value(path).(type) {
		case []any:
			for i, id := range ids {
				check(fmt.Sprint(id), s.at.Position(path.With(i)))
			}
		case map[string]any:
			for _, id := range slices.Sorted(maps.Keys(ids)) {
				check(id, s.at.KeyPosition(path.With(id)))
			}
		}
	}
	return problems
}

func idHint(id string, known []string) string {
	if near := suggest.Closest(id, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return ""
}
