package rollout

import (
	"cmp"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// couldTakeOver reports whether the new pod may run on the old one's node, and would have room there. The scheduler
// counts its reasons by node but names none, and evicting from a node that the new pod cannot use would free nothing.
func (s *scene) couldTakeOver(fresh, old *pod) bool {
	n := s.nodes[old.Spec.NodeName]
	if n == nil || n.Spec.Unschedulable {
		return false
	}
	_, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), n.Spec.Taints, fresh.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	fits, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: fresh.Spec}).Match(&corev1.Node{ObjectMeta: n.ObjectMeta})
	return err == nil && fits && !repelled && !exceeds(fresh, old, s.spare[n.Name])
}

func (p *pod) requests() corev1.ResourceList {
	return resource.PodRequests(&corev1.Pod{Spec: p.Spec}, resource.PodResourcesOptions{})
}

// exceeds reports whether the new pod asks for more of anything than the old one has and its node can spare.
func exceeds(fresh, old *pod, spare corev1.ResourceList) bool {
	freed := old.requests()
	for name, wanted := range fresh.requests() {
		if wanted.Sub(freed[name]); wanted.Sign() > 0 && wanted.Cmp(spare[name]) > 0 {
			return true
		}
	}
	return false
}

// spareOn returns what a node's pods leave unrequested.
func spareOn(n *node, pods []*pod) corev1.ResourceList {
	spare := n.Status.Allocatable.DeepCopy()
	for _, p := range pods {
		for name, requested := range p.requests() {
			if left, has := spare[name]; has && !p.ended() {
				left.Sub(requested)
				spare[name] = left
			}
		}
	}
	return spare
}

// constraints names what else the scheduler asks of a node for a pod. Those that an old pod has, its node has met.
func constraints(p *pod) sets.Set[string] {
	all := sets.New[string]()
	for _, name := range p.claims() {
		all.Insert("claim " + name)
	}
	for _, spread := range p.Spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			all.Insert("spread " + spread.TopologyKey)
		}
	}
	for _, term := range cmp.Or(p.affinity().PodAffinity, &corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution {
		all.Insert("affinity " + term.TopologyKey)
	}
	for _, term := range p.antiAffinity() {
		all.Insert("anti-affinity " + term.TopologyKey)
	}
	return all
}

func (p *pod) affinity() *corev1.Affinity { return cmp.Or(p.Spec.Affinity, &corev1.Affinity{}) }

func (p *pod) antiAffinity() []corev1.PodAffinityTerm {
	return cmp.Or(p.affinity().PodAntiAffinity, &corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
}
