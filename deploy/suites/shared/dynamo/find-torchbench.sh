# shellcheck shell=bash

# find_torchbench PYTORCH_CHECKOUT: prints the checkout of pytorch/benchmark that torchbench.py would find from there.
find_torchbench() {
  local place
  for place in torchbenchmark ../torchbenchmark ../torchbench ../benchmark; do
    if [[ -d $1/$place/torchbenchmark ]]; then
      realpath -- "$1/$place"
      return
    fi
  done
  return 1
}

# canary_models PYTORCH_CHECKOUT: prints the models that torchbench.py takes from outside torchbenchmark/models.
canary_models() {
  local settings=$1/benchmarks/dynamo/torchbench.yaml
  [[ ! -f $settings ]] || sed -n '/^canary_models:/,/^[a-z]/ s/^ *- *\([A-Za-z0-9_][^ #]*\).*/\1/p' "$settings"
}
