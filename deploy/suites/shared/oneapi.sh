# shellcheck shell=bash

# source_oneapi: sets up Intel's compiler and runtime, unless the agent was started with them or the host has none.
source_oneapi() {
  local script=${ONEAPI_ROOT:-/opt/intel/oneapi}/setvars.sh
  if [[ -n ${SETVARS_COMPLETED:-} || ! -f $script ]]; then
    return
  fi
  # Intel's scripts read unset variables, and let commands fail.
  set +eu
  # shellcheck source=/dev/null
  source "$script" >/dev/null
  set -eu
}

# use_oneapi: provides the runtime for the PyTorch under test. A published wheel brings its own, as other wheels, and
# would not load with the host's libraries of another version in front of those.
use_oneapi() {
  if compgen -G "${HARROW_INPUTS:-/nonexistent}/*/dist/intel_sycl_rt-*.whl" >/dev/null; then
    export LD_LIBRARY_PATH=$HARROW_ENV/venv/lib:$HARROW_ENV/wheels/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  elif ! uses_hosts_published_wheel; then
    source_oneapi
  fi
}

uses_hosts_published_wheel() {
  local python
  ! compgen -G "${HARROW_INPUTS:-/nonexistent}/*/dist/torch-*.whl" >/dev/null &&
    python=$(type -P -- "${HARROW_PARAM_PYTHON:-auto}") &&
    compgen -G "${python%/*/*}/lib/python*/site-packages/intel_sycl_rt-*.dist-info" >/dev/null
}

# Without a card, tests skip themselves or are never generated, and the run would look healthy.
# Exit code 75 blames the host, not the job or the test file.
require_xpu() {
  if ! "$HARROW_ENV/python" -c 'import sys, torch; sys.exit(not torch.xpu.is_available())'; then
    echo "harrow: this PyTorch sees no XPU on $HARROW_DEVICE" >&2
    exit 75
  fi
}
