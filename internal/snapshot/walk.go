// Package snapshot reads Kubernetes objects from files, folders and archives, and serves them as a cluster would.
//
// Everything is streamed: a walk opens folders and archives, splits each file into documents and each list into
// items, and hands on one object at a time. No error quotes a file, since it may hold a Secret.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Walk visits every Kubernetes object in a file, a folder or an archive. An object's Raw is JSON that says its
// apiVersion and kind, and is valid only during the visit.
//
// Files that are not manifests are passed over. A manifest that cannot be read is named in damaged, and the walk goes
// on. A path that holds no manifest at all is an error.
func Walk(ctx context.Context, path string, stdin io.Reader, visit func(source string, object cluster.Object) error) (damaged []error, err error) {
	return walk(ctx, path, stdin, newCoverage(), visit)
}

// walker is the state of one walk. Whatever ends the walk cancels its context, which fails every read from then on.
type walker struct {
	ctx      context.Context
	stop     context.CancelCauseFunc
	visit    func(source string, object cluster.Object) error
	coverage *coverage
	damaged  []error
	// found says that there was a manifest, if only an empty list.
	found bool
	// stored and expanded count the bytes before and after decompression.
	stored, expanded int64
}

// source is a file on disk or in an archive.
type source struct {
	name string
	// named says that the user asked for this very file.
	named bool
	// depth counts the archives around the file.
	depth int
	// written is zero for a pipe.
	written time.Time
}

func (s source) String() string {
	return text.Line(s.name, 1024)
}

func walk(ctx context.Context, path string, stdin io.Reader, coverage *coverage, visit func(string, cluster.Object) error) ([]error, error) {
	w := &walker{visit: visit, coverage: coverage}
	w.ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)

	root := source{name: path, named: true}
	if path == Stdin {
		root.name = "standard input"
		w.readStored(root, stdin)
	} else if err := w.readPath(root); err != nil {
		return nil, err
	}
	if err := context.Cause(w.ctx); err != nil {
		return w.damaged, err
	}
	if !w.found && len(w.damaged) == 0 {
		return nil, fmt.Errorf("%s holds no Kubernetes manifest in YAML or JSON", root)
	}
	return w.damaged, nil
}

func (w *walker) readPath(root source) error {
	info, err := os.Stat(root.name)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", root, withoutPath(err))
	}
	if info.IsDir() {
		return w.readFolder(root.name)
	}
	if err := w.readFile(root); err != nil {
		return fmt.Errorf("cannot read %s: %w", root, withoutPath(err))
	}
	return nil
}

func (w *walker) readFolder(root string) error {
	// Unlike filepath.WalkDir, this follows a root that is a link.
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		src := source{name: filepath.Join(root, path)}
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !isPassedOver(src.name) && isRegular(src.name):
			err = w.readFile(src)
		}
		if err != nil {
			w.damage(src.String(), withoutPath(err))
		}
		return context.Cause(w.ctx)
	})
}

// isRegular is true of a file and of a link to one. A pipe or a device might never end.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (w *walker) readFile(src source) error {
	file, err := os.Open(src.name)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		src.written = info.ModTime()
	}
	w.readStored(src, file)
	return nil
}

// damage notes something that could not be read, unless the walk is over and that is why.
func (w *walker) damage(where string, err error) {
	if w.ctx.Err() == nil {
		w.damaged = append(w.damaged, fmt.Errorf("%s: %w", where, err))
	}
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
