package rollout

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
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
	// Ports are among the scheduler's first filters, and it names only the first that a node fails.
	if !strings.Contains(schedulerReasons(fresh), "didn't have free ports") || !s.couldTakeOver(fresh, old) || !constraints(old).IsSuperset(constraints(fresh)) {
		return ""
	}
	wanted := hostPorts(fresh)
	// Any other port may be the one that is taken, and by anyone.
	notHeld := func(port corev1.ContainerPort) bool {
		return !slices.ContainsFunc(hostPorts(old), func(held corev1.ContainerPort) bool { return collide(port, held) })
	}
	if len(wanted) == 0 || slices.ContainsFunc(wanted, notHeld) {
		return ""
	}
	return fmt.Sprintf("holds the host port %d, which the new pod needs", wanted[0].HostPort)
}

func hostPorts(p *pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for _, container := range p.Spec.Containers {
		ports = append(ports, container.Ports...)
	}
	for _, container := range p.Spec.InitContainers {
		if ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			ports = append(ports, container.Ports...)
		}
	}
	return slices.DeleteFunc(ports, func(port corev1.ContainerPort) bool { return port.HostPort == 0 })
}

func collide(a, b corev1.ContainerPort) bool {
	const everywhere = "0.0.0.0"
	ipA, ipB := cmp.Or(a.HostIP, everywhere), cmp.Or(b.HostIP, everywhere)
	return a.HostPort == b.HostPort && a.Protocol == b.Protocol && (ipA == ipB || ipA == everywhere || ipB == everywhere)
}

// antiAffinity asks that the old pod be the only one in the way of its node: the scheduler counts every pod that is in
// the same zone, or whatever a term's topologyKey names.
func (s *scene) antiAffinity(fresh, old *pod) string {
	reasons := schedulerReasons(fresh)
	if !strings.Contains(reasons, "anti-affinity") || filtersBeforeAffinity.MatchString(reasons) || !s.couldTakeOver(fresh, old) {
		return ""
	}
	target := s.nodes[old.Spec.NodeName]
	keepsOff := func(other *pod, unsure bool) bool {
		return slices.ContainsFunc(slices.Concat(repelledFrom(fresh, other, unsure), repelledFrom(other, fresh, unsure)), func(topologyKey string) bool {
			domain, labelled := target.Labels[topologyKey]
			theirs := s.nodes[other.Spec.NodeName]
			return labelled && theirs != nil && theirs.Labels[topologyKey] == domain
		})
	}
	if !keepsOff(old, false) || slices.ContainsFunc(s.neighbours, func(other *pod) bool { return other.UID != old.UID && keepsOff(other, true) }) {
		return ""
	}
	return "keeps the new pod off its node by required anti-affinity"
}

// filtersBeforeAffinity matches reasons that the old pod's node may have given, while anti-affinity is about another.
var filtersBeforeAffinity = regexp.MustCompile(`free ports|volume|topology spread|pod affinity rules`)

// repelledFrom returns the topology keys of those of a's terms that select b. Namespaces' labels are not at hand,
// so where a term selects by them, unsure stands in.
func repelledFrom(a, b *pod, unsure bool) (topologyKeys []string) {
	for _, term := range a.antiAffinity() {
		covered := slices.Contains(term.Namespaces, b.Namespace) || keepsToNamespace(term) && a.Namespace == b.Namespace ||
			term.NamespaceSelector != nil && (term.NamespaceSelector.Size() == 0 || unsure)
		// The API server has folded matchLabelKeys into a pod's selector already.
		if selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector); err == nil && covered && selector.Matches(labels.Set(b.Labels)) {
			topologyKeys = append(topologyKeys, term.TopologyKey)
		}
	}
	return topologyKeys
}

func keepsToNamespace(term corev1.PodAffinityTerm) bool {
	return len(term.Namespaces) == 0 && term.NamespaceSelector == nil
}

func (s *scene) volume(fresh, old *pod) string {
	for _, name := range fresh.claims() {
		// The event names every pod that holds the volume, and evicting one of several would free nothing.
		attachedElsewhere := func(e *event) bool {
			return e.Message == fmt.Sprintf("Multi-Attach error for volume %q Volume is already used by pod(s) %s", s.volumes[name], old.Name)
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
