package kubelet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Every image runs and becomes ready, except these.
const (
	// MissingImage cannot be pulled.
	MissingImage = "registry.example/app:missing"
	// CrashingImage exits as soon as it starts.
	CrashingImage = "registry.example/app:crashing"
	// UnreadyImage runs, but never passes its readiness probe.
	UnreadyImage = "registry.example/app:unready"
)

// startContainers takes each container as far as it gets, meeting obstacles in a real kubelet's order.
func (k kubelet) startContainers(ctx context.Context, pod *corev1.Pod, all []corev1.Pod) ([]corev1.ContainerStatus, error) {
	attached, err := k.attachVolumes(ctx, pod, all)
	if err != nil {
		return nil, err
	}
	statuses := make([]corev1.ContainerStatus, len(pod.Spec.Containers))
	for i, container := range pod.Spec.Containers {
		status := waiting("ContainerCreating", "")
		if attached {
			if status, err = k.start(ctx, pod, container, all); err != nil {
				return nil, err
			}
		}
		status.Name, status.Image = container.Name, container.Image
		statuses[i] = status
	}
	return statuses, nil
}

func (k kubelet) start(ctx context.Context, pod *corev1.Pod, container corev1.Container, all []corev1.Pod) (corev1.ContainerStatus, error) {
	if container.Image == MissingImage {
		return waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", container.Image)), nil
	}
	for _, source := range container.EnvFrom {
		if source.SecretRef == nil {
			continue
		}
		err := k.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.SecretRef.Name}, &corev1.Secret{})
		if apierrors.IsNotFound(err) {
			return waiting("CreateContainerConfigError", fmt.Sprintf("secret %q not found", source.SecretRef.Name)), nil
		}
		if err != nil {
			return corev1.ContainerStatus{}, err
		}
	}
	if container.Image == CrashingImage {
		status := waiting("CrashLoopBackOff", fmt.Sprintf("back-off 5m0s restarting failed container=%s pod=%s", container.Name, pod.Name))
		status.RestartCount = 7
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		return status, nil
	}

	leads, err := k.lead(ctx, pod, container, all)
	return corev1.ContainerStatus{
		State:   corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: pod.CreationTimestamp}},
		Started: new(true),
		Ready:   leads && container.Image != UnreadyImage,
	}, err
}

func waiting(reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

// podStatus derives a pod's phase and conditions from its containers.
func podStatus(pod *corev1.Pod, containers []corev1.ContainerStatus) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.ContainerStatuses = containers
	status.StartTime = &pod.CreationTimestamp
	status.Phase = corev1.PodRunning

	var unready []string
	for _, container := range containers {
		if container.State.Waiting != nil && container.RestartCount == 0 {
			status.Phase = corev1.PodPending
		}
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	ready := corev1.PodCondition{Status: corev1.ConditionTrue}
	if len(unready) > 0 {
		ready = corev1.PodCondition{
			Status: corev1.ConditionFalse, Reason: "ContainersNotReady",
			Message: "containers with unready status: [" + strings.Join(unready, " ") + "]",
		}
	}
	setCondition(&status, corev1.PodInitialized, corev1.PodCondition{Status: corev1.ConditionTrue})
	setCondition(&status, corev1.ContainersReady, ready)
	setCondition(&status, corev1.PodReady, ready)
	return status
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, condition corev1.PodCondition) {
	condition.Type, condition.LastTransitionTime = kind, metav1.Now()
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	switch {
	case i < 0:
		status.Conditions = append(status.Conditions, condition)
	case status.Conditions[i].Status != condition.Status:
		status.Conditions[i] = condition
	}
}
