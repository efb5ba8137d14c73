# AMD's "HF top-1000": Hugging Face models through IREE, on MI300 cards and on CPUs. See docs/guides/e2eshark.md.
name: "{{run_name}}"
params:
  run_name: hf-top-1000
  iree: newest       # or a version
  harness_ref: HEAD  # or a branch, a tag, refs/pull/N/head or a commit
  harness_repository: ""
  iree_links: ""
  checkout: ""       # a checkout and an interpreter that are already on the hosts
  python: ""
  cpu_pool: mi250    # the label `pool` of the agents whose CPUs run llvm-cpu
  gate: expected     # or baseline, to fail only on a regression from `baseline`
  baseline: ""       # by default the last passed job of this name
  time_limit: 600m
  status_commit: ""  # for the hook github-status: the commit that gets the status,
  status_pr: ""      # and the pull request that gets the comment
  lists: >-
    hf-feature-extraction-shard, hf-fill-mask-shard, hf-image-classification-shard, hf-image-segmentation-shard,
    hf-multiple-choice-shard, hf-object-detection-shard, hf-question-answering-shard, hf-semantic-segmentation-shard,
    hf-text-classification-shard, hf-token-classification-shard
  rocm_extra_lists: ""
  cpu_extra_lists: {default: hf-text-generation-shard, means: {none: ""}}
timeout: "{{time_limit}}"
runs:
  - {id: versions, suite: e2eshark-versions, runner: {vendor: cpu}}
  - id: rocm
    suite: e2eshark
    needs: [versions]
    matrix: {backend: rocm}
    list: "{{lists}}, {{rocm_extra_lists}}"
    runner: {arch: gfx942}
    gate: "{{gate}}"
    baseline: "{{baseline}}"
  - id: llvm-cpu
    suite: e2eshark
    needs: [versions]
    matrix: {backend: llvm-cpu}
    list: "{{lists}}, {{cpu_extra_lists}}"
    runner: {vendor: cpu, pool: "{{cpu_pool}}"}
    gate: "{{gate}}"
    baseline: "{{baseline}}"
