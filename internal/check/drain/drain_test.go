package drain_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/unjam/unjam/internal/check/checktest"
	"github.com/unjam/unjam/internal/check/drain"
)

func TestDrainBlocked(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "DrainBlocked")
}

const (
	node   = `{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {unschedulable: true}}`
	pod    = `{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web}, spec: {nodeName: a}, status: {phase: Unknown, conditions: [{type: Ready, status: "True"}]}}`
	budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop, name: web, creationTimestamp: ` + JustNow + `},
 spec: {selector: {}, maxUnavailable: 1}, status: {expectedPods: 2, desiredHealthy: 1, currentHealthy: 1}}`
)

var _ = DescribeTable("A cordoned node is judged where the budget",
	func(want OmegaMatcher, budget string) { Expect(Look(drain.Check{}, node, pod, budget)).To(want) },
	Entry("has just been used up", BeNil(), budget),
	Entry("has long been used up", Say("until more pods are healthy"), With(budget, JustNow, LongAgo)),
	Entry("asks for all of its pods", Say("can never"), With(budget, "expectedPods: 2", "expectedPods: 1")),
	Entry("cannot count bare pods", And(Say("can never"), HaveField("Advice", ContainSubstring("whole number"))),
		With(budget, "expectedPods: 2, desiredHealthy: 1", "expectedPods: 0")),
)
