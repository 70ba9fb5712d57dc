# OpenShift Virtualization: the new CSV stays Pending with OperatorConditionNotUpgradeable, "… is outdated".
# unjam writes the status that OLM would have written, provided that the operator itself says it may be upgraded.
apiVersion: unjam.dev/v1alpha1
kind: RemediationPolicy
metadata:
  name: operator-condition
spec:
  rules:
  - check: OperatorConditionStale
    mode: Auto
    match:
      namespaces: [openshift-cnv]
