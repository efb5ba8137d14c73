# Unit tests and training accuracy for one pull request. Replaces "pull" of intel/torch-xpu-ops.
#
# build-abi-0 and unit-abi-0 are for PyTorch from before 25 March 2025, such as release/2.5. Later ones, including
# main, have no ABI 0: delete those two runs, or build-abi-0 fails the job, before it compiles.
name: "xpu-pull-{{pr}}"
params:
  pr: pinned  # the pull request's number, or a branch or commit of torch-xpu-ops
  base: main  # the branch that it is to be merged into, whose own job says which tests there are
  pytorch: main
  pytorch_prs: xpu-ops  # those that the pull request's own apply_torch_pr.py lists
  triton: pinned
  list: subset     # the model list of the three dynamo suites
  expect: ""       # the pull request's own folder of accuracy baselines; by default the stored expectations
  unit_pool: linux.idc.xpu
  e2e_pool: pvc_e2e
  github: ""       # a mirror of GitHub
  torch_index: ""  # for pytorch: nightly_wheel
  checkout: ""
  python: ""
concurrency: {group: "xpu-pull-{{pr}}", cancel_in_progress: true}
timeout: 900m
runs:
  # Branches and pull requests become commits and diffs here, so that both builds have one source and run side by side.
  - id: source
    suite: pytorch-build
    params: {stage: resolve, xpu_ops: "{{pr}}"}
    runner: {arch: pvc, pool: "{{e2e_pool}}"}
  - id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    needs: [source]
    params: {abi: 1, werror: 1}
    runner: {arch: pvc, pool: "{{e2e_pool}}"}
  - id: build-abi-0
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    needs: [source]
    params: {abi: 0, werror: 1}
    runner: {vendor: intel, pool: "{{unit_pool}}"}
  - id: unit
    suite: [xpu-op_example, xpu-op_extended, xpu-op_ut]
    needs: [build]
    baseline: "xpu-pull-{{base}}?"
    runner: {vendor: intel, pool: "{{unit_pool}}"}
  - id: unit-abi-0
    suite: xpu-op_extended
    needs: [build-abi-0]
    baseline: "xpu-pull-{{base}}?"
    runner: {vendor: intel, pool: "{{unit_pool}}"}
  - id: e2e-bfloat16
    suite: [huggingface, timm_models, torchbench]
    needs: [build]
    baseline: "xpu-pull-{{base}}?"
    matrix: {dtype: bfloat16, mode: training, scenario: accuracy}
    list: "{{list}}"
    expect: "{{expect}}"
    runner: {arch: pvc, pool: "{{e2e_pool}}"}
  - id: e2e-float16
    suite: huggingface
    needs: [build]
    baseline: "xpu-pull-{{base}}?"
    matrix: {dtype: float16, mode: training, scenario: accuracy}
    list: "{{list}}"
    expect: "{{expect}}"
    runner: {arch: pvc, pool: "{{e2e_pool}}"}
