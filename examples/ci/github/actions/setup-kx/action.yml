name: Set up kx
description: Builds kx from a clone and puts it on PATH.
inputs:
  repository:
    description: Your copy of kx, as OWNER/NAME.
    required: true
  ref:
    description: The commit to build. Plan and apply should use the same one.
    required: true
runs:
  using: composite
  steps:
    - uses: actions/checkout@v5
      with:
        repository: ${{ inputs.repository }}
        ref: ${{ inputs.ref }}
        path: .kx-source
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: .kx-source/go.mod
        cache-dependency-path: .kx-source/go.sum
    # Ignored, the source is not linted with your repository.
    - run: |
        go -C .kx-source install -tags kustomize_disable_go_plugin_support ./cmd/kx
        echo /.kx-source/ >> .git/info/exclude
      shell: bash
