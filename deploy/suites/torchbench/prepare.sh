#!/usr/bin/env bash
# Provides torchbench.py with PyTorch, its extensions and the models of pytorch/benchmark.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=../shared/dynamo/install.sh
source "$HARROW_SUITE_DIR/install.sh"

install_models() {
  # A model that cannot be installed then fails by itself, and the others still run.
  download "run torchbench's install.py" "$HARROW_ENV/python" "$HARROW_ENV/torchbench/install.py" --continue_on_fail "$@"
}

# Prints the models that torchbench.py takes from outside torchbenchmark/models.
canary_models() {
  local settings=$HARROW_ENV/harness/torchbench.yaml
  [[ ! -f $settings ]] || sed -n '/^canary_models:/,/^[a-z]/ s/^ *- *\([A-Za-z0-9_][^ #]*\).*/\1/p' "$settings"
}

# PyTorch's Triton has had several names, so a model that asks for `triton` can overwrite it unnoticed.
restore_triton() {
  local wheel
  for wheel in "${wheels[@]}"; do
    [[ ${wheel##*/} != ?(pytorch_)triton* ]] || pip_install --force-reinstall --no-deps "$wheel"
  done
}

# torchrec_dlrm installs nightly wheels of torchrec and FBGEMM, which were compiled for another PyTorch.
replace_dlrm_nightlies() {
  if ((${#dlrm_wheels[@]} == 2)); then
    "$HARROW_ENV/python" -m pip uninstall --yes torchrec-nightly fbgemm-gpu-nightly
    pip_install --force-reinstall --no-deps "${dlrm_wheels[@]}"
    # What the two need beyond their nightlies' dependencies, in the versions of PyTorch's CI.
    pip_install pyre-extensions tabulate==0.9.0 tensordict==0.10.0 'tbb; platform_machine == "x86_64"'
    # A FBGEMM that was built from source may use TBB without linking to it, so run.sh preloads this.
    ln -s "$("$HARROW_ENV/python" -c 'import sys; print(sys.prefix)')/lib/libtbb.so.12" "$HARROW_ENV/libtbb.so"
  else
    echo "prepare: the needed build has no torchrec and FBGEMM, so torchrec_dlrm keeps their nightly wheels"
  fi
}

# Intel's lists and baselines assume TorchBench's own transformers and timm.
uses_pytorchs_libraries() {
  [[ $HARROW_PARAM_LIBRARIES == pytorch ]] || { [[ $HARROW_PARAM_LIBRARIES == auto ]] && ! uses_xpu_ops; }
}

install_libraries() {
  local canaries
  install_extension vision
  install_extension audio
  fetch torchbench pytorch/benchmark
  # install.py does this too, but would go on after a failure that no model survives.
  pip_install --requirement "$HARROW_ENV/torchbench/requirements.txt" "$NUMPY"
  install_models
  # install.py leaves out a canary unless it is named.
  mapfile -t canaries < <(canary_models)
  ((${#canaries[@]} == 0)) || install_models --canary "${canaries[@]}"
  if uses_pytorchs_libraries; then
    # After install.py, which brings its own choice of both.
    install_transformers
    install_timm
  fi
  replace_dlrm_nightlies
  restore_triton
}

# Looks where torchbench.py would, if it were started in the checkout.
link_installed_torchbench() {
  local place checkout
  checkout=$(harness_checkout)
  for place in torchbenchmark ../torchbenchmark ../torchbench ../benchmark; do
    if [[ -d $checkout/$place/torchbenchmark ]]; then
      ln -s "$(realpath -- "$checkout/$place")" "$HARROW_ENV/torchbench"
      return
    fi
  done
  "$HARROW_ENV/python" -c 'import torchbenchmark' ||
    die "$HARROW_PARAM_PYTHON cannot import torchbenchmark, and pytorch/benchmark is not in ../benchmark of the checkout"
}

require "the param libraries" "$HARROW_PARAM_LIBRARIES" 'auto|pytorch|torchbench' "auto, pytorch or torchbench"
prepare_suite torchbench torchvision torchaudio
[[ $HARROW_PARAM_PYTHON == auto ]] || link_installed_torchbench
