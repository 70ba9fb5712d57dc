package installer

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unjam/unjam/internal/cluster"
)

// RetriesExceeded is the reason of a HelmRelease that has used up the retries that its spec allows.
const RetriesExceeded = "RetriesExceeded"

// fluxWaits are the reasons for which Flux says Ready=False while it only waits for something else.
var fluxWaits = []string{"DependencyNotReady", "SourceNotReady", "Progressing"}

// fluxConditions returns those that are about the spec as it is now. A new spec gets a new try.
func fluxConditions(all conditions, generation int64) conditions {
	return slices.DeleteFunc(all, func(c condition) bool { return c.ObservedGeneration != 0 && c.ObservedGeneration != generation })
}

func fluxFails(ready condition) bool {
	return ready.isFalse() && !slices.Contains(fluxWaits, ready.Reason)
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
		i.fail(stalled.Reason, inConditions, failed.Message, stalled.LastTransitionTime.Time).Stopped = true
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
	return types.NamespacedName{Namespace: cmp.Or(h.Spec.StorageNamespace, h.Namespace), Name: cmp.Or(h.Spec.ReleaseName, name)}
}

type kustomization struct {
	cluster.Meta
	Spec struct {
		Suspend    bool      `json:"suspend"`
		KubeConfig *struct{} `json:"kubeConfig"`
	} `json:"spec"`
	Status struct {
		Conditions conditions `json:"conditions"`
		// History is kept from Flux 2.7 on, newest first.
		History []struct {
			FirstReconciled      metav1.Time `json:"firstReconciled"`
			LastReconciledStatus string      `json:"lastReconciledStatus"`
		} `json:"history"`
	} `json:"status"`
}

func (k *kustomization) fill(i *Installer) {
	i.Suspended, i.Remote = k.Spec.Suspend, k.Spec.KubeConfig != nil
	current := fluxConditions(k.Status.Conditions, k.Generation)
	ready := current.get("Ready")
	if i.Succeeded = ready.isTrue(); fluxFails(ready) {
		i.fail(ready.Reason, inConditions, ready.Message, ready.LastTransitionTime.Time).Stopped = current.get("Stalled").isTrue()
	}
}
