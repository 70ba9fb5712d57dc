# The ledger and the lease. RBAC cannot narrow create to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: unjam
  namespace: unjam-system
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [unjam-ledger], verbs: [get, update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [unjam], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: unjam
  namespace: unjam-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: unjam}
subjects:
- {kind: ServiceAccount, name: unjam, namespace: unjam-system}
