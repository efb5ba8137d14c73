# An example for the harness's repository: copy it to .github/workflows/, and deploy/jobs/hf-top-1000.yaml to .harrow/.
# The runner needs `harrow` on its PATH and a route to the coordinator, but no GPU. See docs/guides/migrating.md.
name: HF top-1000

on:
  pull_request:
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
    # The job's own limit, and time in the queue. GitHub's default is 360.
    timeout-minutes: 900
    steps:
      - uses: actions/checkout@v4
        with:
          sparse-checkout: .harrow
          persist-credentials: false
      - name: Submit the job and wait for it
        shell: bash
        # An expression inside `run` would be pasted into the script, so values come through the environment.
        env:
          HARROW_TOKEN: ${{ secrets.HARROW_TOKEN }}
          IREE: ${{ inputs.iree }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        # To cancel a step, GitHub signals only its shell. With `exec`, that process is harrow.
        run: |
          exec harrow submit .harrow/hf-top-1000.yaml --wait --cancel-on-interrupt \
            --request-id "github-$GITHUB_REPOSITORY_ID-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT" \
            --set "run_name=hf-top-1000-${PULL_REQUEST:-manual}" \
            --set "harness_repository=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" \
            --set "harness_ref=$GITHUB_SHA" \
            --set "iree=$IREE"
