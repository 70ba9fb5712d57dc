# unjam asks the API server who a scraper is, and whether it may get /metrics. The scraper has an account of its own,
# which may do nothing else, so that Prometheus' own token is never sent to a server whose certificate it cannot verify.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unjam-metrics-reader
  namespace: unjam-system
automountServiceAccountToken: false
---
# Kubernetes fills in the token.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: unjam-metrics-reader
  namespace: unjam-system
  annotations: {kubernetes.io/service-account.name: unjam-metrics-reader}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unjam-metrics-reader
rules:
- {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unjam-metrics-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unjam-metrics-reader}
subjects:
- {kind: ServiceAccount, name: unjam-metrics-reader, namespace: unjam-system}
