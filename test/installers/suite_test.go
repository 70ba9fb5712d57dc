// Package installers tests the checks on failing installers: the built binary, under its own ServiceAccount and its
// guards, on Flux's and OLM's real CRDs. One spec runs the real helm-controller. The others play those projects'
// controllers, as their source has them.
package installers

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/olm"
)

func TestInstallers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Installers")
}

var upstreamCRDs = map[string][]string{
	"github.com/fluxcd/source-controller@v1.7.0": {
		"config/crd/bases/source.toolkit.fluxcd.io_helmcharts.yaml",
		"config/crd/bases/source.toolkit.fluxcd.io_ocirepositories.yaml",
	},
	helmControllerModule: {"config/crd/bases/helm.toolkit.fluxcd.io_helmreleases.yaml"},
	olm.Module: {
		"crds/operators.coreos.com_subscriptions.yaml",
		"crds/operators.coreos.com_installplans.yaml",
		"crds/operators.coreos.com_clusterserviceversions.yaml",
	},
}

var (
	bed *testbed.Cluster
	// asUnjam has unjam's own token. Its writes go through admission, and are not stored.
	asUnjam client.Client

	// These are each spec's own.
	namespace string
	specStart time.Time
	specs     int
)

var _ = BeforeSuite(func(ctx context.Context) {
	log.SetLogger(logr.Discard())
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)

	bed = must(testbed.Start(ctx, testbed.Options{Audit: true}))
	DeferCleanup(bed.Stop)
	Expect(bed.InstallUnjam(ctx)).To(Succeed())
	Expect(bed.ApplyFile(ctx, "test/installers/testdata")).To(Succeed())
	for module, files := range upstreamCRDs {
		for _, file := range files {
			Expect(bed.ApplyFile(ctx, filepath.Join(must(testbed.ModuleDir(ctx, module)), file), "--server-side")).To(Succeed())
		}
	}
	Expect(bed.Grant(ctx, "helm.toolkit.fluxcd.io", "argoproj.io", "operators.coreos.com", "BundleUnpackFailed", widgetGroup)).To(Succeed())
	asUnjam = must(client.New(must(bed.OperatorIdentity(ctx)).Config, client.Options{Mapper: bed.Client.RESTMapper(), DryRun: new(true)}))

	operator := must(bed.StartOperator(ctx))
	DeferCleanup(func() {
		AddReportEntry("The operator's log", operator.Logs(), ReportEntryVisibilityFailureOrVerbose)
	})
})

var _ = BeforeEach(func(ctx context.Context) {
	specs++
	namespace, specStart = fmt.Sprintf("spec-%d", specs), time.Now()
	Expect(bed.Client.Create(ctx, parse(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, namespace))).To(Succeed())
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func unjam(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, must(bed.Unjam(ctx)), append(args, "--kubeconfig", bed.Kubeconfig)...)
	command.Stderr = GinkgoWriter
	out, err := command.Output()
	return string(out), err
}

type object = *unstructured.Unstructured

func parse(format string, args ...any) object {
	GinkgoHelper()
	parsed := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal(fmt.Appendf(nil, format, args...), parsed)).To(Succeed())
	return parsed
}

// create makes an object in the spec's namespace.
func create(ctx context.Context, format string, args ...any) object {
	GinkgoHelper()
	created := parse(format, args...)
	created.SetNamespace(namespace)
	Expect(bed.Client.Create(ctx, created)).To(Succeed())
	return created
}

func merge(format string, args ...any) client.Patch {
	GinkgoHelper()
	return client.RawPatch(k8stypes.MergePatchType, must(yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))))
}

func change(ctx context.Context, o object, format string, args ...any) {
	GinkgoHelper()
	Expect(bed.Client.Patch(ctx, o, merge(format, args...))).To(Succeed())
}

func setStatus(ctx context.Context, o object, format string, args ...any) {
	GinkgoHelper()
	Expect(bed.Client.Status().Patch(ctx, o, merge("status: "+format, args...))).To(Succeed())
}

// fieldOf polls a field of an object.
func fieldOf(o object, path ...string) func() (any, error) {
	return func() (any, error) {
		fresh := o.DeepCopy()
		if err := bed.Client.Get(context.Background(), client.ObjectKeyFromObject(o), fresh); err != nil {
			return nil, err
		}
		value, _, err := unstructured.NestedFieldNoCopy(fresh.Object, path...)
		return value, err
	}
}

// exists polls whether an object, or another of its name, is there.
func exists(o object) func() (bool, error) {
	return func() (bool, error) {
		_, err := fieldOf(o)()
		return err == nil, client.IgnoreNotFound(err)
	}
}

// enable covers the spec's namespace at once, and for the checks on CRDs everything.
func enable(ctx context.Context, mode v1alpha1.Mode, checks ...v1alpha1.CheckName) {
	GinkgoHelper()
	policy := &v1alpha1.RemediationPolicy{ObjectMeta: metav1.ObjectMeta{GenerateName: "policy-"}}
	for _, check := range checks {
		rule := v1alpha1.Rule{Check: check, Mode: mode, After: &metav1.Duration{}}
		if check == v1alpha1.InstallFailed || check == v1alpha1.BundleUnpackFailed {
			rule.Match = &v1alpha1.Selector{Namespaces: []v1alpha1.Glob{v1alpha1.Glob(namespace)}}
		}
		policy.Spec.Rules = append(policy.Spec.Rules, rule)
	}
	Expect(bed.Client.Create(ctx, policy)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return bed.Client.Delete(ctx, policy) })
}

// jamOf polls a check's Jam about an object, which is empty while there is none.
func jamOf(check v1alpha1.CheckName, target object) func() (*v1alpha1.Jam, error) {
	uid := target.GetUID()
	return func() (*v1alpha1.Jam, error) {
		var jams v1alpha1.JamList
		err := bed.Client.List(context.Background(), &jams)
		if i := slices.IndexFunc(jams.Items, func(jam v1alpha1.Jam) bool { return jam.Spec.Check == check && jam.Spec.Target.UID == uid }); i >= 0 {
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

var (
	beAbsent = HaveField("Name", BeEmpty())
	beDenied = MatchError(ContainSubstring("unjam may"))
)

// writesTo polls what unjam has tried to write to some resources during the spec, rehearsals included.
func writesTo(resources ...string) func() ([]testbed.Request, error) {
	return func() ([]testbed.Request, error) {
		writes, err := bed.Writes(testbed.OperatorUser)
		return slices.DeleteFunc(writes, func(r testbed.Request) bool {
			return r.Time.Before(specStart) || !slices.Contains(resources, r.Resource)
		}), err
	}
}

// expectOnly checks that the guard lets one patch pass, unless that is empty, and denies the others.
func expectOnly(ctx context.Context, o object, allowed string, denied ...string) {
	GinkgoHelper()
	needGuard()
	try := func(patch string) error { return asUnjam.Patch(ctx, o.DeepCopy(), merge("%s", patch)) }
	for _, patch := range denied {
		Eventually(try, "10s").WithArguments(patch).Should(beDenied, patch) // A new guard takes a moment to load.
	}
	if allowed != "" {
		Expect(try(allowed)).To(Succeed())
	}
}

// deadWebhook is the error of an install that met an admission webhook, which no spec has, so that cause is gone.
const deadWebhook = `password=hunter2: Internal error occurred: failed calling webhook "policy.example.com": failed to call webhook`

func needGuard() {
	if !bed.Guarded() {
		Skip(testbed.ErrNoGuard.Error())
	}
}
