package cluster

import (
	"context"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
)

// Shared lets looks that run at about the same time read a list once between them. Without it, a hundred CRDs with one
// dead webhook would each read every installer.
type Shared struct {
	clock    clock.PassiveClock
	lifetime time.Duration

	mutex   sync.Mutex
	entries *cache.Expiring
}

type sharedKey struct {
	scope Ref
	kept  reflect.Type
}

type lastRead[T any] struct {
	mutex          sync.Mutex
	began, expires time.Time
	value          T
	err            error
}

// A list is crowded once more than crowdSize parts of it have been wanted within crowdTime.
const (
	crowdSize = 16
	crowdTime = 2 * time.Minute
)

type crowd struct {
	parts   sets.Set[string]
	expires time.Time
}

type offerKey struct{}

// offer is what a context carries.
type offer struct {
	*Shared
	since func(scope Ref) time.Time
}

// NewShared returns a Shared that keeps each read for the given time.
func NewShared(clock clock.PassiveClock, lifetime time.Duration) *Shared {
	return &Shared{clock: clock, lifetime: lifetime, entries: cache.NewExpiring()}
}

// Offer returns a context under which Once reuses a read, if that began no earlier than since says for its scope.
func (s *Shared) Offer(ctx context.Context, since func(scope Ref) time.Time) context.Context {
	return context.WithValue(ctx, offerKey{}, &offer{s, since})
}

// Once returns what read returns, or what it has returned to another look, so the result must not be changed.
// The scope is the kind and the namespace that read lists. Together with T, it has to settle what read does.
func Once[T any](ctx context.Context, scope Ref, read func() (T, error)) (T, error) {
	return share(ctx, scope, true, read)
}

// Lately is Once for a read that is too large to repeat at every change, and on which no repair rests.
func Lately[T any](ctx context.Context, scope Ref, read func() (T, error)) (T, error) {
	return share(ctx, scope, false, read)
}

func share[T any](ctx context.Context, scope Ref, fresh bool, read func() (T, error)) (T, error) {
	s, offered := ctx.Value(offerKey{}).(*offer)
	if !offered {
		return read()
	}
	var since time.Time
	if fresh {
		since = s.since(scope)
	}
	last := entry[lastRead[T]](s.Shared, scope)
	last.mutex.Lock() // Those who wait here for a read that began too early share the next.
	defer last.mutex.Unlock()
	if last.began.IsZero() || last.began.Before(since) || s.clock.Now().After(last.expires) {
		last.began = s.clock.Now()
		last.value, last.err = read()
		lasts := s.lifetime
		if last.err == nil { // A slow read lasts longer, so that repeating it never takes more than a small part of the time.
			lasts = max(lasts, 10*s.clock.Since(last.began))
		}
		last.expires = s.clock.Now().Add(lasts)
	}
	return last.value, last.err
}

// Crowded reports whether so many looks have lately wanted a part of one list that it is cheaper to share all of it.
// An API server that does not answer from its cache reads the whole list for each label or field selector.
func Crowded(ctx context.Context, scope Ref, part string) bool {
	o, offered := ctx.Value(offerKey{}).(*offer)
	if !offered {
		return false
	}
	wanted := entry[crowd](o.Shared, scope)
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if now := o.clock.Now(); now.After(wanted.expires) {
		*wanted = crowd{sets.New[string](), now.Add(max(o.lifetime, crowdTime))}
	}
	return wanted.parts.Insert(part).Len() > crowdSize
}

// entry returns the one T of a scope. It is dropped once no look has wanted it for a while.
func entry[T any](s *Shared, scope Ref) *T {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := sharedKey{scope, reflect.TypeFor[T]()}
	known, ok := s.entries.Get(key)
	if !ok {
		known = new(T)
	}
	s.entries.Set(key, known, max(s.lifetime, crowdTime))
	return known.(*T)
}
