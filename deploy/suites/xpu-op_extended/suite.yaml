# torch-xpu-ops' test/xpu/extended, one file a task. See docs/guides/xpu-unit-suites.md.
name: xpu-op_extended
params:
  checkout: auto  # or a PyTorch checkout on the host, with third_party/torch-xpu-ops
  python: auto    # or an interpreter on the host that has the packages
  github: https://github.com
  vision_commit: ""
lists: {all: []}
prepare:
  command: [./prepare.sh, op_extended]
  key: [vision_commit, checkout, python]
  timeout: 2h
command: [./run.sh, op_extended]
results: junit-xml
timeout: 10000s
