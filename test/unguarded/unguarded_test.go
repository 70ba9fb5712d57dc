// Package unguarded tests the install on a cluster that, like those before 1.30, has no ValidatingAdmissionPolicy.
package unguarded

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unjam/unjam/internal/testbed"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

func TestUnguarded(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Unguarded")
}

var _ = It("leaves no write right behind, unless that is asked for", func(ctx context.Context) {
	var options testbed.Options
	if Must(Must(testbed.FindBinaries(ctx)).Version(ctx)).Minor() >= 30 {
		const api = "admissionregistration.k8s.io/v1/validatingadmissionpolic"
		options.APIServerFlags = map[string]string{
			"disable-admission-plugins": "ServiceAccount,ValidatingAdmissionPolicy",
			"runtime-config":            api + "ies=false," + api + "ybindings=false",
		}
	}
	bed := StartBed(ctx, options)
	mayEvict := func() error {
		_, err := bed.Kubectl(ctx, "auth", "can-i", "create", "pods", "--subresource=eviction", "--as", testbed.OperatorUser)
		return err
	}
	runOperator := func(policy string) {
		GinkgoHelper()
		operator := bed.RunOperator(ctx)
		Expect(bed.Apply(ctx, "{apiVersion: unjam.dev/v1alpha1, kind: RemediationPolicy, metadata: {name: "+policy+"}}")).To(Succeed())
		Expect(bed.Kubectl(ctx, "wait", "--for=condition=Jammed=False", "remediationpolicy/"+policy)).Error().NotTo(HaveOccurred())
		Expect(operator.Stop()).To(Succeed())
	}

	Expect(bed.Install(ctx, "config/default")).To(MatchError(ContainSubstring(`no matches for kind "ValidatingAdmissionPolicy"`)))
	Expect(bed.Install(ctx, "config/crd")).To(Succeed()) // To wait for them.
	Eventually(mayEvict).Should(Succeed())
	runOperator("first")
	Eventually(mayEvict).ShouldNot(Succeed())

	Expect(bed.Install(ctx, "config/unguarded")).To(Succeed())
	runOperator("second")
	Expect(mayEvict()).To(Succeed())

	grant := func(args ...string) (string, error) {
		out, err := bed.Command(ctx, "grant", args...).CombinedOutput()
		return string(out), err
	}
	refusal, err := grant("example.com")
	Expect(err).To(MatchError("exit status 2"))
	Expect(refusal).To(And(ContainSubstring("--unguarded"), Not(ContainSubstring("ClusterRole"))))
	for _, args := range [][]string{{"example.com/widgets"}, {"example.com", "--unguarded"}} {
		Expect(bed.Apply(ctx, Must(grant(args...)))).To(Succeed())
	}
})
