package snapshot

import (
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/unjam/unjam/internal/cluster"
)

var _ = Describe("A dump", func() {
	created := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	web := with(with(pod("shop/web"), "metadata.creationTimestamp", created), "spec", object{"nodeName": "a"})

	DescribeTable("was taken", func(written, want time.Duration) {
		path := onDisk(asYAML(web))
		Expect(os.Chtimes(path, time.Time{}, created.Add(written))).To(Succeed())
		Expect(opened(path).Taken(created.Add(24 * time.Hour))).To(BeTemporally("==", created.Add(want)))
	},
		Entry("when its file was written", time.Minute, time.Minute),
		Entry("now, if the file claims to be older than its objects", -time.Hour, 24*time.Hour),
		Entry("no later than now", 48*time.Hour, 24*time.Hour),
	)

	It("does not pass the pods of some namespaces for all of a node's", func() {
		onNode := cluster.Query{Kind: cluster.Pod, Fields: fields.Set{"spec.nodeName": "a"}}
		Expect(listed(opened(onDisk(asYAML(web))), onNode)).To(ConsistOf("shop/web"))
		gathered := opened(files{"namespaces/shop/core/pods.yaml": asYAML(list(web))}.folder())
		Expect(listed(gathered, onNode)).Error().To(MatchError(ContainSubstring("namespaces that it did not collect")))
		Expect(gathered.Namespaces()).To(Equal(1))
	})

	It("passes over the Insights archive where must-gather puts it", func() {
		insights := gzipped(files{"pod.json": asJSON(pod("anonymised/web"))}.tar())
		root := files{"pods.yaml": asYAML(web), "insights-data/insights-operator/insights-1.tar.gz": insights}.folder()
		Expect(walked(root, "")).To(beIntact("Pod shop/web"))
	})
})

var _ = It("An anchor is told from text that looks like one", func() {
	Expect(definesAnchor([]byte("- data: &shared\n    a: b\n"))).To(BeTrue())
	Expect(definesAnchor([]byte("- data: |\n    defaults: &shared\n      a: b\n"))).To(BeFalse())
})
