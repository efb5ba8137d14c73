# torch-xpu-ops' test/xpu. See docs/guides/xpu-unit-suites.md.
name: xpu-op_ut
params:
  checkout: auto  # or a PyTorch checkout on the host, with third_party/torch-xpu-ops
  python: auto    # or an interpreter on the host that has the packages
  xpu_fallback: 0  # or 1: an operator that XPU lacks runs on the CPU, instead of failing
  github: https://github.com
  vision_commit: ""
  case_timeout: 10m
prepare:
  command: [./prepare.sh, op_ut]
  key: [vision_commit, checkout, python]
  timeout: 2h
discover: {command: [./discover.sh, op_ut]}
command: [./run.sh, op_ut]
selects: cases
results: harrow-jsonl
timeout: 10000s
