// Package incidents tests unjam from the outside: the built binary, installed from config/default and running under
// its own ServiceAccount, meets each incident and the look-alikes that it must leave alone.
package incidents

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest/komega"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/incident"
)

var (
	cluster  *testbed.Cluster
	operator *testbed.Process
	stage    *incident.Stage

	havePods bool
)

func TestIncidents(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Incidents")
}

var _ = BeforeSuite(func(ctx context.Context) {
	ctrl.SetLogger(logr.Discard()) // Only the stand-ins log here.
	format.MaxLength = 10000
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)

	havePods = must(testbed.FindBinaries(ctx)).RunWorkloads()
	cluster = must(testbed.Start(ctx, testbed.Options{Workloads: havePods, Audit: true}))
	DeferCleanup(cluster.Stop)
	komega.SetClient(cluster.Client)

	Expect(cluster.InstallUnjam(ctx)).To(Succeed())
	operator = must(cluster.StartOperator(ctx))
	DeferCleanup(operator.Stop)

	By("letting the operator find that the other projects' CRDs are missing, before they arrive")
	nothing := &v1alpha1.Selector{Names: []v1alpha1.Glob{"nothing"}}
	first := createPolicy(ctx,
		v1alpha1.Rule{Check: v1alpha1.LeftPaused, Match: &v1alpha1.Selector{Kinds: []v1alpha1.Glob{"PackageInstall"}, Names: nothing.Names}},
		v1alpha1.Rule{Check: v1alpha1.OperatorConditionStale, Match: nothing},
	)
	for _, rule := range first.Spec.Rules {
		Eventually(conditionOf(first, string(rule.Check))).Should(HaveField("Reason", v1alpha1.ReasonNotInstalled), operator.Logs)
	}
	stage = must(incident.NewStage(ctx, cluster))
	for _, rule := range first.Spec.Rules {
		Eventually(conditionOf(first, string(rule.Check))).Should(HaveField("Reason", v1alpha1.ReasonNoJams), operator.Logs)
	}
})

var (
	// namespace is the running spec's own. Staging creates it.
	namespace string
	specCount int
	specStart time.Time
)

var _ = BeforeEach(func() {
	specCount++
	namespace, specStart = fmt.Sprintf("spec-%d", specCount), time.Now()

	logged := len(operator.Logs())
	DeferCleanup(func() {
		AddReportEntry("The operator's log", operator.Logs()[logged:], ReportEntryVisibilityFailureOrVerbose)
		Expect(operator.Exited()).NotTo(BeClosed(), "the operator has exited")
	})
})

func needPods() {
	if !havePods {
		Skip(testbed.ErrNoWorkloads.Error())
	}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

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
