package incidents

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest/komega"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
)

// createPolicy creates a policy that lasts until the end of the spec.
func createPolicy(ctx context.Context, rules ...v1alpha1.Rule) *v1alpha1.RemediationPolicy {
	GinkgoHelper()
	policy := &v1alpha1.RemediationPolicy{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "policy-"},
		Spec:       v1alpha1.RemediationPolicySpec{Rules: rules},
	}
	Expect(cluster.Client.Create(ctx, policy)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return cluster.Client.Delete(ctx, policy) })
	return policy
}

// auto is a rule that repairs in the spec's namespace: the objects with these names, or else any.
func auto(check v1alpha1.CheckName, names ...v1alpha1.Glob) v1alpha1.Rule {
	return v1alpha1.Rule{
		Check: check,
		Mode:  v1alpha1.ModeAuto,
		Match: &v1alpha1.Selector{Namespaces: []v1alpha1.Glob{v1alpha1.Glob(namespace)}, Names: names},
	}
}

// reporting returns the same rules in the mode Report.
func reporting(rules ...v1alpha1.Rule) []v1alpha1.Rule {
	var reporting []v1alpha1.Rule
	for _, rule := range rules {
		rule.Mode = v1alpha1.ModeReport
		reporting = append(reporting, rule)
	}
	return reporting
}

// sample returns the rules of a policy in config/samples, so that what users copy is what is tested.
func sample(name string) []v1alpha1.Rule {
	GinkgoHelper()
	var policy v1alpha1.RemediationPolicy
	Expect(yaml.UnmarshalStrict(must(os.ReadFile(filepath.Join(must(testbed.Root()), "config", "samples", name))), &policy)).To(Succeed())
	for i, rule := range policy.Spec.Rules {
		// No object shows since when versions have disagreed, so that cannot be backdated.
		if rule.Check == v1alpha1.VersionSkew {
			policy.Spec.Rules[i].After = &metav1.Duration{}
		}
	}
	return policy.Spec.Rules
}

func setRules(policy *v1alpha1.RemediationPolicy, rules ...v1alpha1.Rule) {
	GinkgoHelper()
	Eventually(komega.Update(policy, func() { policy.Spec.Rules = rules })).Should(Succeed())
}

// conditionOf polls a condition of a policy, once it describes the current spec.
func conditionOf(policy *v1alpha1.RemediationPolicy, kind string) func() (metav1.Condition, error) {
	return func() (metav1.Condition, error) {
		if err := komega.Get(policy)(); err != nil {
			return metav1.Condition{}, err
		}
		condition := meta.FindStatusCondition(policy.Status.Conditions, kind)
		if condition == nil || condition.ObservedGeneration != policy.Generation {
			return metav1.Condition{}, fmt.Errorf("no current condition %s among %+v", kind, policy.Status.Conditions)
		}
		return *condition, nil
	}
}

// expectJammed waits for the policy's verdict. False is given only once every check has looked,
// so it proves that there is no Jam without waiting to see whether one turns up.
func expectJammed(policy *v1alpha1.RemediationPolicy, status metav1.ConditionStatus) {
	GinkgoHelper()
	Eventually(conditionOf(policy, v1alpha1.ConditionJammed)).Should(HaveField("Status", status))
}
