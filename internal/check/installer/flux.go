package installer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unjam/unjam/internal/cluster"
)

// RetriesExceeded is the reason of a HelmRelease that has used up the retries that its spec allows.
const RetriesExceeded = "RetriesExceeded"

// RetriesExhausted is unjam's word for the same before Flux 2.2, which has no reason for it and no way to reset the count.
const RetriesExhausted = "RetriesExhausted"

// Flux says Ready=False also while it only waits for something else: by one of these reasons, or by ArtifactFailed
// with such a message.
var (
	fluxWaits     = []string{"DependencyNotReady", "SourceNotReady", "HelmChartNotReady", "Progressing", "HealthCheckCanceled"}
	artifactWaits = regexp.MustCompile(`artifact not found|artifact digest changed|^HelmChart '.*' is not ready`)
)

// fluxConditions returns those that are about the spec as it is now. A new spec gets a new try.
func fluxConditions(all conditions, generation int64) conditions {
	return slices.DeleteFunc(all, func(c condition) bool { return c.ObservedGeneration != 0 && c.ObservedGeneration != generation })
}

func fluxFails(ready condition) bool {
	unfetched := ready.Reason == "ArtifactFailed" && artifactWaits.MatchString(ready.Message)
	return ready.isFalse() && !slices.Contains(fluxWaits, ready.Reason) && !unfetched
}

type helmRelease struct {
	cluster.Meta
	Spec struct {
		Suspend          bool      `json:"suspend"`
		KubeConfig       *struct{} `json:"kubeConfig"`
		ReleaseName      string    `json:"releaseName"`
		TargetNamespace  string    `json:"targetNamespace"`
		StorageNamespace string    `json:"storageNamespace"`
	} `json:"spec"`
	Status struct {
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

func (h *helmRelease) fill(i *Installer) {
	i.Suspended, i.Remote = h.Spec.Suspend, h.Spec.KubeConfig != nil
	current := fluxConditions(h.Status.Conditions, h.Generation)
	ready, released, stalled := current.get("Ready"), current.get("Released"), current.get("Stalled")
	// After a rollback, Ready tells of that, and only Released of the error. Released also stays False during a retry.
	failed := ready
	if released.isFalse() {
		failed = released
	}
	switch {
	case ready.isTrue():
		i.Succeeded = true
		return
	case stalled.isTrue():
		i.fail(stalled.Reason, inConditions, failed.Message, failed.LastTransitionTime.Time).Stopped = true
	case ready.isFalse() && (strings.HasSuffix(ready.Message, " retries exhausted") ||
		h.GroupVersionKind().Version == "v2beta1" && current.get("Remediated").isFalse()):
		i.fail(RetriesExhausted, inConditions, failed.Message, failed.LastTransitionTime.Time).Stopped = true
	case released.isFalse() || fluxFails(ready):
		i.fail(failed.Reason, inConditions, failed.Message, failed.LastTransitionTime.Time)
	default:
		return
	}
	if i.Failure.Causes.PendingRelease {
		i.Failure.Causes.Release = h.release()
	}
}

func (h *helmRelease) release() types.NamespacedName {
	name := h.Name
	if h.Spec.TargetNamespace != "" {
		name = h.Spec.TargetNamespace + "-" + name
	}
	if len(name) > 53 { // That is Helm's limit, to which helm-controller shortens a name in this way.
		name = fmt.Sprintf("%s-%.6x", name[:40], sha256.Sum256([]byte(name)))
	}
	return types.NamespacedName{Namespace: cmp.Or(h.Spec.StorageNamespace, h.Namespace), Name: cmp.Or(h.Spec.ReleaseName, name)}
}

type kustomization struct {
	cluster.Meta
	Spec struct {
		Suspend    bool      `json:"suspend"`
		KubeConfig *struct{} `json:"kubeConfig"`
	} `json:"spec"`
	Status struct {
		Conditions            conditions `json:"conditions"`
		LastAttemptedRevision string     `json:"lastAttemptedRevision"`
		// History is kept by recent releases, newest first.
		History []struct {
			LastReconciled       metav1.Time `json:"lastReconciled"`
			LastReconciledStatus string      `json:"lastReconciledStatus"`
			Metadata             struct {
				Revision string `json:"revision"`
			} `json:"metadata"`
		} `json:"history"`
	} `json:"status"`
}

func (k *kustomization) fill(i *Installer) {
	i.Suspended, i.Remote = k.Spec.Suspend, k.Spec.KubeConfig != nil
	current := fluxConditions(k.Status.Conditions, k.Generation)
	switch ready, history := current.get("Ready"), k.Status.History; {
	case ready.isTrue():
		i.Succeeded = true
	case fluxFails(ready):
		i.fail(ready.Reason, inConditions, ready.Message, ready.LastTransitionTime.Time).Stopped = current.get("Stalled").isTrue()
	// Each retry sets Ready to Unknown, for as long as its health checks wait. A new revision is on its first try.
	case ready.Reason == "Progressing" && len(history) > 0 && strings.HasSuffix(history[0].LastReconciledStatus, "Failed") &&
		history[0].Metadata.Revision == k.Status.LastAttemptedRevision:
		i.fail(history[0].LastReconciledStatus, "status.history", "", history[0].LastReconciled.Time)
	}
}
