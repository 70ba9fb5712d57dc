package scale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/hack/bench/gauge"
	"github.com/unjam/unjam/internal/check/catalog"
	"github.com/unjam/unjam/internal/testbed"
)

const (
	phaseTimeout   = 3 * time.Minute
	latencySamples = 200
)

// run is one operator on one seeded cluster. Each of its phases goes on from the one before.
type run struct {
	cluster *testbed.Cluster
	size    size
	idle    time.Duration
	results *table

	operator *testbed.Process
	policy   v1alpha1.RemediationPolicy
}

// within bounds a phase, and adds the end of the operator's log to its error.
func (r *run) within(ctx context.Context, phase func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, phaseTimeout+r.idle)
	defer cancel()
	err := phase(ctx)
	if err != nil && r.operator != nil {
		logs := r.operator.Logs()
		return fmt.Errorf("%w\nthe operator's log ends:\n%s", err, logs[max(len(logs)-3000, 0):])
	}
	return err
}

// startUp starts the operator as its manifest does, under a policy that has every default check report at once.
func (r *run) startUp(ctx context.Context) (err error) {
	r.policy.Name, r.policy.Spec.Rules = "scale", catalog.DefaultRules()
	for i := range r.policy.Spec.Rules {
		r.policy.Spec.Rules[i].After = &metav1.Duration{}
	}
	_, err = r.cluster.Unjam(ctx) // Building it is not timed.
	if err := errors.Join(err, r.cluster.Client.Create(ctx, &r.policy)); err != nil {
		return err
	}
	start := time.Now()
	if r.operator, err = r.cluster.StartOperator(ctx, "--leader-elect", "--metrics-bind-address=127.0.0.1:0"); err != nil {
		return err
	}
	if err := r.awaitPolicy(ctx, metav1.ConditionFalse, ""); err != nil {
		return err
	}
	r.results.set("From start to `Jammed=False`", "%.1f s", time.Since(start).Seconds())
	used, err := gauge.UsageOf(r.operator)
	r.results.set("CPU time until then", "%.1f s", used.CPUSeconds)
	r.results.set("Peak memory until then", "%.0f MiB", used.PeakMiB)
	return err
}

// standStill counts what the operator asks of a cluster in which nothing changes.
func (r *run) standStill(ctx context.Context) error {
	start := time.Now()
	before, err := gauge.UsageOf(r.operator)
	if err := errors.Join(err, gauge.Sleep(ctx, r.idle)); err != nil {
		return err
	}
	after, err := gauge.UsageOf(r.operator)
	if err != nil {
		return err
	}
	requests, err := r.requests(start, func(q testbed.Request) bool { return q.Resource != "leases" })
	r.results.set(fmt.Sprintf("Idle for %.0f s: writes, lists, other requests, the lease aside", r.idle.Seconds()), "%d, %d, %d",
		count(requests, testbed.Request.IsWrite),
		count(requests, func(q testbed.Request) bool { return q.Verb == "list" }),
		count(requests, func(q testbed.Request) bool { return q.Verb == "get" || q.Verb == "watch" }))
	r.results.set("Idle: CPU", "%.0fm", 1000*(after.CPUSeconds-before.CPUSeconds)/r.idle.Seconds())
	return err
}

// jamOneByOne times each change from before it is sent until its Jam's status arrives on a watch.
func (r *run) jamOneByOne(ctx context.Context) error {
	c := r.cluster.Client
	jams, err := gauge.WatchJams(ctx, c, gauge.IsOpen)
	if err != nil {
		return err
	}
	defer jams.Stop()
	set := func(n int, jammed bool, open int) error {
		if err := setJammed(ctx, c, n%r.size.jams, jammed); err != nil {
			return err
		}
		return jams.Await(open)
	}
	latencies := make([]time.Duration, latencySamples)
	for n := range latencies {
		start := time.Now()
		if err := set(n, true, 1); err != nil {
			return err
		}
		latencies[n] = time.Since(start)
		// Without its resolved Jam, the object's next one is created too, which takes longer than reopening.
		if err := errors.Join(set(n, false, 0), c.DeleteAllOf(ctx, &v1alpha1.Jam{})); err != nil {
			return err
		}
	}
	slices.Sort(latencies)
	r.results.set("From a change to its Jam: median, p99", "%d ms, %d ms",
		latencies[latencySamples/2].Milliseconds(), latencies[latencySamples*99/100].Milliseconds())
	return nil
}

