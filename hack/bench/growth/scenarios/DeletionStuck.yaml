# Namespaces in Terminating, which wait for a ConfigMap and a HelmRelease. Every fifth jam is a CRD instead.
{{template "policy" "growth"}}
  - {check: DeletionStuck, after: 0s}
{{range $unit := .Units}}
{{if eq (mod .N 5) 4}}
{{/* Without the API server's own finalizer, which would set it to work on the objects. */}}
{{template "crd" list . "v1" `deletionTimestamp: "2025-01-01T00:00:00Z", finalizers: [example.com/cleanup]`}}
  versions: [{name: v1, served: true, storage: true, schema: {{template "anySchema"}}}]
{{template "widgets" list . "v1"}}
{{else}}
---
apiVersion: v1
kind: Namespace
metadata: {name: {{.Name}}, deletionTimestamp: {{template "longAgo"}}}
spec: {finalizers: [kubernetes]}
status:
  phase: Terminating
  conditions:
  - {type: NamespaceContentRemaining, status: "True", message: "Some resources are remaining: configmaps. has 1 resource instances, helmreleases.helm.toolkit.fluxcd.io has 1 resource instances"}
  - {type: NamespaceFinalizersRemaining, status: "True", message: "Some content in the namespace has finalizers remaining: example.com/cleanup in 2 resource instances"}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: {{.Name}}, name: {{.Name}}, deletionTimestamp: {{template "longAgo"}}, finalizers: [example.com/cleanup]}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {namespace: {{.Name}}, name: {{.Name}}, deletionTimestamp: {{template "longAgo"}}, finalizers: [example.com/cleanup]}
{{end}}
{{template "healthyInstallers" .}}
{{end}}
