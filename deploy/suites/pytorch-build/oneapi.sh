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
