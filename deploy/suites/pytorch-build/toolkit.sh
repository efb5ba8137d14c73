# shellcheck shell=bash

# shellcheck source-path=SCRIPTDIR source=oneapi.sh
source "${BASH_SOURCE[0]%/*}/oneapi.sh"

# use_toolkit: finds the compiler of the param target where its installer leaves it.
use_toolkit() {
  case ${HARROW_PARAM_TARGET:-} in
    xpu) source_oneapi ;;
    rocm) PATH+=:${ROCM_PATH:-/opt/rocm}/bin ;;
  esac
}
