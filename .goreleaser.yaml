version: 2
project_name: kx

builds:
  - main: ./cmd/kx
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [kustomize_disable_go_plugin_support]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, transforms/*/LICENSES, README.md, docs/*, integrations/helm/*]

checksum:
  name_template: checksums.txt

# Archives only: nothing is published, so a clone without a remote passes `goreleaser check`.
release:
  disable: true
