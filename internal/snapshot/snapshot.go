package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/internal/cluster"
)

// backlog is how many objects reading may be ahead of storing, which runs beside it.
const backlog = 16

// Snapshot is a cluster.Reader over dumps. It is safe for concurrent use.
//
// What the dumps do not show is a *NotDumpedError, never an empty answer.
type Snapshot struct {
	// Damaged names the manifests that could not be read.
	Damaged []error

	store    store
	labels   labelTable
	shelves  map[cluster.Kind]map[string]*shelf
	coverage *coverage
}

var _ cluster.Reader = (*Snapshot)(nil)

// Open reads the dumps at the given paths, as Walk does. Of several copies of an object it keeps the newest.
func Open(ctx context.Context, paths []string, stdin io.Reader) (*Snapshot, error) {
	s := &Snapshot{
		labels:   labelTable{ids: map[packedLabels]labelsID{}},
		shelves:  map[cluster.Kind]map[string]*shelf{},
		coverage: newCoverage(),
	}
	objects := make(chan cluster.Object, backlog)
	var err error
	go func() {
		defer close(objects)
		err = s.read(ctx, paths, stdin, objects)
	}()
	for object := range objects {
		s.add(object)
	}
	s.labels.ids = nil
	if err != nil {
		return nil, err
	}
	if len(s.coverage.namespaces) == 0 && len(s.Damaged) > 0 {
		return nil, fmt.Errorf("no manifest could be read: %w", errors.Join(s.Damaged...))
	}
	for _, shelves := range s.shelves {
		for _, shelf := range shelves {
			shelf.arrange()
		}
	}
	return s, nil
}

func (s *Snapshot) read(ctx context.Context, paths []string, stdin io.Reader, objects chan<- cluster.Object) error {
	for _, path := range paths {
		damaged, err := walk(ctx, path, stdin, s.coverage, func(_ string, object cluster.Object) error {
			s.coverage.learn(object)
			object.Raw = bytes.Clone(object.Raw)
			objects <- object
			return nil
		})
		if err != nil {
			return err
		}
		s.Damaged = append(s.Damaged, damaged...)
	}
	return nil
}

func (s *Snapshot) add(object cluster.Object) {
	ref := object.Ref()
	if ref.Name == "" { // It has only a generateName, so it is in no cluster yet.
		return
	}
	if s.shelves[ref.Kind] == nil {
		s.shelves[ref.Kind] = map[string]*shelf{}
	}
	if s.shelves[ref.Kind][ref.Namespace] == nil {
		s.shelves[ref.Kind][ref.Namespace] = newShelf()
	}
	object.Raw = trim(object)
	s.shelves[ref.Kind][ref.Namespace].add(object, s.labels.add(object.Labels), s.store.add(object.Raw))
}

// Get implements cluster.Reader.
func (s *Snapshot) Get(_ context.Context, ref cluster.Ref, version string) (cluster.Object, error) {
	if shelf := s.shelves[ref.Kind][ref.Namespace]; shelf != nil {
		if found, ok := shelf.find(ref.Name); ok {
			return load(found, s.store.cursor(), version)
		}
	}
	if err := s.coverage.gap(ref.Kind, ref.Namespace); err != nil {
		return cluster.Object{}, err
	}
	resource, _ := meta.UnsafeGuessKindToResource(ref.Kind.WithVersion(version))
	return cluster.Object{}, apierrors.NewNotFound(resource.GroupResource(), ref.Name)
}

// List implements cluster.Reader. Objects come by namespace and then by name.
func (s *Snapshot) List(ctx context.Context, query cluster.Query) iter.Seq2[cluster.Object, error] {
	return func(yield func(cluster.Object, error) bool) {
		if err := s.coverage.gap(query.Kind, query.Namespace); err != nil {
			yield(cluster.Object{}, err)
			return
		}
		cursor := s.store.cursor()
		for _, shelf := range s.shelvesOf(query.Kind, query.Namespace) {
			for _, selected := range shelf.matching(query.Fields, cursor) {
				if !s.labels.matches(selected.labels, query.Labels) {
					continue
				}
				object, err := load(selected, cursor, query.Version)
				if err == nil {
					err = ctx.Err()
				}
				if !yield(object, err) || err != nil {
					return
				}
			}
		}
		// Whoever asks for the pods of a node needs all of them.
		if query.Namespace == "" && query.Fields != nil && s.coverage.selective.Has(query.Kind) {
			yield(cluster.Object{}, &NotDumpedError{Kind: query.Kind, Elsewhere: true})
		}
	}
}

// Taken returns a time by which the dump had been taken, so that what was only under way then does not count as stuck
// since. It returns now where the files have no time, or one before that of their own objects.
func (s *Snapshot) Taken(now time.Time) time.Time {
	if c := s.coverage; !c.undated && !c.latest.IsZero() && !c.written.Before(c.latest) && c.written.Before(now) {
		return c.written
	}
	return now
}

// Namespaces returns how many a must-gather or a cluster-info dump has collected, or 0 for any other dump.
func (s *Snapshot) Namespaces() int { return len(s.coverage.visited) }

func (s *Snapshot) shelvesOf(kind cluster.Kind, namespace string) []*shelf {
	byNamespace, namespaces := s.shelves[kind], []string{namespace}
	if namespace == "" {
		namespaces = slices.Sorted(maps.Keys(byNamespace))
	}
	var shelves []*shelf
	for _, namespace := range namespaces {
		if shelf := byNamespace[namespace]; shelf != nil {
			shelves = append(shelves, shelf)
		}
	}
	return shelves
}

// load fails for any version but the one that was dumped, since only a cluster can convert.
func load(e entry, cursor *cursor, version string) (cluster.Object, error) {
	object, err := cluster.Parse(cursor.read(e.span), metav1.TypeMeta{})
	if err == nil && version != "" && version != object.GroupVersionKind().Version {
		return cluster.Object{}, &NotDumpedError{Kind: object.Ref().Kind, Version: version}
	}
	return object, err
}
