package incident

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/unjam/unjam/internal/testbed/olm"
)

// The names in the incident on Advanced Cluster Management.
const (
	ACMNamespace           = "open-cluster-management"
	ACMCSV                 = "advanced-cluster-management.v2.1.0"
	StandaloneSubscription = "multicluster-operators-standalone-subscription"
	HubSubscription        = "multicluster-operators-hub-subscription"
	ManagedCluster         = "cluster1"
	AddonPauseAnnotation   = "klusterletaddonconfig-pause"

	// The CSV's image was changed from the first to the second.
	SubscriptionImage      = "registry.example/rhacm2/multicluster-operators-subscription:v2.1.0"
	FixedSubscriptionImage = "registry.example/rhacm2/multicluster-operators-subscription:v2.1.1"
)

// StalledSubscription stages the fifth incident, and needs Options.Workloads. One of two Deployments that should
// share an image got a new one; its new pod waits for a lock that the old pod holds for life; the CSV has failed;
// and the managed cluster's add-ons were paused on the way, and forgotten.
func (s *Stage) StalledSubscription(ctx context.Context) (*appsv1.Deployment, error) {
	csv, err := s.createCSV(ctx, ACMNamespace, ACMCSV, "")
	if err != nil {
		return nil, err
	}
	if _, err := s.Deploy(ctx, Workload{Namespace: ACMNamespace, Name: HubSubscription, Image: SubscriptionImage, Owner: csv}); err != nil {
		return nil, err
	}
	standalone, err := s.Deploy(ctx, Workload{
		Namespace: ACMNamespace, Name: StandaloneSubscription, Image: SubscriptionImage, Owner: csv, Obstacle: LeaderLock,
	})
	if err != nil {
		return nil, err
	}
	if err := s.StallRollout(ctx, standalone, func(pod *corev1.PodSpec) { pod.Containers[0].Image = FixedSubscriptionImage }); err != nil {
		return nil, err
	}
	if err := s.await(ctx, csv, "to fail", func() bool { return csv.Status.Phase == olm.Failed }); err != nil {
		return nil, err
	}
	_, err = s.PausedAddons(ctx, ManagedCluster)
	return standalone, err
}

// PausedAddons creates the KlusterletAddonConfig of a managed cluster, paused Age ago.
func (s *Stage) PausedAddons(ctx context.Context, cluster string) (*unstructured.Unstructured, error) {
	addons := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"clusterName": cluster}}}
	addons.SetAPIVersion("agent.open-cluster-management.io/v1")
	addons.SetKind("KlusterletAddonConfig")
	addons.SetNamespace(cluster)
	addons.SetName(cluster)
	if err := s.create(ctx, addons); err != nil {
		return nil, err
	}
	return addons, s.Pause(ctx, addons, func() { addons.SetAnnotations(map[string]string{AddonPauseAnnotation: "true"}) })
}
