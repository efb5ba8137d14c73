#!/usr/bin/env bash
# run.sh SUITE: runs the selected cases, on a card that works both before and after them.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=../oneapi.sh
source "$HARROW_SUITE_DIR/oneapi.sh"

suite=$1
python=$HARROW_ENV/python

use_oneapi
[[ $suite == op_example ]] || export PYTORCH_TEST_WITH_SLOW=1
# Not even from the agent's environment, where it would hide missing operators on one host.
unset PYTORCH_ENABLE_XPU_FALLBACK
[[ ${HARROW_PARAM_XPU_FALLBACK:-0} == 0 ]] || export PYTORCH_ENABLE_XPU_FALLBACK=1
export PYTHONPATH=$HARROW_ENV/wheels${PYTHONPATH:+:$PYTHONPATH}
export TORCHINDUCTOR_CACHE_DIR=$PWD/inductor-cache TRITON_CACHE_DIR=$PWD/triton-cache

require_xpu
code=0
(cd "$HARROW_SUITE_DIR" && "$python" -m xpu_run "$suite" "$HARROW_ENV/pytorch/third_party/torch-xpu-ops" "$python") ||
  code=$?
# The card may have died meanwhile.
require_xpu
exit "$code"
