# Unit tests and training accuracy for one pull request. Replaces "pull" of intel/torch-xpu-ops.
name: "xpu-pull-{{pr}}"
params:
  pr: pinned  # the pull request's number, or a branch or commit of torch-xpu-ops
  base: main  # the branch that it is to be merged into, whose own job says which tests there are
  pytorch: main
  pytorch_prs: xpu-ops  # those that the pull request's own apply_torch_pr.py lists
  triton: pinned
  xpu_arch: pvc,bmg
  toolchain: default  # change it to build anew
  list: ci            # the model list of the three dynamo suites
  scenario: accuracy  # or accuracy,performance
  baselines: rolling  # or lts: a folder of the pull request's own ci_expected_accuracy; none for the stored expectations
  expect: ""          # a folder of other accuracy baselines
  unit_pool: linux.idc.xpu
  e2e_pool: pvc_e2e
  github: ""  # a mirror of GitHub
  torch_index: https://download.pytorch.org/whl/nightly/xpu  # for pytorch: nightly_wheel
  status_commit: ""  # for the hook github-status: the commit that gets the status,
  status_pr: ""      # and the pull request that gets the comment
  checkout: ""
  python: ""
concurrency: {group: "xpu-pull-{{pr}}", cancel_in_progress: true}
timeout: 900m
runs:
  - id: source
    suite: pytorch-source
    # The commit that gets the status must be the one that is tested.
    params: {xpu_ops: "{{pr}}", xpu_ops_head: "{{status_commit}}", triton_suite: triton-build}
    runner: {arch: pvc, pool: "{{e2e_pool}}"}
  - id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    needs: [source]
    # Other hosts have other compilers, so their builds are not reused.
    params: {werror: 1, extensions: "vision,audio", toolchain: &toolchain "{{toolchain}} on {{e2e_pool}}"}
    runner: {arch: pvc, pool: "{{e2e_pool}}"}
  - id: build-triton
    suite: triton-build
    retries: 0
    needs: [source]
    params: {toolchain: *toolchain}
    runner: {arch: pvc, pool: "{{e2e_pool}}"}
  - id: unit
    suite: [xpu-op_example, xpu-op_extended, xpu-op_ut]
    needs: [build, build-triton]
    baseline: "xpu-pull-{{base}}?"
    runner: {vendor: intel, pool: "{{unit_pool}}"}
  - &e2e
    id: e2e-bfloat16
    suite: [huggingface, timm_models, torchbench]
    needs: [build, build-triton]
    baseline: "xpu-pull-{{base}}?"
    matrix: {dtype: bfloat16, mode: training, scenario: "{{scenario}}"}
    list: "{{list}}"
    expect: "{{expect}}"
    runner: {arch: pvc, pool: "{{e2e_pool}}"}
  - <<: *e2e
    id: e2e-float16
    suite: huggingface
    matrix: {dtype: float16, mode: training, scenario: "{{scenario}}"}
