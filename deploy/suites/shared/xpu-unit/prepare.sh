#!/usr/bin/env bash
# prepare.sh SUITE. In $HARROW_ENV it leaves:
#
#   pytorch/    PyTorch's source, with third_party/torch-xpu-ops
#   python      a launcher for the interpreter
#   wheels/     the PyTorch of a needed run, if the interpreter is the host's and so must not be changed
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=../provide.sh
source "$HARROW_SUITE_DIR/provide.sh"
# shellcheck source-path=SCRIPTDIR source=../oneapi.sh
source "$HARROW_SUITE_DIR/oneapi.sh"

suite=$1
check_param xpu_fallback "${HARROW_PARAM_XPU_FALLBACK:-0}" '0|1' "0 or 1"
tree=$HARROW_ENV/pytorch

provide_tests() {
  if has_built_source; then
    # Before the param checkout, since only the build's copy has the pull requests.
    unpack_built_source ""
  elif [[ $HARROW_PARAM_CHECKOUT == /* ]]; then
    ln -s "$HARROW_PARAM_CHECKOUT" "$tree"
  else
    die "there are no tests: let the run need one of pytorch-build, or set the param checkout to an absolute path"
  fi
  python3 -B "$HARROW_SUITE_DIR/xpu_test_plan.py" "$suite" "$tree/third_party/torch-xpu-ops" >/dev/null ||
    die "could not read the test files of $suite; the cause is above"
}

install() {
  make_environment_for_wheels
  # Its MKL is not the one that a published wheel needs.
  sed '/^mkl/d' "$tree/.ci/docker/requirements-ci.txt" >"$HARROW_ENV/requirements.txt"
  pip_install --requirement "$HARROW_ENV/requirements.txt" pytest pandas psutil scipy pyyaml pillow cmake ninja \
    setuptools wheel
  # For Python 3.10 it pins a NumPy that is too old for torch-xpu-ops' tests.
  if "$HARROW_ENV/python" -c 'import sys, numpy; sys.exit(not numpy.__version__.startswith("1.23."))' 2>/dev/null; then
    pip_install numpy==1.24.4
  fi
  # Last, so that they replace any PyTorch that a requirement brought.
  pip_install "${wheels[@]}"
  # Some tests check torchvision's operators.
  install_extension vision
}

use_oneapi
provide_tests
if [[ $HARROW_PARAM_PYTHON == auto ]]; then install; else adopt_python; fi
export PYTHONPATH=$HARROW_ENV/wheels${PYTHONPATH:+:$PYTHONPATH}
record_versions torch pytest
require_xpu
