#!/usr/bin/env bash
# Provides torchbench.py with PyTorch, its extensions and the models of pytorch/benchmark.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=../shared/dynamo/install.sh
source "$HARROW_SUITE_DIR/install.sh"
# shellcheck source-path=SCRIPTDIR source=../shared/dynamo/find-torchbench.sh
source "$HARROW_SUITE_DIR/find-torchbench.sh"

install_libraries() {
  install_extension vision
  install_extension audio
  fetch torchbench pytorch/benchmark
  # A model that cannot be installed then fails by itself, and the others still run.
  "$HARROW_ENV/python" "$HARROW_ENV/torchbench/install.py" --continue_on_fail || die "torchbench's install.py failed"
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
