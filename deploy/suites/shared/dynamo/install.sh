# shellcheck shell=bash
# The steps that the suites' prepare scripts share. Beside what sources.sh provides, they leave in $HARROW_ENV:
#
#   python      a launcher for the interpreter
#   wheels/     the PyTorch of a needed run, if the interpreter is the host's and so must not be changed

# shellcheck source-path=SCRIPTDIR source=../provide.sh
source "$HARROW_SUITE_DIR/provide.sh"
# shellcheck source-path=SCRIPTDIR source=flags.sh
source "$HARROW_SUITE_DIR/flags.sh"
# shellcheck source-path=SCRIPTDIR source=variables.sh
source "$HARROW_SUITE_DIR/variables.sh"
# shellcheck source-path=SCRIPTDIR source=sources.sh
source "$HARROW_SUITE_DIR/sources.sh"

# Some models fail with numpy 2, so upstream's baselines are for this version. Python 3.13 has no wheel of it.
NUMPY='numpy==1.26.4; python_version < "3.13"'

# The needed run's torchrec and FBGEMM, which only one model of torchbench uses.
dlrm_wheels=()

# Here a bad param fails the job at once, where in a task it is one error among many.
refuse() { die "$@"; }

# prepare_suite SUITE MODULE...: calls the suite's own install_libraries, unless the host's interpreter is to be used.
prepare_suite() {
  add_param_flags
  provide_sources "$1"
  if [[ $HARROW_PARAM_PYTHON == auto ]]; then install_pytorch; else adopt_python; fi
  # Only now is it known whether this PyTorch brings its own runtime.
  export_variables
  check_card
  if [[ $HARROW_PARAM_PYTHON == auto ]]; then
    install_libraries
    # Again, in case a library has replaced it.
    pip_install "$NUMPY"
  fi
  record_versions torch "${@:2}"
}

install_pytorch() {
  local wheel others=()
  make_environment_for_wheels
  for wheel in "${wheels[@]}"; do
    if [[ ${wheel##*/} == @(torchrec|fbgemm)* ]]; then dlrm_wheels+=("$wheel"); else others+=("$wheel"); fi
  done
  pip_install "${others[@]}"
  # No later step may replace the PyTorch under test with one that some library would rather have.
  "$HARROW_ENV/python" -c 'import importlib.metadata as m; print("torch==" + m.version("torch"))' \
    >"$HARROW_ENV/constraints.txt"
  # The setup.py of visdom, which torchbench installs, imports pkg_resources.
  echo 'setuptools<81' >>"$HARROW_ENV/constraints.txt"
  export PIP_CONSTRAINT=$HARROW_ENV/constraints.txt
  # What the harness imports, what torch.einsum orders its products with, and what a build without isolation needs.
  pip_install "$NUMPY" numpy 'pandas<3' scipy psutil pyyaml tqdm z3-solver pillow opt-einsum \
    'cmake<4' ninja setuptools wheel
  [[ $HARROW_VENDOR != nvidia ]] || install_cuda_runtime
}

# A wheel that was built from source links to the build host's toolkit. PyTorch also finds those libraries among the
# installed packages, as its released wheels do.
install_cuda_runtime() {
  "$HARROW_ENV/python" "$HARROW_SUITE_DIR/cuda-runtime" "$HARROW_ENV/pytorch" >"$HARROW_ENV/cuda-runtime.txt"
  [[ ! -s $HARROW_ENV/cuda-runtime.txt ]] || pip_install --requirement "$HARROW_ENV/cuda-runtime.txt"
}

# Otherwise every model would fail by itself, after hours of installing.
check_card() {
  case $HARROW_VENDOR in
    intel) require_xpu ;;
    nvidia | amd) "$HARROW_ENV/python" "$HARROW_SUITE_DIR/check-cuda" "$HARROW_VENDOR" >>"$HARROW_VERSIONS" ;;
  esac
}

install_transformers() {
  local pins=$HARROW_ENV/pytorch/.ci/docker/ci_commit_pins/huggingface-requirements.txt
  fetch transformers huggingface/transformers
  # The language models are loaded with a device_map, which needs accelerate.
  pip_install "$HARROW_ENV/transformers" accelerate
  if [[ -f $pins ]] && grep -Ev '^(transformers\b|\s*(#|$))' "$pins" >"$HARROW_ENV/beside-transformers.txt"; then
    pip_install --requirement "$HARROW_ENV/beside-transformers.txt"
  fi
}

install_timm() {
  fetch timm huggingface/pytorch-image-models
  pip_install "$HARROW_ENV/timm"
}
