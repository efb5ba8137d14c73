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
