# OperatorConditions that are a generation behind, each with an installed ClusterServiceVersion and one that waits.
{{template "policy" "growth"}}
  - {check: OperatorConditionStale, after: 0s, mode: {{.Mode}}}
{{range .Units}}
{{template "deployment" list .Namespace .Name "1.0.0"}}
---
apiVersion: operators.coreos.com/v2
kind: OperatorCondition
metadata: {namespace: {{.Namespace}}, name: {{.Name}}.v1, generation: 2}
spec:
  deployments: [{{.Name}}]
  conditions: [{type: Upgradeable, status: "True", reason: Ready, message: ready, lastTransitionTime: {{template "longAgo"}}}]
status:
  conditions: [{type: Upgradeable, status: "True", reason: Ready, message: ready, lastTransitionTime: {{template "longAgo"}}, observedGeneration: 1}]
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {namespace: {{.Namespace}}, name: {{.Name}}.v1}
spec: {version: 1.0.0}
status: {phase: Replacing, reason: BeingReplaced}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {namespace: {{.Namespace}}, name: {{.Name}}.v2}
spec: {version: 2.0.0, replaces: {{.Name}}.v1}
status: {phase: Pending, reason: OperatorConditionNotUpgradeable, message: the operatorcondition status is outdated}
{{end}}
