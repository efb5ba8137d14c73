# torch-xpu-ops' test/xpu/extended. See docs/guides/xpu-unit-suites.md.
name: xpu-op_extended
params:
  checkout: auto  # or a PyTorch checkout on the host, with third_party/torch-xpu-ops
  python: auto    # or an interpreter on the host that has the packages
  github: https://github.com
  vision_commit: ""
  case_timeout: 10m
prepare:
  command: [./prepare.sh, op_extended]
  key: [vision_commit, checkout, python]
  timeout: 2h
discover: {command: [./discover.sh, op_extended]}
command: [./run.sh, op_extended]
selects: cases
results: harrow-jsonl
timeout: 10000s
