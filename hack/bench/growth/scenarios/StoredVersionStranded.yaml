# CRDs that have lost the version which their objects are stored in.
{{template "policy" "growth"}}
  - {check: StoredVersionStranded, after: 0s}
{{range .Units}}
{{template "crd" list . "v1" "generation: 2"}}
  versions: [{name: v1, served: true, storage: true, schema: {{template "anySchema"}}}]
{{template "widgets" list . "v1beta1"}}
{{end}}
