// Package lsp is a language server for definitions, Graphs and instances. It needs no cluster.
//
// The server holds a workspace: the text of every manifest in the editor's
// folders, from the disk or from an open buffer. A workspace never changes; each
// edit makes a new one that shares the untouched files. So diagnostics, which
// come from the code of weft validate, run in the background without a lock,
// while requests are answered in order.
//
// A request starts from a place in the text. The YAML around it gives a field
// path, and the compiler's analysis gives the types that hold at that path. What
// a word means is decided once, in meaning.go; hover shows that meaning,
// definition goes to its declaration, and references and rename find the words
// that share it. Completion first mends the half-typed line, in repair.go.
package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/sourcegraph/jsonrpc2"

	"example.com/weft/internal/version"
)

// Options says where a server talks, and where it finds kinds.
type Options struct {
	In       io.Reader
	Out, Log io.Writer
	// CRDs are absolute paths that supply kinds, beside the editor's folders.
	CRDs []string
}

// The protocol's own error codes.
const (
	codeNotInitialized = -32002
	codeRequestFailed  = -32803
)

type server struct {
	log       *log.Logger
	workspace atomic.Pointer[workspace]
	// changed wakes the goroutine that publishes diagnostics.
	changed  chan struct{}
	shutDown atomic.Bool

	// The connection handles one message at a time, so these need no lock.
	roots                   []string
	initialized, canWatchFS bool
}

// Serve answers an editor until it says exit, or goes away.
func Serve(ctx context.Context, options Options) error {
	s := &server{log: log.New(options.Log, "weft lsp: ", 0), changed: make(chan struct{}, 1), roots: slices.Clone(options.CRDs)}
	s.workspace.Store(newWorkspace())
	stream := struct {
		io.ReadCloser
		io.Writer
	}{io.NopCloser(options.In), options.Out}
	conn := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(stream, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(s.handle).SuppressErrClosed(), jsonrpc2.SetLogger(s.log))
	s.publishDiagnostics(ctx, conn)
	if !s.shutDown.Load() && ctx.Err() == nil {
		return errors.New("the input ended without a shutdown request; an editor starts this command, and speaks the Language Server Protocol to it")
	}
	return nil
}

func (s *server) handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (result any, err error) {
	defer s.survive(&err)
	var p params
	if request.Params != nil {
		if err := json.Unmarshal(*request.Params, &p); err != nil {
			return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: err.Error()}
		}
	}
	switch {
	case request.Method == "exit":
		return nil, conn.Close()
	case request.Method == "initialize":
		return s.initialize(&p), nil
	case !s.initialized:
		return nil, &jsonrpc2.Error{Code: codeNotInitialized, Message: "initialize must come first"}
	case s.shutDown.Load():
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "the server has been shut down"}
	case request.Method == "shutdown":
		s.shutDown.Store(true)
		return nil, nil
	case request.Method == "initialized" && s.canWatchFS:
		// The answer arrives through this very loop, so it cannot be waited for.
		_, err := conn.DispatchCall(ctx, "client/registerCapability", json.RawMessage(watchFiles))
		return nil, err
	case request.Notif:
		s.notice(request.Method, &p)
		return nil, nil
	}
	return s.answer(request.Method, &p)
}

// survive turns a panic into an error. An editor restarts a server only a few times, and the next keystroke may do.
func (s *server) survive(err *error) {
	if cause := recover(); cause != nil {
		s.log.Printf("%v\n%s", cause, debug.Stack())
		*err = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: fmt.Sprint("a bug in weft: ", cause)}
	}
}

func (s *server) initialize(p *params) any {
	if len(p.WorkspaceFolders) == 0 && p.RootURI != "" {
		p.WorkspaceFolders = []folder{{URI: p.RootURI}}
	}
	for _, added := range p.WorkspaceFolders {
		s.roots = append(s.roots, pathOf(added.URI))
	}
	s.initialized, s.canWatchFS = true, p.Capabilities.Workspace.DidChangeWatchedFiles.DynamicRegistration
	return map[string]any{
		"capabilities": json.RawMessage(capabilities),
		"serverInfo":   map[string]string{"name": "weft", "version": version.Version},
	}
}

func (s *server) notice(method string, p *params) {
	w, document := s.workspace.Load(), p.TextDocument
	// Not every editor watches the disk, so each event but a keystroke looks at it.
	switch method {
	case "textDocument/didChange":
		if len(p.ContentChanges) > 0 {
			w = w.with(openFile(document.URI, document.Version, p.ContentChanges[len(p.ContentChanges)-1].Text))
		}
	case "textDocument/didOpen":
		w = w.with(openFile(document.URI, document.Version, document.Text)).reread(s.roots)
	case "textDocument/didClose":
		w = w.without(pathOf(document.URI)).reread(s.roots)
	case "textDocument/didSave", "workspace/didChangeWatchedFiles":
		w = w.reread(s.roots)
	case "workspace/didChangeWorkspaceFolders":
		for _, removed := range p.Event.Removed {
			s.roots = slices.DeleteFunc(s.roots, func(root string) bool { return root == pathOf(removed.URI) })
		}
		for _, added := range p.Event.Added {
			s.roots = append(s.roots, pathOf(added.URI))
		}
		w = w.reread(s.roots)
	default:
		return
	}
	s.store(w)
}

func (s *server) store(w *workspace) {
	s.workspace.Store(w)
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *server) answer(method string, p *params) (any, error) {
	if method == "textDocument/rename" || method == "textDocument/references" {
		// An edit that was computed from an old copy of a closed file would damage it.
		s.store(s.workspace.Load().reread(s.roots))
	}
	w := s.workspace.Load()
	f := w.files[pathOf(p.TextDocument.URI)]
	if f == nil {
		f = openFile(p.TextDocument.URI, 0, "")
	}
	q := newQuery(w)
	switch method {
	case "textDocument/completion":
		return w.complete(f, p.Position), nil
	case "textDocument/hover":
		return q.hover(f, p.Position), nil
	case "textDocument/definition":
		return q.definition(f, p.Position), nil
	case "textDocument/references":
		return q.references(f, p.Position, p.Context.IncludeDeclaration), nil
	case "textDocument/prepareRename":
		return refusing(q.prepareRename(f, p.Position))
	case "textDocument/rename":
		return refusing(q.rename(f, p.Position, p.NewName))
	case "textDocument/codeAction":
		return quickFixes(f, p.Context.Diagnostics), nil
	}
	return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "weft does not serve " + method}
}

// refusing gives an error the code for which an editor shows its message.
func refusing(result any, err error) (any, error) {
	if err != nil {
		return nil, &jsonrpc2.Error{Code: codeRequestFailed, Message: err.Error()}
	}
	return result, nil
}
