package controllers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/repair"
)

// progressInterval bounds how often a migration's progress is written to its Jam.
const progressInterval = 2 * time.Second

// runner carries out plans in the background, so that a long migration delays nothing else.
type runner struct {
	executor *repair.Executor
	board    *board
	metrics  *metrics

	mutex    sync.Mutex
	closed   bool
	runs     map[check.Case]*run
	setbacks map[check.Case]setback
}

// run is one plan being carried out.
type run struct {
	jam     string
	finding *check.Finding
	started time.Time
	cancel  context.CancelFunc
	// done is closed once err is set.
	done chan struct{}
	err  error

	mutex sync.Mutex
	// progress is the latest, and shown is what was current at shownAt.
	progress, shown *v1alpha1.Progress
	shownAt         time.Time
}

// setback is how a plan's last run ended, where that is worth showing until it is time to try again.
type setback struct {
	err error
	// plan is its digest, and version the target's resource version. A change of either is reason to try at once.
	plan, version string
	wait          time.Duration
	until         time.Time
}

func newRunner(executor *repair.Executor, board *board, metrics *metrics) *runner {
	return &runner{executor: executor, board: board, metrics: metrics, runs: map[check.Case]*run{}, setbacks: map[check.Case]setback{}}
}

// Start implements manager.Runnable. It returns once all runs have stopped, so the lease is not released before.
// Their attempts stay open in the ledger, for the next leader to resume.
func (r *runner) Start(ctx context.Context) error {
	<-ctx.Done()
	r.mutex.Lock()
	r.closed = true
	active := slices.Collect(maps.Values(r.runs))
	r.mutex.Unlock()
	for _, run := range active {
		run.cancel()
	}
	for _, run := range active {
		<-run.done
	}
	return nil
}

func (r *runner) start(ctx context.Context, c check.Case, jam string, finding *check.Finding) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.closed {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	started := &run{jam: jam, finding: finding, started: r.executor.Clock.Now(), cancel: cancel, done: make(chan struct{})}
	r.runs[c] = started
	go func() {
		defer r.board.touch(c)
		defer close(started.done)
		defer cancel()
		started.err = r.executor.Run(ctx, finding.Plan, func(progress v1alpha1.Progress) {
			r.metrics.migrated.Add(float64(started.advance(progress)))
		})
	}()
}

// active returns the case's run, which may have ended, or nil.
func (r *runner) active(c check.Case) *run {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.runs[c]
}

// retire forgets a run that has ended, and remembers any setback. Each one in a row doubles the wait,
// and a run that took long is not repeated soon.
func (r *runner) retire(c check.Case) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	ended, now := r.runs[c], r.executor.Clock.Now()
	delete(r.runs, c)
	if ended.err == nil || errors.Is(ended.err, repair.ErrOutdated) || errors.Is(ended.err, context.Canceled) {
		delete(r.setbacks, c)
		return
	}
	wait := max(minRelook, min(2*r.setbacks[c].wait, maxRelook), min(5*now.Sub(ended.started), time.Hour))
	r.setbacks[c] = setback{ended.err, ended.finding.Plan.Digest(), ended.finding.Target.ResourceVersion, wait, now.Add(wait)}
}

// setback returns how the last run of this very plan ended, if it did not succeed, and whether it is too soon for another.
func (r *runner) setback(c check.Case, finding *check.Finding) (last setback, tooSoon bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	last = r.setbacks[c]
	if last.err == nil || last.plan != finding.Plan.Digest() {
		return setback{}, false
	}
	if stop, ok := errors.AsType[*repair.Stop](last.err); ok && stop.Final {
		return setback{err: stop}, true
	}
	return last, last.version == finding.Target.ResourceVersion && r.executor.Clock.Now().Before(last.until)
}

// forget drops the setbacks that drop selects.
func (r *runner) forget(drop func(check.Case, setback) bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	maps.DeleteFunc(r.setbacks, drop)
}

func (r *run) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// advance records progress, and returns how many more objects that is.
func (r *run) advance(progress v1alpha1.Progress) int64 {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	before := cmp.Or(r.progress, &v1alpha1.Progress{}).Done
	r.progress = &progress
	return max(progress.Done-before, 0)
}

// report returns the progress to show, which changes at most once in progressInterval however often it is asked for.
func (r *run) report(now time.Time) *v1alpha1.Progress {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.shown == nil || r.ended() || now.Sub(r.shownAt) >= progressInterval {
		r.shown, r.shownAt = r.progress, now
	}
	return r.shown
}
