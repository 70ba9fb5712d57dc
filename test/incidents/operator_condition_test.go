package incidents

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest/komega"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed/incident"
	"github.com/unjam/unjam/internal/testbed/olm"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

var _ = Describe("An OperatorCondition", func() {
	const (
		check   = v1alpha1.OperatorConditionStale
		yes     = metav1.ConditionTrue
		no      = metav1.ConditionFalse
		unknown = metav1.ConditionUnknown
	)
	type upgrade = incident.OperatorUpgrade

	staged := func(ctx context.Context, upgrade upgrade) (*olm.OperatorCondition, *v1alpha1.RemediationPolicy) {
		GinkgoHelper()
		upgrade.Namespace = namespace
		return Must(stage.OperatorUpgrade(ctx, upgrade)), bed.CreatePolicy(ctx, auto(check))
	}

	It("whose status is outdated is brought up to date, and the waiting version installs", func(ctx context.Context) {
		condition := Must(stage.StaleVirtualization(ctx))
		transition := condition.Status.Conditions[0].LastTransitionTime
		next := fetch(&olm.ClusterServiceVersion{}, condition.Namespace, incident.NextCSV)
		Expect(next.Status).To(And(HaveField("Phase", olm.Pending), HaveField("Message", ContainSubstring("is outdated"))))

		rules := sample("operator-condition.yaml")
		policy := bed.CreatePolicy(ctx, reporting(rules...)...)
		Eventually(bed.JamOf(check, condition)).Should(And(Be(v1alpha1.ReasonReported),
			mention("18", "11", incident.MissingDeployment), block("ClusterServiceVersion", incident.NextCSV)))
		expectUntouched()

		setRules(policy, rules...)
		Eventually(bed.JamOf(check, condition)).Should(Be(v1alpha1.ReasonRepaired))
		Eventually(komega.Object(next)).Should(HaveField("Status.Phase", olm.Succeeded))
		Expect(komega.Object(condition)()).To(HaveField("Status.Conditions", ConsistOf(And(
			HaveField("Status", yes),
			HaveField("ObservedGeneration", BeEquivalentTo(incident.ConditionGeneration)),
			HaveField("LastTransitionTime.Time", BeTemporally("==", transition.Time)),
		))))
		Expect(foreignWrites()).To(HaveEach(And(HaveField("Resource", "operatorconditions"), HaveField("Subresource", "status"))))
	})

	DescribeTable("is no jam",
		func(ctx context.Context, upgrade upgrade) {
			_, policy := staged(ctx, upgrade)
			expectJammed(policy, metav1.ConditionFalse)
			expectUntouched()
		},
		Entry("with an override that allows the upgrade", upgrade{Override: yes, Spec: yes, Status: yes, Stale: true}),
		Entry("with an override that forbids it", upgrade{Override: no, Spec: yes, Status: yes, Stale: true}),
		Entry("with no status, if the spec allows the upgrade", upgrade{Spec: yes}),
		Entry("with no status, if the spec says nothing", upgrade{}),
		Entry("if it is current and True", upgrade{Spec: yes, Status: yes}),
		Entry("if it is current and False, which the operator means", upgrade{Spec: no, Status: no}),
	)

	DescribeTable("is refused",
		func(ctx context.Context, upgrade upgrade, said string) {
			condition, _ := staged(ctx, upgrade)
			Eventually(bed.JamOf(check, condition)).Should(And(Be(v1alpha1.ReasonRefused), mention(said)))
			expectUntouched()
		},
		Entry("with no status, if the operator objects", upgrade{Spec: no}, incident.NotUpgradeableMessage),
		Entry("with an outdated True, if the operator now objects", upgrade{Spec: no, Status: yes, Stale: true}, incident.NotUpgradeableMessage),
		Entry("with an outdated False, if the operator still objects", upgrade{Spec: no, Status: no, Stale: true}, incident.NotUpgradeableMessage),
		Entry("with an outdated True, if the operator now says nothing", upgrade{Status: yes, Stale: true}, olm.Upgradeable),
	)

	DescribeTable("gets the status that its spec asks for",
		func(ctx context.Context, upgrade upgrade) {
			condition, _ := staged(ctx, upgrade)
			Eventually(bed.JamOf(check, condition)).Should(Be(v1alpha1.ReasonRepaired))
			Expect(komega.Object(condition)()).To(HaveField("Status.Conditions", ConsistOf(And(
				HaveField("Status", upgrade.Spec), HaveField("ObservedGeneration", condition.Generation),
			))))
		},
		Entry("where an outdated False hides a True", upgrade{Spec: yes, Status: no, Stale: true}),
		Entry("where the spec says Unknown, which OLM lets pass", upgrade{Spec: unknown, Status: yes, Stale: true}),
	)

	It("is a latent jam until a version waits for it", func(ctx context.Context) {
		condition := Must(stage.OperatorUpgrade(ctx, upgrade{Namespace: namespace, Spec: yes, Status: yes, Stale: true, NotStarted: true}))
		bed.CreatePolicy(ctx, reporting(auto(check))...)
		Eventually(bed.JamOf(check, condition)).Should(And(Be(v1alpha1.ReasonReported),
			HaveField("Status.Severity", v1alpha1.Latent), HaveField("Status.Blocks", BeEmpty())))
	})
})
