# Builds PyTorch's wheel, or takes the nightly one, for the runs that need it. See docs/guides/pytorch-build.md.
name: pytorch-build
params:
  pytorch: main         # a branch, a tag, a commit, or nightly_wheel
  merge_base: none      # or a branch, to build where `pytorch` left it
  target: xpu           # or cuda, rocm or cpu
  cuda_arch: "8.0"
  rocm_arch: gfx942
  xpu_arch: default     # or such as pvc,bmg
  abi: 1                # or 0
  werror: 0             # or 1
  xpu_ops: pinned       # or a pull request's number, a branch or a commit of torch-xpu-ops
  pytorch_prs: none     # or any of: NUMBER, OWNER/REPOSITORY#NUMBER, xpu-ops, triton
  triton: pinned        # or a commit, or none
  extensions: none      # or any of: vision, audio, torchrec, fbgemm
  stage: wheels         # or resolve, which only writes the outputs
  toolchain: default    # any text: change it to build anew after the hosts' compilers have changed
  checkout: auto        # or a PyTorch checkout on the host, to copy instead of fetching
  python: auto          # or an interpreter that has PyTorch's build requirements
  torch_index: default  # or the URL of the index that has the nightly wheels
  github: https://github.com
  # An earlier run sets these, so that all builds of a job have one source. Only pytorch-source sets the last two.
  pytorch_commit: ""
  xpu_ops_commit: ""
  nightly_version: ""
  source_id: ""
  source_triton: ""  # in place of triton
reusable: true
prepare:
  command: [./prepare.sh, pytorch-build]
  # The first two stand for every param that chooses the source. Without them, nothing is reused.
  key: [source_id, source_triton, target, cuda_arch, rocm_arch, xpu_arch, abi, werror, extensions, stage, toolchain,
        checkout, python, torch_index]
command: [./run.sh, pytorch-build]
timeout: 8h
artifacts: ["dist/*.whl", "patches/*.diff", source.tar.gz, environment.txt]
