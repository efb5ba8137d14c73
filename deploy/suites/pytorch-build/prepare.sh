#!/usr/bin/env bash
# Chooses the interpreter that the wheels are for. The build's requirements depend on the source, so the task adds them.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=python-env.sh
source "$HARROW_SUITE_DIR/python-env.sh"
# shellcheck source-path=SCRIPTDIR source=oneapi.sh
source "$HARROW_SUITE_DIR/oneapi.sh"

python=$HARROW_PARAM_PYTHON
check_python_param "$python"
[[ $python != auto ]] || python=python3
type -P -- "$python" >/dev/null || die "the param python names no program here: '$python'"
use_python "$python"
record_versions pip

[[ $HARROW_PARAM_TARGET != xpu ]] || use_oneapi
# Nothing is compiled for these, so any host will do.
[[ $HARROW_PARAM_STAGE != resolve && $HARROW_PARAM_PYTORCH != nightly_wheel ]] || exit 0

read -r cxx _ <<<"${CXX:-c++}"
compilers=("$cxx")
case $HARROW_PARAM_TARGET in
  xpu) compilers+=(icpx) ;;
  cuda) compilers+=(nvcc) ;;
esac
for compiler in "${compilers[@]}"; do
  # Through the launcher, whose PATH is the build's.
  path=$("$HARROW_ENV/python" -c 'import shutil, sys; print(shutil.which(sys.argv[1]) or "")' "$compiler")
  [[ $path ]] || try_again "this host cannot build for $HARROW_PARAM_TARGET: $compiler is not on the agent's PATH"
  echo "${compiler##*/}=$("$path" --version | grep -oE '[0-9]+(\.[0-9]+){2,}' | head -n 1)" >>"$HARROW_VERSIONS"
done
