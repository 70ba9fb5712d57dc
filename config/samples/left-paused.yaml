# vSphere Kubernetes Service: the TKG service says "Reconcile succeeded" at the new version, yet new releases stay
# Compatible=False, because two PackageInstalls were left paused. Unpausing deploys what was held back.
apiVersion: unjam.dev/v1alpha1
kind: RemediationPolicy
metadata:
  name: left-paused
spec:
  rules:
  - check: LeftPaused
    mode: Auto
    after: 30m
    match:
      kinds: [PackageInstall]
      namespaces: [vmware-system-*, svc-tkg-*]
      names: [svc-tkg.vsphere.vmware.com, tanzu-cluster-api]
