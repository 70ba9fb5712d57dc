package grant

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/unjam/unjam/internal/check/bundleunpack"
)

const eviction = "request.operation == 'CREATE' && request.kind.kind == 'Eviction' && " +
	"variables.next.?deleteOptions.?preconditions.?uid.hasValue() && variables.next.deleteOptions.all(k, k in ['preconditions', 'dryRun'])"

// deletable says, by resource, which objects may be deleted.
var deletable = map[string]string{
	"installplans": "variables.last.?status.?phase.orValue('') == 'Failed'",
	"jobs": "variables.lastConditions.exists(c, c.type == 'Failed' && c.status == 'True') && " +
		ownedBy(fmt.Sprintf("o.kind == 'ConfigMap' && o.name.matches('%s')", bundleunpack.BundlePattern)),
	// A CatalogSource also owns the ConfigMap that a person has written a catalog in, so the name counts too.
	"configmaps": fmt.Sprintf("variables.last.metadata.name.matches('%s') && ", bundleunpack.BundlePattern) + ownedBy("o.kind == 'CatalogSource'") +
		" && !has(variables.last.data) && !has(variables.last.binaryData)",
}

func ownedBy(test string) string {
	return fmt.Sprintf("variables.last.metadata.?ownerReferences.orValue([]).exists(o, %s)", test)
}

// operations is what a guard asks of every request but an update.
func operations(rules []rbacv1.PolicyRule) admissionv1.Validation {
	allowed := []string{"variables.updates", eviction}
	message := "unjam may create or delete nothing"
	for _, r := range rules {
		for _, resource := range r.Resources {
			if test, ok := deletable[resource]; ok && slices.Contains(r.Verbs, "delete") {
				allowed = append(allowed, fmt.Sprintf(
					"request.operation == 'DELETE' && request.resource.resource == '%s' && request.options.?preconditions.?uid.hasValue() && %s", resource, test))
				message = "unjam may delete only what a failed try of OLM's has left behind, and by UID"
			}
		}
	}
	return admissionv1.Validation{
		Expression: strings.Join(allowed, " || "),
		Message:    message + ", and evict only by UID and with the pod's own grace period",
	}
}
