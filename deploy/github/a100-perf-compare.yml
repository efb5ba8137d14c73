# For pytorch/pytorch: copy this file to .github/workflows/, action/ to .github/actions/harrow/
# and deploy/jobs/a100-perf-compare.yaml to .harrow/. See docs/guides/ci.md.
name: inductor-A100-perf-compare

on:
  push:
    tags: [ciflow/inductor-perf-compare/*]
  workflow_dispatch:

permissions:
  contents: read

# A tag that has moved cancels its earlier run. A branch's commits do not cancel each other.
concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}-${{ github.ref_type == 'branch' && github.sha }}
  cancel-in-progress: true

jobs:
  harrow:
    runs-on: [self-hosted, linux]
    # Time in the queue counts too. GitHub's default is 360.
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@v7
        with:
          sparse-checkout: |
            .github/actions/harrow
            .harrow
          persist-credentials: false
      - name: Read the pull request's number from the tag
        id: tag
        shell: bash
        run: |
          if [[ $GITHUB_REF =~ ^refs/tags/ciflow/inductor-perf-compare/([0-9]+)$ ]]; then
            echo "pr=${BASH_REMATCH[1]}" >>"$GITHUB_OUTPUT"
          fi
      - uses: ./.github/actions/harrow
        with:
          job: .harrow/a100-perf-compare.yaml
          token: ${{ secrets.HARROW_TOKEN }}
          reports: xlsx
          artifacts: new_failure,slower
        env:
          # The job of main itself says which failures are known.
          HARROW_SET_name: ${{ github.ref == 'refs/heads/main' && 'a100-perf-main' || 'a100-perf-compare' }}
          HARROW_SET_ref: ${{ github.sha }}
          HARROW_SET_branch: ${{ github.ref_type == 'branch' && github.ref_name || '' }}
          HARROW_SET_trigger: ${{ github.event_name }}
          HARROW_SET_status_commit: ${{ github.sha }}
          HARROW_SET_status_pr: ${{ steps.tag.outputs.pr }}
