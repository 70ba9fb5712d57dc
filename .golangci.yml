version: "2"
linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - depguard
  - errorlint
  - ginkgolinter
  - gocritic
  - intrange
  - misspell
  - modernize
  - nilerr
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  settings:
    depguard:
      rules:
        checks-know-no-modes:
          files: ["**/internal/check/**", "!$test"]
          deny:
          - pkg: github.com/unjam/unjam/internal/policy
            desc: a check knows nothing of modes
          - pkg: github.com/unjam/unjam/controllers
            desc: data flows from checks to controllers
          - pkg: sigs.k8s.io/controller-runtime/pkg/client
            desc: a check reads through cluster.Reader and cannot write
  exclusions:
    generated: lax
    presets: [comments, std-error-handling]
    rules:
    - path: _test\.go
      text: dot-imports
    - path: _test\.go
      linters: [unparam]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/unjam/unjam]
