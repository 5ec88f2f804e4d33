package rgdtest

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/findings"
)

// Print writes each result, what no test reached, and the totals.
func (s Suite) Print(w io.Writer, colours findings.Palette) {
	for _, result := range s.Results {
		title := source.Printable(result.File + ": " + result.Name)
		if len(result.Failures) == 0 {
			fmt.Fprintln(w, colours.Good("ok  "), title)
			continue
		}
		fmt.Fprintln(w, colours.Bad("FAIL"), title)
		for line := range strings.Lines(result.details(colours)) {
			fmt.Fprint(w, "     ", line)
		}
	}
	for _, problem := range s.Unreached {
		fmt.Fprintln(w, "not reached:", source.Printable(problem.Error()))
	}
	fmt.Fprintf(w, "%s: %d passed, %d failed\n", findings.Count(len(s.Results), "test"), len(s.Results)-s.Failed(), s.Failed())
}

func (r Result) details(colours findings.Palette) string {
	var out strings.Builder
	if r.Step != "" {
		fmt.Fprintln(&out, source.Printable(r.Step))
	}
	for _, failure := range r.Failures {
		findings.Text(&out, []diagnostic.Diagnostic{failure.Diagnostic}, colours)
		for line := range strings.Lines(failure.Diff) {
			switch line = strings.TrimSuffix(line, "\n"); line[0] {
			case '-':
				line = colours.Good(line)
			case '+':
				line = colours.Bad(line)
			}
			fmt.Fprintln(&out, " ", line)
		}
	}
	return out.String()
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

// JUnit returns the results as JUnit XML, with a suite for each file.
func (s Suite) JUnit() ([]byte, error) {
	var suites []junitSuite
	for _, result := range s.Results {
		if len(suites) == 0 || suites[len(suites)-1].Name != result.File {
			suites = append(suites, junitSuite{Name: result.File})
		}
		suite := &suites[len(suites)-1]
		entry := junitCase{Name: result.Name, Class: result.File, Time: fmt.Sprintf("%.3f", result.Time.Seconds())}
		if len(result.Failures) > 0 {
			entry.Failure = &junitFailure{Message: result.Failures[0].Cause(), Details: result.details(false)}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, entry)
	}
	data, err := xml.MarshalIndent(struct {
		XMLName  xml.Name     `xml:"testsuites"`
		Tests    int          `xml:"tests,attr"`
		Failures int          `xml:"failures,attr"`
		Suites   []junitSuite `xml:"testsuite"`
	}{Tests: len(s.Results), Failures: s.Failed(), Suites: suites}, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}
