# Shows what a pull request changes in every environment, with no cluster and no secret.
# So it also runs for a fork.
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
        # A change that brings a new lint error fails the step, and still has its plan posted.
        run: |
          kx plan --against HEAD^ -o html > plan.html 2> /dev/null || true
          status=0
          kx plan --against HEAD^ -o markdown > plan.md || status=$?
          cat plan.md >> "$GITHUB_STEP_SUMMARY"
          if [ -s plan.md ]; then echo "planned=true" >> "$GITHUB_OUTPUT"; fi
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.review.outputs.planned }}
        with:
          name: kx-review
          path: plan.html
      # A fork's token may not write comments, so a fork has only the summary.
      - uses: ./.github/actions/comment
        if: ${{ !cancelled() && steps.review.outputs.planned && github.event.pull_request.head.repo.full_name == github.repository }}
        with:
          file: plan.md
          key: review
