package controllers

import (
	"slices"

	"github.com/unjam/unjam/internal/check"
)

// relink replaces a case's place in the chains, and asks for a look at whatever is downstream of a change.
// The caller holds the lock.
func (b *board) relink(before, after check.Link) {
	if before.Jam == after.Jam && slices.Equal(before.Blocks, after.Blocks) {
		return
	}
	b.chains.Remove(before)
	b.chains.Add(after)
	b.stirDownstream(before)
	b.stirDownstream(after)
}

func (b *board) stirDownstream(link check.Link) {
	for id, enabled := range b.rules.Checks {
		if !slices.Contains(enabled.Info().CausedBy, link.Check.Name) {
			continue
		}
		for _, blocked := range link.Blocks {
			if c := (check.Case{Check: id, Target: blocked}); b.cases[c] != nil {
				b.stirDownstream(b.stir(c).outcome.link)
			}
		}
	}
}
