package controllers

import (
	"context"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
)

// followingReader notes where a diagnosis reads its check's Triggers, so that a change there brings another look.
// It notes before it reads, or a change in between would be missed.
type followingReader struct {
	cluster.Reader
	look *look
}

func (r followingReader) Get(ctx context.Context, ref cluster.Ref, version string) (cluster.Object, error) {
	r.look.follow(ref)
	return r.Reader.Get(ctx, ref, version)
}

func (r followingReader) List(ctx context.Context, query cluster.Query) iter.Seq2[cluster.Object, error] {
	r.look.follow(cluster.Ref{Kind: query.Kind, Namespace: query.Namespace})
	return r.Reader.List(ctx, query)
}

// follow takes an object, or with no name a whole namespace, or with neither a whole kind. It returns when something
// of that kind last changed, or zero for a kind that is no trigger.
func (l *look) follow(scope cluster.Ref) time.Time {
	if !slices.Contains(l.check.Info().Triggers, scope.Kind) {
		return time.Time{}
	}
	b := l.board
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if file := b.cases[l.Case]; file != nil {
		if b.followers[scope] == nil {
			b.followers[scope] = sets.New[check.Case]()
		}
		b.followers[scope].Insert(l.Case)
		file.follows.Insert(scope)
	}
	return b.triggered[scope.Kind]
}

// freshSince says when another look's read must have begun to serve this one: after whatever gave reason to look,
// and after any change of a trigger, which this case may not have been following yet.
func (l *look) freshSince(scope cluster.Ref) time.Time {
	return slices.MaxFunc([]time.Time{l.stirred, l.follow(scope)}, time.Time.Compare)
}

// trigger asks for a look at each case that follows an object. The caller holds the lock.
func (b *board) trigger(object cluster.Ref) {
	b.triggered[object.Kind] = b.clock.Now()
	for _, scope := range []cluster.Ref{object, {Kind: object.Kind, Namespace: object.Namespace}, {Kind: object.Kind}} {
		for c := range b.followers[scope] {
			b.stir(c)
		}
	}
}

// relisted asks for a look at each case that follows a kind whose watch may have missed events.
func (b *board) relisted(kind cluster.Kind) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.triggered[kind] = b.clock.Now()
	for scope := range b.followers {
		if scope.Kind == kind {
			b.trigger(scope)
		}
	}
}

// unfollow ends all that a case follows. The caller holds the lock.
func (b *board) unfollow(c check.Case) {
	for scope := range b.cases[c].follows {
		if b.followers[scope].Delete(c).Len() == 0 {
			delete(b.followers, scope)
		}
	}
}
