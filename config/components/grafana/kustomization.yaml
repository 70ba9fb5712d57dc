# A dashboard, with the label by which Grafana's sidecar finds it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
- name: unjam-dashboard
  namespace: unjam-system
  files: [unjam.json]
  options:
    disableNameSuffixHash: true
    labels: {app.kubernetes.io/name: unjam, grafana_dashboard: "1"}
