package controllers

import (
	"context"
	"slices"
	"time"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/ledger"
	"github.com/unjam/unjam/internal/policy"
	"github.com/unjam/unjam/internal/repair"
)

// look is one pass over one case: is it jammed, does a rule cover it, and what happens next.
type look struct {
	*jamReconciler
	check.Case
	briefing
	now    time.Time
	reader cluster.Reader

	// jams are all that exist for the case. jam is the one for the target as it is now, or nil, and name is its name.
	jams    []v1alpha1.Jam
	jam     *v1alpha1.Jam
	name    string
	target  cluster.Object
	book    ledger.Book
	finding *check.Finding
	// progress is set while a migration reports any.
	progress *v1alpha1.Progress
	// needs is the grant that the repair waits for, if any.
	needs []string

	found outcome
	// next is when to look again, or zero.
	next time.Time
}

func (l *look) run(ctx context.Context) error {
	if err := l.readJams(ctx); err != nil {
		return err
	}
	if l.check == nil {
		return l.drop(ctx, l.jams...)
	}
	if !l.suspected && !l.anyOpen() && l.runner.active(l.Case) == nil {
		return nil
	}
	if run := l.runner.active(l.Case); run != nil {
		// Whether a run may go on is in the metadata, and a CRD can have megabytes besides.
		if err := l.readTarget(ctx, l.live.GetMetadata); err != nil {
			return err
		}
		if running, err := l.supervise(ctx, run); running || err != nil {
			return err
		}
	}
	// A run is judged only on what is read after its end.
	if err := l.readTarget(ctx, l.reader.Get); err != nil {
		return err
	}

	var err error
	suspect := check.Suspect{Ref: l.Target, Witnesses: l.witnesses, Attempts: l.book.Attempts(l.name), Now: l.now}
	if l.finding, err = l.check.Diagnose(ctx, followingReader{l.reader, l}, suspect); err != nil {
		return err
	}
	if l.finding != nil && l.finding.Target.UID != l.target.UID {
		return repair.ErrOutdated // The check has found it in a list, and it has been deleted or replaced since.
	}
	if l.finding != nil && l.finding.NormalUntil.After(l.now) {
		l.lookAgainAt(l.finding.NormalUntil)
		l.lookAgainIn(minRelook, maxRelook)
		l.finding = nil
	}
	if err := l.closeFormerJams(ctx); err != nil {
		return err
	}
	if handled, err := l.verify(ctx); handled || err != nil {
		return err
	}
	if l.finding == nil {
		return l.clear(ctx)
	}
	return l.handle(ctx)
}

func (l *look) readTarget(ctx context.Context, get func(context.Context, cluster.Ref, string) (cluster.Object, error)) (err error) {
	l.jam, l.name = nil, ""
	if l.book, err = l.ledger.Read(ctx); err != nil {
		return err
	}
	if l.target, err = get(ctx, l.Target, ""); cluster.IsAbsent(err) {
		return nil
	}
	l.name = l.JamName(l.target.UID)
	for i := range l.jams {
		if l.jams[i].Name == l.name {
			l.jam = &l.jams[i]
		}
	}
	return err
}

func (l *look) anyOpen() bool {
	return slices.ContainsFunc(l.jams, func(jam v1alpha1.Jam) bool { return !jam.Resolved() })
}

func (l *look) isOpen() bool {
	return l.jam != nil && !l.jam.Resolved()
}

// subject returns the case as rules see it. Once a repair has removed the symptom, only the Jam knows its severity.
func (l *look) subject() policy.Subject {
	subject := policy.Subject{Case: l.Case, Labels: l.target.Labels, Since: l.now}
	if l.finding == nil {
		subject.Severity = l.jam.Status.Severity
		return subject
	}
	l.found.link = l.finding.Link(l.Case)
	if l.found.sight = l.last.sight; l.found.sight.uid != l.target.UID || l.found.sight.since.IsZero() {
		l.found.sight = sighting{l.target.UID, l.now}
	}
	// Each is a lower bound of the age: the time that the object shows moves with its manager's other writes.
	if subject.Since = l.found.sight.since; !l.finding.Since.IsZero() && l.finding.Since.Before(subject.Since) {
		subject.Since = l.finding.Since
	}
	subject.Severity, subject.Consent, subject.Caution = l.finding.Severity, l.finding.Plan.Consent, l.finding.Plan.Caution
	return subject
}

// cover notes the policies that cover the case. If there is none, it deletes an open Jam and returns false.
func (l *look) cover(ctx context.Context) (policy.Coverage, bool, error) {
	coverage := l.rules.Cover(l.subject(), l.now)
	l.found.policies = coverage.Policies
	l.lookAgainAt(coverage.Next)
	switch {
	case len(coverage.Policies) > 0:
		return coverage, true, nil
	case l.jam == nil || l.jam.Resolved():
		return coverage, false, nil
	case l.unsure != nil:
		return coverage, false, l.unsure // It may have seemed Latent only because who waits on it cannot be seen.
	default:
		return coverage, false, l.drop(ctx, *l.jam)
	}
}

// handle deals with a finding: once it is due, it gets a Jam and whatever the policies allow.
func (l *look) handle(ctx context.Context) error {
	l.lookAgainIn(minRelook, maxRelook)
	coverage, covered, err := l.cover(ctx)
	if !covered || !coverage.Due && !l.isOpen() {
		return err
	}
	if err := l.open(ctx); err != nil {
		return err
	}
	verdict, err := l.act(ctx)
	if err != nil {
		return err
	}
	return l.record(ctx, verdict)
}

// clear resolves a Jam whose symptom has gone without a repair.
func (l *look) clear(ctx context.Context) error {
	if !l.isOpen() {
		return nil
	}
	if l.unsure != nil {
		return l.unsure
	}
	return l.resolve(ctx, l.jam, v1alpha1.ReasonCleared, "it went away without a repair")
}

// goBlind keeps what was known, since a look that cannot tell neither clears a Jam nor resets the clock.
func (l *look) goBlind(cause error) {
	l.found = l.last
	l.found.blind, l.found.open = cause, l.anyOpen()
	l.lookAgainIn(minBusyRelook, maxBlindRelook)
}
