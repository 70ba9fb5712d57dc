# A rule for each pair of Deployments, ten to a policy.
{{range .Units}}
{{- if eq (mod .N 10) 0}}{{template "policy" .Name}}{{end}}
  - check: VersionSkew
    name: {{.Name}}
    after: 0s
    versionSkew:
      components:
      - {name: server, object: {apiVersion: apps/v1, kind: Deployment, namespace: {{.Namespace}}, name: {{.Name}}}}
      - {name: agent, object: {apiVersion: apps/v1, kind: Deployment, namespace: {{.Namespace}}, name: {{.Name}}-agent}}
      supported: [{server: 1.x, agent: 1.x}, {server: 2.x, agent: 2.x}]
{{- end}}
{{range .Units}}
{{template "deployment" list .Namespace .Name "2.0.0"}}
{{template "deployment" list .Namespace (print .Name "-agent") "1.0.0"}}
{{end}}
