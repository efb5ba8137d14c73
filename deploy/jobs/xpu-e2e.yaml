# Accuracy or performance of the dynamo suites on PVC cards. Replaces "inductor-xpu-e2e-test" of intel/torch-xpu-ops.
# suite, dt, mode, scenario, cards and models take comma-separated values.
name: "{{run_name}}"
params:
  suite: huggingface
  dt: float32
  mode: {default: inference, any_of: [inference, training], means: {inference: inference-no-freezing}}
  scenario: accuracy
  cards: {default: all, means: {all: ""}}
  pytorch: main    # a branch, a commit or nightly_wheel
  xpu_ops: pinned  # or a branch or commit of torch-xpu-ops
  driver: {default: lts, one_of: [lts, rolling]}
  models: ""
  run_name: xpu-e2e
  overlay: xpu-ops  # Intel's lists and settings; none for PyTorch's
  cpp_wrapper: false
  aot_inductor: false
  max_autotune: false
  xpu_arch: pvc
  toolchain: default  # change it to build anew
  torch_index: https://download.pytorch.org/whl/nightly/xpu  # for pytorch: nightly_wheel
  checkout: ""
  python: ""
timeout: 900m
runs:
  - id: source
    suite: pytorch-source
    params: {triton_suite: triton-build}
    runner: &pvc {arch: pvc, driver: "{{driver}}", card: "{{cards}}"}
  - id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    needs: [source]
    # Other hosts have other compilers, so their builds are not reused.
    params: {extensions: "vision,audio", toolchain: &toolchain "{{toolchain}} on {{driver}}"}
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
    matrix: {dtype: "{{dt}}", mode: "{{mode}}", scenario: "{{scenario}}"}
    models: "{{models}}"
    params: {baselines: "{{driver}}"}
    runner: *pvc
    gate: none
