package grant

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// guard returns the admission policy, and its binding, that allows unjam's repairs and nothing else of what the rules
// let it write. RBAC cannot say "only patches that change nothing". It returns nothing for rules that only read.
func guard(meta metav1.ObjectMeta, rules []rbacv1.PolicyRule) []runtime.Object {
	var matched []admissionv1.NamedRuleWithOperations
	var groups []string
	for _, r := range rules {
		if writes := slices.DeleteFunc(slices.Clone(r.Verbs), func(verb string) bool { return slices.Contains(reads, verb) }); len(writes) > 0 {
			operation := admissionv1.OperationAll
			if slices.Equal(writes, []string{"delete"}) {
				operation = admissionv1.Delete // A request has to pass every guard, and updates are for another grant's to judge.
			}
			resources := r.Resources
			if resources[0] == "*" {
				resources = []string{"*/*"} // To RBAC a star includes the subresources, and to admission it does not.
			}
			groups = append(groups, r.APIGroups...)
			matched = append(matched, admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{operation},
				Rule:       admissionv1.Rule{APIGroups: r.APIGroups, APIVersions: []string{"*"}, Resources: resources},
			}})
		}
	}
	if matched == nil {
		return nil
	}
	typeMeta := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
	}
	return []runtime.Object{
		&admissionv1.ValidatingAdmissionPolicy{TypeMeta: typeMeta("ValidatingAdmissionPolicy"), ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy:    new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: matched},
			// In any namespace: kustomize moves the role's binding along with unjam, and cannot rewrite an expression.
			MatchConditions: []admissionv1.MatchCondition{{
				Name:       "is-unjam",
				Expression: fmt.Sprintf("request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith(':%s')", ServiceAccount),
			}},
			Variables:   slices.Concat(variables(groups), retries(groups), []admissionv1.Variable{excuse}),
			Validations: append([]admissionv1.Validation{operations(rules)}, unlessExcused(updates)...),
		}},
		&admissionv1.ValidatingAdmissionPolicyBinding{TypeMeta: typeMeta("ValidatingAdmissionPolicyBinding"), ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}},
	}
}
