#!/usr/bin/env bash
# Leaves in $HARROW_ENV/python an interpreter whose PyTorch is built for this device's vendor.
set -euo pipefail

suite=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source-path=SCRIPTDIR source=python-env.sh
source "$suite/python-env.sh"

readonly PYTHON_VERSION=3.12 TORCH=2.13.0 TORCHVISION=0.28.0 TIMM=1.0.27 TRANSFORMERS=5.17.0

vendor=$HARROW_VENDOR
python=${HARROW_PARAM_PYTHON:-auto}
torch_index=${HARROW_PARAM_TORCH_INDEX:-default}

# Prints the reason when it fails.
is_suitable() {
  "$1" -B "$suite/check_python.py" "$vendor"
}

install_with_conda() {
  local build=cpu
  [[ $vendor == cpu ]] || build=cuda
  make_conda_env "python=$PYTHON_VERSION" "pytorch=$TORCH=$build*" "torchvision=$TORCHVISION" "timm=$TIMM" \
    "transformers=$TRANSFORMERS"
}

install_with_pip() {
  local index=()
  [[ $torch_index == default ]] || index=(--index-url "$torch_index")
  make_venv
  # Two steps, because a vendor's index holds only PyTorch and what it depends on.
  pip_install "${index[@]}" "torch==$TORCH" "torchvision==$TORCHVISION"
  pip_install "timm==$TIMM" "transformers==$TRANSFORMERS"
}

install() {
  if [[ $torch_index != default ]]; then
    install_with_pip
  elif [[ $vendor != cpu && $vendor != nvidia ]]; then
    die "the default packages have no PyTorch for $vendor cards: set the param torch_index to PyTorch's wheel index" \
      "for them, or the param python to an interpreter that has it"
  elif find_conda >/dev/null; then
    install_with_conda
  else
    install_with_pip
  fi
  is_suitable "$HARROW_ENV/python" || die "the new environment cannot run torch-zoo on $vendor devices"
}

check_python_param "$python"
check_param torch_index "$torch_index" 'default|(https?|file)://[^[:space:]]+' "default or a URL"

if [[ $python != auto ]]; then
  is_suitable "$python" || die "$python cannot run torch-zoo: mend it, or set the param python to auto"
  use_python "$python"
elif [[ $torch_index == default ]] && type -P python3 >/dev/null && is_suitable python3; then
  use_python python3
else
  install
fi
record_versions torch torchvision timm transformers
