# CRDs of half a megabyte, each with objects to migrate, a PackageInstall that waits on it, and thirty healthy installers.
{{define "hugeSchema"}}
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              {{- range 700}}
              part{{.}}:
                type: object
                description: Part {{.}} of the widget. Real CRDs embed whole pod templates, and most of their bytes are descriptions like this one.
                properties:
                  size: {type: integer, description: How large this part is. It must not be negative and it defaults to the size of the widget.}
                  mode: {type: string, description: How this part is run once the widget has started.}
              {{- end}}
{{- end}}
{{template "policy" "growth"}}
  - {check: StoredVersionStale, after: 0s, mode: {{.Mode}}}
{{range $unit := .Units}}
{{template "crd" list . "v1beta1, v1" "generation: 2"}}
  versions:
  - name: v1beta1
    served: true
    storage: false
    schema: {{- template "hugeSchema"}}
  - name: v1
    served: true
    storage: true
    schema: {{- template "hugeSchema"}}
{{template "widgets" list . "v1beta1"}}
{{template "package" list .Namespace .Name false (printf `kapp: Error: update customresourcedefinition/widget%dxs.%s: status.storedVersions[0]: Invalid value: "v1beta1": must appear in spec.versions` .N .Group)}}
{{range 15}}{{template "package" list $unit.Namespace (print $unit.Name "-" .) false ""}}{{end}}
{{end}}
