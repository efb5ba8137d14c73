#!/usr/bin/env bash
# run.sh SUITE: runs one test file with pytest, without the tests that torch-xpu-ops skips.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=../oneapi.sh
source "$HARROW_SUITE_DIR/oneapi.sh"

readonly NO_TESTS_RAN=5
suite=$1

# To the farm, a report without a testcase means that the harness broke.
skip_file() {
  echo "harrow: $1"
  printf '<testsuite><testcase name="(file)"><skipped message="%s"/></testcase></testsuite>\n' "$1" >"$HARROW_RESULTS"
  exit 0
}

# The name is only looked up in the checkout's own lists, so it cannot reach pytest as an option or as another path.
plan=$("$HARROW_ENV/python" "$HARROW_SUITE_DIR/test-plan" "$suite" "$HARROW_ENV/pytorch/third_party/torch-xpu-ops" \
  "$HARROW_MODEL")
[[ $plan ]] || skip_file "this revision of torch-xpu-ops has no such file in $suite"
mapfile -t lines <<<"$plan"
folder=${lines[0]} keywords=${lines[1]:-}

use_oneapi
[[ $suite == op_example ]] || export PYTORCH_TEST_WITH_SLOW=1
[[ ${HARROW_PARAM_XPU_FALLBACK:-0} == 0 ]] || export PYTORCH_ENABLE_XPU_FALLBACK=1
export PYTHONPATH=$HARROW_ENV/wheels${PYTHONPATH:+:$PYTHONPATH}
export TORCHINDUCTOR_CACHE_DIR=$PWD/inductor-cache TRITON_CACHE_DIR=$PWD/triton-cache

require_xpu

# The tests find PyTorch's own by relative paths. After an abort, -v is the only record of what had passed.
cd -P "$folder"
code=0
"$HARROW_ENV/python" -m pytest -v -o "cache_dir=$OLDPWD/pytest-cache" "--junit-xml=$HARROW_RESULTS" \
  ${keywords:+-k "$keywords"} "./$HARROW_MODEL" || code=$?
cd "$OLDPWD"
# The card may have died meanwhile.
require_xpu

if ((code == NO_TESTS_RAN)); then
  # A module that skips itself has given its own reason.
  grep -qs '<testcase' "$HARROW_RESULTS" || skip_file "no test in this file is selected"
  exit 0
fi
exit "$code"
