apiVersion: v1
kind: ServiceAccount
metadata:
  name: unjam
  namespace: unjam-system
