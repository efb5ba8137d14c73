#!/usr/bin/env bash
# Leaves in $HARROW_ENV `harness`, a link to the folder of run.py, and `python`, an interpreter that can run it.
set -euo pipefail

suite=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source-path=SCRIPTDIR source=provide.sh
source "$suite/provide.sh"

# e2eshark-versions looks for wheels of this version.
readonly PYTHON_VERSION=3.11

commit=$HARROW_PARAM_HARNESS_COMMIT
iree_version=$HARROW_PARAM_IREE_VERSION
repository=$HARROW_PARAM_HARNESS_REPOSITORY
iree_links=$HARROW_PARAM_IREE_LINKS
checkout=$HARROW_PARAM_CHECKOUT
python=$HARROW_PARAM_PYTHON

# harness_folder CHECKOUT: prints the folder of run.py, which upstream renamed along with the repository.
harness_folder() {
  local name
  for name in alt_e2eamdshark alt_e2eshark; do
    if [[ -f $1/$name/run.py ]]; then
      echo "$1/$name"
      return
    fi
  done
  die "$1 has neither alt_e2eamdshark/run.py nor alt_e2eshark/run.py"
}

make_empty_environment() {
  if type -P "python$PYTHON_VERSION" >/dev/null && "python$PYTHON_VERSION" -m venv "$HARROW_ENV/venv"; then
    use_python "$HARROW_ENV/venv/bin/python"
  elif find_conda >/dev/null; then
    make_conda_env "python=$PYTHON_VERSION" pip
  else
    die "the agent's PATH needs python$PYTHON_VERSION with its venv module, or micromamba; or set the param python"
  fi
}

# In upstream's order, one step each: iree_requirements.txt turns on prereleases, which must not reach the others.
install_packages() {
  local pin=${iree_version:+==$iree_version}
  pip_install --upgrade pip
  pip_install -r "$harness/base_requirements.txt"
  pip_install -r "$harness/hf_requirements.txt"
  pip_install --find-links "$iree_links" -r "$harness/iree_requirements.txt"
  pip_install --no-deps -r "$harness/torch_mlir_requirements.txt"
  # Last and by itself, so that it replaces whatever IREE those files ask for instead of conflicting with it.
  pip_install --pre --upgrade --find-links "$iree_links" "iree-base-compiler$pin" "iree-base-runtime$pin"
  "$HARROW_ENV/python" -m pip freeze
}

# expect_recorded NAME VERSION: a pin also binds what was already on the host. An empty one binds nothing.
expect_recorded() {
  [[ -z $2 ]] || grep -qxF -- "$1=$2" "$HARROW_VERSIONS" ||
    die "the job wants $1=$2, but this host has $(grep "^$1=" "$HARROW_VERSIONS" || echo none)"
}

check_param harness_commit "$commit" '([0-9a-f]{40})?' "a full commit id"
check_param iree_version "$iree_version" '([0-9][0-9a-z.]*)?' "a version such as 3.5.0rc20250501"
check_param harness_repository "$repository" '((https?|ssh|file)://|git@|/).+' "a URL or an absolute path"
check_param iree_links "$iree_links" '(https?|file)://[^[:space:]]+' "a URL"
check_param checkout "$checkout" 'auto|/.+' "auto or an absolute path"
check_param python "$python" 'auto|/.+' "auto or an absolute path"
check_python_param "$python"

if [[ $checkout == auto ]]; then
  checkout=$HARROW_ENV/checkout
  fetch_commit "$checkout" "$repository" "${commit:-HEAD}"
fi
harness=$(harness_folder "$checkout")
ln -s "$harness" "$HARROW_ENV/harness"

if [[ $python == auto ]]; then
  make_empty_environment
  install_packages
else
  use_python "$python"
fi

echo "harness=$(git -C "$checkout" rev-parse --verify --quiet HEAD 2>/dev/null || echo unknown)" |
  tee -a "$HARROW_VERSIONS"
record_versions onnx onnxruntime
"$HARROW_ENV/python" "$suite/e2eshark_packages.py" | tee -a "$HARROW_VERSIONS"
expect_recorded harness "$commit"
expect_recorded iree-base-compiler "$iree_version"
expect_recorded iree-base-runtime "$iree_version"
