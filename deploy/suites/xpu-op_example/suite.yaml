# torch-xpu-ops' regression tests. See docs/guides/xpu-unit-suites.md.
name: xpu-op_example
params:
  checkout: auto  # or a PyTorch checkout on the host, with third_party/torch-xpu-ops
  python: auto    # or an interpreter on the host that has the packages
  github: https://github.com
  vision_commit: ""
  case_timeout: 10m
prepare:
  command: [./prepare.sh, op_example]
  key: [vision_commit, checkout, python]
  timeout: 2h
discover: {command: [./discover.sh, op_example]}
command: [./run.sh, op_example]
selects: cases
results: harrow-jsonl
timeout: 8000s
