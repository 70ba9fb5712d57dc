# Scraping and alerts. It needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
- pairs: {app.kubernetes.io/name: unjam}
resources:
- reader.yaml
- monitor.yaml
- alerts.yaml
