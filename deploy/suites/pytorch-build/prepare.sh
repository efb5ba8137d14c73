#!/usr/bin/env bash
# prepare.sh SUITE: chooses the interpreter that the wheels are for, and checks the compilers.
# The build's requirements depend on the source, so the task adds them.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=python-env.sh
source "${0%/*}/python-env.sh"
# shellcheck source-path=SCRIPTDIR source=toolkit.sh
source "${0%/*}/toolkit.sh"

python=$HARROW_PARAM_PYTHON
check_python_param "$python"
[[ $python != auto ]] || python=python3
type -P -- "$python" >/dev/null || die "the param python names no program here: '$python'"
use_python "$python"
record_versions pip

# Where nothing is compiled, any host will do.
case $1 in
  pytorch-source) exit ;;
  triton-build) [[ $HARROW_PARAM_TRITON_COMMIT != none ]] || exit 0 ;;
  pytorch-build)
    [[ $HARROW_PARAM_STAGE != resolve && -z $HARROW_PARAM_NIGHTLY_VERSION ]] || exit 0
    [[ $HARROW_PARAM_PYTORCH != nightly_wheel || $HARROW_PARAM_PYTORCH_COMMIT ]] || exit 0
    ;;
esac
use_toolkit

read -r cxx _ <<<"${CXX:-c++}"
compilers=("$cxx")
target=${HARROW_PARAM_TARGET:-Triton}
case $target in
  xpu) compilers+=(icpx) ;;
  cuda) compilers+=(nvcc) ;;
  rocm) compilers+=(hipcc) ;;
esac
for compiler in "${compilers[@]}"; do
  # Through the launcher, whose PATH is the build's.
  path=$("$HARROW_ENV/python" -c 'import shutil, sys; print(shutil.which(sys.argv[1]) or "")' "$compiler")
  [[ $path ]] || try_again "this host cannot build for $target: $compiler is not on the agent's PATH"
  echo "${compiler##*/}=$("$path" --version | grep -oE '[0-9]+(\.[0-9]+){2,}' | head -n 1)" >>"$HARROW_VERSIONS"
done
