# Cordoned nodes with five pods each, under a budget that allows no eviction.
{{template "policy" "growth"}}
  - {check: DrainBlocked, after: 0s}
{{range $unit := .Units}}
---
apiVersion: v1
kind: Node
metadata: {name: {{.Name}}}
spec: {unschedulable: true}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: {{.Namespace}}, name: {{.Name}}}
spec: {minAvailable: 5, selector: {matchLabels: {app: {{.Name}}}}}
status: {observedGeneration: 1, expectedPods: 5, currentHealthy: 5, desiredHealthy: 5, disruptionsAllowed: 0}
{{range 5}}
---
apiVersion: v1
kind: Pod
metadata: {namespace: {{$unit.Namespace}}, name: {{$unit.Name}}-{{.}}, labels: {app: {{$unit.Name}}}}
spec: {nodeName: {{$unit.Name}}, containers: [{name: server, image: "registry.example/shop/server:1.0.0"}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
{{end}}
{{end}}
