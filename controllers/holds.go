package controllers

import (
	"cmp"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/repair"
	"github.com/unjam/unjam/internal/watch"
)

// holds follows the Namespaces that are held, so that Jams show a hold at once and go on as soon as it is lifted.
// Safety does not rest on it: the executor reads holds afresh before it writes.
type holds struct {
	*watch.Mirror[repair.Stop]
	home string
}

func newHolds(live *cluster.Client, home string) holds {
	return holds{home: home, Mirror: &watch.Mirror[repair.Stop]{
		Client: live,
		Query:  cluster.Query{Kind: cluster.Namespace, MetadataOnly: true},
		Note:   func(namespace cluster.Object) *repair.Stop { return repair.HoldOn(&namespace.Meta) },
	}}
}

// on returns the hold that applies to a target, or nil.
func (h holds) on(target *cluster.Meta) *repair.Stop {
	namespace := func(name string) *repair.Stop { return h.Get(cluster.Ref{Kind: cluster.Namespace, Name: name}) }
	return cmp.Or(repair.HoldOn(target), namespace(target.Namespace), namespace(h.home))
}
