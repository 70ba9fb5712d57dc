// Package incidents tests unjam from the outside: the built binary, installed from config/default and running under
// its own ServiceAccount, meets each incident and the look-alikes that it must leave alone.
package incidents

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest/komega"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/incident"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

var (
	bed      *Bed
	operator *testbed.Process
	stage    *incident.Stage

	// namespace is each spec's own.
	namespace string
)

func TestIncidents(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Incidents")
}

var _ = BeforeSuite(func(ctx context.Context) {
	bed = StartBed(ctx, testbed.Options{Workloads: true, Audit: true})

	Expect(bed.InstallUnjam(ctx)).To(Succeed())
	operator = Must(bed.StartOperator(ctx))
	DeferCleanup(operator.Stop)

	By("letting the operator find that the other projects' CRDs are missing, before they arrive")
	nothing := &v1alpha1.Selector{Names: []v1alpha1.Glob{"nothing"}}
	first := bed.CreatePolicy(ctx,
		v1alpha1.Rule{Check: v1alpha1.LeftPaused, Match: &v1alpha1.Selector{Kinds: []v1alpha1.Glob{"PackageInstall"}, Names: nothing.Names}},
		v1alpha1.Rule{Check: v1alpha1.OperatorConditionStale, Match: nothing},
	)
	for _, rule := range first.Spec.Rules {
		Eventually(bed.ConditionOf(first, string(rule.Check))).Should(HaveField("Reason", v1alpha1.ReasonNotInstalled), operator.Logs)
	}
	stage = Must(incident.NewStage(ctx, bed.Cluster))
	for _, rule := range first.Spec.Rules {
		Eventually(bed.ConditionOf(first, string(rule.Check))).Should(HaveField("Reason", v1alpha1.ReasonNoJams), operator.Logs)
	}
})

var _ = BeforeEach(func(ctx context.Context) {
	namespace = bed.BeginSpec(ctx)
	Supervise(operator)
})

func fetch[T client.Object](obj T, namespace, name string) T {
	GinkgoHelper()
	obj.SetNamespace(namespace)
	obj.SetName(name)
	Expect(komega.Get(obj)()).To(Succeed())
	return obj
}

// annotate replaces an object's annotations.
func annotate(obj client.Object, annotations map[string]string) {
	GinkgoHelper()
	Eventually(komega.Update(obj, func() { obj.SetAnnotations(annotations) })).Should(Succeed())
}
