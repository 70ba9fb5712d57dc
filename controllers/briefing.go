package controllers

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/policy"
)

// briefing is what the board knows of one case.
type briefing struct {
	rules *policy.Set
	// check is nil if no rule could cover the case.
	check     check.Check
	suspected bool
	witnesses []cluster.Ref
	// unsure is why the witnesses may be incomplete.
	unsure error
	// root is the head of the chain that the case is part of, or nil.
	root    *v1alpha1.RootCause
	stirred time.Time
	last    outcome
}

// brief returns what is known of a case, or false while its check's first lists are under way.
func (b *board) brief(c check.Case) (briefing, bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.rules == nil {
		return briefing{}, false
	}
	file := cmp.Or(b.cases[c], &caseFile{})
	known := briefing{rules: b.rules, stirred: file.stirred, last: file.outcome}
	if len(b.rules.MayCover(c)) == 0 {
		return known, true
	}
	known.check = b.rules.Checks[c.Check].Check
	info := known.check.Info()
	if !slices.Contains(info.Targets, c.Target.Kind) || len(info.Always) > 0 && !slices.Contains(info.Always, c.Target) {
		known.check = nil // Someone else made this Jam, or the rule's settings have changed.
		return known, true
	}
	for _, kind := range append([]cluster.Kind{c.Target.Kind}, info.Witnesses...) {
		switch state := b.kindState(kind); standing(state) {
		case v1alpha1.ReasonLooking:
			return briefing{}, false
		case v1alpha1.ReasonForbidden, v1alpha1.ReasonBlind:
			known.unsure = state
		}
	}
	known.root = check.Root(b.chains.Causes(c, b.rules.Info))
	known.suspected = len(file.witnesses) > 0 || len(info.Always) > 0
	known.witnesses = file.witnesses.Clone().Delete(c.Target).UnsortedList()
	slices.SortFunc(known.witnesses, cluster.Ref.Compare)
	return known, true
}

// outcome is what one look at a case found.
type outcome struct {
	// policies cover a finding. Unless open is set, it is waiting out after.
	policies []string
	// open says that there is an unresolved Jam, with the given severity and reason.
	open     bool
	severity v1alpha1.Severity
	reason   string
	// blind is why the look could not tell.
	blind error
	// sight is since when the finding has been seen without a break.
	sight sighting
	// link is the finding's place in a chain.
	link check.Link
}

type sighting struct {
	uid   types.UID
	since time.Time
}

// report records the outcome of a look that began with the given briefing, and takes a closed case off the board.
func (b *board) report(c check.Case, began briefing, found outcome) {
	b.edit(func() {
		file := b.cases[c]
		if file == nil {
			return
		}
		if file.outcome.sight != began.last.sight {
			found.sight = sighting{} // There was a break during the look.
		}
		b.relink(file.outcome.link, found.link)
		file.rules, file.outcome = began.rules, found
		settled := !began.suspected && !found.open && found.blind == nil && found.policies == nil && found.link.Blocks == nil
		if settled && len(file.witnesses) == 0 && file.stirred.Equal(began.stirred) {
			b.unfollow(c)
			delete(b.cases, c)
		}
	})
}
