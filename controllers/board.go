package controllers

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/policy"
	"github.com/unjam/unjam/internal/watch"
)

// board is what the operator knows: the rules, how each watch stands, and every case that is suspected or has an open
// Jam. It is rebuilt from the cluster at every start, and on a healthy cluster it is all but empty.
type board struct {
	clock clock.PassiveClock

	mutex sync.Mutex
	// wake asks for a look at a case, and changed for the policies' conditions to be summed up again. Neither blocks.
	wake    func(check.Case)
	changed func()
	rules   *policy.Set
	// kinds holds nil for a kind whose watch is up to date, and else why it is not.
	kinds map[cluster.Kind]error
	cases map[check.Case]*caseFile
	// followers and chains index the cases' follows and links.
	followers map[cluster.Ref]sets.Set[check.Case]
	chains    check.Chains
}

type caseFile struct {
	// witnesses are the objects that point at the case, which may include its target.
	witnesses sets.Set[cluster.Ref]
	// follows is where its diagnosis has read its check's Triggers.
	follows sets.Set[cluster.Ref]
	// stirred is when an event last touched the case.
	stirred time.Time
	// rules are those under which outcome was reached, or nil before the first look.
	rules   *policy.Set
	outcome outcome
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

func newBoard(clock clock.PassiveClock) *board {
	return &board{
		clock: clock, wake: func(check.Case) {}, changed: func() {},
		kinds: map[cluster.Kind]error{}, cases: map[check.Case]*caseFile{},
		followers: map[cluster.Ref]sets.Set[check.Case]{}, chains: check.Chains{},
	}
}

// edit runs change under the lock, and has the conditions summed up again.
func (b *board) edit(change func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	change()
	b.changed()
}

// stir puts a case on the board, if it is not there, and asks for a look at it. The caller holds the lock.
func (b *board) stir(c check.Case) *caseFile {
	file := b.cases[c]
	if file == nil {
		file = &caseFile{witnesses: sets.New[cluster.Ref](), follows: sets.New[cluster.Ref]()}
		b.cases[c] = file
	}
	file.stirred = b.clock.Now()
	b.wake(c)
	return file
}

// touch asks for a look at a case.
func (b *board) touch(c check.Case) {
	b.edit(func() { b.stir(c) })
}

// introduce asks for a look at a case, unless it is on the board already.
func (b *board) introduce(c check.Case) {
	b.edit(func() {
		if b.cases[c] == nil {
			b.stir(c)
		}
	})
}

// touchAll asks for a look at every case.
func (b *board) touchAll() {
	b.edit(func() {
		for c := range b.cases {
			b.stir(c)
		}
	})
}

// setRules puts new rules in force. Every case, those of the existing Jams included, then counts as not looked at.
func (b *board) setRules(rules *policy.Set, jams []check.Case) {
	b.edit(func() {
		b.rules = rules
		for id, enabled := range rules.Checks {
			for _, target := range enabled.Info().Always {
				b.stir(check.Case{Check: id, Target: target})
			}
		}
		for _, c := range slices.AppendSeq(jams, maps.Keys(b.cases)) {
			b.stir(c)
		}
	})
}

// observe takes a change of an object, with the cases that it pointed at before and points at now.
func (b *board) observe(object cluster.Ref, before, after []check.Case) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, c := range before {
		if !slices.Contains(after, c) {
			file := b.stir(c)
			// It may be back before the next look, and would then be a new occurrence.
			if file.witnesses.Delete(object); c.Target == object {
				file.outcome.sight = sighting{}
			}
		}
	}
	for _, c := range after {
		b.stir(c).witnesses.Insert(object)
	}
	b.trigger(object)
	// A target that looks healthy again still matters to a repair that waits to be seen to work.
	for id := range b.rules.Checks {
		if c := (check.Case{Check: id, Target: object}); b.cases[c] != nil {
			b.stir(c)
		}
	}
	if len(before)+len(after) > 0 {
		b.changed()
	}
}

// setKind records how a kind's watch stands, and reports whether that is news.
func (b *board) setKind(kind cluster.Kind, state error) (news bool) {
	b.edit(func() {
		previous, known := b.kinds[kind]
		b.kinds[kind] = state
		if news = !known || standing(previous) != standing(state); news {
			for c := range b.cases {
				b.stir(c)
			}
		}
	})
	return news
}

// standing names the state of a watch, as a condition's reason would.
func standing(state error) string {
	_, forbidden := errors.AsType[*cluster.ForbiddenError](state)
	switch {
	case state == nil:
		return v1alpha1.ReasonNoJams
	case errors.Is(state, watch.ErrNotSynced):
		return v1alpha1.ReasonLooking
	case cluster.IsNotInstalled(state):
		return v1alpha1.ReasonNotInstalled
	case forbidden:
		return v1alpha1.ReasonForbidden
	default:
		return v1alpha1.ReasonBlind
	}
}

// kindState returns how a kind's watch stands. The caller holds the lock.
func (b *board) kindState(kind cluster.Kind) error {
	state, known := b.kinds[kind]
	switch {
	case !known:
		return watch.ErrNotSynced
	case cluster.IsNotInstalled(state) && kind != cluster.CRD:
		// Only the watch on CRDs would tell that the kind has been installed since.
		return cmp.Or(b.kindState(cluster.CRD), state)
	default:
		return state
	}
}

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
	if !b.rules.MayCover(c) {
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
