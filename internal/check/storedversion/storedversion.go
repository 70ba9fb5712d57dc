// Package storedversion finds CRDs that list an old version as stored, which makes the API server reject any release
// that drops that version.
package storedversion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/check/backend"
	"github.com/unjam/unjam/internal/check/installer"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/migrate"
	"github.com/unjam/unjam/internal/repair"
	"github.com/unjam/unjam/internal/text"
)

// Check is StoredVersionStale.
type Check struct{}

// Info implements check.Check.
func (Check) Info() check.Info {
	return check.Info{
		ID:        check.ID{Name: v1alpha1.StoredVersionStale},
		Targets:   []cluster.Kind{cluster.CRD},
		Witnesses: installer.Kinds,
		Narrow:    installer.Narrow,
		CausedBy:  []v1alpha1.CheckName{v1alpha1.WebhookUnreachable},
		After:     5 * time.Minute,
		Deadline:  time.Minute,
	}
}

// storedVersions is a CRD without its schemas, which can run to megabytes.
type storedVersions struct {
	cluster.Meta
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status"`
}

// stale relies on the API server, which always lists the storage version as stored.
func (s *storedVersions) stale() bool { return len(s.Status.StoredVersions) > 1 }

// leftAlone reports whether a CRD is on its way out, or in the hands of a rescue, which migrates it too.
func leftAlone(crd *cluster.Meta) bool {
	return crd.DeletionTimestamp != nil || migrate.BeingRescued(crd)
}

// Suspects implements check.Check.
func (Check) Suspects(object cluster.Object) ([]cluster.Ref, error) {
	if object.Ref().Kind == cluster.CRD {
		crd, err := cluster.Decode[storedVersions](object)
		if err != nil || !crd.stale() || leftAlone(&crd.Meta) {
			return nil, err
		}
		return []cluster.Ref{object.Ref()}, nil
	}
	witness, err := installer.Read(object)
	if err != nil {
		return nil, err
	}
	var crds []cluster.Ref
	for _, stored := range witness.LocalCauses().StoredVersions {
		if ref := (cluster.Ref{Kind: cluster.CRD, Name: stored.CRD}); !slices.Contains(crds, ref) {
			crds = append(crds, ref)
		}
	}
	return crds, nil
}

// Diagnose implements check.Check. It reads none of the CRD's objects: the migration does.
func (Check) Diagnose(ctx context.Context, reader cluster.Reader, suspect check.Suspect) (*check.Finding, error) {
	crd, err := cluster.Find[migrate.CRD](ctx, reader, suspect.Ref)
	if err != nil || crd == nil || leftAlone(&crd.Meta) {
		return nil, err
	}
	installers, err := installer.Failing(ctx, reader, suspect.Witnesses)
	if err != nil {
		return nil, err
	}
	// An installer goes on showing its error until it retries, also once the version is no longer listed.
	listed := func(version string) bool { return slices.Contains(crd.Status.StoredVersions, version) }
	finding, err := diagnose(crd, waiters(installers, crd.Name, listed))
	if finding != nil && len(finding.Plan.Steps) > 0 && crd.ConvertsByWebhook() {
		refuseWithoutWebhook(ctx, reader, finding)
	}
	return finding, err
}

// refuseWithoutWebhook spares a migration that is bound to fail, whether or not WebhookUnreachable has looked yet.
func refuseWithoutWebhook(ctx context.Context, reader cluster.Reader, finding *check.Finding) {
	var outage *backend.Outage
	crd, err := cluster.Get[backend.Converted](ctx, reader, finding.Target.Ref())
	if err == nil && crd.Spec.Conversion.Webhook != nil {
		outage, err = crd.Spec.Conversion.Webhook.Client.Outage(ctx, reader)
	}
	if err != nil {
		finding.Unseen("the conversion webhook", err)
	} else if outage != nil {
		finding.Plan = repair.Refuse("the objects cannot be read while the CRD's conversion webhook is down: %s; bring it back", outage.Why)
	}
}

