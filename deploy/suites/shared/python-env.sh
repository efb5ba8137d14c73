# shellcheck shell=bash
# Finds or makes a Python environment for a suite. A suite links to this file and to download.sh, and sources this one.
#
# Each of use_python, make_conda_env and make_venv ends by writing $HARROW_ENV/python, a launcher for the interpreter
# that it chose, so that the suite's command need not know which one ran.

die() {
  echo "prepare: $*" >&2
  exit 1
}

# For a fault of the host or the network. Harrow tries again, and then takes only this host out of the job.
try_again() {
  echo "prepare: $*" >&2
  exit 75
}

# check_param PARAM VALUE PATTERN WHAT: keeps git and pip from taking a value for an option or another requirement.
check_param() {
  [[ $2 =~ ^($3)$ ]] || die "the param $1 must be $4, not '$2'"
}

# check_python_param VALUE: the value is executed, so it must not name any other program of the host, such as `reboot`.
check_python_param() {
  check_param python "$1" 'auto|(/.*/)?python[0-9.]*t?' "auto, or an interpreter named like python or python3.12"
}

# download WHAT COMMAND...: runs a command that uses the network. WHAT completes "could not".
download() {
  local code=0
  "${BASH_SOURCE[0]%/*}/download.sh" "${@:2}" || code=$?
  ((code != 75)) || try_again "could not $1 because of the network; the cause is above"
  ((code == 0)) || die "could not $1; the cause is above"
}

# use_python PYTHON: adopts an existing interpreter, given by name or by path, and changes nothing in it.
use_python() {
  local executable prefix
  # Asked of the interpreter, since a shim such as pyenv's may choose another one from another directory.
  executable=$("$1" -c 'import sys; print(sys.executable)')
  prefix=$("$1" -c 'import sys; print(sys.prefix)')
  {
    echo '#!/usr/bin/env bash'
    # The suite's folder is shared between tasks and must stay as it was pushed.
    echo 'export PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1'
    if [[ $prefix == "$HARROW_ENV"/* ]]; then
      # Otherwise packages under ~/.local would shadow the pinned ones.
      echo 'export PYTHONNOUSERSITE=1'
    fi
    if [[ -d $prefix/conda-meta ]]; then
      # Conda's builds find their headers, libraries and tools through these.
      printf 'export CONDA_PREFIX=%q\n' "$prefix"
      echo "export PATH=\$CONDA_PREFIX/bin:\$PATH"
    elif [[ -f $prefix/pyvenv.cfg ]]; then
      # Builds and Inductor look on PATH for tools that pip installed, such as ninja.
      printf 'export PATH=%q:%s\n' "$prefix/bin" "\$PATH"
    fi
    printf 'exec %q "$@"\n' "$executable"
  } >"$HARROW_ENV/python"
  chmod +x "$HARROW_ENV/python"
  echo "prepare: using $executable"
}

# find_conda: prints the fastest conda client on PATH, and fails if there is none.
find_conda() {
  type -P micromamba || type -P mamba || type -P conda
}

# make_conda_env SPEC...: installs from conda-forge alone, whatever channels the host has configured.
make_conda_env() {
  download "install $* from conda-forge" \
    "$(find_conda)" create --yes --prefix "$HARROW_ENV/conda" --override-channels --channel conda-forge "$@"
  use_python "$HARROW_ENV/conda/bin/python"
}

# make_venv: makes an empty environment, for pip_install to fill.
make_venv() {
  python3 -m venv "$HARROW_ENV/venv" ||
    die "could not make a virtual environment: install python3-venv, or put micromamba on the agent's PATH"
  use_python "$HARROW_ENV/venv/bin/python"
}

# pip_install ARGUMENT...
pip_install() {
  download "install $* with pip" "$HARROW_ENV/python" -m pip install --no-input "$@"
}

# record_versions MODULE...: tells Harrow the version of Python and of each module, which proves that they import.
record_versions() {
  "$HARROW_ENV/python" - "$@" <<'PYTHON' | tee -a "${HARROW_VERSIONS:-/dev/null}"
import importlib, platform, sys

print(f"python={platform.python_version()}")
for name in sys.argv[1:]:
    print(f"{name}={importlib.import_module(name).__version__}")
PYTHON
  ((PIPESTATUS[0] == 0)) || die "the environment cannot import all of: $*"
}
