package grant

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/unjam/unjam/api/v1alpha1"
)

// byCheck holds the grants that are named after a check, because its rights span groups, or are too
// far-reaching to come with the rest of theirs.
var byCheck = map[v1alpha1.CheckName]func(namespace string) []runtime.Object{
	v1alpha1.HelmReleasePending: helmReleases,
	v1alpha1.BundleUnpackFailed: unpackJobs,
	v1alpha1.Custom:             func(string) []runtime.Object { return nil }, // It takes the rule, so ForRules makes it.
}
