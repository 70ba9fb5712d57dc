package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fatih/color"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/migrate"
	"github.com/unjam/unjam/internal/policy"
	"github.com/unjam/unjam/internal/repair"
	"github.com/unjam/unjam/internal/scan"
	"github.com/unjam/unjam/internal/text"
)

const (
	verifyInterval = 500 * time.Millisecond
	// tries is how often a plan is made again because its object was written in the meantime.
	tries = 5
)

// repairOptions are the flags of every command that repairs.
type repairOptions struct {
	yes, dryRun bool
	timeout     time.Duration
	backup      string
}

func (o *repairOptions) addFlags(command *cobra.Command) {
	command.Flags().BoolVarP(&o.yes, "yes", "y", false, "repair without asking")
	command.Flags().DurationVar(&o.timeout, "timeout", 0, "how long to wait to see a repair work\n(default: up to 15m, by check)")
}

// fixer takes a person through repairs, one jam at a time.
type fixer struct {
	*session
	repairOptions
	executor *repair.Executor
	// brakes are the policies whose Never rules hold here too.
	brakes []*policy.Set
	named  []cluster.Ref
	// out takes results, and progress all that is passing.
	out, progress page
	// failed says that a repair met an error, as opposed to a refusal.
	failed bool
}

func newFixer(ctx context.Context, s *session, client *cluster.Client, o repairOptions, rules *policy.Set, named []cluster.Ref) (*fixer, error) {
	f := &fixer{
		session: s, repairOptions: o, named: named, out: page{out: color.Output}, progress: page{out: color.Error},
		executor: &repair.Executor{Client: client, Clock: clock.RealClock{}, Home: defaultHome, Budget: migrate.NewBudget(migrate.DefaultBudget)},
	}
	if _, err := client.Resolve(ctx, policyKind, ""); cluster.IsNotInstalled(err) {
		// With no operator there is no off switch to honour, for someone who could not even read it.
		if _, err := client.Get(ctx, cluster.Ref{Kind: cluster.Namespace, Name: defaultHome}, ""); err != nil {
			f.executor.Home = ""
		}
	}
	var installed []v1alpha1.RemediationPolicy
	for object, err := range client.List(ctx, cluster.Query{Kind: policyKind}) {
		// Someone who may not read the policies still has their own rights, and could make the same write with kubectl.
		if _, forbidden := errors.AsType[*cluster.ForbiddenError](err); forbidden || cluster.IsNotInstalled(err) {
			break
		}
		var p v1alpha1.RemediationPolicy
		if err == nil {
			err = json.Unmarshal(object.Raw, &p)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the cluster's policies, for their Never rules: %w", err)
		}
		installed = append(installed, p)
	}
	f.brakes = []*policy.Set{rules, policy.Compile(installed)}
	return f, nil
}

// fixAll goes through the jams, and returns how many remain. An error in one repair does not stop the next.
func (f *fixer) fixAll(ctx context.Context, jams []scan.Jam) (remaining int, err error) {
	gone := map[check.Case]bool{}
	for _, jam := range jams {
		jam.Causes = slices.DeleteFunc(jam.Causes, func(cause check.Link) bool { return gone[cause.Case] })
		resolved, err := f.fix(ctx, jam, len(gone) > 0)
		stop, stopped := errors.AsType[*repair.Stop](err)
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case errors.Is(err, errNoTerminal):
			return 0, err
		case stopped:
			f.explain(jam, stop, err)
		case err != nil:
			f.failed = true
			f.out.indented().labelled(bad, field("Error"), "%v", err)
		}
		if resolved {
			gone[jam.Case] = true
		}
		f.out.blank()
	}
	return len(jams) - len(gone), nil
}

func (f *fixer) explain(jam scan.Jam, stop *repair.Stop, err error) {
	out := f.out.indented()
	label := stop.Reason
	if label == v1alpha1.ReasonForbidden {
		label = "Denied"
	}
	out.labelled(caution, field(label), "%s", stop.Message)
	if refusal, ok := errors.AsType[*migrate.Refusal](err); ok && len(refusal.Lost) > 0 {
		for i, path := range refusal.Lost {
			out.labelled(plain, field(firstOnly(i, "Fields"))+"- ", "%s", path)
		}
		out.labelled(plain, field("Or"), "save the objects that have them, and let those fields go:")
		out.nextCommand(f.fixCommand(jam.Ref(), "--accept-loss", jam.Ref().Name+".yaml"), "")
	}
}

// fix deals with one jam. After an earlier repair, what the scan found may be outdated.
func (f *fixer) fix(ctx context.Context, jam scan.Jam, outdated bool) (resolved bool, err error) {
	out, now := f.out.indented(), time.Now()
	if outdated {
		fresh, err := jam.LookAgain(ctx, f.executor.Client, now)
		if fresh == nil {
			if err == nil {
				f.out.labelled(good, "CLEARED   ", "%s on %s went away by itself", jam.Check, jam.Ref())
			}
			return err == nil, err
		}
		jam = *fresh
	}
	record := jam.Record(now)
	f.out.describe(&record, now)
	if len(jam.Plan.Steps) == 0 || len(jam.Causes) > 0 {
		f.out.next(f.session, &record)
		return false, nil
	}
	if err := f.checkBrakes(ctx, jam); err != nil {
		return false, err
	}
	if jam.Plan.TakesNaming() && !slices.Contains(f.named, jam.Ref()) {
		out.labelled(caution, field("Skipped"), "unjam makes this repair only for an object that you name:")
		out.nextCommand(f.fixCommand(jam.Ref()), "")
		return false, nil
	}
	if jam.Plan.Caution != "" {
		out.labelled(caution, field("Note"), "%s", jam.Plan.Caution)
	}
	if f.dryRun {
		return false, nil
	}
	if err := f.executor.Rehearse(ctx, jam.Plan); err != nil && !errors.Is(err, repair.ErrOutdated) {
		return false, err
	}
	if agreed, err := f.confirm(ctx, f.yes, "  Repair this?"); !agreed {
		if err == nil {
			out.labelled(plain, field("Skipped"), "nothing was changed")
		}
		return false, err
	}
	attempt, err := f.apply(ctx, jam)
	if attempt == nil {
		return err == nil, err
	}
	return f.verify(ctx, jam, *attempt)
}

