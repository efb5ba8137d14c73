# For the harness's repository: copy this file to .github/workflows/, action/ to .github/actions/harrow/
# and deploy/jobs/hf-top-1000.yaml to .harrow/. See docs/guides/ci.md.
name: HF top-1000

on:
  pull_request:
  schedule:
    - cron: "30 9 * * *"
  workflow_dispatch:
    inputs:
      iree:
        description: An IREE version; empty for the newest
        type: string

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  harrow:
    # The farm runs the pull request's code with the suite's secrets, so forks are left out.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    # Time in the queue counts too. GitHub's default is 360.
    timeout-minutes: 900
    steps:
      - uses: actions/checkout@v7
        with:
          sparse-checkout: |
            .github/actions/harrow
            .harrow
          persist-credentials: false
      - uses: ./.github/actions/harrow
        with:
          job: .harrow/hf-top-1000.yaml
          token: ${{ secrets.HARROW_TOKEN }}
          reports: e2eshark
        env:
          # Only the nightly has the plain name, and with it the history.
          HARROW_SET_run_name: >-
            ${{ github.event_name == 'schedule' && 'hf-top-1000'
            || format('hf-top-1000-{0}', github.event.pull_request.number || 'manual') }}
          HARROW_SET_harness_repository: ${{ github.server_url }}/${{ github.repository }}.git
          HARROW_SET_harness_ref: ${{ github.sha }}
          HARROW_SET_iree: ${{ inputs.iree }}
          HARROW_SET_status_commit: ${{ github.event.pull_request.head.sha }}
          HARROW_SET_status_pr: ${{ github.event.pull_request.number }}
