package incidents

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	"github.com/onsi/gomega/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
)

const holdAnnotation = "unjam.dev/hold"

// A Jam that fails to match is shown as kubectl would show it.
var _ = format.RegisterCustomFormatter(func(value any) (string, bool) {
	jam, ok := value.(*v1alpha1.Jam)
	if !ok || jam == nil {
		return "", false
	}
	status, err := yaml.Marshal(jam.Status)
	return jam.Name + "\n" + string(status), err == nil
})

// jamOf polls the Jam that a check has raised about an object.
func jamOf(check v1alpha1.CheckName, target client.Object) func() (*v1alpha1.Jam, error) {
	uid, name := target.GetUID(), target.GetName()
	return func() (*v1alpha1.Jam, error) {
		var jams v1alpha1.JamList
		if err := cluster.Client.List(context.Background(), &jams); err != nil {
			return nil, err
		}
		for _, jam := range jams.Items {
			if jam.Spec.Check == check && jam.Spec.Target.UID == uid {
				return &jam, nil
			}
		}
		return nil, fmt.Errorf("no %s Jam for %s", check, name)
	}
}

// be matches a Jam whose Resolved condition has this reason, and which matches the rest too.
func be(reason string, rest ...types.GomegaMatcher) types.GomegaMatcher {
	return And(append([]types.GomegaMatcher{HaveField("State().Reason", reason)}, rest...)...)
}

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
	writes, err := cluster.Writes(testbed.OperatorUser)
	return slices.DeleteFunc(writes, func(r testbed.Request) bool {
		own := r.Group == v1alpha1.GroupVersion.Group || r.Namespace == testbed.OperatorNamespace
		question := r.IsDryRun() || r.Resource == "selfsubjectaccessreviews" // Neither stores anything.
		return r.Time.Before(specStart) || own || question || r.Resource == "events"
	}), err
}

// expectUntouched is for after a Jam has reached a state in which no repair may start.
func expectUntouched() {
	GinkgoHelper()
	Consistently(foreignWrites, "300ms").Should(BeEmpty())
}
