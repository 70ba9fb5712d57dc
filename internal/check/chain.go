package check

import (
	"fmt"
	"slices"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/cluster"
)

// Link is a jam's place in a chain: what it is, and who waits on it.
type Link struct {
	Case
	// Jam is the name of its Jam, if it has one.
	Jam    string
	Target v1alpha1.ObjectReference
	Blocks []cluster.Ref
}

// Link returns the finding's place in a chain.
func (f *Finding) Link(c Case) Link {
	link := Link{Case: c, Jam: c.JamName(f.Target.UID), Target: f.Target.Reference()}
	for _, blocked := range f.Blocks {
		link.Blocks = append(link.Blocks, cluster.RefOf(blocked))
	}
	return link
}

// Chains finds, for an object, the jams that block it.
type Chains map[cluster.Ref][]*Link

// Add puts a jam in.
func (chains Chains) Add(link Link) {
	for _, blocked := range link.Blocks {
		at, _ := slices.BinarySearchFunc(chains[blocked], link.Case, func(other *Link, c Case) int { return other.Compare(c) })
		chains[blocked] = slices.Insert(chains[blocked], at, &link)
	}
}

// Remove takes a jam out.
func (chains Chains) Remove(link Link) {
	for _, blocked := range link.Blocks {
		chains[blocked] = slices.DeleteFunc(chains[blocked], func(other *Link) bool { return other.Case == link.Case })
		if len(chains[blocked]) == 0 {
			delete(chains, blocked)
		}
	}
}

// Causes returns the jam that causes a case's, then the one that causes that, and so on to the root.
// Since no check may be caused by itself, however indirectly, a chain has an end.
func (chains Chains) Causes(c Case, info func(ID) Info) (causes []Link) {
	for {
		causedBy := info(c.Check).CausedBy
		i := slices.IndexFunc(chains[c.Target], func(link *Link) bool { return slices.Contains(causedBy, link.Check.Name) })
		if i < 0 {
			return causes
		}
		causes = append(causes, *chains[c.Target][i])
		c = chains[c.Target][i].Case
	}
}

// Root returns how a Jam points to the root of its chain, or nil for no causes.
func Root(causes []Link) *v1alpha1.RootCause {
	if len(causes) == 0 {
		return nil
	}
	root := causes[len(causes)-1]
	return &v1alpha1.RootCause{Jam: root.Jam, Check: root.Check.Name, Target: root.Target}
}

// WaitsFor is what a Jam says while its root cause stands.
func WaitsFor(root *v1alpha1.RootCause) string {
	return fmt.Sprintf("this waits for its root cause, %s on %s", root.Check, cluster.RefOf(root.Target))
}