func diagnose(crd *migrate.CRD, waiting []waiter) (*check.Finding, error) {
	stale, storage := crd.StaleVersions(), crd.StorageVersion()
	if len(stale) == 0 && len(waiting) == 0 {
		return nil, nil
	}
	finding := &check.Finding{
		Target:   crd.Meta,
		Severity: v1alpha1.Latent,
		Since:    crd.LastWriter("spec", "versions").Time,
		Evidence: []string{fmt.Sprintf("status.storedVersions is [%s], and the storage version is %s",
			strings.Join(crd.Status.StoredVersions, ", "), storage)},
	}
	for _, w := range waiting {
		finding.Severity = v1alpha1.Blocking
		finding.Blocks = append(finding.Blocks, w.ObjectReference)
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s fails on a release that drops %s", w, text.List(w.drops, 5)))
	}

	if i := slices.IndexFunc(waiting, func(w waiter) bool { return slices.Contains(w.drops, storage) }); i >= 0 {
		finding.Summary = storage + " is still the storage version, so a release that drops it cannot be installed"
		finding.Plan = repair.Refuse("%s wants to drop %s, which is still the storage version, so no migration helps: a release was "+
			"skipped; first install one that has both versions and stores the newer", waiting[i], storage)
		return finding, nil
	}
	finding.Summary = stale[0] + " is still listed as stored, so a release that drops it cannot be installed"
	if len(stale) > 1 {
		finding.Summary = text.List(stale, 5) + " are still listed as stored, so a release that drops one cannot be installed"
	}

	route, err := migrate.NewRoute(crd)
	if refusal, ok := errors.AsType[*migrate.Refusal](err); ok {
		finding.Plan = repair.Refuse("%s", refusal.Message)
		return finding, nil
	}
	if err != nil {
		return nil, err
	}
	finding.Evidence = append(finding.Evidence, describe(crd, route)...)
	finding.Plan = repair.Plan{
		Steps:     []repair.Step{repair.Migrate{CRD: crd.Meta, From: stale, To: storage}},
		NotBefore: crd.SettledAt(),
		Wait:      migrate.SettleReason,
		Before:    map[string]string{"status.storedVersions": strings.Join(crd.Status.StoredVersions, ",")},
	}
	return finding, nil
}

// describe says what is unusual about a migration.
func describe(crd *migrate.CRD, route *migrate.Route) []string {
	var notes []string
	for _, risk := range route.Risks {
		consequence := "so every object is searched for such fields before any is rewritten"
		if risk.Window == "" {
			consequence = "which is not served, so the migration is refused unless there are no objects"
		}
		notes = append(notes, fmt.Sprintf("%s lacks %s of %s, %s", route.To, text.List(risk.Fields, 3), risk.Version, consequence))
	}
	if route.Through != route.To {
		notes = append(notes, fmt.Sprintf("%s is not served, so objects are written through %s, which has all of its fields", route.To, route.Through))
	}
	if crd.ConvertsByWebhook() {
		notes = append(notes, "a webhook converts between the versions, and has to be up during the migration")
	}
	if crd.SettledAt().IsZero() {
		notes = append(notes, "the CRD does not show when it last changed, so the migration first waits a minute for writes that are under way")
	}
	return notes
}

// Verify implements check.Verifier. It does not wait for installers, which may retry only every ten minutes.
func (Check) Verify(ctx context.Context, reader cluster.Reader, target cluster.Object, _ v1alpha1.Attempt) (check.Outcome, error) {
	crd, err := cluster.Decode[storedVersions](target)
	if err != nil {
		return check.Outcome{}, err
	}
	stored := strings.Join(crd.Status.StoredVersions, ", ")
	if crd.stale() {
		return check.NotYet("status.storedVersions is still [" + stored + "]"), nil
	}
	message := "every object is stored as " + stored + ", now the only version listed as stored"
	waiting, err := installer.Waiting(ctx, reader, func(causes installer.Causes) bool {
		return len(dropped(causes, crd.Name, func(version string) bool { return version != stored })) > 0
	})
	if err != nil {
		return check.Worked(fmt.Sprintf("%s; whether an installer has yet to retry is unknown: %v", message, err)), nil
	}
	var names []string
	for _, w := range waiting {
		names = append(names, cluster.RefOf(w).String())
	}
	if len(names) > 0 {
		message += "; yet to retry: " + text.List(names, 3)
	}
	return check.Worked(message), nil
}
