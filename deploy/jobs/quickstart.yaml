# Six real models in two dtypes, checked for accuracy. No runner is named, so a GPU is used when there is one.
name: quickstart
runs:
  # aot_eager traces a model without generating code, which takes seconds.
  - id: trace
    suite: ../suites/torch-zoo
    models: [resnet18, squeezenet1_1, lcnet_050, convnext_atto, bert_mini, llama_mini]
    matrix: {dtype: [float32, bfloat16], backend: aot_eager}
  # Inductor also generates and builds kernels, which proves the host's compilers.
  - id: compile
    suite: ../suites/torch-zoo
    models: [resnet18]
    matrix: {dtype: float32, backend: inductor}
