apiVersion: v1
kind: Namespace
metadata:
  name: unjam-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
