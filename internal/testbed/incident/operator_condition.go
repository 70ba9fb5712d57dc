package incident

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/internal/testbed/olm"
)

// The names in the incident on OpenShift Virtualization.
const (
	VirtualizationNamespace = "openshift-cnv"
	InstalledCSV            = "kubevirt-hyperconverged-operator.v4.14.1"
	NextCSV                 = "kubevirt-hyperconverged-operator.v4.15.0"
	// MissingDeployment is listed in the OperatorCondition but does not exist, which is what stops OLM.
	MissingDeployment = "hco-webhook"
	// NotUpgradeableMessage is what the operator says when it means False.
	NotUpgradeableMessage = "virtual machines are still being migrated"

	ConditionGeneration = 18
	StaleGeneration     = 11
)

// OperatorUpgrade is an upgrade from InstalledCSV to NextCSV. An empty status stands for no Upgradeable condition.
type OperatorUpgrade struct {
	Namespace string
	// Spec is what the operator says now, Status what OLM last copied, and Override what an administrator says.
	Spec, Status, Override metav1.ConditionStatus
	// Stale leaves the status at StaleGeneration.
	Stale bool
	// NotStarted leaves NextCSV out.
	NotStarted bool
}

// StaleVirtualization stages the fourth incident: the operator says that it is upgradeable, but OLM stopped
// copying that to the status seven generations ago, and holds the next version back for it.
func (s *Stage) StaleVirtualization(ctx context.Context) (*olm.OperatorCondition, error) {
	return s.OperatorUpgrade(ctx, OperatorUpgrade{
		Namespace: VirtualizationNamespace, Spec: metav1.ConditionTrue, Status: metav1.ConditionTrue, Stale: true,
	})
}

// OperatorUpgrade stages an upgrade, and waits until OLM has decided on it.
func (s *Stage) OperatorUpgrade(ctx context.Context, upgrade OperatorUpgrade) (*olm.OperatorCondition, error) {
	if _, err := s.createCSV(ctx, upgrade.Namespace, InstalledCSV, ""); err != nil {
		return nil, err
	}
	condition := &olm.OperatorCondition{
		ObjectMeta: named(upgrade.Namespace, InstalledCSV),
		Spec:       olm.OperatorConditionSpec{Deployments: []string{MissingDeployment}, Overrides: upgradeable(upgrade.Override, 0)},
	}
	if err := s.create(ctx, condition, client.FieldOwner("olm")); err != nil {
		return nil, err
	}

	// A generation cannot be set, only earned: the operator is busy for a while before its last word.
	for condition.Generation < ConditionGeneration {
		if err := s.change(ctx, condition, "hyperconverged-cluster-operator", func() {
			condition.Spec.Conditions = upgradeable(upgrade.Spec, 0)
			if left := ConditionGeneration - 1 - condition.Generation; left > 0 {
				condition.Spec.Conditions = upgradeable(metav1.ConditionFalse, 0)
				condition.Spec.Conditions[0].Message = fmt.Sprintf("%d components are not ready", left)
			}
		}); err != nil {
			return nil, err
		}
	}

	observed := condition.Generation
	if upgrade.Stale {
		observed = StaleGeneration
	}
	condition.Status.Conditions = upgradeable(upgrade.Status, observed)
	if err := s.client.Status().Update(ctx, condition, client.FieldOwner("olm")); err != nil {
		return nil, err
	}
	if err := s.cluster.Backdate(ctx, condition, Age); err != nil || upgrade.NotStarted {
		return condition, err
	}
	_, err := s.createCSV(ctx, upgrade.Namespace, NextCSV, InstalledCSV)
	return condition, err
}

func (s *Stage) createCSV(ctx context.Context, namespace, name, replaces string) (*olm.ClusterServiceVersion, error) {
	csv := &olm.ClusterServiceVersion{
		ObjectMeta: named(namespace, name),
		Spec:       olm.CSVSpec{DisplayName: name, Replaces: replaces, Install: olm.Install{Strategy: "deployment"}},
	}
	if err := s.create(ctx, csv); err != nil {
		return nil, err
	}
	return csv, s.await(ctx, csv, "to have a phase", func() bool { return csv.Status.Phase != "" })
}

func upgradeable(status metav1.ConditionStatus, observedGeneration int64) []metav1.Condition {
	if status == "" {
		return nil
	}
	condition := metav1.Condition{
		Type: olm.Upgradeable, Status: status, ObservedGeneration: observedGeneration, LastTransitionTime: longAgo(),
		Reason: "ReconcileCompleted", Message: "Reconcile completed successfully",
	}
	if status == metav1.ConditionFalse {
		condition.Reason, condition.Message = "Busy", NotUpgradeableMessage
	}
	return []metav1.Condition{condition}
}
