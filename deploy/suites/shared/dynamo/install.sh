# shellcheck shell=bash
# The steps that the suites' prepare scripts share. In $HARROW_ENV they leave:
#
#   python      a launcher for the interpreter
#   pytorch/    a checkout that has benchmarks/dynamo
#   wheels/     the PyTorch of a needed run, if the interpreter is the host's and so must not be changed

# shellcheck source-path=SCRIPTDIR source=../provide.sh
source "$HARROW_SUITE_DIR/provide.sh"
# shellcheck source-path=SCRIPTDIR source=flags.sh
source "$HARROW_SUITE_DIR/flags.sh"
# shellcheck source-path=SCRIPTDIR source=variables.sh
source "$HARROW_SUITE_DIR/variables.sh"

# Here a bad param fails the job at once, where in a task it is one error among many.
refuse() { die "$@"; }

# prepare_suite SUITE MODULE...: calls the suite's own install_libraries, unless the host's interpreter is to be used.
prepare_suite() {
  add_param_flags
  export_variables
  provide_harness "$1"
  if [[ $HARROW_PARAM_PYTHON == auto ]]; then
    install_pytorch
    install_libraries
  else
    adopt_python
  fi
  record_versions torch "${@:2}"
}

provide_harness() {
  local checkout=$HARROW_PARAM_CHECKOUT
  if [[ $checkout == auto ]] && has_built_source; then
    # Only the build's copy has the pull requests.
    unpack_built_source benchmarks/dynamo
  elif [[ $checkout == auto ]]; then
    fetch pytorch pytorch/pytorch /benchmarks/dynamo/
  else
    require "the param checkout" "$checkout" '/.*' "auto or an absolute path"
    ln -s "$checkout" "$HARROW_ENV/pytorch"
  fi
  [[ -f $HARROW_ENV/pytorch/benchmarks/dynamo/$1.py ]] || die "the checkout ($checkout) has no benchmarks/dynamo/$1.py"
}

install_pytorch() {
  make_environment_for_wheels
  pip_install "${wheels[@]}"
  # No later step may replace the PyTorch under test with one that some library would rather have.
  "$HARROW_ENV/python" -c 'import importlib.metadata as m; print("torch==" + m.version("torch"))' \
    >"$HARROW_ENV/constraints.txt"
  export PIP_CONSTRAINT=$HARROW_ENV/constraints.txt
  # What the harness imports, and what a build without isolation needs.
  pip_install numpy pandas scipy psutil pyyaml tqdm z3-solver pillow cmake ninja setuptools wheel
}

install_transformers() {
  fetch transformers huggingface/transformers
  pip_install "$HARROW_ENV/transformers"
}

install_timm() {
  fetch timm huggingface/pytorch-image-models
  pip_install "$HARROW_ENV/timm"
}
