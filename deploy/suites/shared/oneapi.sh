# shellcheck shell=bash

# use_oneapi: sets up Intel's compiler and runtime, unless the agent was started with them or the host has none.
use_oneapi() {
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

# Without a card, tests skip themselves or are never generated, and the run would look healthy.
# Exit code 75 blames the host, not the job or the test file.
require_xpu() {
  if ! "$HARROW_ENV/python" -c 'import sys, torch; sys.exit(not torch.xpu.is_available())'; then
    echo "harrow: this PyTorch sees no XPU on $HARROW_DEVICE" >&2
    exit 75
  fi
}
