# On merge, applies the very plan that the pull request showed. kx refuses it if its objects have changed since.
name: apply
on:
  pull_request:
    branches: [main]
    types: [closed]
permissions:
  actions: read
  contents: read
jobs:
  apply:
    if: github.event.pull_request.merged
    runs-on: ubuntu-latest
    strategy:
      max-parallel: 1 # one after another, and none after a failure
      matrix:
        # The environments of kx.yaml, such as ["staging", "prod"]. A project that has none needs no setting.
        env: ${{ fromJSON(vars.KX_ENVIRONMENTS || '[""]') }}
    environment: ${{ matrix.env || 'production' }}
    env:
      KX_ENV: ${{ matrix.env }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup-kx
        with:
          repository: ${{ vars.KX_REPOSITORY }}
          ref: ${{ vars.KX_REF }}
      - name: Fetch the plan of the last commit
        env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          run=$(gh run list --workflow plan.yml --event pull_request --commit "$COMMIT" --status success \
            --limit 1 --json databaseId --jq '.[0].databaseId // empty')
          gh run download "${run:?that commit has no plan}" --name "kx-plan-$KX_ENV"
      - name: Write the kubeconfig
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printf '%s' "$KUBECONFIG_TEXT" > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
      - name: Apply
        id: apply
        env:
          KX_PLAN_KEY: ${{ secrets.KX_PLAN_KEY }}
        run: kx apply ${KX_ENV:+--env "$KX_ENV"} --plan kx.plan --yes
