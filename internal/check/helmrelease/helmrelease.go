// Package helmrelease finds Helm releases that an interrupted operation has left locked.
//
// It has no RBAC markers: reading Secrets is no part of the install, and comes from "unjam grant HelmReleasePending".
package helmrelease

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/check/installer"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/helm"
	"github.com/unjam/unjam/internal/repair"
	"github.com/unjam/unjam/internal/text"
)

// Check is HelmReleasePending.
type Check struct{}

var pendingRevisions = func() labels.Selector {
	pending, _ := labels.NewRequirement(helm.StatusLabel, selection.In, helm.PendingStatuses) // These are valid constants.
	return labels.SelectorFromSet(labels.Set{helm.OwnerLabel: helm.Owner}).Add(*pending)
}()

// Info implements check.Check.
func (Check) Info() check.Info {
	return check.Info{
		ID:      check.ID{Name: v1alpha1.HelmReleasePending},
		Targets: []cluster.Kind{helm.Secret},
		// A rollback leaves the pending revision as it is, and adds another. That starts out pending, so the watch sees it.
		Triggers: []cluster.Kind{helm.Secret},
		Narrow:   []cluster.Query{{Kind: helm.Secret, Labels: pendingRevisions, MetadataOnly: true}},
		After:    15 * time.Minute, // Three times Helm's default timeout, which counts for each hook and each wait.
		Deadline: time.Minute,
		OptIn:    true,
	}
}

// Suspects implements check.Check.
func (Check) Suspects(object cluster.Object) ([]cluster.Ref, error) {
	if revision, ok := helm.RevisionOf(&object.Meta); ok && revision.Status.Pending() {
		return []cluster.Ref{object.Ref()}, nil
	}
	return nil, nil
}

// Diagnose implements check.Check.
func (Check) Diagnose(ctx context.Context, reader cluster.Reader, suspect check.Suspect) (*check.Finding, error) {
	secret, err := reader.Get(ctx, suspect.Ref, "")
	if cluster.IsAbsent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	finding, revision, err := diagnose(secret)
	if finding == nil {
		return nil, err
	}
	if newest, err := isNewest(ctx, reader, secret.Namespace, revision); !newest {
		return nil, err
	}
	release := types.NamespacedName{Namespace: secret.Namespace, Name: revision.Release}
	finding.Blocks, err = installer.Waiting(ctx, reader, func(causes installer.Causes) bool {
		return causes.PendingRelease && causes.Release == release
	})
	if err != nil {
		finding.Unseen("who waits on it", err)
	}
	return finding, nil
}

// diagnose goes by the payload where it can, as Helm does, and else by the label.
func diagnose(secret cluster.Object) (*check.Finding, helm.Revision, error) {
	revision, labelled := helm.RevisionOf(&secret.Meta)
	payload, isRelease, err := helm.Open(secret)
	if !labelled || !isRelease {
		return nil, revision, err
	}
	status, unreadable := payload.Status()
	if unreadable != nil {
		status = revision.Status
	}
	if !status.Pending() {
		return nil, revision, nil
	}

	name := fmt.Sprintf("revision %d of the Helm release %s/%s", revision.Number, secret.Namespace, revision.Release)
	writer := secret.LastWriter("metadata", "labels", helm.StatusLabel)
	finding := &check.Finding{
		Target:   secret.Meta,
		Severity: v1alpha1.Blocking,
		Summary:  fmt.Sprintf("%s is %s, so Helm refuses to upgrade it: another operation is in progress", name, status),
		Since:    writer.Time,
		Culprit:  writer.Manager,
		Evidence: []string{"it is the newest revision", "a Helm that is still at work looks the same as one that was killed"},
	}
	if finding.Since.IsZero() {
		finding.Since = secret.CreationTimestamp.Time
	}
	if writer.Manager != "" {
		finding.Evidence = append(finding.Evidence, "its status was set by the field manager "+writer.Manager)
	}
	history := text.Command("helm", "history", revision.Release, "-n", secret.Namespace)
	switch {
	case len(payload) == 0:
		finding.Plan = repair.Refuse("the Secret's data is not at hand, as in any dump, and Helm goes by the status in there; scan the cluster itself")
	case unreadable != nil:
		finding.Plan = repair.Refuse("%v; see what Helm makes of it: %s", unreadable, history)
	case !revision.Status.Pending():
		finding.Plan = repair.Refuse("its label no longer says %s, but Helm goes by the payload, which does; put the label back: %s",
			status, text.Command(secret.Ref().Kubectl("label", "--overwrite", helm.StatusLabel+"="+string(status))...))
	default:
		finding.Plan = repair.Plan{
			Steps:   []repair.Step{repair.FailRevision{Description: "Mark " + name + " as failed, which changes nothing that it has deployed", Secret: secret.Meta}},
			Before:  map[string]string{"metadata.labels.status": string(revision.Status)},
			Consent: repair.ByPerson,
			Caution: "a slow Helm may still be at work on this release, and the repair would let a second one start",
		}
	}
	return finding, revision, nil
}

// isNewest reports whether a revision is the one that Helm looks at. An older one may stay pending for good, and locks nothing.
func isNewest(ctx context.Context, reader cluster.Reader, namespace string, revision helm.Revision) (bool, error) {
	ofRelease := labels.SelectorFromSet(labels.Set{helm.OwnerLabel: helm.Owner, helm.NameLabel: revision.Release})
	for secret, err := range reader.List(ctx, cluster.Query{Kind: helm.Secret, Namespace: namespace, Labels: ofRelease, MetadataOnly: true}) {
		if err != nil {
			return false, err
		}
		if other, ok := helm.RevisionOf(&secret.Meta); ok && other.Number > revision.Number {
			return false, nil
		}
	}
	return true, nil
}

// Verify implements check.Verifier. It reads the status as Helm will, since nothing else has to happen for the lock to be gone.
func (Check) Verify(_ context.Context, _ cluster.Reader, target cluster.Object, _ v1alpha1.Attempt) (check.Outcome, error) {
	payload, _, err := helm.Open(target)
	if err != nil {
		return check.Outcome{}, err
	}
	switch status, err := payload.Status(); {
	case err != nil:
		return check.Outcome{}, err
	case status.Pending():
		return check.Failed(fmt.Sprintf("the revision is %s again, so a Helm is still at work on it", status)), nil
	default:
		return check.Worked(fmt.Sprintf("the revision is now %s, so Helm can upgrade the release; whoever ran it has yet to retry", status)), nil
	}
}
