// Package drain finds cordoned nodes that a PodDisruptionBudget keeps from being drained.
//
// It has no repair: unjam never bypasses a budget.
package drain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list;watch

// recoveryTime is how long a budget may be used up in a healthy drain, while an evicted pod starts elsewhere.
const recoveryTime = 10 * time.Minute

type node struct {
	cluster.Meta
	Spec struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
}

type pod struct {
	cluster.Meta
	Status corev1.PodStatus `json:"status"`
}

// needsBudget reports whether a drain would evict the pod, and the Eviction API would then consult a budget.
func (p *pod) needsBudget() bool {
	_, static := p.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(p)
	ignored := []corev1.PodPhase{corev1.PodPending, corev1.PodSucceeded, corev1.PodFailed}
	return !static && (owner == nil || owner.Kind != "DaemonSet") && p.DeletionTimestamp == nil && !slices.Contains(ignored, p.Status.Phase)
}

func (p *pod) ready() bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Check is DrainBlocked.
type Check struct{}

// Info implements check.Check.
func (Check) Info() check.Info {
	return check.Info{
		ID:       check.ID{Name: v1alpha1.DrainBlocked},
		Targets:  []cluster.Kind{cluster.Node},
		Triggers: []cluster.Kind{budgetKind},
		After:    10 * time.Minute,
	}
}

// Suspects implements check.Check.
func (Check) Suspects(object cluster.Object) ([]cluster.Ref, error) {
	n, err := cluster.Decode[node](object)
	if err != nil || !n.Spec.Unschedulable {
		return nil, err
	}
	return []cluster.Ref{n.Ref()}, nil
}

// Diagnose implements check.Check.
func (Check) Diagnose(ctx context.Context, reader cluster.Reader, suspect check.Suspect) (*check.Finding, error) {
	n, err := cluster.Find[node](ctx, reader, suspect.Ref)
	if n == nil || !n.Spec.Unschedulable {
		return nil, err
	}
	pods, err := cluster.List[pod](ctx, reader, cluster.Query{Kind: cluster.Pod, Fields: fields.Set{"spec.nodeName": n.Name}})
	if err != nil {
		return nil, err
	}
	budgets := map[string][]*budget{}
	obstacles := map[string]obstacle{}
	for _, p := range slices.DeleteFunc(pods, func(p *pod) bool { return !p.needsBudget() }) {
		if _, read := budgets[p.Namespace]; !read {
			if budgets[p.Namespace], err = cluster.List[budget](ctx, reader, cluster.Query{Kind: budgetKind, Namespace: p.Namespace}); err != nil {
				return nil, err
			}
		}
		if o := obstacleTo(p, budgets[p.Namespace]); o != nil && obstacles[o.budget] == (obstacle{}) {
			obstacles[o.budget] = *o
		}
	}
	return decide(n, slices.SortedFunc(maps.Values(obstacles), obstacle.compare)), nil
}

// decide takes the obstacles with the worst first.
func decide(n *node, obstacles []obstacle) *check.Finding {
	if len(obstacles) == 0 {
		return nil
	}
	worst := obstacles[0]
	finding := &check.Finding{
		Target:   n.Meta,
		Severity: v1alpha1.Blocking,
		Summary:  fmt.Sprintf("the node is cordoned, and the PodDisruptionBudget %s can never let it drain", worst.budget),
		Since:    slices.MaxFunc([]time.Time{n.LastWriter("spec", "unschedulable").Time, worst.since}, time.Time.Compare),
		Advice:   worst.advice,
	}
	if !worst.lasting {
		finding.Summary = fmt.Sprintf("the node is cordoned, and the PodDisruptionBudget %s does not let it drain until more pods are healthy", worst.budget)
		finding.NormalUntil = worst.since.Add(recoveryTime)
	}
	for _, o := range obstacles {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s holds the pod %s: %s", o.budget, o.pod, o.why))
	}
	return finding
}
