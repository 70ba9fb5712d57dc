// Package unguarded tests the install on a cluster that, like those before 1.30, has no ValidatingAdmissionPolicy.
package unguarded

import (
	"context"
	"os/exec"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unjam/unjam/internal/testbed"
)

func TestUnguarded(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Unguarded")
}

var _ = It("leaves no write right behind, unless that is asked for", func(ctx context.Context) {
	binaries, err := testbed.FindBinaries(ctx)
	Expect(err).NotTo(HaveOccurred())
	var options testbed.Options
	if release, err := binaries.Version(ctx); err == nil && release.Minor() >= 30 {
		const api = "admissionregistration.k8s.io/v1/validatingadmissionpolic"
		options.APIServerFlags = map[string]string{
			"disable-admission-plugins": "ServiceAccount,ValidatingAdmissionPolicy",
			"runtime-config":            api + "ies=false," + api + "ybindings=false",
		}
	}
	bed, err := testbed.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(bed.Stop)
	mayEvict := func() error {
		_, err := bed.Kubectl(ctx, "auth", "can-i", "create", "pods", "--subresource=eviction", "--as", testbed.OperatorUser)
		return err
	}
	runOperator := func(policy string) {
		GinkgoHelper()
		operator, err := bed.StartOperator(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(bed.Apply(ctx, "{apiVersion: unjam.dev/v1alpha1, kind: RemediationPolicy, metadata: {name: "+policy+"}}")).To(Succeed())
		Expect(bed.Kubectl(ctx, "wait", "--for=condition=Jammed=False", "remediationpolicy/"+policy)).Error().NotTo(HaveOccurred(), operator.Logs)
		Expect(operator.Stop()).To(Succeed())
	}

	Expect(bed.Install(ctx, "config/default")).To(MatchError(ContainSubstring(`no matches for kind "ValidatingAdmissionPolicy"`)))
	Expect(bed.Install(ctx, "config/crd")).To(Succeed()) // To wait for them.
	Eventually(mayEvict, "10s").Should(Succeed())
	runOperator("first")
	Eventually(mayEvict, "10s").ShouldNot(Succeed())

	Expect(bed.Install(ctx, "config/unguarded")).To(Succeed())
	runOperator("second")
	Expect(mayEvict()).To(Succeed())

	binary, err := bed.Unjam(ctx)
	Expect(err).NotTo(HaveOccurred())
	grant := func(args ...string) (string, error) {
		out, err := exec.CommandContext(ctx, binary, append([]string{"grant", "--kubeconfig", bed.Kubeconfig}, args...)...).CombinedOutput()
		return string(out), err
	}
	refusal, err := grant("example.com")
	Expect(err).To(MatchError("exit status 2"))
	Expect(refusal).To(And(ContainSubstring("--unguarded"), Not(ContainSubstring("ClusterRole"))))
	for _, args := range [][]string{{"example.com/widgets"}, {"example.com", "--unguarded"}} {
		manifests, err := grant(args...)
		Expect(err).NotTo(HaveOccurred())
		Expect(bed.Apply(ctx, manifests)).To(Succeed())
	}
})
