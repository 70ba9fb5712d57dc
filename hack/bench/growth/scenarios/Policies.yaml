# A policy for each paused Deployment. Those of the crowded namespace all cover the same jams.
{{range .Units}}
{{template "policy" .Name}}
  - {check: LeftPaused, after: 0s, match: {namespaces: [{{.Namespace}}]}}
  - {check: RolloutStalled, after: 0s, match: {namespaces: [{{.Namespace}}]}}
  - {check: InstallFailed, after: 0s, match: {namespaces: [{{.Namespace}}]}}
{{template "deployment" list .Namespace .Name "1.0.0"}}
  paused: true
{{end}}
