# AMD's alt_e2eshark harness: an ONNX model compiled by IREE, against ONNX Runtime. See docs/guides/e2eshark.md.
name: e2eshark
axes:
  backend: [rocm, llvm-cpu]
params:
  harness_commit: ""  # these two are the outputs of e2eshark-versions
  iree_version: ""
  harness_repository: https://github.com/nod-ai/AMD-SHARK-TestSuite.git
  iree_links: https://iree.dev/pip-release-links.html
  checkout: auto      # or a checkout on the host
  python: auto        # or an interpreter on the host that has the packages
  mode: cl-onnx-iree
  group: all
  benchmark: "false"
lists:  # discover fills each from the harness's file of that name
  hf-audio-classification-shard: []
  hf-feature-extraction-shard: []
  hf-fill-mask-shard: []
  hf-image-classification-shard: []
  hf-image-segmentation-shard: []
  hf-multiple-choice-shard: []
  hf-object-detection-shard: []
  hf-question-answering-shard: []
  hf-semantic-segmentation-shard: []
  hf-sentence-similarity-shard: []
  hf-text-classification-shard: []
  hf-text-generation-shard: []
  hf-token-classification-shard: []
prepare:
  command: [./prepare.sh]
  key: [harness_commit, iree_version, harness_repository, iree_links, checkout, python]
  timeout: 1h
discover: {command: [./run.sh, e2eshark_discover.py], scope: [group]}
command: [./run.sh, e2eshark_task.py]
results: e2eshark-json
metrics:
  time_ms: lower
timeout: 1h
card_memory: learn
secrets: [HF_TOKEN, AZ_PRIVATE_CONNECTION]
artifacts: ["report*", "run/*/metadata.json", "run/*/benchmark.json", "run/**/*.log"]
