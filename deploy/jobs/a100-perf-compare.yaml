# Training speed of the three dynamo suites on A100 cards, measured in turns with the merge base. Replaces
# "inductor-A100-perf-compare" of pytorch/pytorch.
name: "{{name}}"
params:
  ref: main   # what to build: a tag, or a commit
  branch: ""  # the commit's branch; empty for a tag
  target_branch: main  # the branch that it is to be merged into
  trigger: workflow_dispatch  # or push
  name: a100-perf-compare  # a100-perf-main when the target branch itself is measured
  # The job whose failures are known; until there is one, the last of this name that passed. Without the question mark,
  # the speed is held to that job too.
  baseline: a100-perf-main?
  build_pool: cuda-build  # the label `pool` of the agents that have the CUDA toolkit
  image: ""               # with the CUDA toolkit, to build and test in; empty to use the hosts themselves
  checkout: ""
  python: ""
concurrency: {group: "a100-perf-compare-{{branch}}-{{ref}}-{{trigger}}", cancel_in_progress: true}
runs:
  - &build
    id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    params: {pytorch: "{{ref}}", target: cuda, cuda_arch: "8.0"}
    image: "{{image}}"
    runner: {vendor: cpu, pool: "{{build_pool}}"}
  - <<: *build
    id: build-base
    params: {pytorch: "{{ref}}", merge_base: "{{target_branch}}", target: cuda, cuda_arch: "8.0"}
  - &perf
    id: base
    suite: [huggingface, timm_models, torchbench]
    needs: [build-base]
    matrix: {dtype: amp_fp16, mode: training, scenario: performance}
    params: {cudagraphs: false, ci: true, repeat: 30}
    image: "{{image}}"
    runner: {arch: sm_80}
    gate: none
  - <<: *perf
    id: perf
    needs: [build]
    against: base
    gate: baseline
    baseline: "{{baseline}}"
