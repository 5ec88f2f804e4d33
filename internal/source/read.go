// Package source reads YAML and JSON files as people save them.
//
// A file is decoded and cut into Chunks with the libraries that kubectl uses.
// Each Chunk is then read twice: by sigs.k8s.io/yaml for its values, so that
// they have the types that kubectl sends, and by the YAML decoder for a tree
// that says where each was written. A Document holds both, so a mistake that a
// checker finds at a field path can be shown at its line and column.
package source

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/weft/internal/source/diagnostic"
)

// The limits on input.
const (
	// MaxFileBytes bounds a file, and so a List.
	MaxFileBytes = 32 << 20
	// maxDocumentBytes bounds any other document, also with its aliases expanded.
	maxDocumentBytes = 4 << 20
	// MaxProblems bounds the unknown or duplicate keys that are reported for one document.
	MaxProblems = 100
)

// CodeDuplicateKey is the code of a key that is set twice.
const CodeDuplicateKey = "duplicate-key"

// StdinName stands for standard input in positions.
const StdinName = "<stdin>"

// Read returns the documents at paths, in order. A path is a file, "-" for
// stdin, or a folder, which stands for the .yaml, .yml and .json files below it.
// A document with an error is left out, and the others are still returned.
func Read(paths []string, stdin io.Reader) ([]*Document, []diagnostic.Diagnostic) {
	return parseAll(Scan(paths, stdin))
}

// Parse is Read for a file that is already in memory.
func Parse(name string, data []byte) ([]*Document, []diagnostic.Diagnostic) {
	return parseAll(Split(name, data))
}

// Split is Scan for a file that is already in memory.
func Split(name string, data []byte) ([]*Chunk, []diagnostic.Diagnostic) {
	return (&file{name: name}).split(data)
}

func parseAll(chunks []*Chunk, problems []diagnostic.Diagnostic) ([]*Document, []diagnostic.Diagnostic) {
	var documents []*Document
	for _, chunk := range chunks {
		parsed, found := chunk.Parse()
		documents, problems = append(documents, parsed...), append(problems, found...)
	}
	return documents, problems
}

// Scan is Read without the parsing, for a caller that needs few of many documents.
func Scan(paths []string, stdin io.Reader) (chunks []*Chunk, problems []diagnostic.Diagnostic) {
	seen := map[string]bool{}
	for _, path := range paths {
		files, err := expand(path)
		if err != nil {
			problems = append(problems, unreadable(path, err))
		}
		for _, f := range files {
			key, err := filepath.Abs(f.name)
			if err == nil && seen[key] {
				continue
			}
			seen[key] = true
			data, err := f.read(stdin)
			if err != nil {
				problems = append(problems, unreadable(f.name, err))
				continue
			}
			parts, found := f.split(data)
			chunks, problems = append(chunks, parts...), append(problems, found...)
		}
	}
	return chunks, problems
}

func unreadable(path string, err error) diagnostic.Diagnostic {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = failed.Path, failed.Err
	}
	return diagnostic.Diagnostic{Position: diagnostic.Position{File: path}, Code: "unreadable", Message: err.Error()}
}

// IsManifestName says whether a file of this name is read along with its folder.
func IsManifestName(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// IsManifestFolder says whether a folder of this name is read along with the one that holds it.
func IsManifestFolder(name string) bool {
	return !strings.HasPrefix(name, ".") && name != "node_modules"
}

func expand(path string) (files []*file, err error) {
	if path == "-" {
		return []*file{{name: StdinName, stdin: true}}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []*file{{name: path}}, nil
	}
	// The separator makes the walk follow a path that is a link to a folder.
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == root {
			return err
		}
		if entry.IsDir() && !IsManifestFolder(entry.Name()) {
			return filepath.SkipDir
		}
		if IsManifestName(entry.Name()) {
			if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() {
				files = append(files, &file{name: name, inFolder: true})
			}
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = errors.New("the folder has no .yaml, .yml or .json file")
	}
	return files, err
}

func (f *file) read(stdin io.Reader) ([]byte, error) {
	source := stdin
	if !f.stdin {
		opened, err := os.Open(f.name)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		source = opened
	}
	if source == nil {
		return nil, errors.New("standard input cannot be used here")
	}
	return io.ReadAll(io.LimitReader(source, MaxFileBytes+1))
}
