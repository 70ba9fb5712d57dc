package testbed_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/internal/testbed"
)

const (
	widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: visitor}}
`
	widget = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}`
)

// Other tests prove that something did not happen by what these instruments show, so they must be seen to work.
func TestInstruments(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	cluster, err := testbed.Start(ctx, testbed.Options{Audit: true})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop()).To(Succeed()) })
	g.Expect(cluster.Apply(ctx, widgetCRD)).To(Succeed())
	g.Expect(cluster.Apply(ctx, widget)).To(Succeed())

	t.Run("etcd shows how objects are stored", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(cluster.Compact(ctx)).To(Succeed())
		g.Expect(cluster.Stored(ctx, "example.com", "widgets")).To(HaveKey("default/one"))
		g.Expect(cluster.StoredVersions(ctx, "example.com", "widgets")).To(Equal(map[string]int{"example.com/v1": 1}))
	})

	t.Run("backdating ages every entry and adds none", func(t *testing.T) {
		g := NewWithT(t)
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "widgets.example.com"}}
		g.Expect(cluster.Backdate(ctx, crd, time.Hour)).To(Succeed())
		g.Expect(crd.ManagedFields).To(HaveLen(2))
		g.Expect(crd.ManagedFields).To(HaveEach(HaveField("Time.Time", BeTemporally("~", time.Now().Add(-time.Hour), time.Minute))))
	})

	t.Run("a token outlives a restart, and the audit log shows its use", func(t *testing.T) {
		g := NewWithT(t)
		visitor, err := cluster.ServiceAccount(ctx, "default", "visitor")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(cluster.RestartAPIServer()).To(Succeed())

		_, err = cluster.Kubectl(ctx, "--kubeconfig", visitor.Kubeconfig, "delete", "widget", "one")
		g.Expect(err).To(MatchError(ContainSubstring("forbidden")))
		g.Eventually(cluster.Writes).WithArguments("system:serviceaccount:default:visitor").Should(ConsistOf(And(
			HaveField("Verb", "delete"), HaveField("Resource", "widgets"), HaveField("Name", "one"), HaveField("Code", 403),
		)))
	})
}
