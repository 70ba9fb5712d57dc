// Package safety tests what makes unjam fit to leave running: the built binary, under its own ServiceAccount, meets
// crashes and a failing API server, and its token is tried against the guard.
package safety

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest/komega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/incident"
)

func TestSafety(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Safety")
}

var (
	bed      *testbed.Cluster
	stage    *incident.Stage
	identity testbed.Identity
	havePods bool

	// These are each spec's own.
	namespace string
	specStart time.Time
	specs     int
)

var _ = BeforeSuite(func(ctx context.Context) {
	log.SetLogger(logr.Discard()) // Only the stand-ins log here.
	SetDefaultEventuallyTimeout(45 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)

	havePods = must(testbed.FindBinaries(ctx)).RunWorkloads()
	bed = must(testbed.Start(ctx, testbed.Options{Workloads: havePods, Audit: true}))
	DeferCleanup(bed.Stop)
	komega.SetClient(bed.Client)
	Expect(bed.InstallUnjam(ctx)).To(Succeed())
	identity = must(bed.OperatorIdentity(ctx))
	stage = must(incident.NewStage(ctx, bed))
})

var _ = BeforeEach(func(ctx context.Context) {
	specs++
	namespace, specStart = fmt.Sprintf("spec-%d", specs), time.Now()
	Expect(bed.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})).To(Succeed())
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func needPods() {
	if !havePods {
		Skip(testbed.ErrNoWorkloads.Error())
	}
}

// startOperator runs the binary until the end of the spec.
func startOperator(ctx context.Context, flags ...string) *testbed.Process {
	GinkgoHelper()
	operator := must(bed.StartOperator(ctx, flags...))
	DeferCleanup(func() {
		AddReportEntry("The operator's log", operator.Logs(), ReportEntryVisibilityFailureOrVerbose)
		_ = operator.Kill() // The spec may have ended it already.
	})
	return operator
}

// grant applies what "unjam grant" prints.
func grant(ctx context.Context, args ...string) {
	GinkgoHelper()
	Expect(bed.Grant(ctx, args...)).To(Succeed())
}

// rule covers the named objects at once, in the spec's namespace unless they are CRDs.
func rule(check v1alpha1.CheckName, mode v1alpha1.Mode, name string) v1alpha1.Rule {
	match := &v1alpha1.Selector{Names: []v1alpha1.Glob{v1alpha1.Glob(name)}}
	if check != v1alpha1.StoredVersionStale {
		match.Namespaces = []v1alpha1.Glob{v1alpha1.Glob(namespace)}
	}
	return v1alpha1.Rule{Check: check, Mode: mode, After: &metav1.Duration{}, Match: match}
}

func createPolicy(ctx context.Context, rules ...v1alpha1.Rule) *v1alpha1.RemediationPolicy {
	GinkgoHelper()
	policy := &v1alpha1.RemediationPolicy{ObjectMeta: metav1.ObjectMeta{GenerateName: "policy-"}, Spec: v1alpha1.RemediationPolicySpec{Rules: rules}}
	Expect(bed.Client.Create(ctx, policy)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return bed.Client.Delete(ctx, policy) })
	return policy
}

func conditionOf(policy *v1alpha1.RemediationPolicy, check v1alpha1.CheckName) func() (metav1.Condition, error) {
	return func() (metav1.Condition, error) {
		err := komega.Get(policy)()
		if found := meta.FindStatusCondition(policy.Status.Conditions, string(check)); found != nil {
			return *found, err
		}
		return metav1.Condition{}, err
	}
}

// jamOf polls the Jam about an object.
func jamOf(target client.Object) func() (*v1alpha1.Jam, error) {
	uid := target.GetUID()
	return func() (*v1alpha1.Jam, error) {
		var jams v1alpha1.JamList
		err := bed.Client.List(context.Background(), &jams)
		if i := slices.IndexFunc(jams.Items, func(jam v1alpha1.Jam) bool { return jam.Spec.Target.UID == uid }); i >= 0 {
			return &jams.Items[i], err
		}
		return &v1alpha1.Jam{}, err
	}
}

func be(reason string, message ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveField("Reason", reason)}
	for _, part := range message {
		matchers = append(matchers, HaveField("Message", ContainSubstring(part)))
	}
	return HaveField("State()", And(matchers...))
}

// expectRepairedOnce waits for the Jam, and then counts the attempts and the writes to a resource that took effect.
func expectRepairedOnce(target client.Object, resource string) {
	GinkgoHelper()
	Eventually(jamOf(target)).Should(be(v1alpha1.ReasonRepaired))
	Expect(must(jamOf(target)()).Status.Attempts).To(ConsistOf(HaveField("Result", v1alpha1.AttemptSucceeded)))
	Eventually(func() ([]testbed.Request, error) {
		writes, err := bed.Writes(testbed.OperatorUser)
		return slices.DeleteFunc(writes, func(r testbed.Request) bool {
			return r.Time.Before(specStart) || r.Resource != resource || r.IsDryRun() || r.Code >= 300
		}), err
	}).Should(HaveLen(1))
}
