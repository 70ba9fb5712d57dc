package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
)

// Checks returns the checks of a valid policy, in the order of its rules.
func (p *Policy) Checks() []check.ID {
	var ids []check.ID
	for _, r := range p.rules {
		if p.Invalid == nil && !slices.Contains(ids, r.check) {
			ids = append(ids, r.check)
		}
	}
	return ids
}

// MayCover returns the policies that could cover a case, going by its name alone. A nil Set has none.
func (s *Set) MayCover(c check.Case) (policies []*Policy) {
	for _, p := range cmp.Or(s, &Set{}).asking[c.Check] {
		if p.Invalid == nil && slices.ContainsFunc(p.rules, func(r rule) bool {
			return r.check == c.Check && r.match.matchesName(c.Target) && !r.exclude.rulesOut(c.Target)
		}) {
			policies = append(policies, p)
		}
	}
	return policies
}

// Targets returns those of a check's target kinds that the policy's rules reach.
func (p *Policy) Targets(info check.Info) []cluster.Kind {
	return slices.DeleteFunc(slices.Clone(info.Targets), func(kind cluster.Kind) bool {
		return p.Invalid != nil || !slices.ContainsFunc(p.rules, func(r rule) bool { return r.check == info.ID && r.match.matchesKind(kind) })
	})
}

// Info describes a check, or nothing if that is not in use.
func (s *Set) Info(id check.ID) check.Info {
	if enabled, ok := s.Checks[id]; ok {
		return enabled.Info()
	}
	return check.Info{}
}

// Kinds returns every kind that must be read for a check, in a stable order.
func (s *Set) Kinds(info check.Info) []cluster.Kind {
	kinds := slices.Clone(info.Witnesses)
	for _, p := range s.asking[info.ID] {
		kinds = append(kinds, p.Targets(info)...)
	}
	slices.SortFunc(kinds, func(a, b cluster.Kind) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(kinds)
}

// Readers returns, for every kind that must be read, the checks that read it, in a stable order.
func (s *Set) Readers() map[cluster.Kind][]Enabled {
	readers := map[cluster.Kind][]Enabled{}
	byName := func(a, b check.ID) int { return cmp.Compare(a.String(), b.String()) }
	for _, id := range slices.SortedFunc(maps.Keys(s.Checks), byName) {
		for _, kind := range s.Kinds(s.Checks[id].Info()) {
			readers[kind] = append(readers[kind], s.Checks[id])
		}
	}
	return readers
}
