# Shows what a pull request changes, with no cluster and no secret, so it also runs for a fork.
name: review
on:
  pull_request:
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge that GitHub makes of the pull request, and the base branch as its first parent
          persist-credentials: false
      - uses: ./.github/actions/setup-kx
        with:
          repository: ${{ vars.KX_REPOSITORY }}
          ref: ${{ vars.KX_REF }}
      - name: Compare with the base branch
        id: review
        run: |
          kx plan --against HEAD^ -o markdown > plan.md
          cat plan.md >> "$GITHUB_STEP_SUMMARY"
      # A fork's token may not write comments, so a fork has only the summary.
      - uses: ./.github/actions/comment
        if: github.event.pull_request.head.repo.full_name == github.repository
        with:
          file: plan.md
          key: review
