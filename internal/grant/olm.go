package grant

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/unjam/unjam/internal/check/installer"
)

var olmGroup = installer.InstallPlan.Group

// groupDeletions are the rights that the grant of a group has besides patch.
var groupDeletions = map[string][]rbacv1.PolicyRule{
	olmGroup: {rule(olmGroup, []string{"installplans"}, "delete")},
}

// unpackJobs lets unjam delete OLM's failed unpack Jobs, and their ConfigMaps.
func unpackJobs(namespace string) []runtime.Object {
	return objects("unjam-repair-bundle-unpack", namespace,
		rule(olmGroup, []string{"subscriptions"}, reads...),
		rule("batch", []string{"jobs"}, append(reads, "delete")...),
		rule("", []string{"configmaps"}, "list", "delete"),
	)
}
