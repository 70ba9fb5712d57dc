package incidents

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed/incident"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

var _ = Describe("Components that must go together", func() {
	const check = v1alpha1.VersionSkew

	deployed := func(name string) v1alpha1.Component {
		return v1alpha1.Component{Name: name, Object: &v1alpha1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace, Name: name}}
	}
	rule := func(settings v1alpha1.VersionSkewSettings) v1alpha1.Rule {
		return v1alpha1.Rule{Check: check, Name: namespace, Mode: v1alpha1.ModeAuto, After: &metav1.Duration{}, VersionSkew: &settings}
	}
	run := func(ctx context.Context, name, image string) {
		GinkgoHelper()
		Expect(stage.Component(ctx, namespace, name, corev1.Container{Name: "main", Image: image})).To(Succeed())
	}

	It("are reported with the versions found and the advice, until they are upgraded", func(ctx context.Context) {
		Expect(stage.OutdatedCloudDirector(ctx)).To(Succeed())
		capvcd := fetch(&appsv1.Deployment{}, "capvcd-system", "capvcd-controller-manager")
		rules := sample("version-skew.yaml")
		policy := bed.CreatePolicy(ctx, rules...)

		Eventually(bed.JamOf(check, capvcd)).Should(And(Be(v1alpha1.ReasonReported), mention("4.2.3", "1.2.0", "1.5.0", rules[0].VersionSkew.Advice)))
		expectJammed(policy, metav1.ConditionTrue)

		Expect(stage.CloudDirector(ctx, incident.CSE423)).To(Succeed())
		Eventually(bed.JamOf(check, capvcd)).Should(Be(v1alpha1.ReasonCleared))
		expectJammed(policy, metav1.ConditionFalse)
		expectUntouched()
	})

	DescribeTable("are held against a table that allows 1.3.x",
		func(ctx context.Context, image string, jammed metav1.ConditionStatus, said string) {
			if image != "" {
				run(ctx, "driver", image)
			}
			policy := bed.CreatePolicy(ctx, rule(v1alpha1.VersionSkewSettings{
				Components: []v1alpha1.Component{{Name: "platform", Version: "4.2.3"}, deployed("driver")},
				Supported:  []v1alpha1.VersionRow{{"platform": "4.2.x", "driver": "1.3.x"}},
			}))
			Eventually(bed.ConditionOf(policy, string(check))).Should(And(HaveField("Status", jammed), HaveField("Message", ContainSubstring(said))))
			expectJammed(policy, jammed)
		},
		Entry("a vendor's suffix fits", "registry.example/driver:v1.3.2-tkg.1", metav1.ConditionFalse, ""),
		Entry("an older version does not", "registry.example/driver:v1.2.9", metav1.ConditionTrue, "driver"),
		Entry("a tag that is no version is unknown", "registry.example/driver:latest", metav1.ConditionUnknown, "latest"),
		Entry("a missing component is unknown", "", metav1.ConditionUnknown, "driver"),
	)

	It("are reported until they run the same image, where they must", func(ctx context.Context) {
		run(ctx, "hub", incident.OldImage)
		run(ctx, "agent", incident.NewImage)
		hub := fetch(&appsv1.Deployment{}, namespace, "hub")
		bed.CreatePolicy(ctx, rule(v1alpha1.VersionSkewSettings{
			Components: []v1alpha1.Component{deployed("hub"), deployed("agent")},
			Identical:  []string{"hub", "agent"},
		}))
		Eventually(bed.JamOf(check, hub)).Should(And(Be(v1alpha1.ReasonReported), mention("1.0.0", "1.1.0")))

		By("changing the component that is not the Jam's target")
		run(ctx, "agent", incident.OldImage)
		Eventually(bed.JamOf(check, hub)).Should(Be(v1alpha1.ReasonCleared))
		expectUntouched()
	})
})
