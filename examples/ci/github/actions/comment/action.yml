name: Keep one comment up to date
description: Posts a file as a comment on the pull request, or rewrites the comment that an earlier run posted.
inputs:
  file:
    description: The Markdown to post.
    required: true
  key:
    description: A word that tells this comment from others, such as the name of an environment.
    default: plan
runs:
  using: composite
  steps:
    - shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        FILE: ${{ inputs.file }}
        MARK: <!-- kx ${{ inputs.key }} -->
      # The mark finds the comment again, even after other workflows have posted theirs.
      run: |
        { printf '%s\n' "$MARK"; cat "$FILE"; } > "$RUNNER_TEMP/comment.md"
        issues="repos/$GITHUB_REPOSITORY/issues"
        ids=$(gh api --paginate "$issues/$NUMBER/comments" \
          --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id')
        if [ -n "$ids" ]; then
          gh api --silent --method PATCH "$issues/comments/${ids%%[!0-9]*}" --field "body=@$RUNNER_TEMP/comment.md"
        else
          gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/comment.md"
        fi
