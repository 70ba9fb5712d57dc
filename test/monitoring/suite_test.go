// Package monitoring tests what watches unjam: the components for Prometheus and Grafana against the built binary,
// its probes and log, and its conditions as GitOps tools read them.
package monitoring

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/internal/grant"
	"github.com/unjam/unjam/internal/testbed"
)

var (
	cluster *testbed.Cluster
	// built is config/default with both components, by "Kind/name".
	built = map[string]*unstructured.Unstructured{}
)

func TestMonitoring(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Monitoring")
}

var _ = BeforeSuite(func(ctx context.Context) {
	ctrl.SetLogger(logr.Discard())
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	cluster = must(testbed.Start(ctx, testbed.Options{}))
	DeferCleanup(cluster.Stop)

	var installable []string
	for document := range strings.SplitSeq(must(cluster.Kubectl(ctx, "kustomize", "test/monitoring/testdata")), "\n---\n") {
		object := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal([]byte(document), object)).To(Succeed())
		built[object.GetKind()+"/"+object.GetName()] = object
		if object.GroupVersionKind().Group != "monitoring.coreos.com" && (cluster.Guarded() || object.GetName() != grant.DefaultName) {
			installable = append(installable, document)
		}
	}
	Expect(cluster.Apply(ctx, strings.Join(installable, "\n---\n"))).To(Succeed())
})

// manifest decodes one of the built objects.
func manifest[T any](name string) (typed T) {
	GinkgoHelper()
	Expect(built).To(HaveKey(name))
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(built[name].Object, &typed)).To(Succeed())
	return typed
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
