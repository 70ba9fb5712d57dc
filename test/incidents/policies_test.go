package incidents

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest/komega"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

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
	Expect(yaml.UnmarshalStrict(Must(os.ReadFile(filepath.Join(Must(testbed.Root()), "config", "samples", name))), &policy)).To(Succeed())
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

// expectJammed waits for the policy's verdict. False is given only once every check has looked,
// so it proves that there is no Jam without waiting to see whether one turns up.
func expectJammed(policy *v1alpha1.RemediationPolicy, status metav1.ConditionStatus) {
	GinkgoHelper()
	Eventually(bed.ConditionOf(policy, v1alpha1.ConditionJammed)).Should(HaveField("Status", status))
}
