package incident

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CloudDirectorComponents are the image tags that a cluster made by Container Service Extension runs.
type CloudDirectorComponents struct {
	CAPVCD, CPI, CSI, Projector string
}

// The components that two releases of Container Service Extension prescribe.
var (
	CSE420 = CloudDirectorComponents{CAPVCD: "v1.2.0", CPI: "1.5.0", CSI: "1.5.0", Projector: "0.7.0"}
	CSE423 = CloudDirectorComponents{CAPVCD: "v1.3.2", CPI: "1.6.1", CSI: "1.6.0", Projector: "0.7.1"}
)

// OutdatedCloudDirector stages the second incident: the CSE server, outside the cluster, went on to 4.2.3,
// and the components inside are still those of 4.2.0.
func (s *Stage) OutdatedCloudDirector(ctx context.Context) error {
	return s.CloudDirector(ctx, CSE420)
}

// CloudDirector installs the components, or upgrades them.
func (s *Stage) CloudDirector(ctx context.Context, tags CloudDirectorComponents) error {
	const repository = "registry.example/vmware-cloud-director/"
	var (
		capvcd    = corev1.Container{Name: "manager", Image: repository + "cluster-api-provider-cloud-director:" + tags.CAPVCD}
		cpi       = corev1.Container{Name: "vmware-cloud-director-ccm", Image: repository + "cloud-provider-for-cloud-director:" + tags.CPI}
		projector = corev1.Container{Name: "manager", Image: repository + "rde-projector:" + tags.Projector}
		// As in the real manifest, the driver is not its pod's first container.
		attacher = corev1.Container{Name: "csi-attacher", Image: "registry.example/sig-storage/csi-attacher:v3.2.1"}
		csi      = corev1.Container{Name: "vcd-csi-plugin", Image: repository + "cloud-director-named-disk-csi-driver:" + tags.CSI}
	)
	return errors.Join(
		s.Component(ctx, "capvcd-system", "capvcd-controller-manager", capvcd),
		s.Component(ctx, "kube-system", "vmware-cloud-director-ccm", cpi),
		s.Component(ctx, "kube-system", "csi-vcd-controllerplugin", attacher, csi),
		s.Component(ctx, "rdeprojector-system", "rdeprojector-controller-manager", projector),
	)
}

// Component creates a Deployment with these containers, or changes one to have them.
func (s *Stage) Component(ctx context.Context, namespace, name string, containers ...corev1.Container) error {
	if err := s.create(ctx, newDeployment(namespace, name, containers...)); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	deployment := &appsv1.Deployment{ObjectMeta: named(namespace, name)}
	return s.change(ctx, deployment, "upgrader", func() { deployment.Spec.Template.Spec.Containers = containers })
}
