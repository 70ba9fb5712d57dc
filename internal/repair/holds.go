package repair

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
	"github.com/unjam/unjam/internal/watch"
)

// CheckHolds returns a *Stop if the object, its Namespace or unjam's own Namespace is held.
func (e *Executor) CheckHolds(ctx context.Context, object *cluster.Meta) error {
	if stop := HoldOn(object); stop != nil {
		return stop
	}
	for _, name := range []string{object.Namespace, e.Home} {
		if name == "" {
			continue
		}
		namespace, err := e.Client.Get(ctx, cluster.Ref{Kind: cluster.Namespace, Name: name}, "")
		if cluster.IsAbsent(err) {
			continue
		}
		if err != nil {
			return classify(err)
		}
		if stop := HoldOn(&namespace.Meta); stop != nil {
			return stop
		}
	}
	return nil
}

// HoldOn returns the hold that the object itself carries, or nil.
func HoldOn(object *cluster.Meta) *Stop {
	reason, held := object.Annotations[v1alpha1.HoldAnnotation]
	if !held {
		return nil
	}
	return &Stop{
		Reason:  v1alpha1.ReasonHeld,
		Message: fmt.Sprintf("%s has the annotation %s: %s", object.Ref(), v1alpha1.HoldAnnotation, text.Quote(reason)),
	}
}

// Holds follows the Namespaces that are held, for whoever would otherwise read two of them for each of many objects.
type Holds struct {
	*watch.Mirror[Stop]
	home string
}

// NewHolds returns Holds that know nothing until they are run.
func (e *Executor) NewHolds() Holds {
	return Holds{home: e.Home, Mirror: &watch.Mirror[Stop]{
		Client: e.Client,
		Query:  cluster.Query{Kind: cluster.Namespace, MetadataOnly: true},
		Note:   func(namespace cluster.Object) *Stop { return HoldOn(&namespace.Meta) },
	}}
}

// On returns the hold that applies to an object, or nil. A watch can trail, and CheckHolds does not.
func (h Holds) On(object *cluster.Meta) *Stop {
	namespace := func(name string) *Stop { return h.Get(cluster.Ref{Kind: cluster.Namespace, Name: name}) }
	return cmp.Or(HoldOn(object), namespace(object.Namespace), namespace(h.home))
}

// watchHolds returns a CheckHolds for the objects of a migration.
func (e *Executor) watchHolds(ctx context.Context) (guard func(context.Context, *cluster.Meta) error, stop func()) {
	var current atomic.Bool
	holds := e.NewHolds()
	holds.OnState = func(err error) { current.Store(err == nil) }
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { holds.Run(ctx) })

	guard = func(ctx context.Context, object *cluster.Meta) error {
		// A write to the CRD is rare and is the one that matters, so it does not rely on a watch.
		if !current.Load() || object.Ref().Kind == cluster.CRD {
			return e.CheckHolds(ctx, object)
		}
		if hold := holds.On(object); hold != nil {
			return hold
		}
		return nil
	}
	return guard, func() {
		cancel()
		running.Wait()
	}
}
