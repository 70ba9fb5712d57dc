package grant

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/unjam/unjam/internal/helm"
)

// SecretsWarning says what the grant HelmReleasePending cannot help giving.
const SecretsWarning = "This lets unjam read every Secret in the cluster: RBAC cannot narrow a right by label or by type."

// helmReleases lets unjam read Secrets, and take a Helm release from pending to failed. CEL cannot unpack gzip,
// so the guard cannot see what is written into the payload along with that.
func helmReleases(namespace string) []runtime.Object {
	made := objects("unjam-helm-releases", namespace, rule("", []string{"secrets"}, append(reads, "patch")...))
	find[*rbacv1.ClusterRole](made).Annotations = map[string]string{"kubernetes.io/description": SecretsWarning}

	const lastLabels = "variables.last.metadata.?labels.orValue({})"
	find[*admissionv1.ValidatingAdmissionPolicy](made).Spec.Validations = []admissionv1.Validation{{
		Expression: strings.Join([]string{
			"variables.updates",
			fmt.Sprintf("variables.last.type == %q", helm.SecretType),
			fmt.Sprintf("%s[?%q].orValue('') == %q", lastLabels, helm.OwnerLabel, helm.Owner),
			fmt.Sprintf("%s[?%q].orValue('') in %s", lastLabels, helm.StatusLabel, stringList(helm.PendingStatuses)),
			fmt.Sprintf("%q in variables.next.?data.orValue({})", helm.PayloadKey),
			changesOnly(
				change{Path: []string{"metadata", "labels", helm.StatusLabel}, Value: string(helm.Failed)},
				change{Path: []string{"data", helm.PayloadKey}, Value: anything{}},
			),
		}, " && "),
		Message: "unjam may change no Secret, other than to mark a pending Helm release as failed",
	}}
	return made
}
