# Builds Intel's Triton apart from PyTorch, so that a change in one does not rebuild the other.
# See docs/guides/pytorch-build.md.
name: triton-build
params:
  triton_commit: ""  # from pytorch-source: a whole commit, or none
  toolchain: default
  python: auto
  github: https://github.com
reusable: true
prepare:
  command: [./.pytorch-build/prepare.sh, triton-build]
  key: [triton_commit, toolchain, python]
command: [./.pytorch-build/run.sh, triton-build]
timeout: 3h
artifacts: ["dist/*.whl", models]
