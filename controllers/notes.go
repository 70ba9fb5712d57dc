package controllers

import (
	"cmp"

	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
)

// note is all that is kept of an object.
type note struct {
	cases []check.Case
	// defines and generation are set for a CRD that is served.
	defines    cluster.Kind
	generation int64
}

func (w *watches) isDefined(kind cluster.Kind) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.defined[kind] != 0
}

func (w *watches) observe(object cluster.Ref, before, after *note) {
	before, after = cmp.Or(before, &note{}), cmp.Or(after, &note{})
	if before.defines != after.defines || before.generation != after.generation {
		w.redefine(before.defines, after)
	}
	w.board.observe(object, before.cases, after.cases)
}

func (w *watches) redefine(was cluster.Kind, now *note) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.live.Forget(cmp.Or(now.defines, was).Group)
	delete(w.defined, was)
	if now.generation == 0 {
		return
	}
	w.defined[now.defines] = now.generation
	if f := w.followers[now.defines]; f != nil {
		select {
		case f.installed <- struct{}{}:
		default:
		}
	}
}

func noteOn(object cluster.Object, checks []check.Check) *note {
	n := note{cases: check.SuspectsOf(object, checks)}
	if object.Ref().Kind == cluster.CRD {
		if crd, err := cluster.Decode[cluster.Definition](object); err == nil && crd.Served() {
			n.defines, n.generation = cluster.Kind{Group: crd.Spec.Group, Kind: crd.Status.AcceptedNames.Kind}, crd.Generation
		}
	}
	if n.cases == nil && n.generation == 0 {
		return nil
	}
	return &n
}
