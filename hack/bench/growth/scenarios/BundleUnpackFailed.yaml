# Subscriptions that wait on a failed unpack Job, each from a catalog of its own.
{{template "policy" "growth"}}
  - {check: BundleUnpackFailed, after: 0s}
{{range .Units}}{{$bundle := printf "a%062x" .N}}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {namespace: {{.Namespace}}, name: {{.Name}}}
spec: {source: {{.Name}}, sourceNamespace: {{.Namespace}}}
status:
  conditions: [{type: BundleUnpackFailed, status: "True", message: "bundle unpacking failed. Reason: DeadlineExceeded"}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{.Namespace}}
  name: {{$bundle}}
  ownerReferences: [{apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, name: {{.Name}}, uid: CatalogSource-{{.Name}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{.Namespace}}
  name: {{$bundle}}
  labels: {olm.managed: "true"}
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: {{$bundle}}, uid: ConfigMap-{{$bundle}}}]
spec:
  template:
    spec:
      restartPolicy: Never
      initContainers: [{name: pull, image: "registry.example/{{.Name}}/bundle:1.0.0"}]
      containers: [{name: extract, image: "registry.example/opm:1.0.0"}]
status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded, lastTransitionTime: {{template "longAgo"}}}]}
{{end}}
