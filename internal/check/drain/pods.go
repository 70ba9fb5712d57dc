package drain

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unjam/unjam/internal/cluster"
)

// pod is one that a drain would evict, as far as a budget cares.
type pod struct {
	namespace, name string
	labels          labels.Set
	ready           bool
}

type listedPod struct {
	cluster.Meta
	Spec struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		Phase      corev1.PodPhase       `json:"phase"`
		Conditions []corev1.PodCondition `json:"conditions"`
	} `json:"status"`
}

// needsBudget reports whether a drain would evict the pod, and the Eviction API would then consult a budget.
func (p *listedPod) needsBudget() bool {
	_, static := p.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(p)
	ignored := []corev1.PodPhase{corev1.PodPending, corev1.PodSucceeded, corev1.PodFailed}
	return !static && (owner == nil || owner.Kind != "DaemonSet") && p.DeletionTimestamp == nil && !slices.Contains(ignored, p.Status.Phase)
}

func (p *listedPod) ready() bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// podsByNode has a key for each node that was asked about.
type podsByNode map[string][]*pod

// podsOn returns the pods of a node. Where a whole pool is cordoned, its nodes share one list.
func podsOn(ctx context.Context, reader cluster.Reader, name string) ([]*pod, error) {
	if scope := (cluster.Ref{Kind: cluster.Pod}); cluster.Crowded(ctx, scope, name) {
		all, err := cluster.Lately(ctx, scope, func() (podsByNode, error) { return podsOnCordoned(ctx, reader) })
		// A pod that was not ready may be by now, and would then need its budget.
		if pods, known := all[name]; known && !slices.ContainsFunc(pods, func(p *pod) bool { return !p.ready }) {
			return pods, err
		}
	}
	own := podsByNode{name: nil}
	err := own.read(ctx, reader, fields.Set{"spec.nodeName": name})
	return own[name], err
}

func podsOnCordoned(ctx context.Context, reader cluster.Reader) (podsByNode, error) {
	nodes, err := cluster.List[node](ctx, reader, cluster.Query{Kind: cluster.Node, Fields: fields.Set{"spec.unschedulable": "true"}})
	if err != nil {
		return nil, err
	}
	all := podsByNode{}
	for _, n := range nodes {
		all[n.Name] = nil
	}
	return all, all.read(ctx, reader, nil)
}

func (all podsByNode) read(ctx context.Context, reader cluster.Reader, selected fields.Set) error {
	for object, err := range reader.List(ctx, cluster.Query{Kind: cluster.Pod, Fields: selected}) {
		var p *listedPod
		if err == nil {
			p, err = cluster.Decode[listedPod](object)
		}
		if err != nil {
			return err
		}
		if others, asked := all[p.Spec.NodeName]; asked && p.needsBudget() {
			all[p.Spec.NodeName] = append(others, &pod{p.Namespace, p.Name, p.Labels, p.ready()})
		}
	}
	return nil
}
