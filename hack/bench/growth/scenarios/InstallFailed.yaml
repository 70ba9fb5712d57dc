# HelmReleases that have given up, half on an admission webhook and half on a conversion webhook.
{{template "policy" "growth"}}
  - {check: InstallFailed, after: 0s}
{{range .Units}}
{{template "webhookFailure" .}}
{{template "healthyInstallers" .}}
{{end}}