func (f *fixer) checkBrakes(ctx context.Context, jam scan.Jam) error {
	for _, rules := range f.brakes {
		if verdict := rules.Decide(jam.Subject(), policy.History{}, time.Now()); verdict.Reason == v1alpha1.ReasonHeld {
			return &repair.Stop{Reason: verdict.Reason, Message: verdict.Message}
		}
	}
	return f.executor.CheckHolds(ctx, &jam.Finding.Target)
}

// apply runs the plan that was shown, on a fresh diagnosis. It returns no attempt if the jam has gone meanwhile.
func (f *fixer) apply(ctx context.Context, shown scan.Jam) (*v1alpha1.Attempt, error) {
	out := f.out.indented()
	for try := range tries {
		jam, err := shown.LookAgain(ctx, f.executor.Client, time.Now())
		switch {
		case err != nil:
			return nil, err
		case jam == nil:
			out.labelled(good, field("Cleared"), "it went away without a repair")
			return nil, nil
		case jam.Plan.Digest() != shown.Plan.Digest():
			return nil, &repair.Stop{Reason: v1alpha1.ReasonRefused, Message: "the plan is no longer the one that was shown; run this again"}
		case try == 0:
			// Before the write, so that they are on record however it ends.
			for i, name := range slices.Sorted(maps.Keys(jam.Plan.Before)) {
				out.labelled(plain, field(firstOnly(i, "Before")), "%s: %s", name, jam.Plan.Before[name])
			}
		}
		attempt := &v1alpha1.Attempt{Time: metav1.Now(), Before: jam.Plan.Before}
		if err := f.run(ctx, jam.Plan); err == nil {
			return attempt, nil
		} else if !errors.Is(err, repair.ErrOutdated) {
			return nil, err
		}
	}
	return nil, errors.New("something keeps writing the object, so nothing was changed; run this again")
}

func (f *fixer) run(ctx context.Context, plan repair.Plan) (err error) {
	if f.backup != "" {
		saved := &backup{path: f.backup}
		plan = plan.AcceptingLoss(saved.save)
		defer func() {
			if saved.count > 0 {
				f.out.indented().labelled(plain, field("Saved"), "%s, whole, in %s", text.Count(saved.count, "object"), f.backup)
			}
			err = errors.Join(err, saved.close())
		}()
	}
	if left := time.Until(plan.NotBefore); left > 0 {
		f.progress.indented().say("Waiting %s: %s.", left.Round(time.Second), plan.Wait)
	}
	bar := &progressBar{}
	defer bar.close()
	return f.executor.Run(ctx, plan, bar.update)
}

// verify waits until the check has seen the repair work.
func (f *fixer) verify(ctx context.Context, jam scan.Jam, attempt v1alpha1.Attempt) (worked bool, err error) {
	var outcome check.Outcome
	deadline := time.Now().Add(cmp.Or(f.timeout, jam.By.Info().Deadline))
	err = wait.PollUntilContextCancel(ctx, verifyInterval, true, func(ctx context.Context) (bool, error) {
		latest, err := f.judge(ctx, jam, attempt)
		if err != nil {
			latest = check.NotYet("cannot tell: " + err.Error())
		}
		if latest.Result == v1alpha1.AttemptVerifying && latest != outcome {
			f.progress.indented().say("Waiting: %s.", latest.Message)
		}
		outcome = latest
		return outcome.Result != v1alpha1.AttemptVerifying || time.Now().After(deadline), nil
	})
	switch out := f.out.indented(); {
	case err != nil:
	case outcome.Result == v1alpha1.AttemptSucceeded:
		out.labelled(good, field("Done"), "%s", outcome.Message)
	case outcome.Result == v1alpha1.AttemptVerifying:
		out.labelled(bad, field("Failed"), "the time ran out: %s", outcome.Message)
	default:
		out.labelled(bad, field("Failed"), "%s", outcome.Message)
	}
	return outcome.Result == v1alpha1.AttemptSucceeded, err
}

func (f *fixer) judge(ctx context.Context, jam scan.Jam, attempt v1alpha1.Attempt) (check.Outcome, error) {
	target, err := f.executor.Client.Get(ctx, jam.Ref(), "")
	if cluster.IsAbsent(err) || err == nil && target.UID != jam.Finding.Target.UID {
		return check.Worked("the object is gone"), nil
	}
	if err != nil {
		return check.Outcome{}, err
	}
	return jam.By.(check.Verifier).Verify(ctx, f.executor.Client, target, attempt)
}
