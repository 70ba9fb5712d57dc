apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unjam
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unjam}
subjects:
- {kind: ServiceAccount, name: unjam, namespace: unjam-system}
