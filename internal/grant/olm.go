package grant

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check/installer"
)

var olmGroup = installer.InstallPlan.Group

// groupDeletions are the rights that the grant of a group has besides patch.
var groupDeletions = map[string][]rbacv1.PolicyRule{
	olmGroup: {rule(olmGroup, []string{"installplans"}, "delete")},
}

func init() {
	byCheck[v1alpha1.BundleUnpackFailed] = func(namespace string) []runtime.Object {
		return objects("unjam-repair-bundle-unpack", namespace,
			rule(olmGroup, []string{"subscriptions"}, reads...),
			rule("batch", []string{"jobs"}, append(reads, "delete")...),
			rule("", []string{"configmaps"}, "list", "delete"),
		)
	}
}
