# PyTorch's benchmarks/dynamo/torchbench.py, one model a task. See docs/guides/dynamo-suites.md.
name: torchbench
axes:
  dtype: [float32, bfloat16, float16, amp_bf16, amp_fp16]
  mode: [inference-no-freezing, inference-freezing, training]
  scenario: [accuracy, performance]
params:
  checkout: auto  # or a PyTorch checkout on the host
  python: auto    # or an interpreter on the host that has the packages
  github: https://github.com  # or a mirror
  pytorch_commit: ""
  vision_commit: ""
  audio_commit: ""
  torchbench_commit: ""
  transformers_commit: ""
  timm_commit: ""
  libraries: auto  # or pytorch or torchbench: whose choice of transformers and timm
  overlay: none    # or xpu-ops, for Intel's lists and settings
  baselines: none  # or lts or rolling, for Intel's expected accuracy
  driver: lts  # or rolling; Intel cards only
  backend: inductor
  cpp_wrapper: false
  aot_inductor: false
  max_autotune: false
  shape: static  # or dynamic
  batch_size: auto
  repeat: 10
  cudagraphs: auto  # or true or false
  ci: false
  dashboard: false
  no_skip: false
  torch_compile_debug: false
  line_info: true
lists: {ci: [], subset: []}
prepare:
  command: [./prepare.sh]
  key: [pytorch_commit, vision_commit, audio_commit, torchbench_commit, transformers_commit, timm_commit, libraries,
        checkout, python, overlay, baselines]
  timeout: 6h
discover: {command: [./discover.sh, torchbench], scope: [overlay]}
command: [./run.sh, torchbench]
results: dynamo-csv
metrics: {speedup: higher, abs_latency: lower}
timeout: 3h
card_memory: learn
secrets: [HUGGING_FACE_HUB_TOKEN]
artifacts: [torch_compile_debug]
