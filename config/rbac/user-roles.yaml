# Roles for people. Both kinds are cluster-scoped, so each takes effect only through a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unjam-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-cluster-reader: "true"
rules:
- {apiGroups: [unjam.dev], resources: [jams, remediationpolicies], verbs: [get, list, watch]}
---
# Everything in a Jam's spec but approve is immutable.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unjam-approver
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- {apiGroups: [unjam.dev], resources: [jams, remediationpolicies], verbs: [get, list, watch]}
- {apiGroups: [unjam.dev], resources: [jams], verbs: [patch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unjam-admin
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- {apiGroups: [unjam.dev], resources: [jams], verbs: [get, list, watch, patch, update, delete, deletecollection]}
- {apiGroups: [unjam.dev], resources: [remediationpolicies], verbs: [get, list, watch, create, patch, update, delete, deletecollection]}
