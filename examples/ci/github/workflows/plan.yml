# Plans each pull request for each environment, posts the plans as comments, and keeps them for apply.yml.
name: plan
on:
  pull_request:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  plan:
    if: github.event.pull_request.head.repo.full_name == github.repository # a fork gets no secrets
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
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
      - name: Write the kubeconfig
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printf '%s' "$KUBECONFIG_TEXT" > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
      - name: Plan
        id: plan
        env:
          KX_PLAN_KEY: ${{ secrets.KX_PLAN_KEY }}
        run: kx plan ${KX_ENV:+--env "$KX_ENV"} --out kx.plan -o markdown > plan.md
      - uses: actions/upload-artifact@v4
        with:
          name: kx-plan-${{ matrix.env }}
          path: kx.plan
          retention-days: 14
      - uses: ./.github/actions/comment
        with:
          file: plan.md
          key: plan ${{ matrix.env }}
