# Training speed of the three dynamo suites on A100 cards. Replaces "inductor-A100-perf-compare" of pytorch/pytorch.
name: "{{name}}"
params:
  ref: main   # what to build: a tag, or a commit
  branch: ""  # the commit's branch; empty for a tag
  trigger: workflow_dispatch  # or push
  name: a100-perf-compare  # a100-perf-main when the target branch itself is measured
  baseline: a100-perf-main?  # the job to compare with; until there is one, the last of this name that passed
  build_pool: cuda-build      # the label `pool` of the agents that have the CUDA toolkit
  image: ""                   # with the CUDA toolkit, to build and test in; empty to use the hosts themselves
  checkout: ""
  python: ""
concurrency: {group: "a100-perf-compare-{{branch}}-{{ref}}-{{trigger}}", cancel_in_progress: true}
runs:
  - id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    params: {pytorch: "{{ref}}", target: cuda, cuda_arch: "8.0"}
    image: "{{image}}"
    runner: {vendor: cpu, pool: "{{build_pool}}"}
  - id: perf
    suite: [huggingface, timm_models, torchbench]
    needs: [build]
    matrix: {dtype: amp_fp16, mode: training, scenario: performance}
    params: {cudagraphs: false, ci: true, repeat: 30}
    image: "{{image}}"
    runner: {arch: sm_80}
    gate: baseline
    baseline: "{{baseline}}"