// jamAllAtOnce has every paused PackageInstall ask for a repair, so that the hourly limit is all that holds them back.
func (r *run) jamAllAtOnce(ctx context.Context) error {
	if err := r.allowUnpausing(ctx); err != nil {
		return err
	}
	jams, err := gauge.WatchJams(ctx, r.cluster.Client, gauge.IsOpen)
	if err != nil {
		return err
	}
	defer jams.Stop()
	before, err := r.cpuSeconds(ctx)
	if err != nil {
		return err
	}

	start := time.Now()
	var changes errgroup.Group
	changes.Go(func() error {
		err := inParallel(r.size.jams, func(n int) error { return setJammed(ctx, r.cluster.Client, n, true) })
		if err != nil {
			jams.Stop()
		}
		return err
	})
	if err := errors.Join(jams.Await(r.size.jams), changes.Wait()); err != nil {
		return err
	}
	r.results.set("Jams at once, and the time until all are reported", "%d in %.1f s", r.size.jams, time.Since(start).Seconds())
	after, err := r.cpuSeconds(ctx)
	if err != nil {
		return err
	}
	r.results.set("CPU time for that: unjam, API server", "%.1f s, %.1f s", after.operator-before.operator, after.server-before.server)
	return r.aftermath(ctx, start)
}

func (r *run) allowUnpausing(ctx context.Context) error {
	patch := client.MergeFrom(r.policy.DeepCopy())
	r.policy.Spec.Rules = append(r.policy.Spec.Rules, v1alpha1.Rule{
		Check: v1alpha1.LeftPaused, Mode: v1alpha1.ModeAuto, After: &metav1.Duration{},
		Match: &v1alpha1.Selector{LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "platform"}}},
	})
	if err := r.cluster.Client.Patch(ctx, &r.policy, patch); err != nil {
		return err
	}
	return r.awaitPolicy(ctx, metav1.ConditionFalse, "")
}

// aftermath leaves the operator time to look at every Jam again, which is when it could overspend.
func (r *run) aftermath(ctx context.Context, since time.Time) error {
	if err := errors.Join(r.awaitPolicy(ctx, metav1.ConditionTrue, fmt.Sprint(r.size.jams, " open")), gauge.Sleep(ctx, 10*time.Second)); err != nil {
		return err
	}
	writes, err := r.requests(since, func(q testbed.Request) bool { return q.IsWrite() && !q.IsDryRun() && q.Code < 300 })
	if err != nil {
		return err
	}
	status, err := json.Marshal(r.policy.Status)
	if err != nil {
		return err
	}
	to := func(resource string) int {
		return count(writes, func(q testbed.Request) bool { return q.Resource == resource })
	}
	r.results.set("The policy's status: size, writes", "%.1f kB, %d", float64(len(status))/1000, to("remediationpolicies"))
	r.results.set("Repairs: wanted, allowed in an hour, made", "%d, %d, %d", (r.size.jams+1)/2, v1alpha1.DefaultRepairsPerHour, to("packageinstalls"))
	used, err := gauge.UsageOf(r.operator)
	r.results.set("Peak memory of the whole run", "%.0f MiB", used.PeakMiB)
	r.results.set("Memory at the end, without the binary's own pages", "%.0f MiB", used.AnonymousMiB)
	return err
}

// awaitPolicy waits until the condition Jammed is current, and has the given status and start of its message.
func (r *run) awaitPolicy(ctx context.Context, status metav1.ConditionStatus, message string) error {
	return testbed.Until(ctx, func(ctx context.Context) (bool, error) {
		if err := r.cluster.Client.Get(ctx, client.ObjectKeyFromObject(&r.policy), &r.policy); err != nil {
			return false, err
		}
		jammed := meta.FindStatusCondition(r.policy.Status.Conditions, v1alpha1.ConditionJammed)
		if jammed == nil || jammed.ObservedGeneration != r.policy.Generation || jammed.Status != status || !strings.HasPrefix(jammed.Message, message) {
			return false, fmt.Errorf("the policy's condition is %+v", jammed)
		}
		return true, nil
	})
}

// requests returns those of the operator's requests since a time that keep selects.
func (r *run) requests(since time.Time, keep func(testbed.Request) bool) ([]testbed.Request, error) {
	all, err := r.cluster.Requests(testbed.OperatorUser)
	return slices.DeleteFunc(all, func(q testbed.Request) bool { return q.Time.Before(since) || !keep(q) }), err
}

func (r *run) cpuSeconds(ctx context.Context) (seconds struct{ operator, server float64 }, err error) {
	used, err := gauge.UsageOf(r.operator)
	if err != nil {
		return seconds, err
	}
	seconds.operator = used.CPUSeconds
	seconds.server, err = gauge.ServerCPUSeconds(ctx, r.cluster)
	return seconds, err
}

func count(requests []testbed.Request, matches func(testbed.Request) bool) (n int) {
	for _, request := range requests {
		if matches(request) {
			n++
		}
	}
	return n
}
