#!/usr/bin/env bash
# Chooses the interpreter that the wheels are for. The build's requirements depend on the source, so the task adds them.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=python-env.sh
source "$HARROW_SUITE_DIR/python-env.sh"
# shellcheck source-path=SCRIPTDIR source=oneapi.sh
source "$HARROW_SUITE_DIR/oneapi.sh"

python=$HARROW_PARAM_PYTHON
[[ $python != auto ]] || python=python3
type -P -- "$python" >/dev/null || die "the param python names no program here: '$python'"
use_python "$python"
record_versions pip

[[ $HARROW_PARAM_TARGET != xpu ]] || use_oneapi
for compiler in c++ icpx nvcc; do
  if type -P "$compiler" >/dev/null; then
    echo "$compiler=$("$compiler" --version | grep -oE '[0-9]+(\.[0-9]+){2,}' | head -n 1)" >>"$HARROW_VERSIONS"
  fi
done
