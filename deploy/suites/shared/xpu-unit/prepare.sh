#!/usr/bin/env bash
# prepare.sh SUITE. In $HARROW_ENV it leaves:
#
#   pytorch/    PyTorch's source, with third_party/torch-xpu-ops
#   python      a launcher for the interpreter
#   wheels/     the PyTorch of a needed run, if the interpreter is the host's and so must not be changed
set -euo pipefail
shopt -s nullglob

# shellcheck source-path=SCRIPTDIR source=../python-env.sh
source "$HARROW_SUITE_DIR/python-env.sh"
# shellcheck source-path=SCRIPTDIR source=../../pytorch-build/oneapi.sh
source "$HARROW_SUITE_DIR/oneapi.sh"

suite=$1
tree=$HARROW_ENV/pytorch
archives=("${HARROW_INPUTS:-/nonexistent}"/*/source.tar.gz)
wheels=("${HARROW_INPUTS:-/nonexistent}"/*/dist/*.whl)

provide_tests() {
  ((${#archives[@]} <= 1)) || die "the run needs ${#archives[@]} builds of PyTorch, and can test only one"
  if ((${#archives[@]})); then
    # Before the param checkout, since only the build's copy has the pull requests.
    mkdir "$tree"
    tar --extract --no-same-owner --file "${archives[0]}" --directory "$tree"
  elif [[ $HARROW_PARAM_CHECKOUT == /* ]]; then
    ln -s "$HARROW_PARAM_CHECKOUT" "$tree"
  else
    die "there are no tests: let the run need one of pytorch-build, or set the param checkout to an absolute path"
  fi
  python3 -B "$HARROW_SUITE_DIR/test-plan" "$suite" "$tree/third_party/torch-xpu-ops" >/dev/null ||
    die "could not read the test files of $suite; the cause is above"
}

adopt_python() {
  type -P -- "$HARROW_PARAM_PYTHON" >/dev/null || die "the param python names no program here: '$HARROW_PARAM_PYTHON'"
  use_python "$HARROW_PARAM_PYTHON"
  ((${#wheels[@]} == 0)) || pip_install --no-index --no-deps --target "$HARROW_ENV/wheels" "${wheels[@]}"
  export PYTHONPATH=$HARROW_ENV/wheels${PYTHONPATH:+:$PYTHONPATH}
}

install() {
  ((${#wheels[@]})) || die "there is no PyTorch to test: let the run need one of pytorch-build, or set the param python"
  make_venv
  pip_install --requirement "$tree/.ci/docker/requirements-ci.txt" pytest pillow setuptools wheel
  # Last, so that they replace any PyTorch that a requirement brought.
  pip_install "${wheels[@]}"
  [[ ${wheels[*]} == */dist/torchvision-* ]] || build_torchvision
}

# Some tests check torchvision's operators. It must be compiled against the PyTorch under test.
build_torchvision() {
  local commit=$HARROW_PARAM_VISION_COMMIT url=$HARROW_PARAM_GITHUB/pytorch/vision
  [[ $commit =~ ^[[:alnum:]][[:alnum:]_./-]*$ ]] || die "the param vision_commit is '$commit', not a commit or a tag"
  [[ $url =~ ^(https?|file):// ]] || die "the param github is '$HARROW_PARAM_GITHUB', not a URL"
  git init --quiet vision
  GIT_TERMINAL_PROMPT=0 git -C vision fetch --quiet --depth=1 "$url" "$commit" || die "could not fetch $commit from $url"
  git -C vision checkout --quiet FETCH_HEAD
  pip_install --no-build-isolation --no-deps ./vision
  echo "vision_commit=$(git -C vision rev-parse HEAD)" >>"$HARROW_VERSIONS"
}

use_oneapi
provide_tests
if [[ $HARROW_PARAM_PYTHON == auto ]]; then install; else adopt_python; fi
record_versions torch pytest
# Without a card most of these tests skip themselves, and the run would look healthy.
"$HARROW_ENV/python" -c 'import sys, torch; sys.exit(not torch.xpu.is_available())' ||
  die "this PyTorch sees no XPU on $HARROW_DEVICE"
