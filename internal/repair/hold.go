package repair

import (
	"context"
	"fmt"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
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
