package controllers

import "time"

const (
	// Pods and rights are not watched, so an open Jam or a blind spot is looked at again: after as long as it has been
	// quiet, within these bounds. A repair under way, and what waits for a right, have shorter ones.
	minRelook      = 5 * time.Second
	maxRelook      = 5 * time.Minute
	maxBlindRelook = 30 * time.Second
	minBusyRelook  = 500 * time.Millisecond
	maxBusyRelook  = 15 * time.Second
)

func (l *look) lookAgainAt(at time.Time) {
	if !at.IsZero() && (l.next.IsZero() || at.Before(l.next)) {
		l.next = at
	}
}

// lookAgainIn waits as long as the case has been quiet, which doubles the wait each time, within the given bounds.
func (l *look) lookAgainIn(least, most time.Duration) {
	l.lookAgainAt(l.now.Add(min(max(l.now.Sub(l.stirred), least), most)))
}
