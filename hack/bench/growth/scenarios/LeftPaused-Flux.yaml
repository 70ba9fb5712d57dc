# Suspended Kustomizations, whose sources have moved on.
{{template "policy" "growth"}}
  - {check: LeftPaused, after: 0s}
{{range .Units}}
{{template "healthyInstallers" .}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {namespace: {{.Namespace}}, name: {{.Name}}}
spec: {suspend: true, sourceRef: {kind: GitRepository, name: {{.Name}}}}
status: {observedGeneration: 1, lastAppliedRevision: "main@sha1:0a1b", conditions: [{type: Ready, status: "True"}]}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {namespace: {{.Namespace}}, name: {{.Name}}}
spec: {interval: 1m}
status: {observedGeneration: 1, artifact: {revision: "main@sha1:2c3d"}, conditions: [{type: Ready, status: "True"}]}
{{end}}
