# Pins what pytorch-build and triton-build are to build, so that they can be reused and a job can be bisected.
# See docs/guides/pytorch-build.md, and pytorch-build for the params that it also has.
name: pytorch-source
params:
  pytorch: main  # or triton, for the commit that the param triton's commit pins
  merge_base: none
  target: xpu
  xpu_ops: pinned
  xpu_ops_head: ""  # a commit that xpu_ops must be, or be a merge of
  pytorch_prs: none
  triton: pinned
  triton_suite: pytorch-build  # or triton-build: which of them is to build it
  checkout: auto
  python: auto
  torch_index: default
  github: https://github.com
  source_repository: pytorch/pytorch  # to bisect; or intel/torch-xpu-ops, or intel/intel-xpu-backend-for-triton
  source_commit: ""                   # of that repository, in place of what the params above name
source: {repository: "{{github}}/{{source_repository}}", param: source_commit}
prepare:
  command: [./.pytorch-build/prepare.sh, pytorch-source]
command: [./.pytorch-build/run.sh, pytorch-source]
timeout: 2h
artifacts: ["patches/*.diff"]
