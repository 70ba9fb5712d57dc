package switches

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unjam/unjam/api/v1alpha1"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

func customRule(name, names, kind, condition, patch string) string {
	return auto(v1alpha1.Custom, names, fmt.Sprintf("name: %s, custom: {apiVersion: example.com/v1, kind: %s, message: it is stuck, condition: %q, patch: %q}", name, kind, condition, patch))
}

var _ = Describe("Custom", func() {
	It("makes the rule's patch and no other, and has worked once the condition is false", func(ctx context.Context) {
		const repair = `{"metadata":{"labels":{"retry":"yes"}},"spec":{"lock":null,"steps":[{"name":"a","wait":1.5},2]}}`
		apply(ctx, minimalCRD("example.com", "v1", "Widget", "Namespaced"))
		for name, phase := range map[string]string{"stuck": "Stuck", "fine": "Ready"} {
			apply(ctx, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: `+name+`}, spec: {lock: held, size: 1}}`)
			patch(ctx, "widget/"+name, `{"status":{"phase":"`+phase+`"}}`, "--subresource=status")
		}
		rule := customRule("locked", "stuck, fine, new", "Widget", "object.status.phase == 'Stuck'", repair)
		file := TempFile("policy.yaml", policyWith(rule))
		Expect(expectScan(ctx, 1, "/stuck: it is stuck", "--policy", file)).NotTo(ContainSubstring("/fine"))

		createPolicy(ctx, rule)
		Eventually(conditionFor(v1alpha1.Custom)).Should(HaveReason(v1alpha1.ReasonForbidden, "unjam grant Custom/locked"))
		grant(ctx, "Custom/locked")
		expectDenied(ctx, "widget/fine",
			`{"spec":{"lock":null}}`,
			`{"metadata":{"labels":{"retry":"yes"}},"spec":{"lock":null,"steps":[{"name":"b","wait":1.5},2]}}`,
			`{"metadata":{"labels":{"retry":"yes"}},"spec":{"lock":null,"size":2,"steps":[{"name":"a","wait":1.5},2]}}`,
			`{"metadata":{"labels":{"retry":"yes"},"finalizers":["example.com/x"]},"spec":{"lock":null,"steps":[{"name":"a","wait":1.5},2]}}`,
		)
		Eventually(jamOn("stuck")).Should(Be(v1alpha1.ReasonRepairing, "the rule's condition still holds"))
		patch(ctx, "widget/stuck", `{"status":{"phase":"Ready"}}`, "--subresource=status")
		Eventually(jamOn("stuck")).Should(And(
			Be(v1alpha1.ReasonRepaired, "now false"),
			HaveField("Status.Attempts", ConsistOf(HaveField("Before", HaveKeyWithValue("spec.lock", `"held"`)))),
		))
		Expect(jamOn("fine")()).To(BeAbsent())

		apply(ctx, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: new}}`)
		Eventually(conditionFor(v1alpha1.Custom)).Should(HaveReason(v1alpha1.ReasonBlind, "no such key: status"))
	})

	It("shares a resource with other rules and with a built-in repair, as far as they are named together", func(ctx context.Context) {
		const (
			unpause = `{"metadata":{"annotations":{"argocd.argoproj.io/skip-reconcile":null}}}`
			one     = `{"spec":{"project":"one"}}`
			two     = `{"spec":{"project":"two"}}`
		)
		apply(ctx, minimalCRD("argoproj.io", "v1alpha1", "Application", "Namespaced"))
		apply(ctx, `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, annotations: {argocd.argoproj.io/skip-reconcile: "true"}}, spec: {}}`)
		const rule = "{check: Custom, name: %s, custom: {apiVersion: argoproj.io/v1alpha1, kind: Application, message: m, condition: 'false', patch: %q}}"
		createPolicy(ctx, fmt.Sprintf(rule, "one", one), fmt.Sprintf(rule, "two", two))

		grant(ctx, "Custom/one")
		expectDenied(ctx, "application/shop", two, unpause)
		Eventually(try).WithArguments(ctx, "application/shop", one).Should(Succeed())

		grant(ctx, "Custom/one", "Custom/two", "argoproj.io")
		for _, allowed := range []string{unpause, one, two} {
			Eventually(try).WithArguments(ctx, "application/shop", allowed).Should(Succeed())
		}
		expectDenied(ctx, "application/shop", `{"spec":{"project":"three"}}`)

		output, status := unjam(ctx, "grant", "Custom/three")
		Expect(status).To(Equal(2))
		Expect(output).To(ContainSubstring("names no rule"))
	})

	It("runs the sample, on one of Kubernetes' own kinds", func(ctx context.Context) {
		kubectl(ctx, "create", "cronjob", "etcd-backup", "--image=example.com/backup:1", "--schedule=@daily")
		expectScan(ctx, 0, "", "--policy", "../../config/samples/custom.yaml")
		patch(ctx, "cronjob/etcd-backup", `{"spec":{"suspend":true}}`)
		Expect(bed.ApplyFile(ctx, "config/samples/custom.yaml")).To(Succeed())
		DeferCleanup(kubectl, "delete", "remediationpolicy", "custom")
		kubectl(ctx, "patch", "remediationpolicy/custom", "--type=json", "-p", `[{"op":"replace","path":"/spec/rules/0/after","value":"0s"}]`)

		grant(ctx, "Custom/backup-suspended")
		expectDenied(ctx, "cronjob/etcd-backup", `{"spec":{"suspend":false,"schedule":"@hourly"}}`)
		Eventually(jamOn("etcd-backup")).Should(And(Be(v1alpha1.ReasonAwaitingApproval), HaveField("Status.Severity", v1alpha1.Latent)))
		approve(ctx, "etcd-backup")
		Eventually(jamOn("etcd-backup")).Should(Be(v1alpha1.ReasonRepaired, "now false"))
	})

	DescribeTable("is rejected by the schema",
		func(ctx context.Context, rule, message string) {
			Expect(bed.Apply(ctx, policyWith(rule))).To(MatchError(ContainSubstring(message)))
		},
		Entry("without settings", "{check: Custom, name: x}", "custom is required"),
		Entry("without a name", "{check: Custom, custom: {apiVersion: v1, kind: Pod, condition: 'true', message: m}}", "name is required"),
		Entry("on Secrets", customRule("x", "a", "Secret", "true", "{}"), "reads no Secret"),
		Entry("in Auto on a glob", customRule("x", "'a*'", "Widget", "true", "{}"), "must name its objects"),
	)
})
