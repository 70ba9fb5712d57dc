package migrate

import (
	"context"
	"errors"
	"regexp"

	"github.com/unjam/unjam/internal/cluster"
)

// unconvertible is the API server's error for an object that is stored in a version which its CRD does not have.
var unconvertible = regexp.MustCompile(`request to convert CR from an invalid group/version: [a-z0-9.-]+/([a-z][a-z0-9-]{0,62})`)

// lostIn returns the version that an error says is lost, or nothing.
func lostIn(err error) string {
	if err != nil {
		if match := unconvertible.FindStringSubmatch(err.Error()); match != nil {
			return match[1]
		}
	}
	return ""
}

// LostVersion reads the metadata of a CRD's objects until it meets one that is stored in a version which the CRD does
// not have. It returns that version, or nothing if every object can be read.
func LostVersion(ctx context.Context, reader cluster.Reader, crd *CRD) (string, error) {
	for _, err := range reader.List(ctx, cluster.Query{Kind: crd.Defines(), MetadataOnly: true}) {
		// If the CRD has the version, the server that answered has yet to hear of it.
		if lost := lostIn(err); lost != "" && crd.Version(lost) == nil {
			return lost, nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

// RefuseRescue returns why a CRD's objects cannot be rescued from a lost version, or nil.
func RefuseRescue(crd *CRD, lost string) *Refusal {
	if crd.ConvertsByWebhook() {
		return refuse("a webhook converts this kind, and there is no telling what it would make of %s; install the last release "+
			"that had %[1]s, webhook included, and migrate before upgrading again", lost)
	}
	return nil
}

// RehearseRescue finds out, in a few requests and without writing, whether Rescue would lack a right.
func (m *Migrator) RehearseRescue(ctx context.Context, planned *CRD) error {
	_, err := m.prepareRescue(ctx, planned)
	return err
}

// Rescue makes objects readable that are stored in versions which their CRD no longer has. It borrows those versions,
// migrates, and gives them back, also after a *Refusal. After any other error they stay, and the next run picks up.
func (m *Migrator) Rescue(ctx context.Context, planned *CRD) error {
	crd, err := m.prepareRescue(ctx, planned)
	if err != nil {
		return err
	}
	// Borrowing leaves the storage version alone, so the wait can come first. That keeps the loan short.
	if err := m.settle(ctx, crd.outline); err != nil {
		return err
	}
	if crd, err = m.borrowLost(ctx, crd); err == nil {
		err = m.migrateBorrowed(ctx, crd)
	}
	if _, refused := errors.AsType[*Refusal](err); err != nil && !refused {
		return err
	}
	if err := m.giveBack(ctx, crd); err != nil {
		return err
	}
	return err
}

func (m *Migrator) prepareRescue(ctx context.Context, planned *CRD) (*CRD, error) {
	crd, err := m.read(ctx, &planned.Meta)
	if err != nil {
		return nil, err
	}
	if crd.OwnSpec() != planned.OwnSpec() {
		return nil, ErrChanged
	}
	if err := m.guard(ctx, &crd.Meta); err != nil {
		return nil, err
	}
	route, err := NewRoute(crd)
	if err != nil {
		return nil, err
	}
	return crd, m.authorize(ctx, append(route.rights(), cluster.Right{Verb: "patch", Resource: crds.GroupResource(), Name: crd.Name}))
}

// borrowLost borrows one version after another, since a list fails on the first that it meets. Whatever the error, it
// returns the CRD as it last saw it.
func (m *Migrator) borrowLost(ctx context.Context, crd *CRD) (*CRD, error) {
	for {
		var lost string
		err := m.persist(ctx, func() (err error) {
			lost, err = LostVersion(ctx, m.Client, crd)
			return err
		})
		if lost == "" {
			return crd, err
		}
		if refusal := RefuseRescue(crd, lost); refusal != nil {
			return crd, refusal
		}
		next, err := m.borrow(ctx, crd, lost)
		if err != nil {
			return crd, err
		}
		crd = next
	}
}

func (m *Migrator) migrateBorrowed(ctx context.Context, crd *CRD) error {
	versions := crd.BorrowedVersions()
	if len(versions) == 0 {
		return nil
	}
	if refusal := RefuseRescue(crd, versions[0]); refusal != nil {
		return refusal
	}
	route, err := newRoute(crd, append(versions, crd.StaleVersions()...))
	if err != nil {
		return err
	}
	return m.follow(ctx, route)
}
