# For intel/torch-xpu-ops: copy this file to .github/workflows/, action/ to .github/actions/harrow/
# and deploy/jobs/xpu-pull.yaml to .harrow/. See docs/guides/ci.md.
name: pull

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]
    branches: [main, release/*]
  # A branch's own job says which tests its pull requests must keep.
  push:
    branches: [main, release/*]
  workflow_dispatch:
    inputs:
      pytorch_ref:
        description: A branch or commit of PyTorch; empty for main
        type: string
      pr_number:
        description: The pull request to test; empty for the chosen branch
        type: string

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || inputs.pr_number || github.ref }}
  # Or a busy branch would never finish a job.
  cancel-in-progress: ${{ github.event_name != 'push' }}

jobs:
  harrow:
    # The farm runs the pull request's code with the suite's secrets, so forks are left out.
    if: >-
      github.event_name != 'pull_request'
      || (github.event.pull_request.head.repo.full_name == github.repository && !github.event.pull_request.draft
      && !contains(github.event.pull_request.labels.*.name, 'disable_all'))
    runs-on: [self-hosted, linux]
    # Time in the queue counts too. GitHub's default is 360.
    timeout-minutes: 1200
    steps:
      - uses: actions/checkout@v7
        with:
          sparse-checkout: |
            .github/actions/harrow
            .harrow
          persist-credentials: false
      - name: Find the head of the pull request that was named
        id: named
        if: inputs.pr_number != ''
        uses: actions/checkout@v7
        with:
          ref: refs/pull/${{ inputs.pr_number }}/head
          path: named
          sparse-checkout: .harrow
          persist-credentials: false
      - uses: ./.github/actions/harrow
        with:
          job: .harrow/xpu-pull.yaml
          token: ${{ secrets.HARROW_TOKEN }}
          reports: junit,inductor-log
          artifacts: new_failure
        env:
          # On demand, a branch goes by its commit, so that a job with another PyTorch is not taken for its own.
          HARROW_SET_pr: >-
            ${{ github.event.pull_request.number || inputs.pr_number
            || github.event_name == 'push' && github.ref_name || github.sha }}
          HARROW_SET_base: ${{ github.base_ref || github.event_name == 'push' && github.ref_name || '' }}
          HARROW_SET_pytorch: >-
            ${{ contains(github.event.pull_request.labels.*.name, 'disable_build') && 'nightly_wheel'
            || github.base_ref || github.event_name == 'push' && github.ref_name || inputs.pytorch_ref }}
          HARROW_SET_status_commit: ${{ github.event.pull_request.head.sha || steps.named.outputs.commit }}
          HARROW_SET_status_pr: ${{ github.event.pull_request.number || inputs.pr_number }}
