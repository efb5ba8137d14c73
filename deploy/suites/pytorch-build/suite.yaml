# Builds PyTorch's wheel, or takes the nightly one, for the runs that need it. See docs/guides/pytorch-build.md.
name: pytorch-build
params:
  pytorch: main         # a branch, a tag, a commit, or nightly_wheel
  merge_base: none      # or a branch, to build where `pytorch` left it
  target: xpu           # or cuda, or cpu
  cuda_arch: "8.0"
  abi: 1                # or 0
  werror: 0             # or 1
  xpu_ops: pinned       # or a pull request's number, a branch or a commit of torch-xpu-ops
  pytorch_prs: none     # or any of: NUMBER, OWNER/REPOSITORY#NUMBER, xpu-ops
  triton: pinned        # or a commit, or none
  stage: wheels         # or resolve, which only writes the outputs
  checkout: auto        # or a PyTorch checkout on the host, to copy instead of fetching
  python: auto          # or an interpreter that has PyTorch's build requirements
  torch_index: default  # or the URL of the index that has the nightly wheels
  github: https://github.com
  # An earlier run of this suite sets these three, so that all builds of a job have one source.
  pytorch_commit: ""
  xpu_ops_commit: ""
  nightly_version: ""
prepare:
  command: [./prepare.sh]
command: [./run.sh]
timeout: 8h
artifacts: ["dist/*.whl", "patches/*.diff", source.tar.gz, environment.txt]
