// Package safety tests what makes unjam fit to leave running: the built binary, under its own ServiceAccount, meets
// crashes and a failing API server, and its token is tried against the guard.
package safety

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/incident"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

func TestSafety(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Safety")
}

var (
	bed      *Bed
	stage    *incident.Stage
	identity testbed.Identity

	// namespace is each spec's own.
	namespace string
)

var _ = BeforeSuite(func(ctx context.Context) {
	bed = StartBed(ctx, testbed.Options{Workloads: true, Audit: true})
	Expect(bed.InstallUnjam(ctx)).To(Succeed())
	identity = Must(bed.OperatorIdentity(ctx))
	stage = Must(incident.NewStage(ctx, bed.Cluster))
})

var _ = BeforeEach(func(ctx context.Context) { namespace = bed.BeginSpec(ctx) })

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

// jamOf polls the Jam about an object.
func jamOf(target client.Object) func() (*v1alpha1.Jam, error) {
	uid := target.GetUID()
	return bed.JamWhere(func(spec v1alpha1.JamSpec) bool { return spec.Target.UID == uid })
}

// expectRepairedOnce waits for the Jam, and then counts the attempts and the writes to a resource that took effect.
func expectRepairedOnce(target client.Object, resource string) {
	GinkgoHelper()
	Eventually(jamOf(target)).Should(Be(v1alpha1.ReasonRepaired))
	Expect(Must(jamOf(target)()).Status.Attempts).To(ConsistOf(HaveField("Result", v1alpha1.AttemptSucceeded)))
	Eventually(bed.SpecWrites(testbed.OperatorUser, func(r testbed.Request) bool {
		return r.Resource == resource && !r.IsDryRun() && r.Code < 300
	})).Should(HaveLen(1))
}
