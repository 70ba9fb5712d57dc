// Package snapshot reads Kubernetes objects from files, folders and archives, and serves them as a cluster would.
package snapshot

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/unjam/unjam/internal/cluster"
)

// NotDumpedError says that a dump does not show whether the cluster has objects of a kind.
type NotDumpedError struct {
	Kind cluster.Kind
}

func (e *NotDumpedError) Error() string { return "the dump has no " + e.Kind.String() }

// Snapshot is a cluster.Reader over dumped objects.
type Snapshot struct {
	// Damaged names the manifests that could not be read.
	Damaged []error
}

// Walk visits every Kubernetes object in a file, folder or archive. The path "-" is standard input.
func Walk(context.Context, string, io.Reader, func(source string, object cluster.Object) error) (damaged []error, err error) {
	return nil, errors.ErrUnsupported
}

// Open reads the dumps at the given paths.
func Open(context.Context, []string, io.Reader) (*Snapshot, error) {
	return nil, errors.ErrUnsupported
}

// Get implements cluster.Reader.
func (*Snapshot) Get(_ context.Context, ref cluster.Ref, _ string) (cluster.Object, error) {
	return cluster.Object{}, &NotDumpedError{Kind: ref.Kind}
}

// List implements cluster.Reader.
func (*Snapshot) List(_ context.Context, query cluster.Query) iter.Seq2[cluster.Object, error] {
	return func(yield func(cluster.Object, error) bool) {
		yield(cluster.Object{}, &NotDumpedError{Kind: query.Kind})
	}
}
