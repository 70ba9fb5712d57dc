# Paused PackageInstalls, each of which is held against every TanzuKubernetesRelease.
{{template "policy" "growth"}}
  - {check: LeftPaused, after: 0s}
{{range .Units}}
{{template "package" list .Namespace (print "tkg-" .Name) true ""}}
{{template "healthyInstallers" .}}
---
apiVersion: run.tanzu.vmware.com/v1alpha3
kind: TanzuKubernetesRelease
metadata: {name: v1.30.{{.N}}---vmware.1}
spec: {version: v1.30.{{.N}}+vmware.1}
status: {conditions: [{type: Compatible, status: "{{if .N}}False{{else}}True{{end}}"}]}
{{end}}
