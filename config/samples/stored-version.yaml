# The Gateway API's CRDs cannot be updated: 'status.storedVersions[0]: Invalid value: "v1alpha2": must appear in
# spec.versions'. unjam rewrites every object in the current version, and only then prunes the list.
apiVersion: unjam.dev/v1alpha1
kind: RemediationPolicy
metadata:
  name: stored-version
spec:
  rules:
  - check: StoredVersionStale
    mode: Auto
    match:
      names: ["*.gateway.networking.k8s.io"]
