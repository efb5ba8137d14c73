# Accuracy of the three dynamo suites on PVC cards. Replaces "E2E accuracy" of intel/intel-xpu-backend-for-triton.
name: "{{run_name}}"
params:
  suite: {default: all, means: {all: "huggingface,timm_models,torchbench"}}
  mode: {default: all, means: {inference: inference-freezing, inference-with-freezing: inference-freezing}}
  dtype: all
  models: {default: all, one_of: [all, subset]}
  # `expected` fails on what the baselines do not list.
  check_all_subset_models:
    {default: "false", one_of: ["true", "false", expected], means: {"true": strict, "false": none}}
  only_one_model: ""
  pytorch_ref: triton  # the commit that Triton pins
  runner_label: ""
  TORCH_COMPILE_DEBUG: ""
  run_name: xpu-e2e-accuracy
  triton: main         # the branch or commit under test; or pinned, for PyTorch's choice
  pytorch_prs: triton  # what Triton's patch-pytorch.sh does; or none
  source_repository: intel/intel-xpu-backend-for-triton  # whose commits a bisection searches
  overlay: xpu-ops
  baselines: rolling
  no_skip: false
  cpp_wrapper: false
  aot_inductor: false
  max_autotune: false
  xpu_arch: pvc
  toolchain: default  # change it to build anew
  torch_index: https://download.pytorch.org/whl/nightly/xpu  # for pytorch_ref: nightly_wheel
  status_commit: ""  # for the hook github-status: the commit that gets the status,
  status_pr: ""      # and the pull request that gets the comment
  checkout: ""
  python: ""
runs:
  - id: source
    suite: pytorch-source
    params: {pytorch: "{{pytorch_ref}}", triton_suite: triton-build}
    runner: &pvc {arch: pvc, pool: "{{runner_label}}"}
  - id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    needs: [source]
    # Other hosts have other compilers, so their builds are not reused.
    params: {extensions: "vision,audio", toolchain: &toolchain "{{toolchain}} on {{runner_label}}"}
    runner: *pvc
  - id: build-triton
    suite: triton-build
    retries: 0
    needs: [source]
    params: {toolchain: *toolchain}
    runner: *pvc
  - id: e2e
    suite: "{{suite}}"
    needs: [build, build-triton]
    matrix: {dtype: "{{dtype}}", mode: "{{mode}}", scenario: accuracy}
    list: "{{models}}"
    models: "{{only_one_model}}"
    params: {dashboard: true, line_info: false, torch_compile_debug: "{{TORCH_COMPILE_DEBUG}}"}
    runner: *pvc
    gate: "{{check_all_subset_models}}"
