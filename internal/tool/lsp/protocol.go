package lsp

import (
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
)

// These are the parts of the Language Server Protocol 3.17 that the server uses.

// position counts lines from 0, and characters in UTF-16 code units.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

func (p position) before(other position) bool {
	return p.Line < other.Line || p.Line == other.Line && p.Character < other.Character
}

type textRange struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

// holds includes the end, where the cursor stands after a word has been typed.
func (r textRange) holds(p position) bool { return !p.before(r.Start) && !r.End.before(p) }

type location struct {
	URI   string    `json:"uri"`
	Range textRange `json:"range"`
}

type textEdit struct {
	Range   textRange `json:"range"`
	NewText string    `json:"newText"`
}

type workspaceEdit struct {
	Changes map[string][]textEdit `json:"changes"`
}

type folder struct {
	URI string `json:"uri"`
}

// params has the parameters of all methods. Each sets only some.
type params struct {
	TextDocument struct {
		URI     string `json:"uri"`
		Version int    `json:"version"`
		Text    string `json:"text"`
	} `json:"textDocument"`
	ContentChanges []struct {
		Text string `json:"text"`
	} `json:"contentChanges"`
	Position position `json:"position"`
	NewName  string   `json:"newName"`
	Context  struct {
		IncludeDeclaration bool             `json:"includeDeclaration"`
		Diagnostics        []fileDiagnostic `json:"diagnostics"`
	} `json:"context"`

	RootURI          string   `json:"rootUri"`
	WorkspaceFolders []folder `json:"workspaceFolders"`
	Event            struct {
		Added   []folder `json:"added"`
		Removed []folder `json:"removed"`
	} `json:"event"`
	Capabilities struct {
		Workspace struct {
			DidChangeWatchedFiles struct {
				DynamicRegistration bool `json:"dynamicRegistration"`
			} `json:"didChangeWatchedFiles"`
		} `json:"workspace"`
	} `json:"capabilities"`
}

const (
	severityError   = 1
	severityWarning = 2
)

type fileDiagnostic struct {
	Range    textRange `json:"range"`
	Severity int       `json:"severity"`
	// Code is a string in ours, but an editor may send back another server's, with a number.
	Code    any    `json:"code,omitempty"`
	Source  string `json:"source"`
	Message string `json:"message"`
	// Data is a *quickFix in ours. The editor hands it back when it asks for actions.
	Data any `json:"data,omitempty"`
}

type publishedDiagnostics struct {
	URI         string           `json:"uri"`
	Version     int              `json:"version,omitempty"`
	Diagnostics []fileDiagnostic `json:"diagnostics"`
}

type codeAction struct {
	Title       string           `json:"title"`
	Kind        string           `json:"kind"`
	IsPreferred bool             `json:"isPreferred"`
	Diagnostics []fileDiagnostic `json:"diagnostics"`
	Edit        workspaceEdit    `json:"edit"`
}

type markup struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
}

type hoverResult struct {
	Contents markup    `json:"contents"`
	Range    textRange `json:"range"`
}

// The kinds of completion item.
const (
	itemMethod   = 2
	itemFunction = 3
	itemField    = 5
	itemVariable = 6
	itemType     = 7
	itemProperty = 10
	itemValue    = 12
)

type completionItem struct {
	Label         string   `json:"label"`
	Kind          int      `json:"kind"`
	Detail        string   `json:"detail,omitempty"`
	Documentation string   `json:"documentation,omitempty"`
	SortText      string   `json:"sortText"`
	TextEdit      textEdit `json:"textEdit"`
}

const capabilities = `{
	"positionEncoding": "utf-16",
	"textDocumentSync": {"openClose": true, "change": 1, "save": true},
	"completionProvider": {"triggerCharacters": [".", "{", "<", "?", "|", "]"]},
	"hoverProvider": true,
	"definitionProvider": true,
	"referencesProvider": true,
	"renameProvider": {"prepareProvider": true},
	"codeActionProvider": {"codeActionKinds": ["quickfix"]},
	"workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}}
}`

const watchFiles = `{"registrations": [{
	"id": "manifests", "method": "workspace/didChangeWatchedFiles",
	"registerOptions": {"watchers": [{"globPattern": "**/*.{yaml,yml,json}"}]}
}]}`

// pathOf returns the file that a URI names. A buffer without a file goes by its URI.
func pathOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return uri
	}
	if runtime.GOOS == "windows" {
		parsed.Path = strings.TrimPrefix(parsed.Path, "/")
	}
	return filepath.Clean(filepath.FromSlash(parsed.Path))
}

func uriOf(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
