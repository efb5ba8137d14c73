# Accuracy of the three dynamo suites on PVC cards. Replaces "E2E accuracy" of intel/intel-xpu-backend-for-triton.
name: "{{run_name}}"
params:
  suite: {default: all, means: {all: "huggingface,timm_models,torchbench"}}
  mode: {default: all, means: {inference: inference-freezing}}
  dtype: all
  models: {default: all, one_of: [all, subset]}
  check_all_subset_models: {default: "false", one_of: ["true", "false"], means: {"true": strict, "false": none}}
  only_one_model: ""
  pytorch_ref: ""
  runner_label: ""
  TORCH_COMPILE_DEBUG: ""
  run_name: xpu-e2e-accuracy
  no_skip: true  # as in the workflow; false applies the harness's skip lists
  triton: pinned  # or a commit
  checkout: ""
  python: ""
runs:
  - id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    params: {pytorch: "{{pytorch_ref}}", target: xpu}
    runner: {arch: pvc, pool: "{{runner_label}}"}
  - id: e2e
    suite: "{{suite}}"
    needs: [build]
    matrix: {dtype: "{{dtype}}", mode: "{{mode}}", scenario: accuracy}
    list: "{{models}}"
    models: "{{only_one_model}}"
    params: {dashboard: true, torch_compile_debug: "{{TORCH_COMPILE_DEBUG}}"}
    runner: {arch: pvc, pool: "{{runner_label}}"}
    gate: "{{check_all_subset_models}}"
