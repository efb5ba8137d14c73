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
  suite: huggingface,timm_models,torchbench
  # For MI300, set target=rocm and arch=gfx942, and give the job a name and a baseline of its own.
  target: {default: cuda, one_of: [cuda, rocm]}
  arch: sm_80
  cuda_arch: "8.0"
  extensions: vision,audio,torchrec,fbgemm  # built beside PyTorch, so that the testing hosts need no toolkit
  toolchain: default  # change it to build anew
  cpp_wrapper: false
  max_autotune: false
  build_pool: cuda-build  # the label `pool` of the agents that have the toolkit, and for CUDA cuDNN
  image: ""               # with the toolkit, to build and test in; empty to use the hosts themselves
  status_commit: ""  # for the hook github-status: the commit that gets the status,
  status_pr: ""      # and the pull request that gets the comment
  checkout: ""
  python: ""
concurrency: {group: "a100-perf-compare-{{arch}}-{{branch}}-{{ref}}-{{trigger}}", cancel_in_progress: true}
runs:
  - &source
    id: source
    suite: pytorch-source
    params: {pytorch: "{{ref}}"}
    image: "{{image}}"
    runner: &builder {vendor: cpu, pool: "{{build_pool}}"}
  - <<: *source
    id: source-base
    params: {pytorch: "{{ref}}", merge_base: "{{target_branch}}"}
  - &build
    id: build
    suite: pytorch-build
    retries: 0  # a rerun would only repeat hours of compiling
    needs: [source]
    # Other hosts have other compilers, so their builds are not reused.
    params: {toolchain: "{{toolchain}} on {{build_pool}}"}
    image: "{{image}}"
    runner: *builder
  - <<: *build
    id: build-base
    needs: [source-base]
  - &perf
    id: base
    suite: "{{suite}}"
    needs: [build-base]
    matrix: {dtype: amp_fp16, mode: training, scenario: performance}
    params: {cudagraphs: false, ci: true, repeat: 30}
    image: "{{image}}"
    runner: {arch: "{{arch}}"}
    gate: none
  - <<: *perf
    id: perf
    needs: [build]
    against: base
    gate: baseline
    baseline: "{{baseline}}"
