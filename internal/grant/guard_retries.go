package grant

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/unjam/unjam/internal/check/installer"
	"github.com/unjam/unjam/internal/check/installfailed"
	"github.com/unjam/unjam/internal/cluster"
)

// retries are the variables that say whether an update makes an installer that has given up try the same again.
func retries(groups []string) []admissionv1.Variable {
	allOf := func(kind cluster.Kind, terms ...string) string {
		if !slices.Contains(groups, kind.Group) {
			return "false"
		}
		return fmt.Sprintf("variables.kind == '%s' && %s", kind, strings.Join(terms, " && "))
	}
	annotation := func(name string) string { return fmt.Sprintf("variables.nextAnnotations[?'%s'].orValue('')", name) }
	const asked, failed = "variables.next.operation", "variables.last.status.operationState.operation"

	return []admissionv1.Variable{
		{Name: "resetsRetries", Expression: allOf(installer.HelmRelease,
			fmt.Sprintf("variables.lastConditions.exists(c, c.type == 'Stalled' && c.status == 'True' && c.reason == '%s')", installer.RetriesExceeded),
			fmt.Sprintf("%s.startsWith('%s')", annotation(installfailed.ResetAt), installfailed.TokenPrefix),
			annotation(installfailed.ResetAt)+" == "+annotation(installfailed.RequestedAt),
		)},
		// An operation can carry manifests of its own, or another source, which Argo CD would apply with its own rights.
		{Name: "syncsAgain", Expression: allOf(installer.Application,
			"!has(variables.last.operation)",
			"variables.next.?operation.?sync.hasValue()",
			"!has(variables.next.status.operationState)",
			sameBut("variables.next.status", "variables.last.status", "k == 'operationState'"),
			"variables.last.?status.?operationState.?phase.orValue('') in ['Failed', 'Error']",
			"variables.last.spec.?syncPolicy.?automated.hasValue()",
			"variables.last.spec.syncPolicy.automated.?enabled.orValue(true)",
			failed+".?initiatedBy.?automated.orValue(false)",
			asked+".?initiatedBy.?automated.orValue(false)",
			asked+".all(k, k in ['initiatedBy', 'sync'])",
			asked+".sync.all(k, k in ['revision', 'revisions', 'prune', 'syncOptions'])",
			asked+".sync.?revision.orValue('') == "+failed+".sync.?revision.orValue('')",
			asked+".sync.?revisions.orValue([]) == "+failed+".sync.?revisions.orValue([])",
			asked+".sync.?syncOptions.orValue([]) == variables.last.spec.syncPolicy.?syncOptions.orValue([])",
			"(!"+asked+".sync.?prune.orValue(false) || variables.last.spec.syncPolicy.automated.?prune.orValue(false))",
		)},
	}
}
