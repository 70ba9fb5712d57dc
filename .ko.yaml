defaultBaseImage: gcr.io/distroless/static:nonroot
builds:
- id: unjam
  main: .
  ldflags: ["-s -w -X github.com/unjam/unjam/internal/cli.version={{.Env.VERSION}}"]
