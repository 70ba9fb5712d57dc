package controllers

import (
	"cmp"
	"errors"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/watch"
)

// setKind records how a kind's watch stands, and reports whether that is news.
func (b *board) setKind(kind cluster.Kind, state error) (news bool) {
	b.edit(func() {
		previous, known := b.kinds[kind]
		b.kinds[kind] = state
		if news = !known || standing(previous) != standing(state); news {
			for c := range b.cases {
				b.stir(c)
			}
		}
	})
	return news
}

// standing names the state of a watch, as a condition's reason would.
func standing(state error) string {
	_, forbidden := errors.AsType[*cluster.ForbiddenError](state)
	switch {
	case state == nil:
		return v1alpha1.ReasonNoJams
	case errors.Is(state, watch.ErrNotSynced):
		return v1alpha1.ReasonLooking
	case cluster.IsNotInstalled(state):
		return v1alpha1.ReasonNotInstalled
	case forbidden:
		return v1alpha1.ReasonForbidden
	default:
		return v1alpha1.ReasonBlind
	}
}

// kindState returns how a kind's watch stands. The caller holds the lock.
func (b *board) kindState(kind cluster.Kind) error {
	state, known := b.kinds[kind]
	switch {
	case !known:
		return watch.ErrNotSynced
	case cluster.IsNotInstalled(state) && kind != cluster.CRD:
		// Only the watch on CRDs would tell that the kind has been installed since.
		return cmp.Or(b.kindState(cluster.CRD), state)
	default:
		return state
	}
}
