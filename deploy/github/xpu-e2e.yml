# For intel/torch-xpu-ops: copy this file to .github/workflows/, action/ to .github/actions/harrow/
# and deploy/jobs/xpu-e2e.yaml to .harrow/. See docs/guides/ci.md.
name: E2E

on:
  # At ten past, PyTorch is built; at half past, the nightly wheel is taken. Friday's runs are the weekly ones.
  schedule:
    - cron: "10 13 * * 0-4"
    - cron: "30 13 * * 0-4"
    - cron: "10 16 * * 5"
    - cron: "30 16 * * 5"
  workflow_dispatch:
    inputs:
      pytorch:
        description: A branch or commit of PyTorch, or nightly_wheel
        type: string
        default: main
      torch_xpu_ops:
        description: A branch or commit of torch-xpu-ops, or pinned; empty for the chosen branch
        type: string
      triton:
        description: A commit of Triton; empty for PyTorch's pin
        type: string
      suite:
        description: Any of huggingface,timm_models,torchbench
        type: string
        default: huggingface
      dt:
        description: Any of float32,bfloat16,float16,amp_bf16,amp_fp16
        type: string
        default: float32
      mode:
        description: Any of inference,training
        type: string
        default: inference
      scenario:
        description: Any of accuracy,performance
        type: string
        default: accuracy,performance
      model:
        description: Only these models
        type: string
      driver:
        description: The hosts' driver
        type: choice
        options: [lts, rolling]
        default: lts

permissions:
  contents: read

jobs:
  on-demand:
    if: github.event_name == 'workflow_dispatch'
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
      - uses: ./.github/actions/harrow
        with:
          job: .harrow/xpu-e2e.yaml
          token: ${{ secrets.HARROW_TOKEN }}
          reports: inductor-log
        env:
          HARROW_SET_pytorch: ${{ inputs.pytorch }}
          # A wheel has its own torch-xpu-ops.
          HARROW_SET_xpu_ops: ${{ inputs.torch_xpu_ops || inputs.pytorch == 'nightly_wheel' && 'pinned' || github.sha }}
          HARROW_SET_triton: ${{ inputs.triton }}
          HARROW_SET_suite: ${{ inputs.suite }}
          HARROW_SET_dt: ${{ inputs.dt }}
          HARROW_SET_mode: ${{ inputs.mode }}
          HARROW_SET_scenario: ${{ inputs.scenario }}
          HARROW_SET_models: ${{ inputs.model }}
          HARROW_SET_driver: ${{ inputs.driver }}

  scheduled:
    if: github.event_name == 'schedule'
    strategy:
      fail-fast: false
      matrix:
        part: [huggingface, others]
    runs-on: [self-hosted, linux]
    timeout-minutes: 1200
    env:
      SOURCE: ${{ startsWith(github.event.schedule, '30') && 'wheel' || 'build' }}
      PERIOD: ${{ endsWith(github.event.schedule, '5') && 'weekly' || 'nightly' }}
      # At night, timm and TorchBench only train, in two dtypes.
      EXTENT: ${{ (matrix.part == 'huggingface' || endsWith(github.event.schedule, '5')) && 'full' || 'short' }}
    steps:
      - uses: actions/checkout@v7
        with:
          sparse-checkout: |
            .github/actions/harrow
            .harrow
          persist-credentials: false
      - uses: ./.github/actions/harrow
        with:
          job: .harrow/xpu-e2e.yaml
          token: ${{ secrets.HARROW_TOKEN }}
          reports: inductor-log
        env:
          HARROW_SET_run_name: xpu-e2e-${{ env.SOURCE }}-${{ env.PERIOD }}-${{ matrix.part }}
          HARROW_SET_pytorch: ${{ env.SOURCE == 'wheel' && 'nightly_wheel' || 'main' }}
          HARROW_SET_xpu_ops: ${{ env.SOURCE == 'wheel' && 'pinned' || github.sha }}
          HARROW_SET_suite: ${{ matrix.part == 'huggingface' && 'huggingface' || 'timm_models,torchbench' }}
          HARROW_SET_dt: ${{ env.EXTENT == 'full' && 'all' || 'float16,bfloat16' }}
          HARROW_SET_mode: ${{ env.EXTENT == 'full' && 'inference,training' || 'training' }}
          HARROW_SET_scenario: accuracy,performance
