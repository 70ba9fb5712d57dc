# Suspended CronJobs among running ones. There is a rule for every ten, and each rule is asked about every CronJob.
{{range .Units}}{{if eq (mod .N 10) 0}}
{{template "policy" .Name}}
  - check: Custom
    name: {{.Name}}
    after: 0s
    custom:
      apiVersion: batch/v1
      kind: CronJob
      condition: object.spec.suspend && object.metadata.labels.rule == "{{.Name}}"
      message: it is suspended
      patch: '{"spec": {"suspend": false}}'
{{end}}{{end}}
{{$rule := ""}}
{{range $unit := .Units}}{{if eq (mod .N 10) 0}}{{$rule = .Name}}{{end}}
{{range list true false}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {namespace: {{$unit.Namespace}}, name: {{$unit.Name}}-{{.}}, labels: {rule: {{$rule}}}}
spec:
  schedule: 0 3 * * *
  suspend: {{.}}
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: backup, image: "registry.example/backup:1.0.0"}]}}}}
{{end}}
{{end}}
