package deletion_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/unjam/unjam/internal/check/checktest"
	"github.com/unjam/unjam/internal/check/deletion"
)

func TestDeletionStuck(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "DeletionStuck")
}

var _ = It("A pod's finalizer is named, although the conditions of a Namespace that deletes pods first say nothing", func() {
	Expect(Look(deletion.Check{},
		`{apiVersion: v1, kind: Namespace, metadata: {name: shop, deletionTimestamp: `+LongAgo+`},
  status: {conditions: [{type: NamespaceFinalizersRemaining, status: "False"}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web, finalizers: [example.com/x]}}`,
	)).To(Say("the finalizer example.com/x"))
})
