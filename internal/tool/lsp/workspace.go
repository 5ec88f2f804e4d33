package lsp

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/weft/internal/source"
)

// maxEntries bounds the search of one folder, which may be somebody's whole home.
const maxEntries = 50_000

// workspace is every manifest that the server knows, at one moment. It is immutable.
type workspace struct {
	files map[string]*file
	// edited is the path of the file that changed last.
	edited string
	// sorted has the files in the order of their paths.
	sorted func() []*file
}

func newWorkspace() *workspace { return workspaceOf(map[string]*file{}, "") }

func workspaceOf(files map[string]*file, edited string) *workspace {
	return &workspace{files: files, edited: edited, sorted: sync.OnceValue(func() []*file {
		return slices.SortedFunc(maps.Values(files), func(a, b *file) int { return strings.Compare(a.path, b.path) })
	})}
}

func (w *workspace) with(f *file) *workspace {
	files := maps.Clone(w.files)
	files[f.path] = f
	return workspaceOf(files, f.path)
}

func (w *workspace) without(path string) *workspace {
	files := maps.Clone(w.files)
	delete(files, path)
	return workspaceOf(files, w.edited)
}

// reread follows the disk: all below the roots, and what lies beside an open file.
func (w *workspace) reread(roots []string) *workspace {
	files, beside := map[string]*file{}, map[string]bool{}
	for path, f := range w.files {
		if f.open {
			files[path] = f
			beside[filepath.Dir(path)] = filepath.IsAbs(path)
		}
	}
	for _, root := range roots {
		w.readFolder(files, root, true)
	}
	for dir, onDisk := range beside {
		if onDisk {
			w.readFolder(files, dir, false)
		}
	}
	return workspaceOf(files, w.edited)
}

func (w *workspace) readFolder(files map[string]*file, root string, deep bool) {
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		w.readFile(files, root)
		return
	}
	// The separator makes the walk follow a root that is a link.
	root += string(filepath.Separator)
	entries := 0
	// What cannot be read supplies nothing, and an unknown kind is reported where it is used.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch entries++; {
		case entries > maxEntries:
			return filepath.SkipAll
		case err != nil || path == root:
		case entry.IsDir() && (!deep || !source.IsManifestFolder(entry.Name())):
			return filepath.SkipDir
		case source.IsManifestName(entry.Name()):
			w.readFile(files, path)
		}
		return nil
	})
}

func (w *workspace) readFile(files map[string]*file, path string) {
	info, err := os.Stat(path)
	if files[path] != nil || err != nil || !info.Mode().IsRegular() || info.Size() > source.MaxFileBytes {
		return
	}
	if known := w.files[path]; known != nil && known.size == info.Size() && known.modified.Equal(info.ModTime()) {
		files[path] = known
	} else if data, err := os.ReadFile(path); err == nil {
		f := newFile(path, uriOf(path), data)
		f.size, f.modified = info.Size(), info.ModTime()
		files[path] = f
	}
}
