# For Kubernetes before 1.30, which has no ValidatingAdmissionPolicy: config/default without its guard.
# Whoever gets unjam's token can then change a PackageInstall at will, and so run anything under its ServiceAccount.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
patches:
- target: {group: admissionregistration.k8s.io}
  patch: |
    $patch: delete
    apiVersion: admissionregistration.k8s.io/v1
    kind: Any
    metadata: {name: any}
# On such a cluster, the operator gives up a binding that lacks this.
- target: {kind: ClusterRoleBinding, name: unjam-repairs}
  patch: |
    - {op: add, path: /metadata/annotations, value: {unjam.dev/unguarded: "true"}}
