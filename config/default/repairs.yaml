apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unjam-repairs
rules:
- {apiGroups: [packaging.carvel.dev], resources: [packageinstalls, packagerepositories], verbs: [patch]}
- {apiGroups: [kappctrl.k14s.io], resources: [apps], verbs: [patch]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions/status], verbs: [patch]}
- {apiGroups: [operators.coreos.com], resources: [operatorconditions/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [gateway.networking.k8s.io], resources: ["*"], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unjam-repairs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unjam-repairs}
subjects:
- {kind: ServiceAccount, name: unjam, namespace: unjam-system}
