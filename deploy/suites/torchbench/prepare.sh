#!/usr/bin/env bash
# Provides torchbench.py with PyTorch, its extensions and the models of pytorch/benchmark.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=../shared/dynamo/install.sh
source "$HARROW_SUITE_DIR/install.sh"
# shellcheck source-path=SCRIPTDIR source=../shared/dynamo/find-torchbench.sh
source "$HARROW_SUITE_DIR/find-torchbench.sh"

install_models() {
  # A model that cannot be installed then fails by itself, and the others still run.
  download "run torchbench's install.py" "$HARROW_ENV/python" "$HARROW_ENV/torchbench/install.py" --continue_on_fail "$@"
}

install_libraries() {
  local canaries
  install_extension vision
  install_extension audio
  fetch torchbench pytorch/benchmark
  install_models
  # install.py leaves out a canary unless it is named.
  mapfile -t canaries < <(canary_models "$HARROW_ENV/pytorch")
  ((${#canaries[@]} == 0)) || install_models --canary "${canaries[@]}"
  # Last, since install.py brings its own choice of both.
  install_transformers
  install_timm
}

link_installed_torchbench() {
  local torchbench
  if torchbench=$(find_torchbench "$HARROW_ENV/pytorch"); then
    ln -s "$torchbench" "$HARROW_ENV/torchbench"
  elif ! "$HARROW_ENV/python" -c 'import torchbenchmark'; then
    die "$HARROW_PARAM_PYTHON cannot import torchbenchmark, and pytorch/benchmark is not in ../benchmark of the checkout"
  fi
}

prepare_suite torchbench torchvision torchaudio
[[ $HARROW_PARAM_PYTHON == auto ]] || link_installed_torchbench
