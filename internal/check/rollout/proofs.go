package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// blocker returns an old pod that is proven to stand in a new pod's way, and the proof.
func (s *scene) blocker() (*pod, cause) {
	for _, fresh := range s.waiting {
		for _, old := range s.old {
			if old.Spec.NodeName == "" {
				continue
			}
			if proof := cmp.Or(s.hostPort(fresh, old), s.antiAffinity(fresh, old), s.volume(fresh, old), s.lock(fresh, old)); proof != "" {
				return old, cause{"the old pod", old.Name, proof}
			}
		}
	}
	return nil, cause{}
}

func (s *scene) hostPort(fresh, old *pod) string {
	if !strings.Contains(schedulerReasons(fresh), "didn't have free ports") || !s.couldTakeOver(fresh, old) {
		return ""
	}
	for _, wanted := range hostPorts(fresh) {
		if slices.ContainsFunc(hostPorts(old), func(held corev1.ContainerPort) bool { return collide(wanted, held) }) {
			return fmt.Sprintf("holds the host port %d, which the new pod needs", wanted.HostPort)
		}
	}
	return ""
}

func hostPorts(p *pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for _, container := range p.Spec.Containers {
		ports = append(ports, container.Ports...)
	}
	return slices.DeleteFunc(ports, func(port corev1.ContainerPort) bool { return port.HostPort == 0 })
}

func collide(a, b corev1.ContainerPort) bool {
	const everywhere = "0.0.0.0"
	ipA, ipB := cmp.Or(a.HostIP, everywhere), cmp.Or(b.HostIP, everywhere)
	return a.HostPort == b.HostPort && a.Protocol == b.Protocol && (ipA == ipB || ipA == everywhere || ipB == everywhere)
}

func (s *scene) antiAffinity(fresh, old *pod) string {
	if strings.Contains(schedulerReasons(fresh), "anti-affinity") && (repels(fresh, old) || repels(old, fresh)) && s.couldTakeOver(fresh, old) {
		return "keeps the new pod off its node by required anti-affinity"
	}
	return ""
}

// repels reports whether a term of a's required anti-affinity selects b, which is in the same namespace.
func repels(a, b *pod) bool {
	if a.Spec.Affinity == nil || a.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(a.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		ownNamespace := len(term.Namespaces) == 0 && term.NamespaceSelector == nil
		everyNamespace := term.NamespaceSelector != nil && term.NamespaceSelector.Size() == 0
		// The API server has folded matchLabelKeys into a pod's selector already.
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return err == nil && selector.Matches(labels.Set(b.Labels)) && (ownNamespace || everyNamespace || slices.Contains(term.Namespaces, b.Namespace))
	})
}

// couldTakeOver reports whether the new pod may run on the old one's node. The scheduler counts its reasons by node but
// names none, and evicting from a node that is cordoned, or that the new pod does not accept, would free nothing.
func (s *scene) couldTakeOver(fresh, old *pod) bool {
	n := s.nodes[old.Spec.NodeName]
	if n == nil || n.Spec.Unschedulable {
		return false
	}
	_, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), n.Spec.Taints, fresh.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	fits, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: fresh.Spec}).Match(&corev1.Node{ObjectMeta: n.ObjectMeta})
	return err == nil && fits && !repelled
}

func (s *scene) volume(fresh, old *pod) string {
	for _, name := range fresh.claims() {
		attachedElsewhere := func(e *event) bool {
			return strings.HasPrefix(e.Message, fmt.Sprintf("Multi-Attach error for volume %q", s.volumes[name]))
		}
		if slices.Contains(old.claims(), name) && old.Spec.NodeName != fresh.Spec.NodeName && slices.ContainsFunc(s.events[fresh.UID], attachedElsewhere) {
			return fmt.Sprintf("mounts the claim %s, which cannot be attached to the new pod's node as well", name)
		}
	}
	return ""
}

// lock recognises operator-lib's leader-for-life election, in which the lock goes only when the pod that owns it does.
func (s *scene) lock(fresh, old *pod) string {
	if fresh.Status.Phase != corev1.PodRunning {
		return ""
	}
	for _, lock := range s.locks {
		if slices.ContainsFunc(lock.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == old.UID }) {
			return fmt.Sprintf("holds the leader lock %s for life", lock.Name)
		}
	}
	return ""
}
