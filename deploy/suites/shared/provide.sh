# shellcheck shell=bash
# Provides a prepare script with sources from git, and with what a needed run of pytorch-build left.

# shellcheck source-path=SCRIPTDIR source=python-env.sh
source "${BASH_SOURCE[0]%/*}/python-env.sh"

mapfile -t wheels < <(compgen -G "${HARROW_INPUTS:-/nonexistent}/*/dist/*.whl")
mapfile -t archives < <(compgen -G "${HARROW_INPUTS:-/nonexistent}/*/source.tar.gz")

# fetch_commit FOLDER URL COMMIT [ONLY...]: checks out one commit without its history, or only some paths of it.
fetch_commit() {
  local folder=$1 url=$2 commit=$3 only=${4:-}
  local git=(env GIT_TERMINAL_PROMPT=0 git -C "$folder")
  git init --quiet "$folder"
  "${git[@]}" remote add -- origin "$url"
  [[ -z $only ]] || "${git[@]}" sparse-checkout set --no-cone "${@:4}"
  download "fetch $commit from $url" "${git[@]}" fetch --quiet --depth=1 ${only:+--filter=blob:none} origin "$commit"
  # With the filter, this is what fetches the files.
  download "check out $commit of $url" "${git[@]}" checkout --quiet --detach FETCH_HEAD
}

# fetch NAME OWNER/REPOSITORY [ONLY...]: checks out the param NAME_commit in $HARROW_ENV/NAME, from the param github.
fetch() {
  local variable=HARROW_PARAM_${1^^}_COMMIT folder=$HARROW_ENV/$1 only=${3:-}
  local commit=${!variable}
  [[ $commit ]] || die "the param $1_commit is not set: set it, or let the run need one of pytorch-build"
  check_param "$1_commit" "$commit" '[A-Za-z0-9][A-Za-z0-9_./+-]*' "a commit or a tag"
  check_param github "$HARROW_PARAM_GITHUB" '(https?|file)://[^[:space:]]+' "a URL"
  fetch_commit "$folder" "${HARROW_PARAM_GITHUB%/}/$2" "$commit" "${@:3}"
  [[ $only ]] || download "fetch the submodules of $2" \
    env GIT_TERMINAL_PROMPT=0 git -C "$folder" submodule --quiet update --init --recursive
  echo "$1_commit=$(git -C "$folder" rev-parse HEAD)" >>"$HARROW_VERSIONS"
}

has_built_source() {
  ((${#archives[@]}))
}

# unpack_built_source: puts the source that was built in $HARROW_ENV/pytorch.
unpack_built_source() {
  ((${#archives[@]} == 1)) || die "the run needs ${#archives[@]} builds of PyTorch, and can test only one"
  mkdir "$HARROW_ENV/pytorch"
  tar --extract --no-same-owner --file "${archives[0]}" --directory "$HARROW_ENV/pytorch" ||
    die "could not unpack the source of the needed build; the cause is above"
}

# Uses the param python. The wheels go beside it, in $HARROW_ENV/wheels, since it is the host's and must not change.
adopt_python() {
  check_python_param "$HARROW_PARAM_PYTHON"
  type -P -- "$HARROW_PARAM_PYTHON" >/dev/null || die "the param python names no program here: '$HARROW_PARAM_PYTHON'"
  use_python "$HARROW_PARAM_PYTHON"
  ((${#wheels[@]} == 0)) || pip_install --no-index --no-deps --target "$HARROW_ENV/wheels" "${wheels[@]}"
}

# A wheel fits only the version of Python that it was built for, which its name gives as "cp312".
make_environment_for_wheels() {
  local version=
  has_wheel torch || die "there is no PyTorch to test: let the run need one of pytorch-build, or set the param python"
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

# install_extension vision|audio: takes the needed run's wheel, which a nightly has, or builds against our PyTorch.
install_extension() {
  has_wheel "torch$1" && return
  fetch "$1" "pytorch/$1"
  pip_install --no-build-isolation --no-deps "$HARROW_ENV/$1"
}
