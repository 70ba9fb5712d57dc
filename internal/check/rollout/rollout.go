// Package rollout finds workloads whose rollout has stalled, and says why the new pod is not ready.
//
// The old pod of a stalled rollout is usually healthy and serving, and deleting it turns a stall into an outage.
// It is evicted only on proof that it stands in the new pod's way.
package rollout

import (
	"context"
	"fmt"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/repair"
	"github.com/unjam/unjam/internal/text"
)

// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets;daemonsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=apps,resources=replicasets,verbs=list
// +kubebuilder:rbac:groups="",resources=pods;events;configmaps,verbs=list
// +kubebuilder:rbac:groups="",resources=nodes;persistentvolumeclaims,verbs=get

const availableField = "status.availableReplicas"

// Check is RolloutStalled.
type Check struct{}

// Info implements check.Check.
func (Check) Info() check.Info {
	return check.Info{
		ID:       check.ID{Name: v1alpha1.RolloutStalled},
		Targets:  []cluster.Kind{cluster.Deployment, statefulSet, daemonSet},
		After:    time.Minute,
		Deadline: 10 * time.Minute,
	}
}

// Suspects implements check.Check.
func (Check) Suspects(object cluster.Object) ([]cluster.Ref, error) {
	if object.Ref().Kind != cluster.Deployment {
		return suspectSet(object)
	}
	d, err := cluster.Decode[deployment](object)
	if err != nil || !d.stalled() {
		return nil, err
	}
	return []cluster.Ref{d.Ref()}, nil
}

// Diagnose implements check.Check.
func (Check) Diagnose(ctx context.Context, reader cluster.Reader, suspect check.Suspect) (*check.Finding, error) {
	if suspect.Kind != cluster.Deployment {
		return diagnoseSet(ctx, reader, suspect)
	}
	d, err := cluster.Find[deployment](ctx, reader, suspect.Ref)
	if d == nil || !d.stalled() {
		return nil, err
	}
	finding := &check.Finding{
		Target:   d.Meta,
		Severity: v1alpha1.Blocking,
		Summary:  "the rollout has stalled",
		Since:    d.condition(appsv1.DeploymentProgressing).LastTransitionTime.Time,
		Evidence: []string{"the progress deadline has passed with " + d.counts()},
	}
	if csv, owned := d.Owner(cluster.Kind{Group: "operators.coreos.com", Kind: "ClusterServiceVersion"}); owned {
		finding.Blocks = []v1alpha1.ObjectReference{{
			APIVersion: "operators.coreos.com/v1alpha1", Kind: csv.Kind.Kind, Namespace: csv.Namespace, Name: csv.Name,
		}}
	}
	s, err := gather(ctx, reader, d)
	if err != nil {
		finding.Plan = repair.Refuse("unjam cannot see why the new pod is not ready: %v", err)
		return finding, nil
	}
	s.decide(finding, suspect)
	return finding, nil
}

func (s *scene) decide(finding *check.Finding, suspect check.Suspect) {
	if cause := s.otherCause(suspect.Now); cause != nil {
		finding.Summary += ": " + cause.summary()
		finding.Plan = repair.Refuse("%s; evicting an old pod would not help, and could cause an outage", cause)
		return
	}
	blocker, proof := s.blocker()
	if blocker == nil {
		finding.Summary += ", and nothing shows that an old pod is the cause"
		finding.Evidence = append(finding.Evidence, s.observations()...)
		finding.Plan = repair.Refuse("nothing shows that an old pod is in the new one's way, so the old pods stay; read the new pod's log and events")
		return
	}
	finding.Summary += ": " + proof.summary()
	finding.Evidence = append(finding.Evidence, proof.String(), "the lasting fix is its owner's to make: the strategy Recreate, or maxSurge: 0")
	finding.Plan = s.eviction(blocker, suspect.Attempts)
}

func (s *scene) eviction(blocker *pod, attempts []v1alpha1.Attempt) repair.Plan {
	available := s.deployment.Status.AvailableReplicas
	if before, evicted := availableBefore(attempts); evicted && available < before {
		return repair.Refuse("%s available, and %d before the first eviction, so nothing more is evicted", text.Count(available, "replica"), before)
	}
	remaining := available
	if blocker.condition(corev1.PodReady).Status == corev1.ConditionTrue {
		remaining = max(available-1, 0)
	}
	plan := repair.Plan{
		Steps: []repair.Step{repair.Evict{
			Description: fmt.Sprintf("Evict the old pod %s, which leaves %s; the new pod is untested, and may fail for another reason",
				blocker.Name, text.Count(remaining, "ready replica")),
			Pod: blocker.Meta,
		}},
		Before: map[string]string{availableField: fmt.Sprint(available), revisionAnnotation: s.deployment.revision()},
	}
	if remaining == 0 {
		plan.Consent, plan.Caution = repair.ByName, "the eviction leaves no replica available until the new pod is ready"
	}
	return plan
}

// availableBefore returns how many replicas were available before the first of the evictions that have not worked.
func availableBefore(attempts []v1alpha1.Attempt) (available int32, evicted bool) {
	for _, attempt := range attempts {
		if attempt.Result == v1alpha1.AttemptSucceeded {
			evicted = false
		} else if n, err := strconv.ParseInt(attempt.Before[availableField], 10, 32); err == nil && !evicted {
			available, evicted = int32(n), true
		}
	}
	return available, evicted
}

// Verify implements check.Verifier. Any change among the pods clears ProgressDeadlineExceeded for a while,
// so only a complete rollout counts.
func (Check) Verify(_ context.Context, _ cluster.Reader, target cluster.Object, attempt v1alpha1.Attempt) (check.Outcome, error) {
	d, err := cluster.Decode[deployment](target)
	switch {
	case err != nil:
		return check.Outcome{}, err
	case d.revision() != attempt.Before[revisionAnnotation]:
		return check.Failed("another rollout has taken its place"), nil
	case d.Spec.Replicas == 0:
		return check.Failed("the Deployment was scaled to zero"), nil
	case !d.complete():
		return check.NotYet("the old pod is evicted, but the rollout is not complete: " + d.counts()), nil
	}
	message := "unjam evicted the old pod, and the rollout completed"
	if len(d.OwnerReferences) > 0 {
		message += fmt.Sprintf("; %s %s may have yet to notice", d.OwnerReferences[0].Kind, d.OwnerReferences[0].Name)
	}
	return check.Worked(message), nil
}
