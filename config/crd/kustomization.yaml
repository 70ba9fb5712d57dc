apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- unjam.dev_jams.yaml
- unjam.dev_remediationpolicies.yaml
