# A policy to start with. With no rules, it reports with every check that needs no settings, and repairs nothing.
apiVersion: unjam.dev/v1alpha1
kind: RemediationPolicy
metadata:
  name: report-only
spec: {}
