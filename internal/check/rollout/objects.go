package rollout

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/internal/cluster"
)

// The Deployment controller gives the newest ReplicaSet the same value as its Deployment.
const revisionAnnotation = "deployment.kubernetes.io/revision"

type deployment struct {
	cluster.Meta
	Spec struct {
		Replicas int32                 `json:"replicas"`
		Paused   bool                  `json:"paused"`
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"spec"`
	Status appsv1.DeploymentStatus `json:"status"`
}

func (d *deployment) revision() string { return d.Annotations[revisionAnnotation] }

func (d *deployment) condition(name appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	return first(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == name })
}

func (d *deployment) stalled() bool {
	progressing := d.condition(appsv1.DeploymentProgressing)
	return progressing.Status == corev1.ConditionFalse && progressing.Reason == "ProgressDeadlineExceeded" &&
		d.Status.ObservedGeneration == d.Generation && !d.Spec.Paused && d.DeletionTimestamp == nil
}

func (d *deployment) complete() bool {
	want := d.Spec.Replicas
	return d.Status.ObservedGeneration == d.Generation &&
		d.Status.Replicas == want && d.Status.UpdatedReplicas == want && d.Status.AvailableReplicas == want
}

func (d *deployment) counts() string {
	return fmt.Sprintf("%d of %d replicas updated, %d old and %d available",
		d.Status.UpdatedReplicas, d.Spec.Replicas, d.Status.Replicas-d.Status.UpdatedReplicas, d.Status.AvailableReplicas)
}

type pod struct {
	cluster.Meta
	Spec   corev1.PodSpec   `json:"spec"`
	Status corev1.PodStatus `json:"status"`
}

func (p *pod) condition(name corev1.PodConditionType) corev1.PodCondition {
	return first(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == name })
}

func (p *pod) ended() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// unschedulable returns the scheduler's reasons for finding no node, or "".
func (p *pod) unschedulable() string {
	if scheduled := p.condition(corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return scheduled.Message
	}
	return ""
}

func (p *pod) claims() []string {
	var names []string
	for _, volume := range p.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

type node struct {
	cluster.Meta
	Spec   corev1.NodeSpec `json:"spec"`
	Status struct {
		Allocatable corev1.ResourceList `json:"allocatable"`
	} `json:"status"`
}

type claim struct {
	cluster.Meta
	Spec struct {
		VolumeName string `json:"volumeName"`
	} `json:"spec"`
}

type event struct {
	cluster.Meta
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// first returns the first item that matches, or the zero value.
func first[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return found
}
