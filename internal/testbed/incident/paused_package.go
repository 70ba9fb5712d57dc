package incident

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/kapp"
)

// The names in the incident on vSphere Kubernetes Service.
const (
	SupervisorNamespace = "vmware-system-supervisor-services"
	TKGService          = "svc-tkg.vsphere.vmware.com"
	ClusterAPIPackage   = "tanzu-cluster-api"
	TanzuRelease        = "v1.30.1---vmware.1-fips-tkg.5"

	// A paused package runs RunningVersion while it reports HeldBackVersion.
	RunningVersion  = "3.0.0"
	HeldBackVersion = "3.1.1"
	// PauseManager is the field manager that pauses.
	PauseManager = "kubectl-patch"
)

// PausedTKGService stages the first incident: two PackageInstalls were paused and then upgraded. Both say
// "Reconcile succeeded" at the new version, but a TanzuKubernetesRelease stays incompatible until they deploy it.
func (s *Stage) PausedTKGService(ctx context.Context) error {
	packages := []string{TKGService, ClusterAPIPackage}
	for _, name := range packages {
		if _, err := s.PausedPackage(ctx, SupervisorNamespace, name); err != nil {
			return err
		}
	}

	release := NewTanzuRelease()
	release.Object["spec"] = map[string]any{"version": "v1.30.1+vmware.1-fips-tkg.5"}
	if err := s.create(ctx, release); err != nil {
		return err
	}
	if err := s.setCompatible(ctx, metav1.ConditionFalse, longAgo()); err != nil {
		return err
	}
	// This plays the Supervisor's compatibility checker, which goes by what really runs.
	s.cluster.Go(func(ctx context.Context) error {
		for _, name := range packages {
			if err := testbed.Until(ctx, func(ctx context.Context) (bool, error) {
				version, err := s.DeployedVersion(ctx, SupervisorNamespace, name)
				return version == HeldBackVersion, err
			}); err != nil {
				return err
			}
		}
		return s.setCompatible(ctx, metav1.ConditionTrue, metav1.Now())
	})
	return nil
}

// PausedPackage installs a package at RunningVersion, pauses it, and then upgrades it to HeldBackVersion.
func (s *Stage) PausedPackage(ctx context.Context, namespace, name string) (*kapp.PackageInstall, error) {
	install, err := s.RunningPackage(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	if err := s.Pause(ctx, install, func() { install.Spec.Paused = true }); err != nil {
		return nil, err
	}
	return install, s.Upgrade(ctx, install, HeldBackVersion, kapp.ReconcileSucceeded)
}

// RunningPackage publishes a package in both versions and installs RunningVersion.
// It consists of one ConfigMap, which tells DeployedVersion what was really deployed.
func (s *Stage) RunningPackage(ctx context.Context, namespace, name string) (*kapp.PackageInstall, error) {
	for _, version := range []string{RunningVersion, HeldBackVersion} {
		s.Kapp.Publish(name, version, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {version: %q}}", name, version))
	}
	return s.Install(ctx, namespace, name, RunningVersion)
}

// Pause has PauseManager make the change that edit makes to obj, Age ago.
func (s *Stage) Pause(ctx context.Context, obj client.Object, edit func()) error {
	if err := s.backdateDeploy(ctx, obj); err != nil {
		return err
	}
	if err := s.change(ctx, obj, PauseManager, edit); err != nil {
		return err
	}
	return s.cluster.Backdate(ctx, obj, Age)
}

// DeployedVersion returns the version of a RunningPackage that is in the cluster, whatever its status says.
func (s *Stage) DeployedVersion(ctx context.Context, namespace, name string) (string, error) {
	deployed := &corev1.ConfigMap{ObjectMeta: named(namespace, name)}
	err := s.refresh(ctx, deployed)
	return deployed.Data["version"], err
}

// NewTanzuRelease returns an empty object with the kind and name of the incident's TanzuKubernetesRelease.
func NewTanzuRelease() *unstructured.Unstructured {
	release := &unstructured.Unstructured{}
	release.SetAPIVersion("run.tanzu.vmware.com/v1alpha3")
	release.SetKind("TanzuKubernetesRelease")
	release.SetName(TanzuRelease)
	return release
}

// setCompatible gives neither a reason nor a message, like the original.
func (s *Stage) setCompatible(ctx context.Context, status metav1.ConditionStatus, since metav1.Time) error {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Compatible","status":%q,"lastTransitionTime":%q}]}}`,
		status, since.ToUnstructured())
	return s.client.Status().Patch(ctx, NewTanzuRelease(), client.RawPatch(types.MergePatchType, patch))
}
