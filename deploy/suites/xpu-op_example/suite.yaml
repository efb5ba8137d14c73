# torch-xpu-ops' regression tests, one file a task. See docs/guides/xpu-unit-suites.md.
name: xpu-op_example
params:
  checkout: auto  # or a PyTorch checkout on the host, with third_party/torch-xpu-ops
  python: auto    # or an interpreter on the host that has the packages
  github: https://github.com
  vision_commit: ""
lists: {all: []}
prepare:
  command: [./prepare.sh, op_example]
  key: [vision_commit, checkout, python]
  timeout: 2h
command: [./run.sh, op_example]
results: junit-xml
timeout: 8000s
