// Package switches tests the checks whose repair flips something small: LeftPaused beyond Carvel, HelmReleasePending
// and Custom. The built binary runs under its own ServiceAccount, with the rights that "unjam grant" prints.
package switches

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
)

func TestSwitches(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Switches")
}

var (
	bed      *testbed.Cluster
	identity testbed.Identity
	operator *testbed.Process
	havePods bool

	// namespace is each spec's own, and the name of its policy.
	namespace string
	specs     int
)

var _ = BeforeSuite(func(ctx context.Context) {
	log.SetLogger(logr.Discard()) // Only the stand-ins log here.
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)

	havePods = must(testbed.FindBinaries(ctx)).RunWorkloads()
	bed = must(testbed.Start(ctx, testbed.Options{Workloads: havePods}))
	DeferCleanup(bed.Stop)
	Expect(bed.InstallUnjam(ctx)).To(Succeed())
	identity = must(bed.OperatorIdentity(ctx))
	// As talkative as it gets, so that a Secret would show in the log if it could.
	operator = must(bed.StartOperator(ctx, "--verbosity=10"))
})

var _ = BeforeEach(func(ctx context.Context) {
	specs++
	namespace = fmt.Sprintf("spec-%d", specs)
	kubectl(ctx, "create", "namespace", namespace)
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func kubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	return must(bed.Kubectl(ctx, append([]string{"-n", namespace}, args...)...))
}

func apply(ctx context.Context, manifest string) {
	GinkgoHelper()
	Expect(bed.Apply(ctx, manifest, "-n", namespace)).To(Succeed())
}

func patch(ctx context.Context, object, change string, flags ...string) {
	GinkgoHelper()
	kubectl(ctx, append([]string{"patch", object, "--type=merge", "-p", change}, flags...)...)
}

// minimalCRD has no schema.
func minimalCRD(group, version, kind, scope string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
 spec: {group: %[2]s, scope: %[5]s, names: {kind: %[4]s, plural: %[1]s}, versions: [{name: %[3]s, served: true, storage: true,
 subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		strings.ToLower(kind)+"s", group, version, kind, scope)
}

// unjam runs a command as the administrator, unless the arguments give another kubeconfig.
func unjam(ctx context.Context, args ...string) (output string, status int) {
	GinkgoHelper()
	cmd := exec.CommandContext(ctx, must(bed.Unjam(ctx)), slices.Concat(args[:1], []string{"--kubeconfig", bed.Kubeconfig}, args[1:])...)
	printed, _ := cmd.CombinedOutput() // The status says how it went.
	return strings.Join(strings.Fields(string(printed)), " "), cmd.ProcessState.ExitCode()
}

func expectScan(ctx context.Context, wantStatus int, want string, flags ...string) string {
	GinkgoHelper()
	output, status := unjam(ctx, append([]string{"scan", "-n", namespace}, flags...)...)
	Expect(output).To(ContainSubstring(want))
	Expect(status).To(Equal(wantStatus), output)
	return output
}

func grant(ctx context.Context, args ...string) {
	GinkgoHelper()
	Expect(bed.Grant(ctx, args...)).To(Succeed())
}

func policyWith(rules ...string) string {
	return fmt.Sprintf("apiVersion: unjam.dev/v1alpha1\nkind: RemediationPolicy\nmetadata: {name: %s}\nspec: {rules: [%s]}\n", namespace, strings.Join(rules, ", "))
}

func createPolicy(ctx context.Context, rules ...string) {
	GinkgoHelper()
	apply(ctx, policyWith(rules...))
	DeferCleanup(kubectl, "delete", "remediationpolicy", namespace)
}

// auto is a rule that repairs the named objects at once. Further fields go in settings.
func auto(check v1alpha1.CheckName, names, settings string) string {
	return fmt.Sprintf("{check: %s, mode: Auto, after: 0s, match: {names: [%s]}, %s}", check, names, settings)
}

func policyStatus(ctx context.Context) (v1alpha1.RemediationPolicyStatus, error) {
	var policy v1alpha1.RemediationPolicy
	err := bed.Client.Get(ctx, client.ObjectKey{Name: namespace}, &policy)
	return policy.Status, err
}

func haveCondition(check v1alpha1.CheckName, reason, message string) types.GomegaMatcher {
	return HaveField("Conditions", ContainElement(And(HaveField("Type", string(check)), HaveField("Reason", reason), HaveField("Message", ContainSubstring(message)))))
}

// jamOn polls the Jam about an object in the spec's namespace, or in none. It is empty while there is none.
func jamOn(name string) func() (*v1alpha1.Jam, error) {
	return func() (*v1alpha1.Jam, error) {
		var jams v1alpha1.JamList
		err := bed.Client.List(context.Background(), &jams)
		for _, jam := range jams.Items {
			if target := jam.Spec.Target; target.Name == name && (target.Namespace == namespace || target.Namespace == "") {
				return &jam, err
			}
		}
		return &v1alpha1.Jam{}, err
	}
}

func be(reason, message string) types.GomegaMatcher {
	return HaveField("State()", And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message))))
}

func approve(ctx context.Context, name string) {
	GinkgoHelper()
	output, status := unjam(ctx, "approve", must(jamOn(name)()).Name, "--yes")
	Expect(status).To(BeZero(), output)
}

// try sends a patch with unjam's own token. It goes through admission, and is not stored.
func try(ctx context.Context, object, change string) error {
	_, err := bed.Kubectl(ctx, "--kubeconfig", identity.Kubeconfig, "-n", namespace, "patch", object, "--dry-run=server", "--type=merge", "-p", change)
	return err
}

func expectDenied(ctx context.Context, object string, changes ...string) {
	GinkgoHelper()
	if !bed.Guarded() {
		return // The rest of the spec still counts.
	}
	for _, change := range changes {
		// A new guard takes a moment to load.
		Eventually(try, "10s").WithArguments(ctx, object, change).Should(MatchError(ContainSubstring("unjam may")), change)
	}
}
