# Lints the whole repository and shows the findings on the lines of the pull request. It needs no cluster and no secret.
name: lint
on:
  pull_request:
  push:
    branches: [main]
permissions:
  actions: read # the upload needs it in a private repository
  contents: read
  security-events: write
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup-kx
        with:
          repository: ${{ vars.KX_REPOSITORY }}
          ref: ${{ vars.KX_REF }}
      # Without code scanning, use `kx lint -o github` and drop the last step.
      - name: Lint
        id: lint
        run: kx lint . --kube-version 1.34 -o sarif > kx.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.lint.outcome != 'skipped' }}
        with:
          sarif_file: kx.sarif
          category: kx
