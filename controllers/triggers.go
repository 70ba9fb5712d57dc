package controllers

import (
	"context"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
)

// followingReader notes where a diagnosis reads its check's Triggers, so that a change there brings another look.
// It notes before it reads, or a change in between would be missed.
type followingReader struct {
	cluster.Reader
	board    *board
	c        check.Case
	triggers []cluster.Kind
}

func (r followingReader) Get(ctx context.Context, ref cluster.Ref, version string) (cluster.Object, error) {
	r.follow(ref)
	return r.Reader.Get(ctx, ref, version)
}

func (r followingReader) List(ctx context.Context, query cluster.Query) iter.Seq2[cluster.Object, error] {
	r.follow(cluster.Ref{Kind: query.Kind, Namespace: query.Namespace})
	return r.Reader.List(ctx, query)
}

// follow takes an object, or with no name a whole namespace, or with neither a whole kind.
func (r followingReader) follow(scope cluster.Ref) {
	if !slices.Contains(r.triggers, scope.Kind) {
		return
	}
	b := r.board
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if file := b.cases[r.c]; file != nil {
		if b.followers[scope] == nil {
			b.followers[scope] = sets.New[check.Case]()
		}
		b.followers[scope].Insert(r.c)
		file.follows.Insert(scope)
	}
}

// trigger asks for a look at each case that follows an object. The caller holds the lock.
func (b *board) trigger(object cluster.Ref) {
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
