package incidents

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/incident"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

var _ = Describe("The report-only policy", func() {
	It("finds jams of every kind, and writes nothing but unjam's own objects", func(ctx context.Context) {
		widgetCRD(ctx, "v1")
		crd := widgetCRD(ctx, "v2")
		Expect(bed.Backdate(ctx, crd, incident.Age)).To(Succeed())
		targets := map[v1alpha1.CheckName]client.Object{
			v1alpha1.StoredVersionStale: crd,
			v1alpha1.LeftPaused:         Must(stage.PausedPackage(ctx, namespace, "paused")),
			v1alpha1.OperatorConditionStale: Must(stage.OperatorUpgrade(ctx, incident.OperatorUpgrade{
				Namespace: namespace, Spec: metav1.ConditionTrue, Status: metav1.ConditionTrue, Stale: true,
			})),
		}
		if bed.HasPods {
			deployment := Must(stage.Deploy(ctx, incident.Workload{Namespace: namespace, Name: "web", Obstacle: incident.HostPort}))
			Expect(stage.StallRollout(ctx, deployment, image(incident.NewImage))).To(Succeed())
			targets[v1alpha1.RolloutStalled] = deployment
		}

		policy := bed.CreatePolicy(ctx, sample("report-only.yaml")...)
		for check, target := range targets {
			Eventually(bed.JamOf(check, target)).Should(Be(v1alpha1.ReasonReported))
		}
		expectJammed(policy, metav1.ConditionTrue)

		Consistently(foreignWrites).Should(BeEmpty())
		writes := Must(bed.Writes(testbed.OperatorUser))
		Expect(writes).To(ContainElement(HaveField("Resource", "jams")), "the audit log does show the operator's writes")
		Expect(writes).NotTo(ContainElement(HaveField("Namespace", namespace)), "not even an Event is written beside the objects")
	})
})
