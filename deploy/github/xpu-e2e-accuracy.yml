# For intel/intel-xpu-backend-for-triton: copy this file to .github/workflows/, action/ to .github/actions/harrow/
# and deploy/jobs/xpu-e2e-accuracy.yaml to .harrow/. See docs/guides/ci.md.
name: E2E accuracy
run-name: ${{ inputs.run_name }}

on:
  pull_request:
    branches: [main]
    paths: [.github/workflows/xpu-e2e-accuracy.yml, .github/actions/harrow/**, .harrow/xpu-e2e-accuracy.yaml]
  schedule:
    - cron: "0 22 * * 3,6"
  workflow_dispatch:
    inputs:
      pytorch_ref:
        description: A branch or commit of PyTorch; empty for this repository's pin
        type: string
      suite:
        description: Which suites
        type: choice
        options: [all, huggingface, timm_models, torchbench]
        default: all
      mode:
        description: Which modes
        type: choice
        options: [all, inference, inference-with-freezing, training]
        default: all
      dtype:
        description: Which dtypes
        type: choice
        options: [all, amp_bf16, amp_fp16, bfloat16, float16, float32]
        default: all
      models:
        description: Which list of models
        type: choice
        options: [all, subset]
        default: all
      check_all_subset_models:
        description: Fail unless every model passes
        type: boolean
        default: false
      only_one_model:
        description: Only this model
        type: string
      runner_label:
        description: The agents' label `pool`; empty for any
        type: string
      TORCH_COMPILE_DEBUG:
        description: 1 to keep and upload the compiler's dumps
        type: string
      run_name:
        description: The name of this run on GitHub
        type: string
        default: E2E accuracy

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
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@v7
        with:
          sparse-checkout: |
            .github/actions/harrow
            .harrow
          persist-credentials: false
      - uses: ./.github/actions/harrow
        with:
          job: .harrow/xpu-e2e-accuracy.yaml
          token: ${{ secrets.HARROW_TOKEN }}
          reports: inductor-log
          artifacts: ${{ inputs.TORCH_COMPILE_DEBUG == '1' && 'all' || '' }}
        env:
          # Only the scheduled job has the plain name, and with it the history.
          HARROW_SET_run_name: >-
            ${{ github.event_name == 'schedule' && 'xpu-e2e-accuracy'
            || format('xpu-e2e-accuracy-{0}', github.event.pull_request.number || 'manual') }}
          HARROW_SET_triton: ${{ github.sha }}
          HARROW_SET_pytorch_ref: ${{ inputs.pytorch_ref }}
          HARROW_SET_suite: ${{ inputs.suite }}
          # In the job file, plain `inference` freezes.
          HARROW_SET_mode: ${{ inputs.mode == 'inference' && 'inference-no-freezing' || inputs.mode }}
          HARROW_SET_dtype: ${{ inputs.dtype }}
          HARROW_SET_models: ${{ inputs.models }}
          # A run of all models is held to the baselines.
          HARROW_SET_check_all_subset_models: >-
            ${{ inputs.check_all_subset_models
            || inputs.models != 'subset' && inputs.only_one_model == '' && 'expected' }}
          HARROW_SET_only_one_model: ${{ inputs.only_one_model }}
          HARROW_SET_runner_label: ${{ inputs.runner_label }}
          HARROW_SET_TORCH_COMPILE_DEBUG: ${{ inputs.TORCH_COMPILE_DEBUG }}
          HARROW_SET_status_commit: ${{ github.event.pull_request.head.sha }}
          HARROW_SET_status_pr: ${{ github.event.pull_request.number }}
