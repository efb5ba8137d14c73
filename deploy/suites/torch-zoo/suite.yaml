# torchvision, timm and transformers models with random weights, eager against torch.compile.
# See docs/guides/torch-zoo.md.
name: torch-zoo
axes:
  dtype: [float32, bfloat16, float16, amp_bf16, amp_fp16]
  mode: [inference, training]
  scenario: [accuracy, performance]
  backend: [inductor, aot_eager]
params:
  python: auto          # or an interpreter that has the packages
  torch_index: default  # or the URL of a wheel index for torch and torchvision
lists:
  all: models.txt
  smoke: [resnet18, lcnet_050, bert_mini]
prepare:
  command: [./prepare.sh]
  key: [python, torch_index]
  timeout: 1h
command: [./run.sh]
results: harrow-jsonl
metrics:
  latency_ms: lower
timeout: 30m
card_memory: learn
