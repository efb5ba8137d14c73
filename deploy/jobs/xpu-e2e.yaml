# Accuracy or performance of the dynamo suites on PVC cards. Replaces "inductor-xpu-e2e-test" of intel/torch-xpu-ops.
# suite, dt, mode, scenario, cards and models take comma-separated values.
name: xpu-e2e
params:
  suite: huggingface
  dt: float32
  mode: {default: inference, any_of: [inference, training], means: {inference: inference-no-freezing}}
  scenario: accuracy
  cards: {default: all, means: {all: ""}}
  pytorch: main  # a branch, a commit or nightly_wheel
  driver: {default: lts, one_of: [lts, rolling]}
  models: ""
  torch_index: ""  # for pytorch: nightly_wheel
  checkout: ""
  python: ""
timeout: 900m
runs:
  - id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    params: {target: xpu}
    runner: {arch: pvc, driver: "{{driver}}", card: "{{cards}}"}
  - id: e2e
    suite: "{{suite}}"
    needs: [build]
    matrix: {dtype: "{{dt}}", mode: "{{mode}}", scenario: "{{scenario}}"}
    models: "{{models}}"
    runner: {arch: pvc, driver: "{{driver}}", card: "{{cards}}"}
    gate: none
