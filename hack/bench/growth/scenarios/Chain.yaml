# One dead webhook that is the root cause of every other jam.
{{template "policy" "growth"}}
  - {check: WebhookUnreachable, after: 0s}
  - {check: InstallFailed, after: 0s}
{{template "deadWebhook" index .Units 0}}
{{range .Units}}
{{template "failedRelease" list . `failed calling webhook "unit0.example.com"`}}
{{template "healthyInstallers" .}}
{{end}}
