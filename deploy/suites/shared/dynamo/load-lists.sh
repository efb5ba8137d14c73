#!/usr/bin/env bash
# Stores a suite's list `all` from a PyTorch checkout, and its list `subset` from a file.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=find-torchbench.sh
source "$(dirname "${BASH_SOURCE[0]}")/find-torchbench.sh"

die() {
  echo "load-lists: $*" >&2
  exit 2
}

huggingface_models() {
  cut -d, -f1 "$harness/huggingface_models_list.txt"
  # The script adds a few models of its own, as the keys of EXTRA_MODELS.
  sed -n '/^EXTRA_MODELS = {/,/^}/ s/^    "\([^"]*\)": .*/\1/p' "$harness/huggingface.py"
}

timm_models_models() {
  cut -d' ' -f1 "$harness/timm_models_list.txt"
}

# torchbench_models_list.txt has only batch sizes. The suite is a folder for each model, and the canaries that it names.
torchbench_models() {
  local torchbench
  torchbench=$(find_torchbench "$checkout") || die "clone pytorch/benchmark to $checkout/../benchmark first"
  find "$torchbench/torchbenchmark/models" -mindepth 2 -maxdepth 2 -name __init__.py -printf '%h\n' | sed 's|.*/||'
  canary_models "$checkout"
}

[[ ($# == 2 || $# == 3) && $1 =~ ^(huggingface|timm_models|torchbench)$ ]] ||
  die "usage: $0 huggingface|timm_models|torchbench PYTORCH_CHECKOUT [SUBSET_FILE]"
suite=$1
checkout=$(realpath -m -- "$2")
harness=$checkout/benchmarks/dynamo
[[ -f $harness/$suite.py ]] || die "$checkout has no benchmarks/dynamo/$suite.py"

# Gathered first, so that a failure halfway does not store half a list.
shopt -s inherit_errexit
models=$("${suite}_models")
LC_ALL=C sort -u <<<"$models" | harrow list set "$suite" all -
[[ $# == 2 ]] || harrow list set "$suite" subset - <"$3"
