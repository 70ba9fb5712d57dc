package cluster_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/unjam/unjam/internal/cluster"
)

func TestCluster(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Cluster")
}

var _ = It("A read is shared only within its scope, and only with looks for which it is recent enough", func(ctx context.Context) {
	clock := clocktesting.NewFakePassiveClock(time.Now())
	shared, reads := cluster.NewShared(clock, time.Hour), 0
	count := func() (int, error) { reads++; return reads, nil }
	read := func(since time.Time, namespace string) (int, error) {
		return cluster.Once(shared.Offer(ctx, func(cluster.Ref) time.Time { return since }), cluster.Ref{Kind: cluster.Pod, Namespace: namespace}, count)
	}
	start := clock.Now()
	Expect(read(start, "shop")).To(Equal(1))
	Expect(read(start, "shop")).To(Equal(1))
	Expect(read(start, "bank")).To(Equal(2))

	clock.SetTime(start.Add(time.Second))
	Expect(read(clock.Now(), "shop")).To(Equal(3))
	Expect(read(start, "shop")).To(Equal(3))
	Expect(cluster.Once(ctx, cluster.Ref{Kind: cluster.Pod, Namespace: "shop"}, count)).To(Equal(4))
})

var _ = It("A list is crowded by many parts, and not by one that is wanted often", func(ctx context.Context) {
	ctx, pods := cluster.NewShared(clocktesting.NewFakePassiveClock(time.Now()), time.Second).Offer(ctx, nil), cluster.Ref{Kind: cluster.Pod}
	for i := range 100 {
		Expect(cluster.Crowded(ctx, pods, strconv.Itoa(i%16))).To(BeFalse())
	}
	Expect(cluster.Crowded(ctx, pods, "another")).To(BeTrue())
})

var _ = It("A malformed object's error names the field, and not its value", func() {
	type counted struct {
		cluster.Meta
		Spec struct {
			Replicas int8 `json:"replicas"`
		} `json:"spec"`
	}
	_, err := cluster.Decode[counted](cluster.Object{Raw: []byte(`{"spec":{"replicas":271828}}`)})
	Expect(err).To(MatchError(And(ContainSubstring("spec.replicas"), Not(ContainSubstring("271828")))))
})
