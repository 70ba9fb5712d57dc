# Dead webhooks, half for admission and half for conversion, each with an installer that waits on it.
{{template "policy" "growth"}}
  - {check: WebhookUnreachable, after: 0s}
{{range .Units}}
{{template "webhookFailure" .}}
{{template "healthyInstallers" .}}
{{end}}
