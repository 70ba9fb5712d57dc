package growth

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/hack/bench/gauge"
	"github.com/unjam/unjam/internal/testbed"
)

// face is one of unjam's interfaces.
type face struct {
	name string
	// mode is that of the input's rules.
	mode  v1alpha1.Mode
	suits func(scenario) bool
	run   func(*bench, context.Context, *input) result
}

func (f face) String() string { return f.name }

func always(scenario) bool { return true }

// interfaces are in an order in which none changes what a later one of its mode reads.
var interfaces = []face{
	{"scan", v1alpha1.ModeReport, always, (*bench).scan},
	{"scan-from", v1alpha1.ModeReport, func(s scenario) bool { return !s.live }, (*bench).scanFrom},
	{"fix-dry-run", v1alpha1.ModeReport, always, (*bench).fixDryRun},
	{"preflight", v1alpha1.ModeReport, always, (*bench).preflight},
	{"operator", v1alpha1.ModeReport, always, (*bench).operator},
	{"fix-yes", v1alpha1.ModeReport, func(s scenario) bool { return s.fixable }, (*bench).fix},
	{"operator-auto", v1alpha1.ModeAuto, func(s scenario) bool { return s.auto }, (*bench).operator},
}

// measure bounds a run, and counts its requests.
func (b *bench) measure(ctx context.Context, f face, in *input) result {
	// Otherwise each count would read the requests of all earlier runs.
	if err := os.Truncate(filepath.Join(b.cluster.Dir, "audit.log"), 0); err != nil {
		return result{err: err}
	}
	bounded, cancel := context.WithTimeout(ctx, b.limit)
	defer cancel()
	r := f.run(b, bounded, in)
	// The server goes on with the requests of a run that was killed, which would count against the next.
	if r.cutShort = r.err != nil && bounded.Err() != nil; r.cutShort {
		r.err = errors.Join(r.err, gauge.AwaitCalm(ctx, b.cluster, time.Second))
	}
	for _, user := range []string{testbed.OperatorUser, "system:serviceaccount:" + testbed.OperatorNamespace + ":person"} {
		requests, err := b.cluster.Requests(user)
		r.requests, r.err = r.requests+len(requests), errors.Join(r.err, err)
	}
	return r
}

// What the commands print.
var (
	jamTitle  = regexp.MustCompile(`(?m)^ *(BLOCKING|LATENT) `)
	elsewhere = regexp.MustCompile(`The cluster has (\d+) jams? that`)
	compared  = regexp.MustCompile(`and compared (\d+) CRD`)
	resolved  = regexp.MustCompile(`Resolved (\d+) of`)
)

func (b *bench) scan(ctx context.Context, in *input) result {
	r, out := b.command(ctx, in, 1, "scan")
	return r.expect(in.jams, "jams", jamsIn(out), out)
}

// scanFrom allows for blind spots, since the dump has only the input's kinds.
func (b *bench) scanFrom(ctx context.Context, in *input) result {
	r, out := b.command(ctx, in, 2, "scan", "--from", in.dump)
	return r.expect(in.jams, "jams", jamsIn(out), out)
}

func (b *bench) fixDryRun(ctx context.Context, in *input) result {
	r, out := b.command(ctx, in, 1, "fix", "--dry-run")
	return r.expect(in.jams, "jams", jamsIn(out), out)
}

func (b *bench) fix(ctx context.Context, in *input) result {
	r, out := b.command(ctx, in, 0, "fix", "--yes")
	return r.expect(in.jams, "repairs", number(resolved, out), out)
}

func (b *bench) preflight(ctx context.Context, in *input) result {
	r, out := b.command(ctx, in, 1, "preflight", "-f", in.release)
	return r.expect(in.jams, "jams", jamsIn(out)+number(elsewhere, out), out).expect(in.crds, "CRDs", number(compared, out), out)
}

// command runs unjam, and takes an exit status up to worst for a success.
func (b *bench) command(ctx context.Context, in *input, worst int, args ...string) (r result, output string) {
	var out strings.Builder
	command := exec.CommandContext(ctx, b.binary, append(args, "--policy", in.policies, "--kubeconfig", b.kubeconfig)...)
	command.Stdout, command.Stderr = &out, &out
	r.elapsed, r.Usage, r.err = gauge.Run(command)
	if exit, ok := errors.AsType[*exec.ExitError](r.err); ok && exit.Exited() && exit.ExitCode() <= worst {
		r.err = nil
	} else if r.err != nil {
		r.err = fmt.Errorf("%w%s", r.err, tail(out.String()))
	}
	return r, out.String()
}

func jamsIn(output string) int { return len(jamTitle.FindAllStringIndex(output, -1)) }

// number returns 0 for a phrase that is not there.
func number(phrase *regexp.Regexp, output string) (n int) {
	if match := phrase.FindStringSubmatch(output); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

func tail(output string) string { return "; its output ends:\n" + output[max(len(output)-1000, 0):] }

// operator is timed from its start until every Jam is open or, under Auto, repaired. What it uses is counted for
// a little longer, until each policy's status has caught up.
func (b *bench) operator(ctx context.Context, in *input) (r result) {
	done, jammed := gauge.IsOpen, metav1.ConditionTrue
	if in.mode == v1alpha1.ModeAuto {
		done, jammed = func(jam *v1alpha1.Jam) bool { return jam.State().Reason == v1alpha1.ReasonRepaired }, metav1.ConditionFalse
	}
	watch, err := gauge.WatchJams(ctx, b.cluster.Client, done)
	if err != nil {
		return result{err: err}
	}
	defer watch.Stop()
	start := time.Now()
	process, err := b.cluster.StartOperator(ctx)
	if err != nil {
		return result{err: err}
	}
	r.err = watch.Await(in.jams)
	if r.elapsed = time.Since(start); r.err == nil {
		r.err = b.awaitPolicies(ctx, jammed)
	}
	r.Usage, err = gauge.UsageOf(process)
	if err := errors.Join(r.err, err, process.Kill()); err != nil {
		r.err = fmt.Errorf("%w%s", err, tail(process.Logs()))
		return r
	}
	var jams v1alpha1.JamList
	r.err = b.cluster.Client.List(context.WithoutCancel(ctx), &jams)
	return r.expect(in.jams, "Jams", len(jams.Items), process.Logs())
}

func (b *bench) awaitPolicies(ctx context.Context, jammed metav1.ConditionStatus) error {
	return testbed.Until(ctx, func(ctx context.Context) (bool, error) {
		var policies v1alpha1.RemediationPolicyList
		err := b.cluster.Client.List(ctx, &policies)
		if i := slices.IndexFunc(policies.Items, func(p v1alpha1.RemediationPolicy) bool {
			return !meta.IsStatusConditionPresentAndEqual(p.Status.Conditions, v1alpha1.ConditionJammed, jammed)
		}); i >= 0 {
			return false, fmt.Errorf("the policy %s is not Jammed=%s", policies.Items[i].Name, jammed)
		}
		return true, err
	})
}
