package incidents

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
	. "github.com/unjam/unjam/internal/testbed/suite"
)

const holdAnnotation = "unjam.dev/hold"

func beOpen() types.GomegaMatcher { return And(Not(BeAbsent()), HaveField("Resolved()", BeFalse())) }

// mention matches a Jam that tells its reader each of these things, in any letter case.
func mention(things ...string) types.GomegaMatcher {
	var each []types.GomegaMatcher
	for _, thing := range things {
		each = append(each, ContainSubstring(strings.ToLower(thing)))
	}
	return WithTransform(func(jam *v1alpha1.Jam) string {
		text := append([]string{jam.Status.Summary, jam.State().Message}, jam.Status.Evidence...)
		if jam.Status.Plan != nil {
			for _, step := range jam.Status.Plan.Steps {
				text = append(text, step.Description)
			}
		}
		return strings.ToLower(strings.Join(text, "\n"))
	}, And(each...))
}

// block matches a Jam that holds up this object now.
func block(kind, name string) types.GomegaMatcher {
	return And(
		HaveField("Status.Severity", v1alpha1.Blocking),
		HaveField("Status.Blocks", ContainElement(And(HaveField("Kind", kind), HaveField("Name", name)))),
	)
}

// foreignWrites returns every write to others' objects that the operator has tried during this spec,
// from the API server's audit log.
func foreignWrites() ([]testbed.Request, error) {
	return bed.SpecWrites(testbed.OperatorUser, func(r testbed.Request) bool {
		own := r.Group == v1alpha1.GroupVersion.Group || r.Namespace == testbed.OperatorNamespace
		question := r.IsDryRun() || r.Resource == "selfsubjectaccessreviews" // Neither stores anything.
		return !own && !question && r.Resource != "events"
	})()
}

// expectUntouched is for after a Jam has reached a state in which no repair may start.
func expectUntouched() {
	GinkgoHelper()
	Consistently(foreignWrites, "300ms").Should(BeEmpty())
}
