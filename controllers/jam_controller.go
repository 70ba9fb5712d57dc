package controllers

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/ledger"
	"github.com/unjam/unjam/internal/repair"
)

const (
	caseIndex = "case"
	workers   = 16
)

type caseQueue = workqueue.TypedRateLimitingInterface[check.Case]

// jamReconciler looks at one case at a time. It is the only writer of Jams.
type jamReconciler struct {
	client client.Client
	live   *cluster.Client
	clock  clock.PassiveClock
	events events.EventRecorder
	board  *board
	// holds lets Jams show a hold at once, and go on as soon as it is lifted. The executor reads holds afresh before it writes.
	holds   repair.Holds
	shared  *cluster.Shared
	ledger  *ledger.Ledger
	runner  *runner
	metrics *metrics
}

func (r *jamReconciler) setUp(ctx context.Context, mgr manager.Manager) error {
	r.holds.OnChange = func(_ cluster.Ref, before, after *repair.Stop) {
		if (before == nil) != (after == nil) {
			r.runner.forget(func(_ check.Case, s setback) bool {
				stop, ok := errors.AsType[*repair.Stop](s.err)
				return ok && stop.Reason == v1alpha1.ReasonHeld
			})
			r.board.touchAll()
		}
	}
	fromBoard := source.TypedFunc[check.Case](func(_ context.Context, queue caseQueue) error {
		r.board.edit(func() { r.board.wake = queue.Add })
		r.board.touchAll()
		return nil
	})
	caseOf := func(jam client.Object) check.Case { return check.CaseOf(jam.(*v1alpha1.Jam)) }
	// A change of the status alone is nearly always unjam's own, and the next look puts any other right.
	fromJams := handler.TypedFuncs[client.Object, check.Case]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ caseQueue) { r.board.introduce(caseOf(e.Object)) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ caseQueue) { r.board.touch(caseOf(e.Object)) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ caseQueue) {
			old, jam := e.ObjectOld.(*v1alpha1.Jam), e.ObjectNew.(*v1alpha1.Jam)
			if old.Generation != jam.Generation || old.UID != jam.UID {
				r.board.touch(caseOf(jam))
			} else if !jam.Resolved() {
				r.board.introduce(caseOf(jam))
			}
		},
	}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Jam{}, caseIndex, func(jam client.Object) []string { return []string{caseOf(jam).String()} }),
		mgr.Add(r.runner),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { r.holds.Run(ctx); return nil })),
		builder.TypedControllerManagedBy[check.Case](mgr).Named("jam").
			WatchesRawSource(fromBoard).
			Watches(&v1alpha1.Jam{}, fromJams).
			WithLogConstructor(func(c *check.Case) logr.Logger {
				if c == nil {
					return mgr.GetLogger().WithValues("controller", "jam")
				}
				return mgr.GetLogger().WithValues("check", c.Check.String(), "target", line(c.Target.String()))
			}).
			WithOptions(controller.TypedOptions[check.Case]{MaxConcurrentReconciles: workers}).
			Complete(r),
	)
}

// Reconcile implements reconcile.TypedReconciler. An error is a blind spot, which the policies show,
// and is tried again at the pace of those.
func (r *jamReconciler) Reconcile(ctx context.Context, c check.Case) (reconcile.Result, error) {
	known, ready := r.board.brief(c)
	if !ready {
		return reconcile.Result{}, nil // The board asks again.
	}
	l := &look{jamReconciler: r, Case: c, briefing: known, now: r.clock.Now(), reader: cluster.NewMemo(r.live)}
	err := l.run(r.shared.Offer(ctx, l.freshSince))
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return reconcile.Result{}, nil
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, repair.ErrOutdated):
		// The wait grows, in case something answers so for good.
		return reconcile.Result{RequeueAfter: min(max(l.now.Sub(known.stirred), 100*time.Millisecond), maxBlindRelook)}, nil
	case err != nil:
		if known.last.blind == nil {
			log.FromContext(ctx).Info("Cannot tell", "cause", line(err.Error()))
		}
		l.goBlind(err)
	}
	r.board.report(c, known, l.found)
	if l.next.IsZero() {
		return reconcile.Result{}, nil
	}
	// What has just changed goes before what is only looked at again.
	return reconcile.Result{RequeueAfter: max(l.next.Sub(r.clock.Now()), time.Millisecond), Priority: new(handler.LowPriority)}, nil
}
