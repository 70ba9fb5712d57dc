# Advanced Cluster Management: "1 old replicas are pending termination", and the CSV fails with InstallCheckFailed.
apiVersion: unjam.dev/v1alpha1
kind: RemediationPolicy
metadata:
  name: rollout-stalled
spec:
  rules:
  # Naming the Deployment allows the eviction of its only replica, if that is proven to be in the way.
  - check: RolloutStalled
    mode: Auto
    match:
      namespaces: [open-cluster-management]
      names: [multicluster-operators-standalone-subscription]
  - check: VersionSkew
    name: acm-subscription
    versionSkew:
      components:
      - name: standalone
        object: {apiVersion: apps/v1, kind: Deployment, namespace: open-cluster-management, name: multicluster-operators-standalone-subscription}
      - name: hub
        object: {apiVersion: apps/v1, kind: Deployment, namespace: open-cluster-management, name: multicluster-operators-hub-subscription}
      identical: [standalone, hub]
      advice: Give both Deployments the same image in the ClusterServiceVersion.
  # The usual workaround pauses a managed cluster's add-ons, and says nothing of unpausing them.
  - check: LeftPaused
    match:
      kinds: [KlusterletAddonConfig]
