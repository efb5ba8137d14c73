# Copy this folder to .github/actions/harrow. The runner needs `harrow`, Python 3.10 and a route to the coordinator,
# but no GPU. See docs/guides/ci.md.
name: Harrow
description: >-
  Submits a job to a Harrow farm and ends as the job does. Each variable HARROW_SET_NAME in the step's `env` sets the
  param NAME.

inputs:
  job:
    description: The job file.
    required: true
  token:
    description: A submitter's token.
    required: true
  options:
    description: More options for `harrow submit`, such as `--priority 5`.
    default: ""
  reports:
    description: The reports to upload, of markdown, junit, xlsx, inductor-log and e2eshark, separated by commas.
    default: ""
  artifacts:
    description: Whose artifacts to upload. Either `all`, or verdicts such as `new_failure,slower`.
    default: ""

outputs:
  job:
    description: The job's id. Empty if it was refused.
    value: ${{ steps.follow.outputs.job }}
  state:
    description: passed, failed, incomplete or cancelled.
    value: ${{ steps.report.outputs.state }}
  folder:
    description: Where the reports and artifacts are on the runner. Empty if there are none.
    value: ${{ steps.report.outputs.folder }}

runs:
  using: composite
  steps:
    - id: follow
      shell: bash
      # An expression inside `run` would be pasted into the script, so values come through the environment.
      env:
        HARROW_TOKEN: ${{ inputs.token }}
        INPUT_JOB: ${{ inputs.job }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_ARTIFACTS: ${{ inputs.artifacts }}
      # To cancel a step, GitHub signals only its shell. With `exec`, that process is ours.
      run: exec python3 "$GITHUB_ACTION_PATH/harrow_action.py" follow
    # A step of its own, since a cancelled one has only ten seconds left.
    - id: report
      if: always() && steps.follow.outputs.job != ''
      shell: bash
      env:
        HARROW_TOKEN: ${{ inputs.token }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_ARTIFACTS: ${{ inputs.artifacts }}
        JOB_ID: ${{ steps.follow.outputs.job }}
      run: exec python3 "$GITHUB_ACTION_PATH/harrow_action.py" report
    - if: ${{ !cancelled() && steps.report.outputs.folder != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: harrow-job-${{ steps.follow.outputs.job }}
        path: ${{ steps.report.outputs.folder }}
        include-hidden-files: true
