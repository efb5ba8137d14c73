# shellcheck shell=bash
# The steps that the suites' prepare scripts share. In $HARROW_ENV they leave:
#
#   python      a launcher for the interpreter
#   pytorch/    a checkout that has benchmarks/dynamo
#   wheels/     the PyTorch of a needed run, if the interpreter is the host's and so must not be changed

# shellcheck source-path=SCRIPTDIR source=../python-env.sh
source "$HARROW_SUITE_DIR/python-env.sh"
# shellcheck source-path=SCRIPTDIR source=flags.sh
source "$HARROW_SUITE_DIR/flags.sh"
# shellcheck source-path=SCRIPTDIR source=variables.sh
source "$HARROW_SUITE_DIR/variables.sh"

# Here a bad param fails the job at once, where in a task it is one error among many.
refuse() { die "$@"; }

mapfile -t wheels < <(compgen -G "${HARROW_INPUTS:-/nonexistent}/*/dist/*.whl")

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
  if [[ $checkout == auto ]]; then
    fetch pytorch pytorch/pytorch /benchmarks/dynamo/
  else
    require "the param checkout" "$checkout" '/.*' "auto or an absolute path"
    ln -s "$checkout" "$HARROW_ENV/pytorch"
  fi
  [[ -f $HARROW_ENV/pytorch/benchmarks/dynamo/$1.py ]] || die "the checkout ($checkout) has no benchmarks/dynamo/$1.py"
}

adopt_python() {
  type -P -- "$HARROW_PARAM_PYTHON" >/dev/null || die "the param python names no program here: '$HARROW_PARAM_PYTHON'"
  use_python "$HARROW_PARAM_PYTHON"
  ((${#wheels[@]} == 0)) || pip_install --no-index --no-deps --target "$HARROW_ENV/wheels" "${wheels[@]}"
}

install_pytorch() {
  has_wheel torch || die "there is no PyTorch to test: let the run need one of pytorch-build, or set the param python"
  make_environment_for_wheels
  pip_install "${wheels[@]}"
  # No later step may replace the PyTorch under test with one that some library would rather have.
  "$HARROW_ENV/python" -c 'import importlib.metadata as m; print("torch==" + m.version("torch"))' \
    >"$HARROW_ENV/constraints.txt"
  export PIP_CONSTRAINT=$HARROW_ENV/constraints.txt
  # What the harness imports, and what a build without isolation needs.
  pip_install numpy pandas scipy psutil pyyaml tqdm z3-solver pillow ninja setuptools wheel
}

# A wheel fits only the version of Python that it was built for, which its name gives as "cp312".
make_environment_for_wheels() {
  local version=
  [[ ! ${wheels[*]} =~ /dist/torch-[^/\ ]*-cp3([0-9]+)- ]] || version=3.${BASH_REMATCH[1]}
  if [[ -z $version || $(python3 --version) == "Python $version."* ]]; then
    make_venv
  elif find_conda >/dev/null; then
    make_conda_env "python=$version" pip
  else
    die "the wheels need Python $version: make it this host's python3, or put micromamba on the agent's PATH"
  fi
}

has_wheel() {
  [[ " ${wheels[*]}" == *"/dist/$1-"* ]]
}

# fetch NAME OWNER/REPOSITORY [ONLY]: checks out the param NAME_commit in $HARROW_ENV/NAME, or only a part of it.
fetch() {
  local variable=HARROW_PARAM_${1^^}_COMMIT folder=$HARROW_ENV/$1 url=https://github.com/$2.git only=${3:-}
  local commit=${!variable}
  [[ $commit ]] || die "the param $1_commit is not set: set it, or let the run need one of pytorch-build"
  require "the param $1_commit" "$commit" '[A-Za-z0-9][A-Za-z0-9_./+-]*' "a commit or a tag"
  git init --quiet "$folder"
  git -C "$folder" remote add origin "$url"
  [[ -z $only ]] || git -C "$folder" sparse-checkout set --no-cone "$only"
  GIT_TERMINAL_PROMPT=0 git -C "$folder" fetch --quiet --depth=1 ${only:+--filter=blob:none} origin "$commit" ||
    die "could not fetch $commit from $url"
  git -C "$folder" checkout --quiet FETCH_HEAD
  [[ $only ]] || git -C "$folder" submodule --quiet update --init --recursive
  echo "$1_commit=$(git -C "$folder" rev-parse HEAD)" >>"$HARROW_VERSIONS"
}

# install_extension vision|audio: takes the needed run's wheel, which a nightly has, or builds against our PyTorch.
install_extension() {
  has_wheel "torch$1" && return
  fetch "$1" "pytorch/$1"
  pip_install --no-build-isolation --no-deps "$HARROW_ENV/$1"
}

install_transformers() {
  fetch transformers huggingface/transformers
  pip_install "$HARROW_ENV/transformers"
}

install_timm() {
  fetch timm huggingface/pytorch-image-models
  pip_install "$HARROW_ENV/timm"
}
