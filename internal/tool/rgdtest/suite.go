package rgdtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/weft/internal/engine"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/project"
)

const (
	codeInvalid = "invalid-test"
	codeFailed  = "expectation"
)

// Suite is the result of a run.
type Suite struct {
	Results []Result
	// Unreached are warnings about the parts of definitions that no test reached.
	Unreached []diagnostic.Diagnostic
}

// Result is the result of one test, or of a file that could not be read.
type Result struct {
	File, Name string
	// Step names the step that failed, after which no other ran.
	Step     string
	Failures []Failure
	Time     time.Duration
}

// Failure is one reason for which a test failed.
type Failure struct {
	diagnostic.Diagnostic
	// Diff, if any, leads from what was expected to what resulted.
	Diff string
}

func failures(problems []diagnostic.Diagnostic) (out []Failure) {
	for _, problem := range problems {
		if !problem.Warning {
			out = append(out, Failure{Diagnostic: problem})
		}
	}
	return out
}

// Failed counts the tests that failed.
func (s Suite) Failed() (n int) {
	for _, result := range s.Results {
		n += min(len(result.Failures), 1)
	}
	return n
}

// Settings hold for every test.
type Settings struct {
	Defaults engine.Defaults
	// Now is the time at which each test starts. If it is zero, that is memory.Epoch.
	Now time.Time
}

type runner struct {
	options project.Options
	Settings
	// projects has one project for each set of files.
	projects map[string]*project.Project
	coverage coverage
}

// Run runs the tests in options.Paths: in each file that is named, and in the
// *.test.yaml files of each folder.
func Run(ctx context.Context, options project.Options, settings Settings) (suite Suite) {
	r := &runner{options: options, Settings: settings, projects: map[string]*project.Project{}}
	chunks, problems := source.Scan(options.Paths, options.Stdin)
	isTest := func(file string) bool {
		return strings.HasSuffix(file, project.TestSuffix) || file == source.StdinName || slices.Contains(options.Paths, file)
	}
	unreadable := func(problems []diagnostic.Diagnostic) {
		for _, problem := range problems {
			if isTest(problem.File) || problem.Code == "unreadable" {
				suite.Results = append(suite.Results, Result{File: problem.File, Name: "reading the file", Failures: []Failure{{Diagnostic: problem}}})
			}
		}
	}
	unreadable(problems)
	for _, chunk := range chunks {
		// A shell's *.yaml names the definition too.
		if !isTest(chunk.File()) || !strings.HasSuffix(chunk.File(), project.TestSuffix) && chunk.Peek("kind") != "" {
			continue
		}
		documents, problems := chunk.Parse()
		// Even a warning fails: of two keys of one name, the first would never be checked.
		for i := range problems {
			problems[i].Warning = false
		}
		unreadable(problems)
		for _, d := range documents {
			start := time.Now()
			result := Result{File: d.File(), Name: d.Text("name")}
			if result.Name == "" {
				result.Name = fmt.Sprint("the test on line ", d.Position(nil).Line)
			}
			result.Step, result.Failures = r.run(ctx, d)
			result.Time = time.Since(start)
			suite.Results = append(suite.Results, result)
		}
	}
	suite.Unreached = r.coverage.unreached()
	return suite
}

func (r *runner) run(ctx context.Context, d *source.Document) (step string, _ []Failure) {
	t, steps, problems := decode(d)
	if len(problems) > 0 {
		return "", failures(problems)
	}
	run, problems := r.start(d, t.Files, steps)
	if failed := failures(problems); len(failed) > 0 {
		return "", failed
	}
	for i, step := range steps {
		if failed := run.step(ctx, step); len(failed) > 0 {
			if len(t.Steps) == 0 {
				return "", failed
			}
			return strings.TrimSuffix(fmt.Sprintf("step %d: %s", i+1, step.Name), ": "), failed
		}
	}
	return "", nil
}

func (r *runner) project(d *source.Document, files []string) *project.Project {
	options := r.options
	options.Paths, options.DefinitionsOnly = nil, true
	for _, file := range files {
		options.Paths = append(options.Paths, beside(d, file))
	}
	if len(files) == 0 {
		// A folder that cannot be listed yields no definition, and that is reported.
		entries, _ := os.ReadDir(beside(d, "."))
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && source.IsManifestName(name) && !strings.HasSuffix(name, project.TestSuffix) {
				options.Paths = append(options.Paths, beside(d, name))
			}
		}
	}
	key := strings.Join(options.Paths, "\x00")
	if r.projects[key] == nil {
		r.projects[key] = project.Load(options)
	}
	return r.projects[key]
}

// beside resolves a path that a test names.
func beside(d *source.Document, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.File()), path)
}

// documentsAt returns the object at path, or those in the file that it names.
func documentsAt(d *source.Document, path fieldpath.Path) ([]*source.Document, []diagnostic.Diagnostic) {
	switch value := d.Value(path).(type) {
	case map[string]any:
		return []*source.Document{d.Within(path)}, nil
	case string:
		documents, problems := source.Read([]string{beside(d, value)}, nil)
		for i, problem := range problems {
			if problem.Line == 0 {
				problems[i] = d.Problem(path, problem.Code, problem.File+": "+problem.Message, problem.Hint)
			}
		}
		return documents, problems
	}
	return nil, []diagnostic.Diagnostic{d.Problem(path, codeInvalid, path.String()+" must be an object or the name of a file", "")}
}
