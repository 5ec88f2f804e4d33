package findings

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/version"
)

// Report is the result of a validation.
type Report struct {
	Valid       bool      `json:"valid"`
	Definitions []Verdict `json:"definitions"`
	Instances   []Verdict `json:"instances"`

	Problems []diagnostic.Diagnostic `json:"-"`
}

// Verdict says whether a cluster would take one object.
type Verdict struct {
	File  string `json:"file"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Valid bool   `json:"valid"`
}

type jsonProblem struct {
	File     string `json:"file"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Severity string `json:"severity"`
	Code     string `json:"code"`
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"`
}

// JSON prints the report. Its lists are never null.
func JSON(w io.Writer, report Report) error {
	report.Definitions, report.Instances = append([]Verdict{}, report.Definitions...), append([]Verdict{}, report.Instances...)
	problems := make([]jsonProblem, len(report.Problems))
	for i, p := range report.Problems {
		problems[i] = jsonProblem{File: p.File, Line: p.Line, Column: p.Column, Severity: severity(p), Code: p.Code, Message: p.Cause(), Hint: p.Remedy()}
	}
	return source.WriteJSON(w, struct {
		Report
		Problems []jsonProblem `json:"problems"`
	}{report, problems})
}

// SARIF prints problems as a SARIF 2.1.0 log, which code scanning services show beside the source.
func SARIF(w io.Writer, problems []diagnostic.Diagnostic) error {
	type object = map[string]any
	var codes []string
	rules, results := []object{}, []object{}
	for _, p := range problems {
		if !slices.Contains(codes, p.Code) {
			codes, rules = append(codes, p.Code), append(rules, object{"id": p.Code})
		}
		location := object{"artifactLocation": object{"uri": fileURI(p.File)}}
		if p.Line > 0 {
			location["region"] = object{"startLine": p.Line, "startColumn": max(p.Column, 1)}
		}
		results = append(results, object{
			"ruleId": p.Code, "ruleIndex": slices.Index(codes, p.Code), "level": severity(p),
			"message":   object{"text": strings.TrimSuffix(p.Cause()+"; "+p.Remedy(), "; ")},
			"locations": []object{{"physicalLocation": location}},
		})
	}
	return source.WriteJSON(w, object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":       object{"driver": object{"name": "weft", "version": version.Version, "rules": rules}},
			"columnKind": "unicodeCodePoints",
			"results":    results,
		}},
	})
}

func fileURI(path string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
