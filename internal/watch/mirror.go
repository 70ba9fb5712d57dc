// Package watch follows kinds on a live cluster, keeping only the little that is of interest in each object.
package watch

import (
	"context"
	"errors"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/unjam/unjam/internal/cluster"
)

// ErrNotSynced is the state of a mirror that has yet to finish its first list.
var ErrNotSynced = errors.New("the first list has not finished")

// Mirror follows one kind. Unlike an informer it holds no objects: each is reduced to a note as it comes off the wire,
// and an object with no note takes no memory at all.
type Mirror[T any] struct {
	Client *cluster.Client
	Query  cluster.Query
	// Note returns what to keep of an object, or nil.
	Note func(cluster.Object) *T
	// OnChange, if set, is told of every event, and after a list of every object that had or has a note.
	OnChange func(ref cluster.Ref, before, after *T)
	// OnList, if set, is told of every list, after which an object with no note may have changed unseen.
	OnList func()
	// OnState, if set, is told nil whenever the mirror is up to date, and the cause whenever it cannot see.
	OnState func(error)

	mutex sync.RWMutex
	notes map[cluster.Ref]*T
}

// Get returns the note on an object, or nil.
func (m *Mirror[T]) Get(ref cluster.Ref) *T {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	return m.notes[ref]
}

// Run lists and watches until ctx ends, trying again after every failure. It may be run again later.
func (m *Mirror[T]) Run(ctx context.Context) {
	// The reflector's own log would repeat what OnState is told, at every retry.
	quiet := logr.Discard()
	cache.NewReflectorWithOptions(source[T]{m}, nil, store[T]{m}, cache.ReflectorOptions{
		Name:    m.Query.Kind.String(),
		Logger:  &quiet,
		Backoff: &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 15 * time.Second, Steps: math.MaxInt},
	}).RunWithContext(logr.NewContext(ctx, quiet))
}

// Clear drops every note, as if all objects had been deleted.
func (m *Mirror[T]) Clear() {
	m.replace(nil)
}

func (m *Mirror[T]) set(ref cluster.Ref, note *T) {
	m.mutex.Lock()
	before := m.notes[ref]
	if note == nil {
		delete(m.notes, ref)
	} else {
		m.notes[ref] = note
	}
	m.mutex.Unlock()
	if m.OnChange != nil {
		m.OnChange(ref, before, note)
	}
}

func (m *Mirror[T]) replace(notes map[cluster.Ref]*T) {
	m.mutex.Lock()
	if m.notes == nil {
		m.notes = map[cluster.Ref]*T{}
	}
	known := maps.Clone(m.notes)
	m.mutex.Unlock()
	for ref, note := range notes {
		m.set(ref, note)
	}
	for ref := range known {
		if notes[ref] == nil {
			m.set(ref, nil)
		}
	}
}

func (m *Mirror[T]) report(ctx context.Context, err error) {
	// An expired resource version is routine: the reflector lists again at once.
	if m.OnState != nil && ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
		m.OnState(err)
	}
}

// entry carries a note through the reflector, which deals in objects.
type entry[T any] struct {
	metav1.PartialObjectMetadata
	ref  cluster.Ref
	note *T
}

func (m *Mirror[T]) entry(object cluster.Object) *entry[T] {
	e := &entry[T]{ref: object.Ref(), note: m.Note(object)}
	e.ResourceVersion = object.ResourceVersion
	return e
}

// source feeds the reflector.
type source[T any] struct{ *Mirror[T] }

// ListWithContext pages by itself and hands over notes, since the reflector would gather all pages before anything
// could trim them.
func (s source[T]) ListWithContext(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	list := &metav1.List{}
	var err error
	list.ResourceVersion, err = s.Client.Each(ctx, s.Query, func(object cluster.Object) error {
		if e := s.entry(object); e.note != nil {
			list.Items = append(list.Items, runtime.RawExtension{Object: e})
		}
		return nil
	})
	if err != nil {
		s.report(ctx, err)
		return nil, err
	}
	return list, nil
}

func (s source[T]) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := s.Client.Watch(ctx, s.Query, options, func(object cluster.Object) runtime.Object { return s.entry(object) })
	s.report(ctx, err)
	return events, err
}

func (s source[T]) List(options metav1.ListOptions) (runtime.Object, error) {
	return s.ListWithContext(context.Background(), options)
}

func (s source[T]) Watch(options metav1.ListOptions) (watch.Interface, error) {
	return s.WatchWithContext(context.Background(), options)
}

// IsWatchListSemanticsUnSupported keeps the reflector to lists, which work alike on every version of Kubernetes.
func (source[T]) IsWatchListSemanticsUnSupported() bool { return true }

// store takes what the reflector delivers.
type store[T any] struct{ *Mirror[T] }

func (s store[T]) Add(object any) error { return s.Update(object) }

func (s store[T]) Update(object any) error {
	e := object.(*entry[T])
	s.set(e.ref, e.note)
	return nil
}

func (s store[T]) Delete(object any) error {
	s.set(object.(*entry[T]).ref, nil)
	return nil
}

func (s store[T]) Replace(objects []any, _ string) error {
	notes := make(map[cluster.Ref]*T, len(objects))
	for _, object := range objects {
		e := object.(*entry[T])
		notes[e.ref] = e.note
	}
	s.replace(notes)
	if s.OnList != nil {
		s.OnList()
	}
	return nil
}

func (store[T]) Resync() error { return nil }
